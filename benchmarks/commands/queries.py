"""The ``queries`` subcommand."""

import subprocess
import tempfile
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import click
import numpy as np

import dtsm_dask as dtsm
from benchmarks.command_line import create_dtsm_command
from benchmarks.peers import word2vec
from benchmarks.peers.environment import call_in_peer_environment
from benchmarks.timing import measure_median_seconds

_ABSOLUTE_TOLERANCE = 1e-4


@click.command("queries")
@click.argument("model_location", metavar="MODEL")
def time_queries(model_location: str) -> None:
    """Time queries against gensim and explicit matrices.

    MODEL is a factorised model of triples. The run stops if the results differ.
    """
    model = dtsm.load(model_location)
    with tempfile.TemporaryDirectory() as directory:
        vectors_path = Path(directory, "vectors.bin")
        model.export("vectors", vectors_path)
        reference = call_in_peer_environment(word2vec.time_queries, vectors_path)
    _time_similar_command(model_location, reference.words[:9])
    _compare_with_gensim(model, reference)
    _compare_with_explicit_matrices(model, reference.words[:600])


def _time_similar_command(model_location: str, words: Sequence[str]) -> None:
    def run_command(word: str) -> None:
        command = create_dtsm_command("similar", model_location, word)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    click.echo(f"dtsm similar, as a process: {measure_median_seconds(run_command, words):.2f} s")


def _compare_with_gensim(model: dtsm.Model, reference: word2vec.QueryResults) -> None:
    for word, expected in zip(reference.words, reference.cosines, strict=False):
        actual = [score for _, score in model.most_similar(word)]
        np.testing.assert_allclose(actual, expected, atol=_ABSOLUTE_TOLERANCE)

    seconds = measure_median_seconds(model.most_similar, reference.words)
    click.echo(
        f"most_similar among {reference.vocabulary_size:,} words: {seconds * 1e3:.2f} ms; "
        f"gensim {reference.seconds_per_word * 1e3:.2f} ms; "
        f"ratio {reference.seconds_per_word / seconds:.2f}"
    )
    seconds = measure_median_seconds(model.neighbours, [reference.words] * 3)
    click.echo(
        f"neighbours of {len(reference.words):,} words: {seconds:.2f} s; "
        f"gensim {reference.seconds_per_batch:.2f} s; "
        f"ratio {reference.seconds_per_batch / seconds:.2f}"
    )


def _compare_with_explicit_matrices(model: dtsm.Model, words: Sequence[str]) -> None:
    """Time ``mult`` similarity on ``words``, grouped into pairs of three-word phrases."""

    def compute_similarity(phrases: list[list[str]]) -> float:
        return model.similarity(*phrases, compose="mult")

    def verify_similarity(phrases: list[list[str]]) -> None:
        # cosine = <A, B> / sqrt(<A, A> <B, B>), where A and B are the products of the slices.
        a, b = (
            reduce(np.matmul, [model.slice(word).to_numpy() for word in phrase])
            for phrase in phrases
        )
        ab, aa, bb = (np.einsum("ij,ij->", *pair, dtype=float) for pair in ((a, b), (a, a), (b, b)))
        expected = ab / np.sqrt(aa * bb)
        np.testing.assert_allclose(compute_similarity(phrases), expected, atol=_ABSOLUTE_TOLERANCE)

    phrase_pairs = np.reshape(words, (-1, 2, 3)).tolist()
    seconds = measure_median_seconds(compute_similarity, phrase_pairs)
    reference_seconds = measure_median_seconds(verify_similarity, phrase_pairs[:3])
    click.echo(
        f"three-word mult similarity: {seconds * 1e3:.2f} ms; "
        f"explicit matrices {reference_seconds:.1f} s; ratio {reference_seconds / seconds:,.0f}"
    )

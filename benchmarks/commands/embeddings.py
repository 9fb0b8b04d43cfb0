"""The ``embeddings`` subcommand."""

import re
import tempfile
from pathlib import Path

import click
import fsspec
import pandas as pd

import dtsm_dask as dtsm
from benchmarks.peers.environment import call_in_peer_environment
from benchmarks.peers.mean_vectors import time_mean_vectors
from benchmarks.timing import measure_median_seconds, time_call
from dtsm_dask.language.lemma_cache import clear_lemma_cache

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_MAX_BYTES_PER_SENTENCE = 400
_PAIR_COUNT = 5000


@click.command("embeddings")
@click.argument("model_location", metavar="MODEL")
@click.argument("text_path", metavar="FILE")
@click.option("--sentences", "sentence_count", default=100_000, show_default=True)
def time_embeddings(model_location: str, text_path: str, sentence_count: int) -> None:
    """Time encoding against gensim, and time search and score tables.

    FILE is plain text, which may be compressed.
    """
    with fsspec.open(text_path, "rt", compression="infer", encoding="utf-8") as file:
        text = file.read(sentence_count * _MAX_BYTES_PER_SENTENCE)
    sentences = [" ".join(part.split()) for part in _SENTENCE_END.split(text)[:sentence_count]]
    model = dtsm.load(model_location)
    with tempfile.TemporaryDirectory() as directory:
        _compare_with_gensim(model, sentences, Path(directory, "vectors.bin"))
        _time_files(model, sentences, Path(directory))
    words = model.words[: 2 * _PAIR_COUNT]
    pairs = pd.DataFrame(zip(words[::2], words[1::2], strict=False), columns=["word1", "word2"])
    seconds = time_call(model.score_table, pairs).seconds
    click.echo(f"score_table: {len(pairs) / seconds:,.0f} word pairs/s")


def _compare_with_gensim(model: dtsm.Model, sentences: list[str], vectors_path: Path) -> None:
    def encode_without_cache(texts: list[str]) -> None:
        clear_lemma_cache()
        model.encode_texts(texts)

    seconds = time_call(model.encode_texts, sentences[:1]).seconds
    click.echo(f"encode_texts, first call: {seconds:.2f} s")
    seconds = measure_median_seconds(encode_without_cache, [sentences] * 3)
    click.echo(f"encode_texts: {len(sentences) / seconds:,.0f} sentences/s")
    model.export("vectors", vectors_path)
    references = call_in_peer_environment(time_mean_vectors, vectors_path, sentences)
    for name, reference_seconds in references.items():
        click.echo(
            f"gensim, {name}: {len(sentences) / reference_seconds:,.0f} sentences/s; "
            f"ratio {reference_seconds / seconds:.2f}"
        )


def _time_files(model: dtsm.Model, sentences: list[str], directory: Path) -> None:
    (lines_path := directory / "lines.txt").write_text("\n".join(sentences), "utf-8")
    path, query = directory / "vectors.parquet", " ".join(model.words[:3])
    timing = time_call(lambda: dtsm.encode_corpus(model, lines_path, path, progress=False))
    click.echo(f"encode_corpus to Parquet: {timing.result / timing.seconds:,.0f} lines/s")
    for label in ("first search, which encodes the corpus", "later search"):
        timing = time_call(lambda: model.search_documents(query, progress=False))
        click.echo(f"{label}: {timing.seconds:.2f} s")
    document_count = dtsm.encode_corpus(model, None, path, progress=False)
    timing = time_call(lambda: model.search_documents(query, vectors=path))
    click.echo(f"search of {document_count:,} documents in Parquet: {timing.seconds:.2f} s")

"""The rows for a complete build with default settings."""

from collections.abc import Iterator

from benchmarks.inputs.terms import write_term_lines
from benchmarks.peers import word2vec
from benchmarks.peers.environment import call_in_peer_environment, require_peer_environment
from benchmarks.suite.context import SuiteContext
from benchmarks.suite.stages import require_identical_files, time_default_build
from benchmarks.suite.table import ONE_CORE_PEER, Row
from benchmarks.timing import run_in_subprocess


def compare_with_gensim(context: SuiteContext) -> Iterator[Row]:
    """dtsm-dask starts from raw text, and gensim from the terms of dtsm-dask's model."""
    require_peer_environment()
    sample_corpus, core_count = context.prepare_sample_corpus(), context.core_count
    model_directory = context.scratch_directory / "default"
    row = Row(job="Build the default model: all stages", peer="gensim's default `Word2Vec`")
    for seed in context.seeds:
        timing = time_default_build(
            core_count, context.corpus_files, model_directory, sample_corpus, seed
        )
        terms_directory = context.prepare_directory(
            "terms", lambda directory: write_term_lines(model_directory, directory / "terms.txt")
        )
        job = word2vec.time_default_training, terms_directory / "terms.txt", core_count, seed
        row.add_timing(timing, call_in_peer_environment(run_in_subprocess, core_count, *job))
    yield row


def compare_with_one_core(context: SuiteContext) -> Iterator[Row]:
    sample_corpus = context.prepare_sample_corpus()
    model_directory = context.scratch_directory / "default"
    row = Row(job="Build the default model: all stages", peer=ONE_CORE_PEER)
    for seed in context.seeds:
        arguments = context.corpus_files, model_directory, sample_corpus, seed
        timing = time_default_build(context.core_count, *arguments)
        one_core_timing = time_default_build(1, *arguments)
        require_identical_files(timing, one_core_timing)
        row.add_timing(timing, one_core_timing)
    yield row

"""The rows for counting triples."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.model_files import iterate_token_tables, open_sparse_table
from benchmarks.peers import duckdb_counting
from benchmarks.suite.context import SuiteContext
from benchmarks.suite.stages import (
    SUITE_SETTINGS,
    BuildResult,
    require_identical_files,
    time_stage_group,
)
from benchmarks.suite.table import ONE_CORE_PEER, Row, require_agreement
from benchmarks.timing import run_in_subprocess
from dtsm_dask.config.settings import Settings
from dtsm_dask.pipeline.plan import BuildPlan
from dtsm_dask.vocabulary.terms import create_term_sequence
from dtsm_dask.vocabulary.vocabulary import Vocabulary


def compare_with_duckdb(context: SuiteContext) -> Iterator[Row]:
    """Only dtsm-dask's time includes selecting the vocabulary and encoding the text."""
    file_count = max(1, round(len(context.corpus_files) * context.duckdb_fraction))
    corpus_files = context.corpus_files[:file_count]
    model_directory = context.scratch_directory / f"model-{file_count}"
    count_with_duckdb = partial(
        duckdb_counting.count_triples,
        thread_count=context.core_count,
        context_count=SUITE_SETTINGS["contexts"],
        window=SUITE_SETTINGS["window"],
        min_count=SUITE_SETTINGS["min_count"],
    )
    row = Row(peer="DuckDB")
    for _ in context.seeds:
        timing = time_stage_group(context.core_count, corpus_files, model_directory, "counts")
        write_ids = partial(_write_word_ids, model_directory)
        ids_path = context.prepare_directory(f"ids-{file_count}", write_ids) / "ids.parquet"
        peer_timing = run_in_subprocess(context.core_count, count_with_duckdb, ids_path)
        keys, counts = _read_packed_counts(model_directory)
        require_agreement(np.array_equal(keys, peer_timing.result["key"]), "identical triples")
        require_agreement(np.array_equal(counts, peer_timing.result["count"]), "identical counts")
        row.job = _describe_job(timing.result)
        row.add_timing(timing, peer_timing)
    yield row


def compare_with_one_core(context: SuiteContext) -> Iterator[Row]:
    row = Row(peer=ONE_CORE_PEER)
    arguments = context.corpus_files, context.model_directory, "counts"
    for _ in context.seeds:
        timing = time_stage_group(context.core_count, *arguments)
        one_core_timing = time_stage_group(1, *arguments)
        require_identical_files(timing, one_core_timing)
        row.job = _describe_job(timing.result)
        row.add_timing(timing, one_core_timing)
    yield row


def encode_sentences(
    model_directory: Path, max_table_count: int | None = None
) -> tuple[Vocabulary, pa.ListArray]:
    """Return a model's vocabulary, and the sentences of its first token tables as word ids."""
    term_rules = BuildPlan.from_settings(Settings(**SUITE_SETTINGS)).term_rules
    vocabulary = Vocabulary.from_table(open_sparse_table(model_directory, "counts").labels["words"])
    chunks = []
    for table in islice(iterate_token_tables(model_directory), max_table_count):
        word_ids, sentence_ends = vocabulary.encode_sequence(
            create_term_sequence(table, term_rules)
        )
        chunks.append(pa.ListArray.from_arrays(np.append(0, sentence_ends), word_ids))
    return vocabulary, pa.concat_arrays(chunks)


def _describe_job(result: BuildResult) -> str:
    return f"Count {result.manifest.metadata['triples'] / 1e6:.0f}M triples"


def _write_word_ids(model_directory: Path, output_directory: Path) -> None:
    _, sentences = encode_sentences(model_directory)
    pq.write_table(pa.table({"ids": sentences}), output_directory / "ids.parquet")


def _read_packed_counts(model_directory: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys, packed as in ``duckdb_counting.count_triples``, and their counts."""
    table, context_count = open_sparse_table(model_directory, "counts"), SUITE_SETTINGS["contexts"]
    columns = table.read_rows(0, table.nnz).columns
    left, target, right, counts = (column.to_numpy() for column in columns)
    return (target.astype(np.int64) * context_count + left) * context_count + right, counts

"""The rows for reading corpus files."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.inputs.formats import convert_corpus
from benchmarks.model_files import iterate_token_tables
from benchmarks.peers import corpus_readers
from benchmarks.peers.corpus_readers import SENTENCE_KEY, LemmaCounter, LemmaCounts
from benchmarks.suite.context import SuiteContext
from benchmarks.suite.stages import time_stage_group
from benchmarks.suite.table import Row, require_agreement
from benchmarks.timing import run_in_subprocess
from benchmarks.workspace import list_files


def compare_with_line_loop(context: SuiteContext) -> Iterator[Row]:
    write_files = partial(convert_corpus, "vertical", context.corpus_files)
    yield _compare_with_reader(
        context,
        corpus_directory=context.prepare_directory("vertical", write_files),
        format_label="gzipped vertical text",
        peer="a Python line loop",
        count_lemmas=corpus_readers.count_vertical_lemmas,
    )


def compare_with_nltk(context: SuiteContext) -> Iterator[Row]:
    # NLTK is too slow for more than one file.
    write_files = partial(convert_corpus, "bnc", context.corpus_files[:1])
    yield _compare_with_reader(
        context,
        corpus_directory=context.prepare_directory("bnc", write_files),
        format_label="BNC XML",
        peer="NLTK",
        count_lemmas=corpus_readers.count_bnc_lemmas,
    )


def _compare_with_reader(
    context: SuiteContext,
    corpus_directory: Path,
    format_label: str,
    peer: str,
    count_lemmas: LemmaCounter,
) -> Row:
    files, core_count = list_files(corpus_directory), context.core_count
    warm_up_file = min(files, key=lambda path: path.stat().st_size)
    model_directory = context.scratch_directory / "model-read"
    row = Row(peer=peer)
    for _ in context.seeds:
        timing = time_stage_group(core_count, files, model_directory, "tokens", warm_up_file)
        peer_timing = run_in_subprocess(
            core_count, corpus_readers.time_reading, count_lemmas, files, warm_up_file, core_count
        )
        counts = _count_stored_lemmas(model_directory)
        require_agreement(counts == peer_timing.result, "identical lemma and sentence counts")
        token_count = counts.total() - counts[SENTENCE_KEY]
        row.job = f"Read {token_count / 1e6:.0f}M tokens of {format_label}"
        row.add_timing(timing, peer_timing)
    return row


def _count_stored_lemmas(model_directory: Path) -> LemmaCounts:
    counts: LemmaCounts = Counter()
    for table in iterate_token_tables(model_directory):
        type_counts = np.bincount(table.tokens["type"], minlength=len(table.types)).tolist()
        for lemma, count in zip(table.types["lemma"].to_pylist(), type_counts, strict=True):
            counts[lemma] += count
        counts[SENTENCE_KEY] += len(table.sentence_ends)
    return counts

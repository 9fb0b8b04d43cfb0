"""The postings stage: a positional index of the corpus, for concordances and word sketches."""

from dataclasses import replace
from functools import partial

from dtsm_dask.contexts.base import TextBlock
from dtsm_dask.execution.cluster import report_progress
from dtsm_dask.pipeline.corpus_partitions import (
    CorpusPartition,
    compute_read_concurrency,
    count_tokens,
)
from dtsm_dask.pipeline.stage import Stage, StageContext
from dtsm_dask.pipeline.stages.selection import load_partitions
from dtsm_dask.progress import track_progress
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest, compute_fingerprint, load_or_compute
from dtsm_dask.store.metadata import EmptyMetadata
from dtsm_dask.store.paths import get_step_paths
from dtsm_dask.store.postings import POSTINGS_STAGE, join_blocks
from dtsm_dask.store.postings_writer import write_postings
from dtsm_dask.store.token_tables import read_token_table, split_parts
from dtsm_dask.vocabulary.terms import TermRules, create_term_sequence
from dtsm_dask.vocabulary.vocabulary import Vocabulary

VERSION = 2
"""Covers ``write_postings``."""

_INVERSION_BYTES_PER_TOKEN = 50


def declare_stage(token_stage: str, parsed_stage: str) -> Stage:
    """The terms come from the tables of ``token_stage``, and the arcs from ``parsed_stage``."""
    return Stage(
        name=POSTINGS_STAGE,
        group="tokens",
        version=VERSION,
        inputs={
            "tokens": token_stage,
            "syntax": parsed_stage,
            "selection": "selection",
            "vocabulary": "vocabulary",
        },
        settings=(),
        run=build_postings,
    )


def build_postings(context: StageContext) -> Manifest[EmptyMetadata]:
    cluster, partitions = context.cluster, load_partitions(context)
    task = partial(
        _invert_partition,
        context.store,
        context.directory,
        context.plan.term_rules,
        context.inputs["vocabulary"].files["words"],
    )
    blocks = list(zip(partitions, split_parts(context.inputs["syntax"]), strict=True))
    task_bytes = _INVERSION_BYTES_PER_TOKEN * max(p.token_count for p in partitions)
    max_concurrency = compute_read_concurrency(cluster, partitions, task_bytes)
    with track_progress(
        f"{context.label}: indexing", count_tokens(partitions), "tokens"
    ) as progress:
        manifests = cluster.map_tasks(task, blocks, progress.advance, max_concurrency)
    files = [{**p.files, **m.files} for p, m in zip(partitions, manifests, strict=True)]
    return Manifest(join_blocks(files), {})


def _invert_partition(
    store: Store,
    directory: str,
    rules: TermRules,
    words_file: StoredFile,
    block: tuple[CorpusPartition, Manifest[EmptyMetadata]],
) -> Manifest[EmptyMetadata]:
    partition, parsed_part = block
    key = compute_fingerprint(partition.files["tokens"].path, partition.index)
    paths = get_step_paths(directory, key)

    def invert_block() -> Manifest[EmptyMetadata]:
        vocabulary = Vocabulary.from_table(store.read_table(words_file))
        table = read_token_table(store, partition.manifest, with_syntax=True)
        sequence = create_term_sequence(table, rules, partition.select_sentences(table))
        text = parsed_text = TextBlock(table, sequence, vocabulary)
        if parsed_part != partition.manifest:
            table = read_token_table(store, parsed_part, with_syntax=True)
            parsed_text = replace(text, table=table, sequence=create_term_sequence(table, rules))
        return Manifest(write_postings(store, paths.stem, text, parsed_text), {})

    manifest = load_or_compute(store, paths.manifest, invert_block)
    report_progress(partition.token_count)
    return manifest

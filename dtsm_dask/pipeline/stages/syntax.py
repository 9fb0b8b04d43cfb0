"""The syntax stage: token tables with tags, heads and relations.

Its manifest has the form of the tokens stage's, so either can be a stage's input ``tokens``.
"""

from dataclasses import replace
from functools import partial

from dtsm_dask.config.settings import Settings
from dtsm_dask.execution.cluster import report_progress
from dtsm_dask.pipeline.corpus_partitions import (
    CorpusPartition,
    compute_read_concurrency,
    count_tokens,
    list_partitions,
)
from dtsm_dask.pipeline.stage import Stage, StageContext
from dtsm_dask.progress import track_progress
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest, compute_fingerprint, load_or_compute
from dtsm_dask.store.metadata import SyntaxBlockMetadata, SyntaxMetadata
from dtsm_dask.store.paths import SHARDS_DIRECTORY, get_step_paths
from dtsm_dask.store.token_tables import join_files, read_token_table, write_annotations
from dtsm_dask.syntax.annotation import has_heads
from dtsm_dask.syntax.parsers import Parser, select_parser
from dtsm_dask.syntax.particles import find_particles

VERSION = 3
"""Covers the tagger, the chunker, their lemmas, and the conversion of spaCy's parses."""

_PARSE_BYTES_PER_TOKEN = 40


def declare_stage(settings: Settings) -> Stage:
    parser = select_parser(settings.parser, settings.language)
    return Stage(
        name="syntax",
        group="tokens",
        version=VERSION,
        inputs={"tokens": "tokens"},
        settings=("parser",),
        run=partial(build_syntax, parser),
        external_inputs=parser and parser.identity,
    )


def build_syntax(parser: Parser | None, context: StageContext) -> Manifest[SyntaxMetadata]:
    tokens, cluster = context.inputs["tokens"], context.cluster
    partitions = list_partitions(tokens)
    task = partial(_annotate_partition, context.store, parser, context.key.version)
    task_bytes = _PARSE_BYTES_PER_TOKEN * max(partition.token_count for partition in partitions)
    max_concurrency = compute_read_concurrency(cluster, partitions, task_bytes)
    label = f"{context.label}: parsing"
    with track_progress(label, count_tokens(partitions), "tokens") as progress:
        blocks = cluster.map_tasks(task, partitions, progress.advance, max_concurrency)
    if parser:
        cluster.run_on_workers(parser.clear_caches)
    metadata: SyntaxMetadata = {
        **tokens.metadata,
        "parsed_tokens": sum(block.metadata["parsed_tokens"] for block in blocks),
    }
    return Manifest(join_files(blocks), metadata)


def _annotate_partition(
    store: Store, parser: Parser | None, version: int, partition: CorpusPartition
) -> Manifest[SyntaxBlockMetadata]:
    # The key does not depend on the rest of the corpus, so overlapping corpora share blocks.
    input_files = [vars(file) for file in partition.files.values()]
    key = compute_fingerprint(version, parser and parser.identity, input_files)
    paths = get_step_paths(SHARDS_DIRECTORY, f"{key}-syntax")

    def annotate_block() -> Manifest[SyntaxBlockMetadata]:
        original = table = read_token_table(store, partition.manifest, with_syntax=True)
        if parser and not has_heads(table):
            table = parser.parse_table(table)
        table = replace(table, particles=find_particles(table))
        files = {**partition.files, **write_annotations(store, paths, table, original)}
        parsed_token_count = partition.token_count if has_heads(table) else 0
        return Manifest(files, SyntaxBlockMetadata(parsed_tokens=parsed_token_count))

    manifest = load_or_compute(store, paths.manifest, annotate_block)
    report_progress(partition.token_count)
    return manifest

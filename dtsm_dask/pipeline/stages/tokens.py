"""The tokens stage: corpus files, or sentences in memory, to token tables."""

import importlib.metadata
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from functools import cache, partial
from itertools import chain
from typing import Any

from dtsm_dask.corpus.blocks import Block, read_blocks
from dtsm_dask.corpus.corpus_file import CorpusFile
from dtsm_dask.corpus.discovery import find_files
from dtsm_dask.corpus.duplicates import reject_duplicates
from dtsm_dask.corpus.formats.base import ReadOptions
from dtsm_dask.corpus.in_memory import get_sentences, iterate_token_tables
from dtsm_dask.corpus.language_check import (
    check_default_language,
    count_sample_words,
    read_sample_words,
    select_sample_spans,
)
from dtsm_dask.corpus.shards import (
    BLOCK_BYTES,
    Shard,
    allocate_parallel_blocks,
    estimate_decompressed_size,
    plan_shards,
)
from dtsm_dask.errors import CorpusError
from dtsm_dask.execution.cluster import report_progress
from dtsm_dask.execution.connection import check_worker_access
from dtsm_dask.execution.subtasks import map_subtasks
from dtsm_dask.language.lemma_cache import clear_lemma_cache
from dtsm_dask.pipeline.context import BuildContext
from dtsm_dask.pipeline.stage import Stage, StageContext
from dtsm_dask.progress import track_progress
from dtsm_dask.store import paths
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest, compute_fingerprint, load_or_compute
from dtsm_dask.store.metadata import ShardMetadata, TokenBlockMetadata, TokensMetadata
from dtsm_dask.store.token_tables import hash_token_table, join_parts, write_token_table

VERSION = 3
"""Covers the format readers, the tokeniser and the language profiles."""

_PARSE_BYTES_PER_BYTE = 12
# Later stages cannot split a block. Counting pairs takes 130 bytes per token of about 4 bytes.
_PEAK_BYTES_PER_BYTE = 33
_MIN_BLOCK_BYTES = 1 << 20
_MAX_CONCURRENT_REQUESTS = 16


@dataclass(frozen=True)
class FileCorpus:
    files: list[CorpusFile]
    skipped_files: list[str]

    def compute_identity(self, context: BuildContext) -> object:
        return [file.identity for file in self.files]

    def build_tokens(self, context: StageContext) -> Manifest[TokensMetadata]:
        """Parse the shards that are not stored, and return one manifest of all token tables."""
        store, cluster = context.store, context.cluster
        options = ReadOptions(**context.plan.settings.get_group_settings("tokens"))
        for file in (self.files[0], self.files[-1]):
            check_worker_access(cluster, file.name, partial(_is_accessible, file.outermost))
        shards = plan_shards(self.files, cached_shards=_list_stored_shards(store, options))
        if not _is_language_set(context):
            read_sample = partial(read_sample_words, options)
            check_default_language(*cluster.map_tasks(read_sample, [select_sample_spans(shards)]))

        budget, block_bytes = cluster.get_memory_budget(), BLOCK_BYTES
        max_block_bytes = min(
            budget.per_thread // _PARSE_BYTES_PER_BYTE, budget.usable_bytes // _PEAK_BYTES_PER_BYTE
        )
        while block_bytes > max(_MIN_BLOCK_BYTES, max_block_bytes):
            block_bytes //= 2
        max_shard_bytes = max(sum(map(estimate_decompressed_size, shard)) for shard in shards)
        max_concurrency = budget.compute_max_concurrency(
            min(block_bytes, max_shard_bytes) * _PARSE_BYTES_PER_BYTE,
            operation="Reading the corpus",
        )
        # Two blocks per thread hide the latency of reading. One worker may hold all of them.
        spare_blocks = budget.usable_bytes // block_bytes - max_concurrency * _PARSE_BYTES_PER_BYTE
        thread_count = cluster.count_threads()
        block_count = min(2 * thread_count, max_concurrency + max(spare_blocks, 1))
        block_counts = allocate_parallel_blocks(
            shards, block_bytes, block_count if thread_count > 1 else 1
        )
        corpus_bytes = sum(file.size for file in self.files)
        with track_progress(f"{context.label}: reading", corpus_bytes, "B") as progress:
            task = partial(_read_shard, store, options, block_bytes, _get_library_versions())
            items = list(zip(shards, block_counts, strict=True))
            manifests = cluster.map_tasks(task, items, progress.advance, max_concurrency)
        cluster.run_on_workers(clear_lemma_cache)

        other_files = f" or the {len(self.files) - 1} other files" if len(self.files) > 1 else ""
        return _join_tables(
            manifests,
            self.files[0].name + other_files,
            sum(manifest.metadata["files"] for manifest in manifests),
            sorted(name for manifest in manifests for name in manifest.metadata["left_out"]),
        )


@dataclass(frozen=True)
class SentenceCorpus:
    """Sentences are identified by their content, so they are stored while they are hashed."""

    sentences: Iterable[Any]
    skipped_files: list[str] = field(default_factory=list)
    _manifests: list[Manifest[TokenBlockMetadata]] = field(default_factory=list)

    def compute_identity(self, context: BuildContext) -> object:
        for table in iterate_token_tables(self.sentences, context.plan.settings.language):
            if not self._manifests and not _is_language_set(context):
                check_default_language(count_sample_words(table))
            key = compute_fingerprint(hash_token_table(table))
            step_paths = paths.get_step_paths(paths.SHARDS_DIRECTORY, key)
            write_table = partial(write_token_table, context.store, step_paths, table)
            self._manifests.append(load_or_compute(context.store, step_paths.manifest, write_table))
        return [manifest.files["tokens"].path for manifest in self._manifests]

    def build_tokens(self, context: StageContext) -> Manifest[TokensMetadata]:
        return _join_tables(self._manifests, "the corpus", 0, [])


type Corpus = FileCorpus | SentenceCorpus


def open_corpus(source: Any, output_directory: str) -> Corpus:
    """Interpret ``source`` as paths or as sentences, depending on its first item."""
    items = [source] if isinstance(source, str | os.PathLike) else get_sentences(source)
    iterator = iter(items if isinstance(items, Iterable) else ())
    if (first_item := next(iterator, None)) is None:
        raise CorpusError("`corpus` must be paths, lists of tokens or an NLTK corpus reader.")
    if not isinstance(first_item, str | os.PathLike):
        return SentenceCorpus(chain([first_item], iterator))
    locations = [os.fspath(location) for location in (first_item, *iterator)]
    listing = find_files(
        locations, excluded_directory=output_directory, marker_name=paths.INDEX_PATH
    )
    reject_duplicates(listing.files)
    return FileCorpus(listing.files, listing.skipped_files)


def declare_stage(context: BuildContext, corpus: Corpus) -> Stage:
    return Stage(
        name="tokens",
        group="tokens",
        version=VERSION,
        settings=tuple(option.name for option in fields(ReadOptions)),
        run=corpus.build_tokens,
        external_inputs=[corpus.compute_identity(context), _get_library_versions()],
    )


def _is_language_set(context: BuildContext) -> bool:
    return "language" in context.plan.settings.model_fields_set


@cache
def _get_library_versions() -> str:
    """Return the versions of the packages whose data determines tokens and lemmas."""
    names = ("icu4py", "simplemma", "stopwordsiso", "textblob")
    return " ".join(map(importlib.metadata.version, names))


def _join_tables(
    manifests: Sequence[Manifest[TokenBlockMetadata]],
    corpus_name: str,
    file_count: int,
    skipped_files: list[str],
) -> Manifest[TokensMetadata]:
    joined = join_parts(manifests)

    def count_rows(role: str) -> int:
        return sum(file.rows for file in joined.list_files(role))

    if not count_rows("sentences"):
        hint = "Check the corpus and `format`."
        if skipped_files:
            hint = (
                f"Files such as {skipped_files[0]} were skipped as not corpus text. Pass one "
                "explicitly, outside any archive, to read it or to see the reason."
            )
        raise CorpusError(f"There are no sentences in {corpus_name}. {hint}")
    metadata: TokensMetadata = {
        "files": file_count,
        "left_out": skipped_files,
        "tokens": count_rows("tokens"),
        "sentences": count_rows("sentences"),
        "documents": count_rows("documents"),
        "empty_files": joined.metadata["empty_files"],
        "irregular_lines": joined.metadata["irregular_lines"],
        "removed": joined.metadata["removed"],
    }
    return Manifest(joined.files, metadata)


def _list_stored_shards(store: Store, options: ReadOptions) -> list[Any]:
    """Return the span identities of each shard that was read with ``options``."""
    manifest_paths = [
        path
        for path in store.list_paths(paths.SHARDS_DIRECTORY)
        if path.endswith(paths.SHARD_MANIFEST_SUFFIX)
    ]
    with ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS) as pool:  # Hides object store latency.
        manifests = filter(None, pool.map(partial(Manifest.load, store), manifest_paths))
    return [m.metadata["spans"] for m in manifests if m.metadata["options"] == vars(options)]


def _is_accessible(file: CorpusFile) -> bool:
    # The bound method of s3fs would unpickle as a coroutine, and run on the worker's event loop.
    return file.fs.exists(file.path)


def _read_shard(
    store: Store,
    options: ReadOptions,
    block_bytes: int,
    library_versions: str,
    item: tuple[Shard, int],
) -> Manifest[ShardMetadata]:
    """Parse the shard of ``item``, with up to its number of blocks in parallel."""
    shard, parallel_block_count = item
    # The key does not depend on the rest of the corpus, so overlapping corpora share shards.
    spans = [span.identity for span in shard]
    key = compute_fingerprint(VERSION, library_versions, spans, vars(options))
    unreported_bytes = sum(span.size for span in shard)

    def report_bytes(byte_count: int) -> None:
        nonlocal unreported_bytes
        unreported_bytes -= byte_count
        report_progress(byte_count)

    def parse_blocks() -> Manifest[ShardMetadata]:
        file_count = 0
        skipped_files: list[str] = []

        def iterate_blocks() -> Iterator[tuple[paths.StepPaths, Block]]:
            nonlocal file_count
            blocks = read_blocks(shard, options, block_bytes, report_bytes, skipped_files.append)
            for index, block in enumerate(blocks):
                file_count += sum(chunk.offset == 0 for chunk in block.chunks)
                yield paths.get_block_paths(key, block_bytes, index), block

        parse_block = partial(_parse_block, store)
        if parallel_block_count > 1:
            manifests = map_subtasks(parse_block, iterate_blocks(), parallel_block_count)
        else:
            manifests = list(map(parse_block, iterate_blocks()))
        joined = join_parts(manifests)
        metadata: ShardMetadata = {
            **joined.metadata,
            "spans": spans,
            "options": vars(options),
            "files": file_count,
            "left_out": skipped_files,
        }
        return Manifest(joined.files, metadata)

    manifest = load_or_compute(store, paths.get_shard_manifest_path(key), parse_blocks)
    if unreported_bytes > 0:
        report_progress(unreported_bytes)
    return manifest


def _parse_block(store: Store, item: tuple[paths.StepPaths, Block]) -> Manifest[TokenBlockMetadata]:
    block_paths, block = item
    return load_or_compute(
        store,
        block_paths.manifest,
        lambda: write_token_table(store, block_paths, block.parse_tokens()),
    )

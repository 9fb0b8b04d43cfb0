"""Partition a corpus into shards, the tasks of the tokens stage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

from dtsm_dask.corpus.corpus_file import CorpusFile
from dtsm_dask.corpus.file_types import get_compression_codec, get_container_type
from dtsm_dask.corpus.read_errors import translate_errors
from dtsm_dask.utils.arrays import divide_rounding_up
from dtsm_dask.utils.urls import supports_random_access

BLOCK_BYTES = 32 << 20
_ESTIMATED_COMPRESSION_RATIO = 4  # Typical of text. An error only makes shard sizes uneven.
_MAX_FILES_PER_SHARD = 1000
_MAX_SPANS_PER_ZIP = 64  # Every span parses the entire central directory.


@dataclass(frozen=True)
class Span:
    """The part of ``file`` between the first boundaries after the bytes ``start`` and ``stop``.

    Boundaries separate sentences in a text file, members in a zip archive and row groups in a
    Parquet file.
    """

    file: CorpusFile
    start: int
    stop: int

    @classmethod
    def from_file(cls, file: CorpusFile) -> Self:
        """Return the span that covers all of ``file``."""
        return cls(file, 0, file.size)

    @property
    def identity(self) -> tuple[str, int, str, int, int]:
        """The span's part of a cache key."""
        return (*self.file.identity, self.start, self.stop)

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def fraction_range(self) -> tuple[float, float]:
        """``start`` and ``stop`` as fractions of the file size."""
        file_size = self.file.size or 1
        return self.start / file_size, self.stop / file_size


type Shard = tuple[Span, ...]


def estimate_decompressed_size(span: Span) -> int:
    """Estimate the size of ``span`` in bytes after decompression."""
    path = span.file.path
    if get_compression_codec(path) or get_container_type(path) in ("zip", "parquet"):
        return span.size * _ESTIMATED_COMPRESSION_RATIO
    return span.size


def plan_shards(
    files: Iterable[CorpusFile],
    block_bytes: int = BLOCK_BYTES,
    cached_shards: Iterable[Sequence[Sequence[Any]]] = (),
) -> list[Shard]:
    """Split large files and group small ones into shards of about ``block_bytes``, decompressed.

    ``cached_shards`` has the span identities of each cached shard. A cached shard whose files are
    all in ``files`` keeps its grouping, so that adding files does not invalidate it.
    """
    unassigned_spans = {span.identity: span for span in map(Span.from_file, files)}
    shards: list[Shard] = []
    for identities in sorted(cached_shards, key=len, reverse=True):
        if all(tuple(identity) in unassigned_spans for identity in identities):
            shards.append(tuple(unassigned_spans.pop(tuple(identity)) for identity in identities))
    shards += _create_shards(unassigned_spans.values(), block_bytes)
    return sorted(shards, key=lambda shard: (shard[0].file.name, shard[0].start))


def allocate_parallel_blocks(
    shards: Sequence[Shard], block_bytes: int, block_count: int
) -> list[int]:
    """Divide ``block_count`` blocks in flight among the shards that would otherwise finish last.

    Those get at least 2, in proportion to their size, and the others 1. A file counts entirely
    towards its first span, which reads all of it if its format turns out not to be splittable.
    """
    sizes = [
        sum(estimate_decompressed_size(Span.from_file(s.file)) for s in shard if s.start == 0)
        for shard in shards
    ]
    threshold = max(block_bytes, sum(sizes) / block_count)
    large_bytes = sum(size for size in sizes if size > threshold)
    return [
        divide_rounding_up(block_count * size, large_bytes) if size > threshold else 1
        for size in sizes
    ]


def _create_shards(file_spans: Iterable[Span], block_bytes: int) -> list[Shard]:
    """Split and group ``file_spans``, each of which covers an entire file."""
    shards: list[Shard] = []
    group: list[Span] = []
    group_bytes = 0
    for span in file_spans:
        file, decompressed_bytes = span.file, estimate_decompressed_size(span)
        is_full = (
            group_bytes + decompressed_bytes > block_bytes or len(group) >= _MAX_FILES_PER_SHARD
        )
        if group and is_full and not _share_download(group[-1].file, file):
            shards.append(tuple(group))
            group, group_bytes = [], 0
        span_count = _choose_span_count(file, divide_rounding_up(decompressed_bytes, block_bytes))
        if span_count > 1:
            offsets = [file.size * i // span_count for i in range(span_count + 1)]
            shards += [(Span(file, start, stop),) for start, stop in pairwise(offsets)]
        else:
            group.append(span)
            group_bytes += decompressed_bytes
    return [*shards, tuple(group)] if group else shards


def _choose_span_count(file: CorpusFile, requested_count: int) -> int:
    container_type = get_container_type(file.path)
    if file.archive or get_compression_codec(file.path) or container_type == "tar":
        return 1  # These are read sequentially.
    if requested_count > 1 and not _is_seekable(file):
        return 1
    return min(requested_count, _MAX_SPANS_PER_ZIP) if container_type == "zip" else requested_count


def _share_download(first: CorpusFile, second: CorpusFile) -> bool:
    """Return whether both are members of an archive that each shard would download entirely."""
    return first.outermost == second.outermost and not _is_seekable(first.outermost)


def _is_seekable(file: CorpusFile) -> bool:
    with translate_errors(file.name):
        return supports_random_access(file.fs, file.path)

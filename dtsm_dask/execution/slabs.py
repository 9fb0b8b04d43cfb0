"""Decode the slabs of a stored table, and cache them in a worker's memory or on its disk."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from dtsm_dask.decompose.kernels.csf import CsfBlock
from dtsm_dask.decompose.partitioned.matrix import list_block_rows
from dtsm_dask.decompose.partitioned.passes import Slab
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import IntArray, allocate_pooled_array, convert_to_numpy

MAX_BLOCK_ENTRIES = 1 << 22

# A large context factor exceeds the CPU cache, so a matrix is split into bands of about
# `_CONTEXTS_PER_BAND` contexts, provided that a target averages enough entries in each band.
_CONTEXTS_PER_BAND = 3000
_MIN_BAND_ENTRIES_PER_TARGET = 8

# A matrix is treated as a tensor whose left axis has one position.
_MATRIX_LEFT_POSITIONS = np.zeros(1, np.int32)


@dataclass(frozen=True)
class StoredSlab:
    """A slab that decodes its CSF blocks from Parquet on every iteration."""

    table: SparseTable
    targets: Sequence[range]

    @cached_property
    def _offsets(self) -> IntArray:
        """The number of entries before each target, followed by ``entry_count``."""
        entry_counts = np.diff(self.table.offsets)[list_block_rows(self.targets)]
        return np.concatenate([[0], entry_counts.cumsum()])

    @property
    def entry_count(self) -> int:
        return int(self._offsets[-1])

    @property
    def decoded_bytes(self) -> int:
        """An estimate of the size of the CSF blocks, which have 8 bytes per entry and fibre."""
        fiber_counts = convert_to_numpy(self.table.index["fibers"])[list_block_rows(self.targets)]
        return 8 * (self.entry_count + int(fiber_counts.sum()))

    def __iter__(self) -> Iterator[CsfBlock]:
        context_axes = [name for name in self.table.axes if name != "target"]
        right_size = self.table.shape[2]
        for start in range(0, self.entry_count, MAX_BLOCK_ENTRIES):
            stop = min(start + MAX_BLOCK_ENTRIES, self.entry_count)
            block = self._read_block(start, stop, context_axes)
            band_count = min(
                right_size // _CONTEXTS_PER_BAND,
                (stop - start) // ((len(self._offsets) - 1) * _MIN_BAND_ENTRIES_PER_TARGET),
            )
            if len(context_axes) == 1 and band_count > 1:
                yield from block.split_into_bands(band_count, right_size)
            else:
                yield block

    def _read_block(self, start: int, stop: int, context_axes: list[str]) -> CsfBlock:
        names, tables, entry_offset = [*context_axes, self.table.value_column], [], 0
        for targets in self.targets:
            rows = range(*self.table.offsets[[targets.start, targets.stop]])
            if selected := rows[max(start - entry_offset, 0) : max(stop - entry_offset, 0)]:
                tables.append(self.table.read_rows(selected.start, selected.stop, names))
            entry_offset += len(rows)
        columns = [convert_to_numpy(column) for column in pa.concat_tables(tables).columns]
        positions = [self.table.axes[name].positions for name in context_axes]
        if len(context_axes) == 1:
            columns.insert(0, np.zeros(stop - start, np.int32))
            positions.insert(0, _MATRIX_LEFT_POSITIONS)
        left_ids, right_ids, values = columns
        offsets = self._offsets.clip(start, stop) - start
        return CsfBlock.from_coo(offsets, left_ids, right_ids, values, (positions[0], positions[1]))


@dataclass(frozen=True)
class CacheCapacity:
    """What one ``SlabCache`` may use: memory, and a fraction of the free space in a directory."""

    memory_bytes: int
    disk_fraction: float
    get_directory: Callable[[], str]


class _SpilledSlab:
    """A decoded slab in a shared file, which is several times faster to read than Parquet."""

    def __init__(self, slab: Slab, file: IO[bytes], lock: threading.Lock) -> None:
        self._file, self._lock = file, lock
        self._blocks: list[tuple[int, list[tuple[int, DTypeLike]]]] = []
        for csf in slab:
            with lock:
                self._blocks.append((file.seek(0, 2), [(len(array), array.dtype) for array in csf]))
                file.writelines(array.data for array in csf)
                file.flush()

    def __iter__(self) -> Iterator[CsfBlock]:
        for offset, array_types in self._blocks:
            arrays = [allocate_pooled_array((length,), dtype) for length, dtype in array_types]
            with self._lock:
                self._file.seek(offset)
                for array in arrays:
                    self._file.readinto(array.data)  # type: ignore[attr-defined]
            yield CsfBlock(*arrays)


class SlabCache:
    """The ``SlabLoader`` of one shard. It decodes a slab when it is first used.

    The slabs that exceed the memory go to an unnamed file, which the system deletes even if the
    process is killed. Those that also exceed the disk space are decoded in every pass.
    """

    def __init__(
        self, table: SparseTable, slabs: Mapping[int, Sequence[range]], capacity: CacheCapacity
    ) -> None:
        self._table, self._slabs, self._capacity = table, slabs, capacity
        self._stored_slabs = {index: StoredSlab(table, rows) for index, rows in slabs.items()}
        self._decoded_slabs: dict[int, Slab] = {}
        self._file_lock = threading.Lock()

    def __sizeof__(self) -> int:
        """Report the bytes that will be cached, which Dask counts towards the memory limit."""
        sizes = self._cumulative_bytes.values()
        return max((size for size in sizes if size <= self._capacity.memory_bytes), default=0)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Omit the decoded slabs, which another worker reads from the store itself."""
        return SlabCache, (self._table, self._slabs, self._capacity)

    def __call__(self, index: int) -> Slab:
        stored_slab = self._stored_slabs[index]
        if index not in self._decoded_slabs:
            self._decoded_slabs[index] = self._decode_slab(index)
        slab = self._decoded_slabs[index]
        # A pass may iterate a slab several times, so read it only once if its size allows.
        return list(slab) if stored_slab.entry_count <= MAX_BLOCK_ENTRIES else slab

    def _decode_slab(self, index: int) -> Slab:
        slab = self._stored_slabs[index]
        excess_bytes = self._cumulative_bytes[index] - self._capacity.memory_bytes
        if excess_bytes <= 0:
            return list(slab)
        with suppress(OSError):  # The disk is full, or is not writable.
            if excess_bytes <= self._disk_bytes:
                return _SpilledSlab(slab, self._spill_file, self._file_lock)
        return slab

    @cached_property
    def _cumulative_bytes(self) -> dict[int, int]:
        sizes = accumulate(slab.decoded_bytes for slab in self._stored_slabs.values())
        return dict(zip(self._stored_slabs, sizes, strict=True))

    @cached_property
    def _disk_bytes(self) -> float:
        return self._capacity.disk_fraction * shutil.disk_usage(self._capacity.get_directory()).free

    @cached_property
    def _spill_file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(dir=self._capacity.get_directory())  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

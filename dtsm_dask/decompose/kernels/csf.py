"""The compressed sparse fibre (CSF) format, with the axis order target, left, right."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtsm_dask.utils.arrays import FloatArray, IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import compile_kernel_no_refcount, to_signed, to_unsigned

# Fibres are sorted by length, and those with at least this many entries share the last bucket.
_MAX_BUCKET = 16


class CsfBlock(NamedTuple):
    """Entries of consecutive targets. A fibre is the entries with one target and one left index.

    Attributes
    ----------
    target_offsets
        Target ``j`` has the fibres ``target_offsets[j]:target_offsets[j + 1]``.
    left
        The left index of each fibre.
    fiber_offsets
        Fibre ``f`` has the entries ``fiber_offsets[f]:fiber_offsets[f + 1]``.
    right
        The right index of each entry.
    values
        The value of each entry, as float32. The other arrays are uint32.
    """

    target_offsets: IntArray
    left: IntArray
    fiber_offsets: IntArray
    right: IntArray
    values: FloatArray

    @classmethod
    def from_coo(
        cls,
        entry_offsets: IntArray,
        left_ids: IntArray,
        right_ids: IntArray,
        values: FloatArray,
        indices_by_id: tuple[IntArray, IntArray],
    ) -> CsfBlock:
        """Build a block from entries that are sorted by target and left id.

        Target ``j`` has the entries ``entry_offsets[j]:entry_offsets[j + 1]``. ``indices_by_id``
        maps the left ids and the right ids to indices on their axes.
        """
        entry_count = len(values)
        source_offsets = allocate_pooled_array((entry_count + 1,), np.uint32)
        target_offsets = np.empty(len(entry_offsets), np.uint32)
        fiber_count = _find_fibers(entry_offsets, left_ids, target_offsets, source_offsets)
        csf = cls(
            target_offsets,
            np.empty(fiber_count, np.uint32),
            np.empty(fiber_count + 1, np.uint32),
            allocate_pooled_array((entry_count,), np.uint32),
            allocate_pooled_array((entry_count,), np.float32),
        )
        buckets = np.empty((_MAX_BUCKET + 1, 2), int)
        _sort_fibers(source_offsets, left_ids, right_ids, values, *indices_by_id, buckets, csf)
        return csf

    def split_into_bands(self, band_count: int, right_size: int) -> Iterator[CsfBlock]:
        """Yield a block for each of ``band_count`` equal ranges of the right axis.

        Each block spans all targets. The right indices must ascend within each fibre.
        """
        cursors = self.fiber_offsets[:-1].copy()
        right, values = np.empty_like(self.right), np.empty_like(self.values)
        for band_number in range(1, band_count + 1):
            target_offsets = np.empty_like(self.target_offsets)
            left, fiber_offsets = np.empty_like(self.left), np.empty_like(self.fiber_offsets)
            band = CsfBlock(target_offsets, left, fiber_offsets, right, values)
            fiber_count = _copy_band(self, cursors, right_size * band_number // band_count, band)
            entry_count = int(fiber_offsets[fiber_count])
            yield CsfBlock(
                target_offsets,
                left[:fiber_count],
                fiber_offsets[: fiber_count + 1],
                right[:entry_count],
                values[:entry_count],
            )
            right, values = right[entry_count:], values[entry_count:]


@compile_kernel_no_refcount
def _copy_band(csf: CsfBlock, cursors: IntArray, right_stop: int, out: CsfBlock) -> int:
    """Copy each fibre's entries from its cursor while their right index is below ``right_stop``.

    Advance ``cursors``, and return the number of non-empty fibres written to ``out``.
    """
    fiber_count = entry_count = 0
    out.fiber_offsets[0] = 0
    for target in range(len(csf.target_offsets) - 1):
        out.target_offsets[target] = fiber_count
        for fiber in range(csf.target_offsets[target], csf.target_offsets[target + 1]):
            entry = to_signed(cursors[fiber])
            while entry < csf.fiber_offsets[fiber + 1] and csf.right[entry] < right_stop:
                out.right[entry_count] = csf.right[entry]
                out.values[entry_count] = csf.values[entry]
                entry, entry_count = entry + 1, entry_count + 1
            if entry > cursors[fiber]:
                out.left[fiber_count] = csf.left[fiber]
                out.fiber_offsets[fiber_count + 1] = entry_count
                fiber_count, cursors[fiber] = fiber_count + 1, entry
    out.target_offsets[len(csf.target_offsets) - 1] = fiber_count
    return fiber_count


@compile_kernel_no_refcount
def _find_fibers(
    entry_offsets: IntArray, left_ids: IntArray, target_offsets: IntArray, fiber_offsets: IntArray
) -> int:
    """Fill ``target_offsets`` and ``fiber_offsets`` in input order, and return the fibre count."""
    fiber_count = 0
    for target in range(len(entry_offsets) - 1):
        target_offsets[target] = fiber_count
        previous_id = -1
        start, stop = to_unsigned(entry_offsets[target]), to_unsigned(entry_offsets[target + 1])
        for entry in range(start, stop):
            # Branchless: the offset is overwritten unless this entry starts a fibre.
            fiber_offsets[to_unsigned(fiber_count)] = entry
            fiber_count += left_ids[entry] != previous_id
            previous_id = left_ids[entry]
    target_offsets[len(entry_offsets) - 1] = fiber_count
    fiber_offsets[fiber_count] = len(left_ids)
    return fiber_count


@compile_kernel_no_refcount
def _sort_fibers(
    source_offsets: IntArray,
    left_ids: IntArray,
    right_ids: IntArray,
    values: FloatArray,
    left_index_by_id: IntArray,
    right_index_by_id: IntArray,
    buckets: IntArray,
    out: CsfBlock,
) -> None:
    """Copy each target's fibres to ``out`` by ascending length, which aids branch prediction.

    This is a counting sort. Row ``n`` of the scratch array ``buckets`` first holds the fibre count
    and the entry count for length ``n``, and then the next output fibre and output entry.
    """
    for target in range(len(out.target_offsets) - 1):
        start, stop = out.target_offsets[target], out.target_offsets[target + 1]
        for bucket in range(len(buckets)):
            buckets[bucket, 0] = buckets[bucket, 1] = 0
        for fiber in range(start, stop):
            length = to_signed(source_offsets[fiber + 1]) - to_signed(source_offsets[fiber])
            buckets[min(length, _MAX_BUCKET), 0] += 1
            buckets[min(length, _MAX_BUCKET), 1] += length

        out_fiber, out_entry = to_signed(start), to_signed(source_offsets[start])
        for bucket in range(len(buckets)):
            fiber_count, entry_count = buckets[bucket, 0], buckets[bucket, 1]
            buckets[bucket, 0], buckets[bucket, 1] = out_fiber, out_entry
            out_fiber, out_entry = out_fiber + fiber_count, out_entry + entry_count

        for fiber in range(start, stop):
            length = to_signed(source_offsets[fiber + 1]) - to_signed(source_offsets[fiber])
            bucket = min(length, _MAX_BUCKET)
            out_fiber, out_entry = buckets[bucket, 0], buckets[bucket, 1]
            out.left[out_fiber] = left_index_by_id[left_ids[source_offsets[fiber]]]
            out.fiber_offsets[out_fiber] = out_entry
            for entry in range(source_offsets[fiber], source_offsets[fiber + 1]):
                out.right[to_unsigned(out_entry)] = right_index_by_id[to_unsigned(right_ids[entry])]
                out.values[to_unsigned(out_entry)] = values[entry]
                out_entry += 1
            buckets[bucket, 0], buckets[bucket, 1] = out_fiber + 1, out_entry
    out.fiber_offsets[len(out.left)] = len(values)

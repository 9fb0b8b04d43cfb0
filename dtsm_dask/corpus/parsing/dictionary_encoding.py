"""Dictionary encoding like Arrow's ``dictionary_encode``, optimised for short segments.

The hash table uses linear probing. Each slot stores a segment's length and its first 24 bytes as
three quadwords (8-byte integers). Most tokens and lines fit, so a lookup reads only the slot.

In the kernels, ``quadwords[i]`` is the unaligned little-endian quadword at byte offset ``i``.
"""

import numpy as np

from dtsm_dask.utils.arrays import IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import (
    compile_inline_no_refcount,
    compile_kernel_no_refcount,
    to_unsigned,
)
from dtsm_dask.utils.simd import prefetch_element

_MAX_INITIAL_SLOTS = 1 << 19
_BATCH_SIZE = 128
_PREFIX_BYTES = 24
_HASH_MULTIPLIER = to_unsigned(0x9E3779B97F4A7C15)
_HASH_SHIFT = to_unsigned(32)
# `id` is the segment's code plus 1, so that 0 marks an empty slot.
_SLOT_DTYPE = np.dtype(
    [("prefix0", "u8"), ("prefix1", "u8"), ("prefix2", "u8"), ("length", "u4"), ("id", "u4")]
)
# Row n selects the first n bytes of the three prefix quadwords.
_PREFIX_MASKS = (255 * np.tri(_PREFIX_BYTES + 1, _PREFIX_BYTES, -1, np.uint8)).view("<u8")


def dictionary_encode_segments(data: bytes, offsets: IntArray) -> tuple[IntArray, IntArray]:
    """Return the code of each segment, and for each code the index of its first segment.

    Segment ``i`` is ``data[offsets[i]:offsets[i + 1]]``, with int32 ``offsets``. Codes are
    assigned in order of first occurrence.
    """
    data = data.ljust(8)
    segment_count = len(offsets) - 1
    quadwords: IntArray = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    codes, first_indices = allocate_pooled_array((2, segment_count), np.int32)
    keys = np.empty((_BATCH_SIZE, 4), np.uint64)
    slot_count = min(4 << segment_count.bit_length(), _MAX_INITIAL_SLOTS)
    while True:
        table = allocate_pooled_array((slot_count,), _SLOT_DTYPE)
        table.view(np.uint8).fill(0)
        distinct_count = _assign_codes(
            quadwords, offsets.view(np.uint32), table, keys, codes, first_indices
        )
        if distinct_count >= 0:
            return codes, first_indices[:distinct_count]
        slot_count *= 4


@compile_inline_no_refcount
def _load_clamped(quadwords: IntArray, offset: int) -> int:
    """Load the quadword at ``offset`` in bounds. Bytes past the end of the data are unspecified."""
    max_offset = to_unsigned(len(quadwords) - 1)
    load_offset = min(offset, max_offset)
    return quadwords[load_offset] >> ((offset - load_offset) << to_unsigned(3) & to_unsigned(63))


@compile_inline_no_refcount
def _compute_key(quadwords: IntArray, start: int, length: int, keys: IntArray, row: int) -> None:
    """Write a segment's three prefix quadwords and its hash to ``keys[row]``."""
    offset1, offset2 = start + to_unsigned(8), start + to_unsigned(16)
    if offset2 < to_unsigned(len(quadwords)):
        prefix0, prefix1, prefix2 = quadwords[start], quadwords[offset1], quadwords[offset2]
    else:
        prefix0 = _load_clamped(quadwords, start)
        prefix1 = _load_clamped(quadwords, offset1)
        prefix2 = _load_clamped(quadwords, offset2)
    # Masks avoid a branch on the length, which is unpredictable.
    prefix_length = min(length, to_unsigned(_PREFIX_BYTES))
    prefix0 &= _PREFIX_MASKS[prefix_length, 0]
    prefix1 &= _PREFIX_MASKS[prefix_length, 1]
    prefix2 &= _PREFIX_MASKS[prefix_length, 2]
    state = _update_hash(_update_hash(_update_hash(length, prefix0), prefix1), prefix2)
    for offset in range(start + to_unsigned(_PREFIX_BYTES), start + length, to_unsigned(8)):
        state = _update_hash(state, quadwords[min(offset, start + length - to_unsigned(8))])
    keys[row, 0], keys[row, 1], keys[row, 2] = prefix0, prefix1, prefix2
    keys[row, 3] = _update_hash(state, to_unsigned(0)) >> _HASH_SHIFT


@compile_inline_no_refcount
def _update_hash(state: int, quadword: int) -> int:
    return (state ^ state >> _HASH_SHIFT ^ quadword) * _HASH_MULTIPLIER


@compile_inline_no_refcount
def _is_suffix_equal(quadwords: IntArray, start: int, other_start: int, length: int) -> bool:
    """Compare the bytes after the prefixes of two segments of equal ``length``."""
    differing_bits = to_unsigned(0)
    for step in range(to_unsigned(_PREFIX_BYTES), length, to_unsigned(8)):
        offset = min(step, length - to_unsigned(8))
        differing_bits |= quadwords[start + offset] ^ quadwords[other_start + offset]
    return differing_bits == 0


@compile_kernel_no_refcount
def _assign_codes(
    quadwords: IntArray,
    offsets: IntArray,
    table: np.ndarray,
    keys: IntArray,
    codes: IntArray,
    first_indices: IntArray,
) -> int:
    """Fill ``codes`` and ``first_indices``, and return the number of distinct segments.

    Return -1 if the load factor of ``table`` would exceed 0.5. ``keys`` is a scratch buffer.
    """
    distinct_count, slot_mask, one = 0, to_unsigned(len(table) - 1), to_unsigned(1)
    for batch_start in range(0, len(codes), _BATCH_SIZE):
        rows = range(to_unsigned(min(_BATCH_SIZE, len(codes) - batch_start)))
        # Prefetch all slots of the batch first, so that their cache misses overlap.
        for row in rows:
            segment = to_unsigned(batch_start) + row
            start = to_unsigned(offsets[segment])
            _compute_key(quadwords, start, offsets[segment + one] - start, keys, row)
            prefetch_element(table, keys[row, 3] & slot_mask)
        for row in rows:
            segment = to_unsigned(batch_start) + row
            start = to_unsigned(offsets[segment])
            prefix0, prefix1, prefix2 = keys[row, 0], keys[row, 1], keys[row, 2]
            slot_index = keys[row, 3]
            length = offsets[segment + one] - start
            while True:
                slot = table[slot_index & slot_mask]
                if slot["id"] == 0:
                    if 2 * distinct_count >= len(table):
                        return -1
                    first_indices[distinct_count] = segment
                    distinct_count += 1
                    slot["prefix0"], slot["prefix1"], slot["prefix2"] = prefix0, prefix1, prefix2
                    slot["length"], slot["id"] = length, distinct_count
                    break
                differing_bits = (
                    (slot["prefix0"] ^ prefix0)
                    | (slot["prefix1"] ^ prefix1)
                    | (slot["prefix2"] ^ prefix2)
                    | (slot["length"] ^ length)
                )
                if differing_bits == 0 and (
                    length <= to_unsigned(_PREFIX_BYTES)
                    or _is_suffix_equal(
                        quadwords, start, offsets[first_indices[slot["id"] - 1]], length
                    )
                ):
                    break
                slot_index += one
            codes[segment] = slot["id"] - 1
    return distinct_count

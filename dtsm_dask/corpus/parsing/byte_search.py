"""SIMD search for all occurrences of a byte, one cache line per iteration."""

import numpy as np

from dtsm_dask.utils.arrays import ByteArray, IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import compile_kernel_no_refcount, to_unsigned
from dtsm_dask.utils.simd import BYTE_VECTOR_WIDTH, compare_bytes, count_trailing_zeros

_UNROLL_FACTOR = 8


def find_offsets_after(data: bytes, byte: int) -> IntArray:
    """Return 0 followed by the offset after each occurrence of ``byte`` in ``data``, as int32."""
    offsets = allocate_pooled_array((len(data) + _UNROLL_FACTOR + 1,), np.int32)
    return offsets[: _write_match_offsets(np.frombuffer(data, np.uint8), byte, offsets)]


@compile_kernel_no_refcount
def _write_match_offsets(data: ByteArray, byte: int, offsets: IntArray) -> int:
    """Fill ``offsets`` and return the number of valid entries."""
    offsets[0] = 0
    count = 1
    simd_end = len(data) // BYTE_VECTOR_WIDTH * BYTE_VECTOR_WIDTH
    for start in range(0, simd_end, BYTE_VECTOR_WIDTH):
        mask = compare_bytes(data, start, byte)
        while mask:
            # Branchless, because the number of matches per vector is unpredictable.
            for _ in range(_UNROLL_FACTOR):
                offsets[to_unsigned(count)] = to_unsigned(start + 1) + count_trailing_zeros(mask)
                count += mask != 0
                mask &= mask - to_unsigned(1)
    for offset in range(simd_end, len(data)):
        offsets[count] = offset + 1
        count += data[offset] == byte
    return count

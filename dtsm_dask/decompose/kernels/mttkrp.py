"""The matricised tensor times Khatri-Rao product (MTTKRP) for each axis, and related kernels.

For a tensor X and the left, target and right factors A, B and C::

    left:    M[i, r] = sum over j, k of X[i, j, k] B[j, r] C[k, r]
    target:  M[j, r] = sum over i, k of X[i, j, k] A[i, r] C[k, r]
    right:   M[k, r] = sum over i, j of X[i, j, k] A[i, r] B[j, r]

A fibre sum is ``sum over k of X[i, j, k] C[k, :]``. Matrices indexed by ``i`` or ``k`` are column
blocks (``to_blocks``), and those indexed by ``j`` or by fibre are padded rows (``pad_columns``).
"""

import numpy as np

from dtsm_dask.decompose.kernels.column_blocks import allocate_blocks
from dtsm_dask.decompose.kernels.csf import CsfBlock
from dtsm_dask.utils.arrays import FloatArray, IntArray
from dtsm_dask.utils.jit import compile_inline_no_refcount, compile_kernel_no_refcount, to_unsigned
from dtsm_dask.utils.simd import (
    CACHE_LINE_BYTES,
    SIMD_WIDTH,
    SimdVector,
    broadcast_scalar,
    load_vector,
    multiply_add,
    multiply_vectors,
    prefetch_element,
    store_vector,
    sum_vector,
)

_FLOAT_BYTES = 4
_PREFETCH_DISTANCE = 16
_MIN_CACHED_FIBER_LENGTH = 16
_MAX_FIBER_SUM_CACHE_BYTES = 16 << 20  # A larger array would not stay in the CPU cache.


@compile_inline_no_refcount
def _get_row_and_prefetch(row_indices: IntArray, position: int, column_block: FloatArray) -> int:
    """Return ``row_indices[position]``, and prefetch a later row of ``column_block``.

    The rows of rare words are usually not in the CPU cache.
    """
    later_position = to_unsigned(position) + to_unsigned(_PREFETCH_DISTANCE)
    later_row = row_indices[min(later_position, to_unsigned(len(row_indices) - 1))]
    for column in range(0, SIMD_WIDTH, CACHE_LINE_BYTES // _FLOAT_BYTES):
        prefetch_element(column_block, later_row * SIMD_WIDTH + column)
    return row_indices[position]


@compile_inline_no_refcount
def _load_left_row(csf: CsfBlock, fiber: int, left_block: FloatArray) -> SimdVector:
    return load_vector(left_block, _get_row_and_prefetch(csf.left, fiber, left_block))


@compile_inline_no_refcount
def _sum_fiber(csf: CsfBlock, fiber: int, right_block: FloatArray) -> SimdVector:
    total = broadcast_scalar(0)
    for entry in range(csf.fiber_offsets[fiber], csf.fiber_offsets[fiber + 1]):
        k = _get_row_and_prefetch(csf.right, entry, right_block)
        value = broadcast_scalar(csf.values[entry])
        total = multiply_add(value, load_vector(right_block, k), total)
    return total


@compile_inline_no_refcount
def _scatter_fiber(csf: CsfBlock, fiber: int, vector: SimdVector, out_block: FloatArray) -> None:
    """Add ``X[i, j, k] * vector`` to row ``k`` of ``out_block`` for each entry of ``fiber``."""
    for entry in range(csf.fiber_offsets[fiber], csf.fiber_offsets[fiber + 1]):
        k = _get_row_and_prefetch(csf.right, entry, out_block)
        value = broadcast_scalar(csf.values[entry])
        store_vector(out_block, k, multiply_add(value, vector, load_vector(out_block, k)))


def allocate_fiber_sum_cache(csf: CsfBlock, rank: int) -> FloatArray:
    """Return uninitialised column blocks for the sums of the long fibres of ``csf``.

    ``accumulate_target_mttkrp`` fills the cache, and ``accumulate_left_mttkrp`` reads it, given
    the same right factor. Long fibres are few but hold most entries. The results are bit-identical
    with and without the cache.
    """
    long_fiber_count = int((np.diff(csf.fiber_offsets) >= _MIN_CACHED_FIBER_LENGTH).sum())
    capacity = _MAX_FIBER_SUM_CACHE_BYTES // (_FLOAT_BYTES * max(rank, SIMD_WIDTH))
    return allocate_blocks(min(long_fiber_count, capacity), rank)


@compile_inline_no_refcount
def _is_cached(csf: CsfBlock, fiber: int, cache_row: int, cache: FloatArray) -> bool:
    return (
        csf.fiber_offsets[fiber + 1] >= csf.fiber_offsets[fiber] + _MIN_CACHED_FIBER_LENGTH
        and cache_row < cache.shape[1]
    )


@compile_kernel_no_refcount
def accumulate_left_mttkrp(
    csf: CsfBlock,
    target: FloatArray,
    right: FloatArray,
    out: FloatArray,
    cache: FloatArray | None = None,
) -> None:
    """Add the left MTTKRP to ``out``, reading the sums of long fibres from ``cache``."""
    for block in range(len(out)):
        right_block, out_block, cache_row = right[block], out[block], 0
        for j in range(len(csf.target_offsets) - 1):
            target_row = load_vector(target, j * len(out) + block)
            for fiber in range(csf.target_offsets[j], csf.target_offsets[j + 1]):
                if cache is not None and _is_cached(csf, fiber, cache_row, cache):
                    fiber_sum = load_vector(cache, block * cache.shape[1] + cache_row)
                    cache_row += 1
                else:
                    fiber_sum = _sum_fiber(csf, fiber, right_block)
                i = _get_row_and_prefetch(csf.left, fiber, out_block)
                total = multiply_add(target_row, fiber_sum, load_vector(out_block, i))
                store_vector(out_block, i, total)


@compile_kernel_no_refcount
def accumulate_target_mttkrp(
    csf: CsfBlock,
    left: FloatArray,
    right: FloatArray,
    out: FloatArray,
    cache: FloatArray | None = None,
) -> None:
    """Add the target MTTKRP to ``out``, writing the sums of long fibres to ``cache``."""
    for block in range(len(left)):
        left_block, right_block, cache_row = left[block], right[block], 0
        for j in range(len(csf.target_offsets) - 1):
            total = load_vector(out, j * len(left) + block)
            for fiber in range(csf.target_offsets[j], csf.target_offsets[j + 1]):
                fiber_sum = _sum_fiber(csf, fiber, right_block)
                if cache is not None and _is_cached(csf, fiber, cache_row, cache):
                    store_vector(cache, block * cache.shape[1] + cache_row, fiber_sum)
                    cache_row += 1
                total = multiply_add(_load_left_row(csf, fiber, left_block), fiber_sum, total)
            store_vector(out, j * len(left) + block, total)


@compile_kernel_no_refcount
def accumulate_right_mttkrp(
    csf: CsfBlock, left: FloatArray, target: FloatArray, out: FloatArray
) -> None:
    """Add the right MTTKRP to ``out``."""
    for block in range(len(out)):
        left_block, out_block = left[block], out[block]
        for j in range(len(csf.target_offsets) - 1):
            target_row = load_vector(target, j * len(out) + block)
            for fiber in range(csf.target_offsets[j], csf.target_offsets[j + 1]):
                row_product = multiply_vectors(target_row, _load_left_row(csf, fiber, left_block))
                _scatter_fiber(csf, fiber, row_product, out_block)


@compile_kernel_no_refcount
def accumulate_model_values(
    csf: CsfBlock, left: FloatArray, target: FloatArray, right: FloatArray, out: FloatArray
) -> None:
    """Add ``sum over r of A[i, r] B[j, r] C[k, r]`` to ``out[entry]`` for each entry of ``csf``."""
    for block in range(len(left)):
        left_block, right_block = left[block], right[block]
        for j in range(len(csf.target_offsets) - 1):
            target_row = load_vector(target, j * len(left) + block)
            for fiber in range(csf.target_offsets[j], csf.target_offsets[j + 1]):
                row_product = multiply_vectors(target_row, _load_left_row(csf, fiber, left_block))
                for entry in range(csf.fiber_offsets[fiber], csf.fiber_offsets[fiber + 1]):
                    k = _get_row_and_prefetch(csf.right, entry, right_block)
                    terms = multiply_vectors(row_product, load_vector(right_block, k))
                    out[entry] += sum_vector(terms)


# Tucker multiplies by the core between the gather and the scatter of an MTTKRP, so it needs them
# as separate kernels. That product uses BLAS, so they exchange one padded row per fibre.


@compile_kernel_no_refcount
def compute_fiber_sums(csf: CsfBlock, right: FloatArray, out: FloatArray) -> None:
    """Write the sum of each fibre to its row of ``out``."""
    for block in range(len(right)):
        right_block = right[block]
        for fiber in range(len(csf.left)):
            store_vector(out, fiber * len(right) + block, _sum_fiber(csf, fiber, right_block))


@compile_kernel_no_refcount
def scatter_to_left(csf: CsfBlock, fiber_rows: FloatArray, out: FloatArray) -> None:
    """Add each fibre's row of ``fiber_rows`` to row ``i`` of ``out``."""
    for fiber in range(len(csf.left)):
        for block in range(len(out)):
            out_block, i = out[block], csf.left[fiber]
            vector = load_vector(fiber_rows, fiber * len(out) + block)
            total = multiply_add(broadcast_scalar(1), vector, load_vector(out_block, i))
            store_vector(out_block, i, total)


@compile_kernel_no_refcount
def scatter_to_right(csf: CsfBlock, fiber_rows: FloatArray, out: FloatArray) -> None:
    """Add ``X[i, j, k]`` times its fibre's row of ``fiber_rows`` to row ``k`` of ``out``."""
    for block in range(len(out)):
        out_block = out[block]
        for fiber in range(len(csf.left)):
            _scatter_fiber(csf, fiber, load_vector(fiber_rows, fiber * len(out) + block), out_block)

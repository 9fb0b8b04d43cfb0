"""Inner products of the columns of factor matrices."""

import numpy as np

from dtsm_dask.decompose.kernels.column_blocks import (
    allocate_blocks,
    allocate_zero_rows,
    copy_into_blocks,
    pad_columns,
)
from dtsm_dask.utils.arrays import FloatArray, IntArray
from dtsm_dask.utils.jit import compile_kernel_no_refcount, to_unsigned
from dtsm_dask.utils.simd import (
    SIMD_WIDTH,
    broadcast_scalar,
    load_vector,
    multiply_add,
    store_vector,
)

_TILE_ROWS = 96  # A column block with this many rows fits in the L1 cache.


def compute_gram(matrix: FloatArray) -> FloatArray:
    """Return ``matrix.T @ matrix``, accumulated in float32 and converted to float64.

    Unlike BLAS, this skips zeros, which are most of the entries of a non-negative factor.
    """
    rank = matrix.shape[1]
    upper_triangle = allocate_zero_rows(rank, rank)
    capacity = rank * _TILE_ROWS + 1
    _accumulate_upper_triangle(
        pad_columns(matrix),
        allocate_blocks(_TILE_ROWS, rank),
        np.empty(rank + 1, np.uint32),
        np.empty(capacity, np.uint8),
        np.empty(capacity, np.float32),
        upper_triangle,
    )
    upper_triangle = upper_triangle[:, :rank]
    return np.where(np.tri(rank, dtype=bool), upper_triangle.T, upper_triangle).astype(float)


def compute_float64_gram(matrix: FloatArray) -> FloatArray:
    """Return ``matrix.T @ matrix`` for a dense matrix, accumulated in float64."""
    matrix = matrix.astype(np.float64, copy=False)
    return matrix.T @ matrix


def compute_column_dots(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return ``diag(a.T @ b)``, accumulated in float64."""
    return np.asarray(np.einsum("ir,ir->r", a, b, dtype=np.float64))


@compile_kernel_no_refcount
def _accumulate_upper_triangle(
    matrix: FloatArray,
    tile: FloatArray,
    column_offsets: IntArray,
    row_indices: IntArray,
    values: FloatArray,
    out: FloatArray,
) -> None:
    """Add ``matrix.T @ matrix`` to the blocks of ``out`` that intersect its upper triangle.

    ``matrix`` and ``out`` are padded rows. The other arrays are scratch space for ``_TILE_ROWS``
    rows at a time: ``tile`` holds them as column blocks, and ``column_offsets``, ``row_indices``
    and ``values`` hold them in compressed sparse column format.
    """
    for tile_start in range(0, len(matrix), _TILE_ROWS):
        tile_rows = matrix[tile_start : tile_start + _TILE_ROWS]
        copy_into_blocks(tile_rows, tile, 0, 1)
        column_offsets[0] = nonzero_count = to_unsigned(0)
        for column in range(len(out)):
            column_values = tile[column // SIMD_WIDTH, :, column % SIMD_WIDTH]
            for row in range(len(tile_rows)):
                row_indices[nonzero_count], values[nonzero_count] = row, column_values[row]
                nonzero_count += to_unsigned(column_values[row] != 0)
            column_offsets[column + 1] = nonzero_count
        for block in range(len(tile)):
            tile_block = tile[block]
            for column in range(min(len(out), (block + 1) * SIMD_WIDTH)):
                total = broadcast_scalar(0)
                for entry in range(column_offsets[column], column_offsets[column + 1]):
                    value = broadcast_scalar(values[entry])
                    total = multiply_add(value, load_vector(tile_block, row_indices[entry]), total)
                index = column * len(tile) + block
                total = multiply_add(broadcast_scalar(1), total, load_vector(out, index))
                store_vector(out, index, total)

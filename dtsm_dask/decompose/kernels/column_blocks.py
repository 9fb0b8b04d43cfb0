"""The float32 matrix layouts of the kernels. Both pad the rank to a multiple of ``SIMD_WIDTH``.

- Column blocks have shape ``(block count, row count, SIMD_WIDTH)``. Context factors use them: their
  rows are accessed randomly, and one block stays in cache while a kernel iterates over a tensor.
- Padded rows have shape ``(row count, block count * SIMD_WIDTH)``. The target factor uses them,
  because its rows are accessed sequentially.
"""

from typing import NamedTuple

import numpy as np

from dtsm_dask.utils.arrays import FloatArray, allocate_pooled_array, divide_rounding_up
from dtsm_dask.utils.jit import compile_kernel_no_refcount
from dtsm_dask.utils.simd import SIMD_WIDTH, load_vector, store_vector


class ColumnBlocks(NamedTuple):
    """A matrix of ``rank`` columns as column blocks."""

    blocks: FloatArray
    rank: int

    @classmethod
    def allocate(cls, row_count: int, rank: int) -> ColumnBlocks:
        return cls(allocate_blocks(row_count, rank), rank)

    @classmethod
    def allocate_zeros(cls, row_count: int, rank: int) -> ColumnBlocks:
        matrix = cls.allocate(row_count, rank)
        matrix.blocks.fill(0)
        return matrix

    @property
    def row_count(self) -> int:
        return int(self.blocks.shape[1])

    def create_accumulator(self) -> ColumnBlocks:
        """Return zeros of the same shape."""
        return self.allocate_zeros(self.row_count, self.rank)

    def add_and_clear(self, other: ColumnBlocks) -> None:
        """Add ``other`` to this matrix and set it to zero, in one pass over the memory."""
        _add_and_clear(self.blocks.ravel(), other.blocks.ravel())

    def get_rows(self, rows: slice = slice(None)) -> FloatArray:
        """Return a copy of ``rows``, of shape ``(row count, rank)``."""
        start, stop, step = rows.indices(self.row_count)
        padded_rows = allocate_rows(len(range(start, stop, step)), self.rank)
        _copy_from_blocks(self.blocks, start, step, padded_rows)
        return padded_rows[:, : self.rank]

    def set_rows(self, rows: slice, values: FloatArray) -> None:
        start, _, step = rows.indices(self.row_count)
        copy_into_blocks(pad_columns(values), self.blocks, start, step)


def count_blocks(rank: int) -> int:
    """Return ``ceil(rank / SIMD_WIDTH)``."""
    return divide_rounding_up(rank, SIMD_WIDTH)


def allocate_blocks(row_count: int, rank: int) -> FloatArray:
    return allocate_pooled_array((count_blocks(rank), row_count, SIMD_WIDTH), np.float32)


def allocate_rows(row_count: int, rank: int) -> FloatArray:
    return allocate_pooled_array((row_count, count_blocks(rank) * SIMD_WIDTH), np.float32)


def allocate_zero_rows(row_count: int, rank: int) -> FloatArray:
    matrix = allocate_rows(row_count, rank)
    matrix.fill(0)
    return matrix


def pad_columns(matrix: FloatArray) -> FloatArray:
    """Return ``matrix`` as padded rows, without a copy if it already has that layout."""
    if matrix.shape[1] % SIMD_WIDTH == 0:
        return np.require(matrix, np.float32, ["C", "ALIGNED"])
    return copy_with_padding(matrix)


def copy_with_padding(matrix: FloatArray) -> FloatArray:
    """Return a copy of ``matrix`` as padded rows. The padding is zero."""
    padded_rows, rank = allocate_rows(*matrix.shape), matrix.shape[1]
    padded_rows[:, :rank], padded_rows[:, rank:] = matrix, 0
    return padded_rows


def to_blocks(matrix: FloatArray) -> FloatArray:
    """Return ``matrix`` as column blocks."""
    blocks = allocate_blocks(*matrix.shape)
    copy_into_blocks(pad_columns(matrix), blocks, 0, 1)
    return blocks


def create_unit_row(rank: int) -> FloatArray:
    """Return the left factor of a matrix, a row of ones, as column blocks."""
    return to_blocks(np.ones((1, rank), np.float32))


@compile_kernel_no_refcount
def copy_into_blocks(padded_rows: FloatArray, blocks: FloatArray, start: int, step: int) -> None:
    """Copy ``padded_rows`` into the rows ``start::step`` of ``blocks``."""
    for row in range(len(padded_rows)):
        for block in range(len(blocks)):
            vector = load_vector(padded_rows, row * len(blocks) + block)
            store_vector(blocks, block * blocks.shape[1] + start + row * step, vector)


@compile_kernel_no_refcount
def _add_and_clear(totals: FloatArray, terms: FloatArray) -> None:
    for index in range(len(totals)):
        totals[index] += terms[index]
        terms[index] = 0


@compile_kernel_no_refcount
def _copy_from_blocks(blocks: FloatArray, start: int, step: int, padded_rows: FloatArray) -> None:
    for row in range(len(padded_rows)):
        for block in range(len(blocks)):
            vector = load_vector(blocks, block * blocks.shape[1] + start + row * step)
            store_vector(padded_rows, row * len(blocks) + block, vector)

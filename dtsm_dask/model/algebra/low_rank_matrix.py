"""Slices of a factorised tensor, and their sums and products, in rank-sized algebra.

A slice is ``U K V^T``, where ``U`` and ``V`` are the factors of the other two axes and the core
``K`` is rank by rank. Products and inner products need only the factors' Gram matrices, so the
vocabulary-sized matrix is never built.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from dtsm_dask.utils.arrays import FloatArray, IntArray

_MAX_BLOCK_ENTRIES = 1 << 21
_FIRST_BLOCK_ROWS = 32


class FactorMatrices:
    """One factor per axis, of shape (label_count, rank). Rows outside ``axis_ids`` are zero."""

    def __init__(self, factors: Sequence[FloatArray], axis_ids: Sequence[IntArray]) -> None:
        self.factors, self.axis_ids = factors, axis_ids
        self._grams: dict[tuple[int, int], FloatArray] = {}

    def get_gram(self, first_axis: int, second_axis: int) -> FloatArray:
        """Return ``U_first^T U_second`` in float64, cached."""
        if (first_axis, second_axis) not in self._grams:
            row_ids = min(self.axis_ids[first_axis], self.axis_ids[second_axis], key=len)
            factors = {
                axis: self.factors[axis][row_ids].astype(np.float64)
                for axis in {first_axis, second_axis}
            }
            gram = factors[first_axis].T @ factors[second_axis]
            self._grams[first_axis, second_axis] = gram
            self._grams[second_axis, first_axis] = gram.T
        return self._grams[first_axis, second_axis]


@dataclass(frozen=True)
class LowRankMatrix:
    """``M = sum(U_r K U_c^T for (r, c), K in cores.items())``, where ``r`` and ``c`` are axes.

    A diagonal ``K`` is stored as a vector.
    """

    basis: FactorMatrices
    cores: Mapping[tuple[int, int], FloatArray]
    _projections: dict[tuple[int, int], FloatArray] = field(default_factory=dict)

    def __add__(self, other: LowRankMatrix) -> LowRankMatrix:
        cores = dict(self.cores)
        for axes, core in other.cores.items():
            cores[axes] = _add_cores(cores[axes], core) if axes in cores else core
        return LowRankMatrix(self.basis, cores)

    def __matmul__(self, other: LowRankMatrix) -> LowRankMatrix:
        product = LowRankMatrix(self.basis, {})
        for (row_axis, inner_axis), first_core in self.cores.items():
            for (other_inner_axis, column_axis), second_core in other.cores.items():
                gram = self.basis.get_gram(inner_axis, other_inner_axis)
                core = _multiply_cores(_multiply_cores(first_core, gram), second_core)
                product += LowRankMatrix(self.basis, {(row_axis, column_axis): core})
        return product

    def rescale_entries(self) -> LowRankMatrix:
        scale = max(np.abs(core).max() for core in self.cores.values()) or 1
        return LowRankMatrix(self.basis, {axes: core / scale for axes, core in self.cores.items()})

    def compute_projection(self, row_axis: int, column_axis: int) -> FloatArray:
        """Return ``U_row^T M U_column``, cached."""
        if (row_axis, column_axis) not in self._projections:
            get_gram = self.basis.get_gram
            terms = [
                _multiply_cores(get_gram(row_axis, r), core) @ get_gram(c, column_axis)
                for (r, c), core in self.cores.items()
            ]
            self._projections[row_axis, column_axis] = sum(terms[1:], terms[0])
        return self._projections[row_axis, column_axis]

    def compute_projection_diagonal(self, row_axis: int, column_axis: int) -> FloatArray:
        """Return the diagonal of the projection. Diagonal cores need no matrix product."""
        if any(core.ndim > 1 for core in self.cores.values()):
            return self.compute_projection(row_axis, column_axis).diagonal()
        get_gram = self.basis.get_gram
        terms = [
            (get_gram(row_axis, r) * get_gram(column_axis, c)) @ core
            for (r, c), core in self.cores.items()
        ]
        return sum(terms[1:], terms[0])

    def compute_inner_product(self, other: LowRankMatrix) -> float:
        projectors = {1: other.compute_projection_diagonal, 2: other.compute_projection}
        return sum(
            float(np.vdot(core, projectors[core.ndim](*axes))) for axes, core in self.cores.items()
        )

    def get_block(self, row_ids: IntArray, column_ids: IntArray) -> FloatArray:
        row_vectors, column_vectors = self._factorise_block(row_ids, column_ids)
        return row_vectors @ column_vectors.T

    def find_largest_entries(self, count: int) -> tuple[IntArray, IntArray, FloatArray]:
        """Scan rows by descending upper bound, until the bound is below the top ``count``."""
        row_ids, column_ids = (
            reduce(np.union1d, [self.basis.axis_ids[axis] for axis in axes])
            for axes in zip(*self.cores, strict=True)
        )
        row_vectors, column_vectors = self._factorise_block(row_ids, column_ids)
        bounds = np.abs(row_vectors) @ np.abs(column_vectors).max(axis=0, initial=0)
        order = np.argsort(-bounds, kind="stable")[: np.count_nonzero(bounds)]
        top_cells, top_values = np.empty((0, 2), int), np.empty(0, np.float32)
        step = max(1, _MAX_BLOCK_ENTRIES // len(column_ids))
        for rows in np.split(order, range(min(step, _FIRST_BLOCK_ROWS), len(order), step)):
            threshold = top_values[-1] if len(top_values) == count else -np.inf
            if not len(rows) or bounds[rows[0]] <= threshold:
                break
            block = row_vectors[rows] @ column_vectors.T
            if threshold == -np.inf and block.size > count:
                threshold = np.partition(block, -count, None)[-count]
            i, k = np.nonzero((block >= threshold) & (block != 0))
            cells = np.concatenate([top_cells, np.column_stack([row_ids[rows[i]], column_ids[k]])])
            values = np.concatenate([top_values, block[i, k]])
            top_indices = np.argsort(-values, kind="stable")[:count]
            top_cells, top_values = cells[top_indices], values[top_indices]
        return top_cells[:, 0], top_cells[:, 1], top_values

    def _factorise_block(
        self, row_ids: IntArray, column_ids: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return ``P`` and ``Q`` such that the submatrix equals ``P Q^T``."""
        row_blocks, column_blocks = [], []
        for (row_axis, column_axis), core in self.cores.items():
            is_diagonal = core.ndim == 1
            row_components = np.flatnonzero(core) if is_diagonal else np.arange(len(core))
            column_components = row_components if is_diagonal else np.arange(core.shape[1])
            row_factor = self.basis.factors[row_axis][np.ix_(row_ids, row_components)]
            row_blocks.append(_multiply_cores(row_factor, core[row_components].astype(np.float32)))
            column_blocks.append(
                self.basis.factors[column_axis][np.ix_(column_ids, column_components)]
            )
        return np.hstack(row_blocks), np.hstack(column_blocks)


def expand_core(core: FloatArray) -> FloatArray:
    """Return ``core`` as a matrix, even if it is stored as its diagonal."""
    return np.diag(core) if core.ndim == 1 else core


def _add_cores(first: FloatArray, second: FloatArray) -> FloatArray:
    return first + second if first.ndim == second.ndim else expand_core(first) + expand_core(second)


def _multiply_cores(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the matrix product. One of the operands may be stored as its diagonal."""
    if first.ndim == 1:
        return first[:, None] * second
    return first * second if second.ndim == 1 else first @ second

"""A truncated SVD of a count matrix that is weighted while it is read, from a warm start."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from dtsm_dask.decompose.factors import multiply_matrix
from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import (
    ColumnBlocks,
    allocate_zero_rows,
    create_unit_row,
    pad_columns,
)
from dtsm_dask.decompose.kernels.csf import CsfBlock
from dtsm_dask.decompose.kernels.gram import compute_float64_gram
from dtsm_dask.decompose.partitioned.matrix import RowMatrix
from dtsm_dask.decompose.partitioned.passes import Accumulators, Slab
from dtsm_dask.decompose.protocols import Tensor
from dtsm_dask.utils.arrays import FloatArray, IntArray, invert_positive

# Smaller singular values of a float32 matrix are rounding errors.
_MIN_RELATIVE_VALUE = 1e-6

type Formula = Callable[[FloatArray, FloatArray], FloatArray]


@dataclass(frozen=True)
class ColumnWeighting:
    """Defines ``M[t, columns[c]] = sum over c of formula(N[t, c], scale[t] * scales[c])``.

    ``N`` is the count matrix, and ``scale`` the ``row_scales`` of ``compute_svd``. Entries
    for which ``formula`` returns 0 are skipped.
    """

    formula: Formula
    columns: IntArray
    scales: FloatArray
    column_count: int

    @classmethod
    def select_columns(
        cls, formula: Formula, selected: IntArray, scales: FloatArray, source_column_count: int
    ) -> Self:
        """Keep the ``selected`` columns, with their ``scales``. ``formula(N, 0)`` must be 0."""
        columns = np.zeros(source_column_count, np.uint32)
        all_scales = np.zeros(source_column_count, np.float32)
        columns[selected], all_scales[selected] = np.arange(len(selected)), scales
        return cls(formula, columns, all_scales, len(selected))

    def weight_slab(self, slab: Slab, row_scales: FloatArray) -> list[CsfBlock]:
        return [self._weight_block(csf, row_scales) for csf in slab]

    def _weight_block(self, csf: CsfBlock, row_scales: FloatArray) -> CsfBlock:
        scales = self.scales.take(csf.right)
        scales *= row_scales.repeat(np.diff(csf.fiber_offsets[csf.target_offsets]))
        values = self.formula(csf.values, scales)
        if not values.all():
            kept = np.flatnonzero(values != 0)
            fiber_offsets = kept.searchsorted(csf.fiber_offsets).astype(np.uint32)
            csf, values = (
                csf._replace(fiber_offsets=fiber_offsets, right=csf.right[kept]),
                values[kept],
            )
        return csf._replace(right=self.columns.take(csf.right), values=values)


class Svd(NamedTuple):
    """``M ~ left diag(values) right^T``. Insignificant directions are zero in all three."""

    left: RowMatrix
    values: FloatArray
    right: RowMatrix


def compute_svd(
    counts: Tensor,
    weighting: ColumnWeighting,
    row_scales: FloatArray,
    start: RowMatrix,
    row_weights: FloatArray | None = None,
) -> Svd:
    """Run one step of subspace iteration from ``start``, an estimate of the left vectors.

    ``row_weights`` are the rows' weights in the squared error that the subspace minimises.
    """
    row_weights = np.ones(len(start)) if row_weights is None else row_weights
    scales, weights = (
        start.layout.distribute_array(array.astype(np.float32))
        for array in (row_scales, row_weights[:, None])
    )
    product_sizes = [weighting.column_count]
    create_start_pass = partial(_BackProjectionPass, weighting, start.count_columns())
    (product,) = counts.run_pass(
        create_start_pass, [], [scales, weights, start], product_sizes
    ).products
    basis = multiply_matrix(product, _find_principal_axes(product)[0])
    create_power_pass = partial(_PowerPass, weighting)
    (product,) = counts.run_pass(
        create_power_pass, [basis], [scales, weights], product_sizes
    ).products
    basis = multiply_matrix(product, _find_principal_axes(product)[0])
    projection = multiply_counts(counts, weighting, scales, basis)
    whitening, values = _find_principal_axes(projection)
    return Svd(
        multiply_matrix(projection, whitening), values, multiply_matrix(basis, whitening * values)
    )


def multiply_counts(
    counts: Tensor, weighting: ColumnWeighting, row_scales: RowMatrix, basis: RowMatrix
) -> RowMatrix:
    """Return ``M basis`` for the matrix ``M`` that ``weighting`` defines."""
    return counts.run_pass(partial(_ProjectionPass, weighting), [basis], [row_scales]).rows


def _find_principal_axes(matrix: RowMatrix) -> tuple[FloatArray, FloatArray]:
    """Return ``W`` such that ``matrix @ W`` is orthonormal, and the descending singular values."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix.sum_rows(compute_float64_gram).value)
    is_significant = eigenvalues > _MIN_RELATIVE_VALUE**2 * eigenvalues.max()
    values = np.sqrt(eigenvalues * is_significant)
    whitening = eigenvectors * invert_positive(values)
    return whitening[:, ::-1].astype(np.float32), values[::-1].astype(np.float32)


def _project_rows(blocks: list[CsfBlock], basis: ColumnBlocks, row_count: int) -> FloatArray:
    """Return ``M basis`` as padded rows."""
    ones, projection = create_unit_row(basis.rank), allocate_zero_rows(row_count, basis.rank)
    for csf in blocks:
        mttkrp.accumulate_target_mttkrp(csf, ones, basis.blocks, projection)
    return projection


def _accumulate_back_projection(
    blocks: list[CsfBlock], rows: FloatArray, out: ColumnBlocks
) -> None:
    """Add ``M^T rows`` to ``out``. ``rows`` are padded."""
    ones = create_unit_row(out.rank)
    for csf in blocks:
        mttkrp.accumulate_right_mttkrp(csf, ones, rows, out.blocks)


@dataclass(frozen=True)
class _BackProjectionPass:
    """Accumulates ``M^T diag(weights) U``."""

    weighting: ColumnWeighting
    rank: int

    def create_accumulators(self) -> Accumulators:
        return Accumulators([ColumnBlocks.allocate_zeros(self.weighting.column_count, self.rank)])

    def process_slab(
        self,
        slab: Slab,
        accumulators: Accumulators,
        row_scales: FloatArray,
        weights: FloatArray,
        rows: FloatArray,
    ) -> None:
        blocks = self.weighting.weight_slab(slab, row_scales)
        _accumulate_back_projection(blocks, pad_columns(weights * rows), accumulators.products[0])


@dataclass(frozen=True)
class _PowerPass:
    """Accumulates ``M^T diag(weights) M basis``."""

    weighting: ColumnWeighting
    basis: ColumnBlocks

    def create_accumulators(self) -> Accumulators:
        return Accumulators([self.basis.create_accumulator()])

    def process_slab(
        self, slab: Slab, accumulators: Accumulators, row_scales: FloatArray, weights: FloatArray
    ) -> None:
        blocks = self.weighting.weight_slab(slab, row_scales)
        projection = _project_rows(blocks, self.basis, len(row_scales))
        projection *= weights
        _accumulate_back_projection(blocks, projection, accumulators.products[0])


@dataclass(frozen=True)
class _ProjectionPass:
    """Computes ``M basis``."""

    weighting: ColumnWeighting
    basis: ColumnBlocks

    def create_accumulators(self) -> Accumulators:
        return Accumulators()

    def process_slab(self, slab: Slab, _: Accumulators, row_scales: FloatArray) -> FloatArray:
        blocks = self.weighting.weight_slab(slab, row_scales)
        return _project_rows(blocks, self.basis, len(row_scales))[:, : self.basis.rank]

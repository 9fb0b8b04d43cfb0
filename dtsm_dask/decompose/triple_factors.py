"""Refit the factors of a coupled CP model to the triples alone.

The coupled factors describe topics, so their slices pair a word's typical left and right contexts
whether or not those occur together. Expectation maximisation (EM) of the Kullback-Leibler
divergence turns the components into frames. Least squares then refits the target factor, which
removes the components whose largest cells a target does not have.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from dtsm_dask.decompose.factors import Factors, scale_columns, sum_column_squares, sum_columns
from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import ColumnBlocks, allocate_zero_rows, pad_columns
from dtsm_dask.decompose.kernels.csf import CsfBlock
from dtsm_dask.decompose.kernels.gram import compute_gram
from dtsm_dask.decompose.kernels.updates import HalsUpdate
from dtsm_dask.decompose.partitioned.matrix import RowMatrix
from dtsm_dask.decompose.partitioned.passes import Accumulators, Slab
from dtsm_dask.decompose.protocols import Matrices, Tensor, find_shared_rows
from dtsm_dask.decompose.solvers.poisson_cp import PoissonPass
from dtsm_dask.utils.arrays import FloatArray, IntArray

_EM_PASS_COUNT = 5
_HALS_UPDATE_COUNT = 2
# EM cannot change a zero, so each initial column is mixed with this much uniform probability.
_UNIFORM_MASS = 0.05
_POSITION_EXPONENT = 3
# A slice is divided by its sum to this power, so that frequent targets do not take all components.
_SLICE_SUM_EXPONENT = 0.4
_MIN_PROBABILITY = 1e-9  # Products of smaller entries would be subnormal numbers.
_MIN_COLUMN_SUM = 1e-30
_FALLBACK_SCALE = 1e-3


def fit_triple_factors(tables: Mapping[str, Tensor], matrices: Matrices) -> Matrices:
    """Return the CP factors and ``weights`` of ``tables["tensor"]``, starting from ``matrices``.

    EM reads ``tables["counts"]``. A word that no triple supports keeps its coupled row, scaled
    down, so that it still has a slice.
    """
    counts, tensor = tables["counts"], tables["tensor"]
    coupled = Factors(*(matrices.partitioned[f"pair_{axis}"] for axis in Factors._fields))
    left, target, right = _initialise_factors(coupled, tensor)
    for _ in range(_EM_PASS_COUNT):
        target, products, _ = counts.run_pass(
            _ExpectationPass, [left, right], [target], [len(left), len(right)]
        )
        left, right = _normalise_probabilities(
            left.map_rows(np.multiply, products[0]), right.map_rows(np.multiply, products[1])
        )
    left, right = (
        scale_columns(factor, 1 / np.sqrt(sum_column_squares(factor).value).clip(_MIN_PROBABILITY))
        for factor in (
            left.map_rows(_fill_zero_rows, coupled.left),
            right.map_rows(_fill_zero_rows, coupled.right),
        )
    )
    left_gram, right_gram = left.sum_rows(compute_gram), right.sum_rows(compute_gram)
    create_pass = partial(_LeastSquaresPass, HalsUpdate(left_gram.value * right_gram.value))
    target = tensor.run_pass(create_pass, [left, right], [coupled.target]).rows
    return Factors(left, target, right).normalise_components()


def _initialise_factors(coupled: Factors, tensor: Tensor) -> Factors:
    """Return columns of probabilities, in which each word is concentrated on its likeliest axis.

    Without that, the three columns of a component stay alike, and its top cell repeats one word.
    """
    left, target, right = (
        factor.map_rows(partial(np.add, np.float32(_UNIFORM_MASS / len(factor))))
        for factor in _normalise_probabilities(*coupled)
    )
    context_rows, target_rows = find_shared_rows(tensor)
    totals = left.map_rows(
        lambda *terms: terms[0] + terms[1] + terms[2],
        right,
        target.move_rows(target_rows, left.layout, context_rows),
    )
    target_scale = np.float32(len(target))  # Keeps the model values within the range of float32.

    def sharpen_targets(rows: FloatArray, row_totals: FloatArray) -> FloatArray:
        # A word that is no context has no totals, and is taken to be equally likely on each axis.
        return target_scale * _sharpen_rows(rows, np.where(row_totals > 0, row_totals, 3 * rows))

    target = target.map_rows(
        sharpen_targets, totals.move_rows(context_rows, target.layout, target_rows)
    )
    left, right = _normalise_probabilities(
        *(f.map_rows(_sharpen_rows, totals) for f in (left, right))
    )
    return Factors(left, target, right)


def _sharpen_rows(rows: FloatArray, totals: FloatArray) -> FloatArray:
    return rows * (rows / totals) ** _POSITION_EXPONENT


def _normalise_probabilities(*factors: RowMatrix) -> list[RowMatrix]:
    """Scale the non-zero columns of each factor to sum 1."""

    def scale_rows(sums: FloatArray, rows: FloatArray) -> FloatArray:
        return _drop_small_values(np.divide(rows, sums.clip(_MIN_COLUMN_SUM), dtype=np.float32))

    column_sums = [sum_columns(factor) for factor in factors]
    return [
        factor.map_rows(partial(scale_rows, sums.value))
        for factor, sums in zip(factors, column_sums, strict=True)
    ]


def _drop_small_values(rows: FloatArray) -> FloatArray:
    rows *= rows >= _MIN_PROBABILITY
    return rows


def _fill_zero_rows(rows: FloatArray, fallback: FloatArray) -> FloatArray:
    return np.where(rows.any(axis=1, keepdims=True), rows, np.float32(_FALLBACK_SCALE) * fallback)


def _weight_counts(slab: Slab, row_count: int) -> Iterator[CsfBlock]:
    """Yield the blocks of ``slab`` with square roots of counts, scaled by their slice's sum."""

    def list_entry_targets(csf: CsfBlock) -> IntArray:
        return np.arange(row_count).repeat(np.diff(csf.fiber_offsets[csf.target_offsets]))

    sums = np.zeros(row_count)
    for csf in slab:
        sums += np.bincount(list_entry_targets(csf), np.sqrt(csf.values), row_count)
    scales = (sums.clip(1) ** -_SLICE_SUM_EXPONENT).astype(np.float32)
    for csf in slab:
        yield csf._replace(values=np.sqrt(csf.values) * scales[list_entry_targets(csf)])


class _ExpectationPass(PoissonPass):
    """Updates the target factor, and accumulates the left and right MTTKRP of ``X / model``."""

    def create_accumulators(self) -> Accumulators:
        return Accumulators([self.left.create_accumulator(), self.right.create_accumulator()])

    def process_slab(
        self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray
    ) -> FloatArray:
        left, right = self.left.blocks, self.right.blocks
        left_product, right_product = (product.blocks for product in accumulators.products)
        target, product = pad_columns(target_rows), allocate_zero_rows(*target_rows.shape)
        for csf in _weight_counts(slab, len(target_rows)):
            ratios = self.compute_ratios(csf, target)
            mttkrp.accumulate_target_mttkrp(ratios, left, right, product)
            mttkrp.accumulate_left_mttkrp(ratios, target, right, left_product)
            mttkrp.accumulate_right_mttkrp(ratios, left, target, right_product)
        return _drop_small_values(target_rows * product[:, : self.left.rank])


@dataclass(frozen=True)
class _LeastSquaresPass:
    """Solves for the target factor, starting from zero."""

    update: HalsUpdate
    left: ColumnBlocks
    right: ColumnBlocks

    def create_accumulators(self) -> Accumulators:
        return Accumulators()

    def process_slab(self, slab: Slab, _: Accumulators, fallback_rows: FloatArray) -> FloatArray:
        product = allocate_zero_rows(*fallback_rows.shape)
        for csf in slab:
            mttkrp.accumulate_target_mttkrp(csf, self.left.blocks, self.right.blocks, product)
        rows = np.zeros_like(fallback_rows)
        for _repetition in range(_HALS_UPDATE_COUNT):
            rows = self.update(rows, product[:, : self.left.rank])
        return _fill_zero_rows(rows, fallback_rows)

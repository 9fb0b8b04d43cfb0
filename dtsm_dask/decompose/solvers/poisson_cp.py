"""Non-negative CP under the Poisson loss (generalised Kullback-Leibler divergence).

An update multiplies a factor by its MTTKRP of ``X / model``, and divides it by the product of the
other factors' column sums. The ratio is zero wherever ``X`` is, so the tensor stays sparse.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dtsm_dask.decompose.factors import Factors, generate_matrix, sample_uniform, sum_columns
from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import ColumnBlocks, allocate_zero_rows, pad_columns
from dtsm_dask.decompose.kernels.csf import CsfBlock
from dtsm_dask.decompose.kernels.gram import compute_column_dots, compute_gram
from dtsm_dask.decompose.kernels.updates import rescale_factor
from dtsm_dask.decompose.partitioned.passes import Accumulators, Slab
from dtsm_dask.decompose.protocols import (
    Matrices,
    Ranks,
    SolverState,
    Tensor,
    compute_fit,
    get_layouts,
)
from dtsm_dask.utils.arrays import FloatArray

_MIN_MODEL_VALUE = 1e-30  # Prevents division by zero.


class PoissonCpSolver:
    """Multiplicative updates. The score is ``1 - divergence / divergence of a constant model``."""

    def initialise_state(
        self, tensor: Tensor, ranks: Ranks, rng: np.random.Generator
    ) -> SolverState:
        factors = Factors(
            *(
                generate_matrix(axis, ranks.target, rng, _sample_entries)
                for axis in get_layouts(tensor)
            )
        )
        return SolverState(Matrices(factors.to_dict()))

    def run_iteration(
        self, tensor: Tensor, state: SolverState, rng: np.random.Generator
    ) -> SolverState:
        """Multiply each factor by the MTTKRP of ``X / M``, divided by the other column sums."""
        left, target, right = Factors.from_state(state)
        left_sums, right_sums = sum_columns(left), sum_columns(right)
        create_pass = partial(_TargetUpdatePass, denominator=left_sums.value * right_sums.value)
        target, (ratio_product,), totals = tensor.run_pass(
            create_pass, [left, right], [target], [len(left)]
        )
        target_sums, target_gram = totals.values
        left = left.map_rows(partial(_rescale_rows, target_sums * right_sums.value), ratio_product)

        left_sums, left_gram = sum_columns(left), left.sum_rows(compute_gram)
        _, (ratio_product, value_product), log_sums = tensor.run_pass(
            _RightMttkrpPass, [left, right], [target], [len(right)] * 2
        )
        right_denominator = left_sums.value * target_sums
        score = _compute_score(tensor, log_sums.value, float(right_denominator @ right_sums.value))
        right = right.map_rows(partial(_rescale_rows, right_denominator), ratio_product)

        inner_products = right.sum_rows(compute_column_dots, value_product)
        model_gram = left_gram.value * target_gram * right.sum_rows(compute_gram).value
        fit = compute_fit(tensor, float(inner_products.value.sum()), model_gram.sum())
        return state.record_iteration(Matrices(Factors(left, target, right).to_dict()), fit, score)

    def extract_factors(self, state: SolverState) -> Matrices:
        return Factors.from_state(state).normalise_components()


def _sample_entries(rng: np.random.Generator, shape: tuple[int, int]) -> FloatArray:
    # The 4th power makes the columns dissimilar. Similar ones need many iterations to separate.
    return sample_uniform(rng, shape) ** 4 + np.float32(1e-3)


def _rescale_rows(denominator: FloatArray, rows: FloatArray, product: FloatArray) -> FloatArray:
    return rescale_factor(rows, product, denominator.astype(np.float32))


def _compute_score(tensor: Tensor, log_sums: FloatArray, model_sum: float) -> float:
    """Return the score, given ``log_sums = [sum(X log(X / model)), sum(X log X)]``."""
    divergence = log_sums[0] - tensor.entry_sum + model_sum
    mean_value = tensor.entry_sum / np.prod(tensor.shape, dtype=float)
    baseline_divergence = log_sums[1] - tensor.entry_sum * np.log(mean_value)
    return float(1 - divergence / baseline_divergence) if baseline_divergence > 0 else 1.0


@dataclass(frozen=True)
class PoissonPass:
    """The base of passes that read the ratios of the entries to the model."""

    left: ColumnBlocks
    right: ColumnBlocks

    def compute_ratios(self, csf: CsfBlock, target: FloatArray) -> CsfBlock:
        """Return ``csf`` with the values ``X / model``. ``target`` is padded rows."""
        model_values = np.full(len(csf.values), _MIN_MODEL_VALUE, np.float32)
        mttkrp.accumulate_model_values(
            csf, self.left.blocks, target, self.right.blocks, model_values
        )
        return csf._replace(values=np.divide(csf.values, model_values, out=model_values))


@dataclass(frozen=True)
class _TargetUpdatePass(PoissonPass):
    """Updates the target factor.

    It accumulates the left MTTKRP of the ratios, and the target's column sums and Gram matrix.
    """

    denominator: FloatArray

    def create_accumulators(self) -> Accumulators:
        rank = self.left.rank
        return Accumulators(
            [self.left.create_accumulator()], [np.zeros(rank), np.zeros((rank, rank))]
        )

    def process_slab(
        self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray
    ) -> FloatArray:
        (left_product,), (target_sums, target_gram) = accumulators
        left, right = self.left.blocks, self.right.blocks
        target, product = pad_columns(target_rows), allocate_zero_rows(*target_rows.shape)
        for csf in slab:
            mttkrp.accumulate_target_mttkrp(self.compute_ratios(csf, target), left, right, product)
        target_rows = _rescale_rows(self.denominator, target_rows, product[:, : self.left.rank])
        target = pad_columns(target_rows)
        for csf in slab:
            mttkrp.accumulate_left_mttkrp(
                self.compute_ratios(csf, target), target, right, left_product.blocks
            )
        target_sums += target_rows.sum(axis=0, dtype=np.float64)
        target_gram += compute_gram(target_rows)
        return target_rows


class _RightMttkrpPass(PoissonPass):
    """Accumulates the right MTTKRP of the ratios, that of ``X`` for the fit, and ``log_sums``."""

    def create_accumulators(self) -> Accumulators:
        return Accumulators([self.right.create_accumulator() for _ in range(2)], [np.zeros(2)])

    def process_slab(self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray) -> None:
        products, (log_sums,) = accumulators
        left, target = self.left.blocks, pad_columns(target_rows)
        for csf in slab:
            for index, operand in enumerate([self.compute_ratios(csf, target), csf]):
                mttkrp.accumulate_right_mttkrp(operand, left, target, products[index].blocks)
                log_sums[index] += (csf.values * np.log(operand.values)).sum(dtype=np.float64)

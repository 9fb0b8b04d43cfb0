"""CP decomposition by alternating least squares: ``X[i, j, k] ~ sum A[i, r] B[j, r] C[k, r]``.

A sweep reads the tensor twice. A target's row of B depends only on that target's slice, so the
first pass updates B on the workers and then accumulates the MTTKRP for A. The second pass
accumulates the MTTKRP for C.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from dtsm_dask.decompose.factors import (
    Factors,
    create_constant_matrix,
    generate_unit_columns,
    sample_skewed,
    sample_uniform,
)
from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import (
    ColumnBlocks,
    allocate_blocks,
    allocate_zero_rows,
    pad_columns,
)
from dtsm_dask.decompose.kernels.gram import compute_column_dots, compute_gram
from dtsm_dask.decompose.kernels.updates import FactorUpdate, HalsUpdate, MultiplicativeUpdate
from dtsm_dask.decompose.partitioned.matrix import RowMatrix
from dtsm_dask.decompose.partitioned.passes import Accumulators, Slab
from dtsm_dask.decompose.protocols import (
    Matrices,
    Ranks,
    SolverState,
    Tensor,
    compute_fit,
    get_layouts,
)
from dtsm_dask.utils.arrays import BoolArray, FloatArray


class SweepResult(NamedTuple):
    """The factors after one update of each. ``is_zero_component`` has shape ``(rank,)``."""

    factors: Factors
    fit: float
    score: float
    is_zero_component: BoolArray


@dataclass(frozen=True)
class CpAlsSolver:
    """Alternating least squares with extrapolation.

    Each sweep starts from ``current + momentum * (current - previous)``. If that does not increase
    the score, it is repeated from ``current``, so the error never increases.

    Attributes
    ----------
    update_class
        The rule that updates one factor.
    is_non_negative
        Whether to clip the extrapolated factors at 0.
    max_momentum
        The initial and maximum momentum. 0 disables extrapolation.
    """

    update_class: type[FactorUpdate]
    is_non_negative: bool = True
    max_momentum: float = 0.8

    def initialise_state(
        self, tensor: Tensor, ranks: Ranks, rng: np.random.Generator
    ) -> SolverState:
        # Dissimilar initial columns save a quarter of the HALS iterations.
        sample = sample_skewed if self.update_class is HalsUpdate else sample_uniform
        generate_factor = partial(generate_unit_columns, rank=ranks.target, rng=rng, sample=sample)
        left_layout, target_layout, right_layout = get_layouts(tensor)
        if self.update_class is MultiplicativeUpdate:  # It cannot change a zero.
            target = generate_factor(target_layout)
        else:
            target = create_constant_matrix(target_layout, ranks.target, 0)
        factors = Factors(generate_factor(left_layout), target, generate_factor(right_layout))
        return SolverState(Matrices(factors.to_dict()), scalars={"momentum": self.max_momentum})

    def run_iteration(
        self, tensor: Tensor, state: SolverState, rng: np.random.Generator
    ) -> SolverState:
        """Sweep from the extrapolated factors, or from the current ones if that is no better."""
        factors = Factors.from_state(state)
        previous_score = state.scores[-1] if state.scores else -np.inf
        momentum = state.scalars["momentum"]
        result = None
        if "previous-left" in (matrices := state.matrices.partitioned):
            # The target factor is not extrapolated: a sweep first derives it from the other two.
            extrapolate = partial(_extrapolate_factor, momentum, self.is_non_negative)
            left = factors.left.map_rows(extrapolate, matrices["previous-left"])
            right = factors.right.map_rows(extrapolate, matrices["previous-right"])
            result = self.run_sweep(tensor, Factors(left, factors.target, right))
            has_improved = result.score > previous_score
            momentum = min(momentum * 1.1, self.max_momentum) if has_improved else momentum / 2
        if result is None or result.score <= previous_score:
            result = self.run_sweep(tensor, factors)
        if result.score < previous_score:  # Converged: only rounding error can lower the score.
            return state.record_iteration(
                Matrices(factors.to_dict()), state.fits[-1], previous_score
            )
        matrices = result.factors.to_dict()
        if result.is_zero_component.any():
            matrices = _reinitialise_components(
                result.factors, result.is_zero_component, rng
            ).to_dict()
        elif momentum and state.fits:  # The step from the random start is not a useful direction.
            matrices |= {"previous-left": factors.left, "previous-right": factors.right}
        return state.record_iteration(
            Matrices(matrices), result.fit, result.score, momentum=momentum
        )

    def extract_factors(self, state: SolverState) -> Matrices:
        return Factors.from_state(state).normalise_components()

    def run_sweep(self, tensor: Tensor, factors: Factors) -> SweepResult:
        """Update the target, left and right factors once, in that order."""
        left, target, right = factors
        left_gram, right_gram = left.sum_rows(compute_gram), right.sum_rows(compute_gram)
        update = self.update_class(left_gram.value * right_gram.value)
        target, (product,), target_gram = tensor.run_pass(
            partial(_TargetUpdatePass, update), [left, right], [target], [len(left)]
        )
        left = left.map_rows(self.update_class(target_gram.value * right_gram.value), product)

        left_gram = left.sum_rows(compute_gram)
        product = compute_context_mttkrp(tensor, "right", left, target)
        left_target_gram = left_gram.value * target_gram.value
        right = right.map_rows(self.update_class(left_target_gram), product)

        inner_products = right.sum_rows(compute_column_dots, product)
        model_gram = left_target_gram * right.sum_rows(compute_gram).value
        fit = compute_fit(tensor, float(inner_products.value.sum()), model_gram.sum())
        return SweepResult(Factors(left, target, right), fit, fit, model_gram.diagonal() == 0)


def compute_context_mttkrp(
    tensor: Tensor, axis: Literal["left", "right"], opposite_factor: RowMatrix, target: RowMatrix
) -> RowMatrix:
    """Return the MTTKRP for one context axis, given the factor of the opposite one."""
    axis_size = tensor.shape[0 if axis == "left" else 2]
    create_pass = partial(_ContextMttkrpPass, axis, axis_size)
    return tensor.run_pass(create_pass, [opposite_factor], [target], [axis_size]).products[0]


def _extrapolate_factor(
    momentum: float, is_non_negative: bool, factor: FloatArray, previous_factor: FloatArray
) -> FloatArray:
    result = factor - previous_factor
    result *= np.float32(momentum)
    result += factor
    return np.maximum(result, 0, out=result) if is_non_negative else result


def _reinitialise_components(
    factors: Factors, is_selected: BoolArray, rng: np.random.Generator
) -> Factors:
    """Give the selected components random left and right columns.

    Their target columns are set to zero, so the model does not change until the next sweep.
    """

    def replace_columns(rows: FloatArray, columns: FloatArray | float = 0) -> FloatArray:
        rows = rows.copy()
        rows[:, is_selected] = columns
        return rows

    column_count = int(is_selected.sum())
    left, right = (
        factor.map_rows(
            replace_columns, generate_unit_columns(factor.layout, column_count, rng, sample_skewed)
        )
        for factor in (factors.left, factors.right)
    )
    return Factors(left, factors.target.map_rows(replace_columns), right)


@dataclass(frozen=True)
class _TargetUpdatePass:
    """Updates the target factor, and accumulates the left MTTKRP and the target Gram matrix."""

    update: FactorUpdate
    left: ColumnBlocks
    right: ColumnBlocks

    def create_accumulators(self) -> Accumulators:
        return Accumulators([self.left.create_accumulator()], [np.zeros((self.left.rank,) * 2)])

    def process_slab(
        self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray
    ) -> FloatArray:
        (left_product,), (target_gram,) = accumulators
        left, right, rank = self.left.blocks, self.right.blocks, self.left.rank
        target_product = allocate_zero_rows(*target_rows.shape)
        caches: list[FloatArray] = []
        for csf in slab:
            # Only the first block's fibre sums are cached, which bounds the memory.
            cache = allocate_blocks(0, 1) if caches else mttkrp.allocate_fiber_sum_cache(csf, rank)
            caches.append(cache)
            mttkrp.accumulate_target_mttkrp(csf, left, right, target_product, cache)
        target_rows = self.update(target_rows, target_product[:, :rank])
        target = pad_columns(target_rows)
        for csf, cache in zip(slab, caches, strict=True):
            mttkrp.accumulate_left_mttkrp(csf, target, right, left_product.blocks, cache)
        target_gram += compute_gram(target_rows)
        return target_rows


@dataclass(frozen=True)
class _ContextMttkrpPass:
    axis: Literal["left", "right"]
    axis_size: int
    opposite_factor: ColumnBlocks

    def create_accumulators(self) -> Accumulators:
        return Accumulators(
            [ColumnBlocks.allocate_zeros(self.axis_size, self.opposite_factor.rank)]
        )

    def process_slab(self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray) -> None:
        product, opposite = accumulators.products[0].blocks, self.opposite_factor.blocks
        target = pad_columns(target_rows)
        for csf in slab:
            if self.axis == "left":
                mttkrp.accumulate_left_mttkrp(csf, target, opposite, product)
            else:
                mttkrp.accumulate_right_mttkrp(csf, opposite, target, product)

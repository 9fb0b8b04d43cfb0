"""Coupled matrix-tensor factorisation: non-negative CP of the triples and the pairs together.

Most triples occur only once, so they carry much less information about a word than its pairs. The
same three factors therefore approximate three tables::

    triples[i, j, k]  ~ sum w[r] A[i, r] B[j, r] C[k, r]
    left pairs[j, i]  ~ sum      A[i, r] B[j, r]
    right pairs[j, k] ~ sum              B[j, r] C[k, r]

The loss is the squared error of the pairs plus ``_triple_loss_weight`` times that of the triples.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from dtsm_dask.decompose.factors import Factors
from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import (
    ColumnBlocks,
    allocate_blocks,
    allocate_zero_rows,
    create_unit_row,
    pad_columns,
)
from dtsm_dask.decompose.kernels.gram import compute_column_dots, compute_gram
from dtsm_dask.decompose.kernels.updates import HalsUpdate
from dtsm_dask.decompose.partitioned.matrix import RowMatrix
from dtsm_dask.decompose.partitioned.passes import Accumulators, Slab
from dtsm_dask.decompose.protocols import Matrices, SolverState, Tensor, compute_fit
from dtsm_dask.decompose.solvers.cp_als import CpAlsSolver, SweepResult, compute_context_mttkrp
from dtsm_dask.utils.arrays import FloatArray, IntArray, invert_positive

# The weighted squared norm of the triples, relative to that of the pairs. With a higher ratio,
# components fit boilerplate text.
_TRIPLE_LOSS_RATIO = 0.05
_WEIGHT_UPDATE_COUNT = 25  # Inner iterations for the weights w; each costs O(rank^2).


@dataclass(frozen=True, kw_only=True)
class CoupledCpSolver(CpAlsSolver):
    """HALS on the coupled loss. The score is the joint fit, and the fit is that of the triples.

    Attributes
    ----------
    triples
        The tensor that is also passed to the solver's methods.
    pairs
        A matrix of targets by contexts. The offset of a left context is negative, and that of a
        right context is positive.
    """

    triples: Tensor
    pairs: Tensor

    @cached_property
    def _context_rows(self) -> IntArray:
        """For each column of ``pairs``, its row in A stacked on C."""
        word_ids, offsets = self.pairs.context_words
        context_ids = self.triples.axis_ids[0]
        rows = context_ids.searchsorted(word_ids) + (offsets > 0) * len(context_ids)
        return rows.astype(np.uint32)

    @property
    def _triple_loss_weight(self) -> float:
        return _TRIPLE_LOSS_RATIO * self.pairs.squared_norm / self.triples.squared_norm

    def run_sweep(self, tensor: Tensor, factors: Factors) -> SweepResult:
        """Update w, B, A and C in turn: three passes over the triples, and one over the pairs."""
        left, target, right = factors
        left_gram, right_gram = left.sum_rows(compute_gram), right.sum_rows(compute_gram)
        # The weights w are a function of the factors, so they are not part of the state.
        target_product, _, sums = tensor.run_pass(_TargetMttkrpPass, [left, right], [target])
        context_gram = left_gram.value * right_gram.value
        weights = _solve_weights(context_gram * sums.values[0], sums.values[1])
        # The coefficients of the triples' MTTKRP and Gram matrix in the normal equations.
        triple_weights = (self._triple_loss_weight * weights).astype(np.float32)
        gram_weights = self._triple_loss_weight * np.outer(weights, weights)

        update = HalsUpdate(left_gram.value + right_gram.value + gram_weights * context_gram)
        target, (left_pair_product, right_pair_product), target_gram = self.pairs.run_pass(
            partial(_PairPass, self._context_rows, triple_weights, update),
            [left, right],
            [target, target_product],
            [len(left), len(right)],
        )
        del target_product  # Lowers the peak memory.

        def update_context_factor(
            factor: RowMatrix, opposite_gram: FloatArray, *products: RowMatrix
        ) -> RowMatrix:
            update = HalsUpdate(target_gram.value * (1 + gram_weights * opposite_gram))
            return factor.map_rows(partial(_update_rows, update, triple_weights), *products)

        product = compute_context_mttkrp(tensor, "left", right, target)
        left = update_context_factor(left, right_gram.value, left_pair_product, product)
        left_gram = left.sum_rows(compute_gram)
        left_pair_dots = left.sum_rows(compute_column_dots, left_pair_product)

        product = compute_context_mttkrp(tensor, "right", left, target)
        right = update_context_factor(right, left_gram.value, right_pair_product, product)
        right_gram = right.sum_rows(compute_gram)
        right_pair_dots = right.sum_rows(compute_column_dots, right_pair_product)
        inner_products = right.sum_rows(compute_column_dots, product).value

        triple_gram = left_gram.value * target_gram.value * right_gram.value
        weights = _solve_weights(triple_gram, inner_products)
        triple_fit = compute_fit(
            tensor, float(weights @ inner_products), float(weights @ triple_gram @ weights)
        )
        pair_gram = target_gram.value * (left_gram.value + right_gram.value)
        pair_inner_product = left_pair_dots.value.sum() + right_pair_dots.value.sum()
        pair_fit = compute_fit(self.pairs, float(pair_inner_product), pair_gram.sum())
        score = _compute_joint_fit(pair_fit, triple_fit)
        is_zero_component = pair_gram.diagonal() == 0
        return SweepResult(Factors(left, target, right), triple_fit, score, is_zero_component)

    def extract_factors(self, state: SolverState) -> Matrices:
        """Return ``pair_left``, ``pair_target`` and ``pair_right``, with unit columns.

        ``coupled_weights`` scales the components for the triples, and the two rows of ``sides``
        scale them for the left and right pairs.
        """
        left, target, right = factors = Factors.from_state(state)
        left_gram, right_gram = left.sum_rows(compute_gram), right.sum_rows(compute_gram)
        sums = self.triples.run_pass(_TargetMttkrpPass, [left, right], [target]).totals
        weights = _solve_weights(
            left_gram.value * right_gram.value * sums.values[0], sums.values[1]
        )
        norms = factors.compute_column_norms()
        pair_weights = norms[1] * norms[::2]
        matrices = factors.sort_components(norms, weights * norms.prod(axis=0), sides=pair_weights)
        return Matrices(
            {f"pair_{axis}": factor for axis, factor in matrices.partitioned.items()},
            {"coupled_weights": matrices.small["weights"], "sides": matrices.small["sides"]},
        )


def _update_rows(
    update: HalsUpdate,
    triple_weights: FloatArray,
    rows: FloatArray,
    pair_product: FloatArray,
    triple_product: FloatArray,
) -> FloatArray:
    return update(rows, pair_product + triple_weights * triple_product)


def _compute_joint_fit(pair_fit: float, triple_fit: float) -> float:
    """Return 1 minus the weighted root mean square of the two relative errors."""
    loss = (1 - pair_fit) ** 2 + _TRIPLE_LOSS_RATIO * (1 - triple_fit) ** 2
    return 1 - (loss / (1 + _TRIPLE_LOSS_RATIO)) ** 0.5


def _solve_weights(gram: FloatArray, inner_products: FloatArray) -> FloatArray:
    """Return the non-negative least-squares weights of the rank-one components.

    ``gram`` has their inner products with each other, and ``inner_products`` with the triples.
    """
    scale = invert_positive(np.sqrt(gram.diagonal()))
    update = HalsUpdate(gram * np.outer(scale, scale))
    product = (inner_products * scale)[None]
    weights: FloatArray = np.zeros_like(product)
    for _ in range(_WEIGHT_UPDATE_COUNT):
        weights = update(weights, product)
    return np.asarray(weights[0] * scale)


@dataclass(frozen=True)
class _TargetMttkrpPass:
    """Computes the target MTTKRP M, and accumulates ``B^T B`` and ``diag(M^T B)``."""

    left: ColumnBlocks
    right: ColumnBlocks

    def create_accumulators(self) -> Accumulators:
        rank = self.left.rank
        return Accumulators(totals=[np.zeros((rank, rank)), np.zeros(rank)])

    def process_slab(
        self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray
    ) -> FloatArray:
        target_gram, inner_products = accumulators.totals
        product = allocate_zero_rows(*target_rows.shape)
        for csf in slab:
            mttkrp.accumulate_target_mttkrp(csf, self.left.blocks, self.right.blocks, product)
        product = product[:, : self.left.rank]
        inner_products += compute_column_dots(product, target_rows)
        target_gram += compute_gram(target_rows)
        return product


@dataclass(frozen=True)
class _PairPass:
    """Updates B, and accumulates the pairs' MTTKRP for A stacked on C, and ``B^T B``.

    The update uses the pairs' target MTTKRP, plus ``triple_weights`` times that of the triples.
    """

    context_rows: IntArray
    triple_weights: FloatArray
    update: HalsUpdate
    left: ColumnBlocks
    right: ColumnBlocks

    @cached_property
    def _contexts(self) -> ColumnBlocks:
        """A stacked on C."""
        blocks = allocate_blocks(self.left.row_count + self.right.row_count, self.left.rank)
        np.concatenate([self.left.blocks, self.right.blocks], axis=1, out=blocks)
        return ColumnBlocks(blocks, self.left.rank)

    def create_accumulators(self) -> Accumulators:
        return Accumulators(
            [self._contexts.create_accumulator()], [np.zeros((self.left.rank,) * 2)]
        )

    def process_slab(
        self,
        slab: Slab,
        accumulators: Accumulators,
        target_rows: FloatArray,
        triple_product: FloatArray,
    ) -> FloatArray:
        (context_product,), (target_gram,) = accumulators
        ones = create_unit_row(self.left.rank)
        reindexed_slab = [csf._replace(right=self.context_rows.take(csf.right)) for csf in slab]
        target_product = pad_columns(triple_product * self.triple_weights)
        for csf in reindexed_slab:
            mttkrp.accumulate_target_mttkrp(csf, ones, self._contexts.blocks, target_product)
        target_rows = self.update(target_rows, target_product[:, : self.left.rank])
        target = pad_columns(target_rows)
        for csf in reindexed_slab:
            mttkrp.accumulate_right_mttkrp(csf, ones, target, context_product.blocks)
        target_gram += compute_gram(target_rows)
        return target_rows

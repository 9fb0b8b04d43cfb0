"""Slices, fibres, entries and cosines of a CP or Tucker decomposition."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from dtsm_dask.model.algebra.low_rank_matrix import FactorMatrices, LowRankMatrix, expand_core
from dtsm_dask.model.algebra.protocols import AXES, LEFT, RIGHT, TARGET, get_slice_axes
from dtsm_dask.model.validation import divide_by_norms, require_finite_array
from dtsm_dask.store.sparse_table import Axis
from dtsm_dask.utils.arrays import FloatArray


class FactorisedTensor(FactorMatrices):
    """A decomposition whose ``core`` is CP's weight vector or Tucker's three-way core."""

    def __init__(self, matrices: Mapping[str, FloatArray], axes: Sequence[Axis]) -> None:
        super().__init__(
            [axis.scatter_rows(matrices[name]) for name, axis in zip(AXES, axes, strict=True)],
            [axis.ids for axis in axes],
        )
        self.core = matrices["core" if "core" in matrices else "weights"].astype(np.float64)

    @property
    def is_tucker(self) -> bool:
        return self.core.ndim == 3

    def get_slice(self, word_id: int, axis: int) -> LowRankMatrix:
        row = self.factors[axis][word_id]
        core = np.tensordot(self.core, row, (axis, 0)) if self.is_tucker else self.core * row
        return LowRankMatrix(self, {get_slice_axes(axis): core})

    def has_slice(self, word_id: int, axis: int) -> bool:
        row = self.factors[axis][word_id]
        return bool((row if self.is_tucker else row * self.core).any())

    def compute_fiber(self, word_ids: Sequence[int | None]) -> FloatArray:
        free_axis = word_ids.index(None)
        (first_axis, first_id), (second_axis, second_id) = (
            (axis, word_id) for axis, word_id in enumerate(word_ids) if word_id is not None
        )
        core = expand_core(self.get_slice(first_id, first_axis).cores[get_slice_axes(first_axis)])
        second_row = self.factors[second_axis][second_id]
        weights = (core if free_axis < second_axis else core.T) @ second_row
        return self.factors[free_axis] @ weights.astype(np.float32)

    def compute_value(self, word_ids: Sequence[int]) -> float:
        left, target, right = (
            factor[word_id] for factor, word_id in zip(self.factors, word_ids, strict=True)
        )
        if self.is_tucker:
            return float(self.core @ right @ target @ left)
        return float((self.core * left * target) @ right)

    def compute_cosines(self, matrix: LowRankMatrix) -> FloatArray:
        if self.is_tucker:
            weights = np.einsum("pqr,pr->q", self.core, matrix.compute_projection(LEFT, RIGHT))
        else:
            weights = self.core * matrix.compute_projection_diagonal(LEFT, RIGHT)
        weights /= np.sqrt(matrix.compute_inner_product(matrix))
        return self._multiply_unit_targets(weights)

    def compute_word_cosines(self, word_id: int) -> FloatArray:
        return self._multiply_unit_targets(self._slice_gram @ self._unit_targets[word_id])

    def compute_word_cosine(self, first_id: int, second_id: int) -> float:
        rows = self.factors[TARGET][[first_id, second_id]].astype(np.float64)
        gram = (rows @ self._slice_gram @ rows.T).tolist()
        # Signed components can cancel, and rounding can then make a squared norm negative.
        return divide_by_norms(gram[0][1], (max(gram[0][0], 0) * max(gram[1][1], 0)) ** 0.5)

    def compute_word_vectors(self) -> FloatArray:
        """Return ``B H^(1/2)``, whose rows have the same inner products as the Y slices."""
        eigenvalues, eigenvectors = np.linalg.eigh(self._slice_gram)
        square_root = (eigenvectors * np.sqrt(eigenvalues.clip(0))) @ eigenvectors.T
        return self.factors[TARGET] @ square_root.astype(np.float32)

    def _multiply_unit_targets(self, weights: FloatArray) -> FloatArray:
        weights = require_finite_array(weights.astype(np.float32), "normalised slice weights")
        return self._unit_targets @ weights

    @cached_property
    def _slice_gram(self) -> FloatArray:
        """``H`` such that Y slices ``u`` and ``v`` have the inner product ``b_u^T H b_v``."""
        left_gram, right_gram = self.get_gram(LEFT, LEFT), self.get_gram(RIGHT, RIGHT)
        if self.is_tucker:
            transformed_core = np.tensordot(left_gram, self.core, 1) @ right_gram
            return np.tensordot(self.core, transformed_core, ([0, 2], [0, 2]))
        return np.outer(self.core, self.core) * left_gram * right_gram

    @cached_property
    def _unit_targets(self) -> FloatArray:
        """The rows of ``B`` divided by the norms of their Y slices; NaN for a zero slice."""
        rows = self.factors[TARGET].astype(np.float64)
        norms = np.sqrt(np.einsum("wr,wr->w", rows @ self._slice_gram, rows).clip(0))
        return (rows / np.where(norms > 0, norms, np.nan)[:, None]).astype(np.float32)

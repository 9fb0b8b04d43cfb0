"""The factor matrices of a decomposition, and their initialisation and normalisation."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from dtsm_dask.decompose.kernels.gram import compute_column_dots, compute_float64_gram
from dtsm_dask.decompose.partitioned.matrix import RowLayout, RowMatrix
from dtsm_dask.decompose.partitioned.runner import PendingSums
from dtsm_dask.decompose.protocols import Matrices, SolverState
from dtsm_dask.utils.arrays import FloatArray, IntArray, invert_positive

type Sampler = Callable[[np.random.Generator, tuple[int, int]], FloatArray]
"""Returns random float32 entries of the given shape."""


class Factors(NamedTuple):
    """One float32 matrix of shape ``(axis size, rank)`` per axis. A column is a component."""

    left: RowMatrix
    target: RowMatrix
    right: RowMatrix

    @classmethod
    def from_state(cls, state: SolverState) -> Factors:
        return cls(*(state.matrices.partitioned[name] for name in cls._fields))

    def to_dict(self) -> dict[str, RowMatrix]:
        return self._asdict()

    def compute_column_norms(self) -> FloatArray:
        """Return the L2 norms of all columns, with shape ``(3, rank)``."""
        squares = [sum_column_squares(factor) for factor in self]
        return np.sqrt([pending.value for pending in squares])

    def normalise_components(self) -> Matrices:
        """Return the CP factors with unit columns, and their ``weights`` in descending order."""
        norms = self.compute_column_norms()
        weights = norms.prod(axis=0)
        return self.sort_components(norms * (weights > 0), weights)

    def sort_components(
        self, norms: FloatArray, weights: FloatArray, **extra_arrays: FloatArray
    ) -> Matrices:
        """Return the factors, ``weights`` and ``extra_arrays`` by descending weight, as float32.

        The last axis of each array is the component. The factors' columns are divided by
        ``norms``, of shape ``(3, rank)``, or set to zero where the norm is 0.
        """
        order = np.argsort(-weights, kind="stable")
        scales = invert_positive(norms)[:, order].astype(np.float32)
        factors = {
            name: factor.map_rows(partial(_take_scaled_columns, order, scale))
            for (name, factor), scale in zip(self.to_dict().items(), scales, strict=True)
        }
        arrays = {"weights": weights, **extra_arrays}
        return Matrices(
            factors, {name: a.take(order, axis=-1).astype(np.float32) for name, a in arrays.items()}
        )


def _take_scaled_columns(order: IntArray, scales: FloatArray, rows: FloatArray) -> FloatArray:
    columns = rows.take(order, axis=1)
    columns *= scales
    return columns


def sum_columns(matrix: RowMatrix) -> PendingSums:
    return matrix.sum_rows(lambda rows: rows.sum(axis=0, dtype=np.float64))


def sum_column_squares(matrix: RowMatrix) -> PendingSums:
    return matrix.sum_rows(compute_column_dots, matrix)


def scale_columns(matrix: RowMatrix, scales: FloatArray) -> RowMatrix:
    return matrix.map_rows(partial(np.multiply, scales.astype(np.float32)))


def multiply_matrix(matrix: RowMatrix, transform: FloatArray) -> RowMatrix:
    """Return ``matrix @ transform``."""
    return matrix.map_rows(lambda rows: rows @ transform)


def create_constant_matrix(layout: RowLayout, rank: int, value: float) -> RowMatrix:
    return layout.indices.map_rows(lambda rows: np.full((len(rows), rank), value, np.float32))


def generate_matrix(
    layout: RowLayout, rank: int, rng: np.random.Generator, sample: Sampler
) -> RowMatrix:
    """Return random entries, from a separately seeded generator for each row block."""
    seed = int(rng.integers(1 << 63))
    return layout.indices.map_rows(
        lambda rows: sample(np.random.default_rng([seed, *rows[:1]]), (len(rows), rank))
    )


def generate_unit_columns(
    layout: RowLayout, rank: int, rng: np.random.Generator, sample: Sampler
) -> RowMatrix:
    matrix = generate_matrix(layout, rank, rng, sample)
    return scale_columns(matrix, sum_column_squares(matrix).value ** -0.5)


def sample_uniform(rng: np.random.Generator, shape: tuple[int, int]) -> FloatArray:
    """Return uniformly distributed positive entries."""
    return rng.random(shape, np.float32) + np.float32(1e-3)


def sample_skewed(rng: np.random.Generator, shape: tuple[int, int]) -> FloatArray:
    """Return uniform samples to the 16th power.

    A few entries dominate each column, so the inner products between columns are small.
    """
    matrix = sample_uniform(rng, shape)
    matrix /= matrix.max(axis=0, initial=1e-3)
    # Without a lower bound, all columns could be near 0 at the entries of a small tensor.
    np.maximum(matrix, np.float32(1e-3 ** (1 / 16)), out=matrix)
    for _ in range(4):
        matrix *= matrix
    return matrix


def orthonormalise_columns(matrix: RowMatrix) -> RowMatrix:
    """Return the nearest matrix with orthonormal columns, ``M (M^T M)^(-1/2)``, as float32.

    Directions whose singular value is at the level of rounding error are dropped.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(matrix.sum_rows(compute_float64_gram).value)
    is_significant = eigenvalues > 1e-14 * eigenvalues.max()
    basis = eigenvectors[:, is_significant]
    whitened = multiply_matrix(matrix, basis / np.sqrt(eigenvalues[is_significant]))
    # Whiten again, because forming the Gram matrix loses half of the significant digits.
    eigenvalues, rotation = np.linalg.eigh(whitened.sum_rows(compute_float64_gram).value)
    correction = (rotation / np.sqrt(eigenvalues)) @ rotation.T @ basis.T
    return whitened.map_rows(lambda rows: (rows @ correction).astype(np.float32))

"""Derive dense word loadings from the factors of a coupled CP model."""

import numpy as np

from dtsm_dask.decompose.factors import sum_columns
from dtsm_dask.decompose.kernels.gram import compute_float64_gram
from dtsm_dask.decompose.pair_scales import compute_pair_scales
from dtsm_dask.decompose.partitioned.matrix import RowMatrix
from dtsm_dask.decompose.protocols import Matrices, Tensor, find_shared_rows
from dtsm_dask.utils.arrays import BoolArray, FloatArray, normalise_rows

# The weight of a word's context loadings, relative to its target loadings.
_CONTEXT_WEIGHT = 0.6
# The mean and covariance are estimated from the most frequent words. Most other words are rare
# names, which would dominate the estimates.
_MAX_SAMPLE_WORDS = 10_000
_MAX_DIMENSIONS = 320
_WHITENING_EXPONENT = -0.3  # Applied to the eigenvalues; -0.5 would be full whitening.
_MIN_RELATIVE_EIGENVALUE = 1e-4


def compute_loading_vectors(matrices: Matrices, triples: Tensor) -> RowMatrix:
    """Return a unit vector per target, or a zero vector if its row of ``pair_target`` is zero.

    A word's loadings as target and as context are added, centred and partially whitened, which
    reduces the weight of correlated components.
    """
    left, target, right = (matrices.partitioned[f"pair_{a}"] for a in ("left", "target", "right"))
    left_scales, _, right_scales = compute_pair_scales(matrices.small["sides"])
    context = left.map_rows(lambda a, c: a * left_scales + c * right_scales, right)
    context_rows, target_rows = find_shared_rows(triples)
    loadings = target.map_rows(
        _combine_loadings, context.move_rows(context_rows, target.layout, target_rows)
    )
    return whiten_rows(loadings, find_nonzero_rows(target), _WHITENING_EXPONENT, _MAX_DIMENSIONS)


def find_nonzero_rows(matrix: RowMatrix) -> BoolArray:
    return matrix.map_rows(lambda rows: rows.any(axis=1)).fetch_array()


def whiten_rows(
    matrix: RowMatrix, is_valid: BoolArray, exponent: float, max_dimensions: int
) -> RowMatrix:
    """Project the rows on their principal axes, weighted by ``variance**exponent``, and normalise.

    The rows are in descending order of frequency. Those that are not valid become zero.
    """
    is_sampled = is_valid & (is_valid.cumsum() <= _MAX_SAMPLE_WORDS)
    sample = matrix.map_rows(
        lambda rows, mask: rows[mask], matrix.layout.distribute_array(is_sampled)
    )
    # The + 1 shrinks the centre, so that no centred vector is zero.
    centre = sum_columns(sample).value / (is_sampled.sum() + 1)
    covariance = sample.sum_rows(lambda rows: compute_float64_gram(rows - centre)).value
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    eigenvalues = eigenvalues.clip(_MIN_RELATIVE_EIGENVALUE * eigenvalues.max() or 1)
    whitening = (eigenvectors * eigenvalues**exponent)[:, ::-1]
    offset, whitening = centre.astype(np.float32), whitening[:, :max_dimensions].astype(np.float32)
    return matrix.map_rows(
        lambda rows, mask: normalise_rows((rows - offset) @ whitening) * mask[:, None],
        matrix.layout.distribute_array(is_valid),
    )


def _combine_loadings(target: FloatArray, context: FloatArray) -> FloatArray:
    # Square roots prevent a word's most frequent sense from dominating its vector.
    loadings = normalise_rows(np.sqrt(target))
    loadings += np.float32(_CONTEXT_WEIGHT) * normalise_rows(np.sqrt(context))
    return normalise_rows(loadings)

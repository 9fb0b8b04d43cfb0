"""The column scales with which the factors of a coupled CP model approximate the pairs."""

import numpy as np

from dtsm_dask.utils.arrays import FloatArray


def compute_pair_scales(sides: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return scales of A, B and C such that ``B A^T`` and ``B C^T`` approximate the pairs.

    ``sides`` is from ``CoupledCpSolver.extract_factors``. A stacked on C keeps unit columns.
    """
    norms = np.hypot(*sides)
    left_scales, right_scales = sides / np.where(norms > 0, norms, 1)
    return left_scales, norms, right_scales

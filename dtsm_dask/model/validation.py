"""Checks that turn NaN and infinity into a ``QueryError``."""

import math

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.utils.arrays import FloatArray


def require_finite_score(score: float) -> float:
    if not math.isfinite(score):
        raise QueryError(
            f"The score is {score}: the computation overflowed or is undefined for this model. "
            "Check the parameters of `compose` and `metric`."
        )
    return score


def require_finite_array(array: FloatArray, description: str) -> FloatArray:
    """Return ``array``. ``description`` is a plural noun phrase for the error message."""
    if not np.isfinite(array).all():
        raise QueryError(f"The {description} contain NaN or infinity, so there is no finite score.")
    return array


def clip_cosine(cosine: float) -> float:
    """Remove rounding errors outside [-1, 1]. ``min(1.0, nan)`` is 1.0, so check first."""
    return max(-1.0, min(1.0, require_finite_score(cosine)))


def divide_by_norms(inner_product: float, norm_product: float) -> float:
    """Return the cosine, given the inner product of two operands and the product of their norms."""
    return clip_cosine(inner_product / norm_product if 0 < norm_product < math.inf else math.nan)

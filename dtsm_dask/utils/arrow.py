"""Predicates on Arrow string arrays. Each returns a NumPy mask that is False for nulls."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.utils.arrays import BoolArray


def match_pattern(strings: pa.Array, pattern: str) -> BoolArray:
    """Return a mask of the ``strings`` that contain a match of the RE2 ``pattern``."""
    return to_bool_array(pc.match_substring_regex(strings, pattern))


def is_in(strings: pa.Array | pa.ChunkedArray, values: Collection[str]) -> BoolArray:
    """Return a mask of the ``strings`` that are in ``values``."""
    if not values:
        return np.zeros(len(strings), bool)
    return to_bool_array(pc.is_in(strings, pa.array(values, pa.string())))


def to_bool_array(mask: pa.Array | pa.ChunkedArray) -> BoolArray:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)

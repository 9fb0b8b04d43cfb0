"""NumPy array types, allocation and row normalisation."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

type IntArray = NDArray[np.integer[Any]]
type FloatArray = NDArray[np.floating[Any]]
type BoolArray = NDArray[np.bool_]
type ByteArray = NDArray[np.uint8]


def allocate_pooled_array(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return an uninitialised, cache-line-aligned array from Arrow's memory pool.

    Use it instead of ``np.empty`` for repeated large allocations. The pool briefly retains freed
    memory, whereas ``malloc`` returns it to the operating system, and the page faults of a new
    allocation take longer than most kernels.
    """
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, pa.allocate_buffer(byte_count))


def normalise_rows(rows: FloatArray) -> FloatArray:
    """Return ``rows`` scaled to unit L2 norm along the last axis. Zero rows remain zero."""
    norms = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    return np.asarray(rows / np.where(norms > 0, norms, 1))


def invert_positive(values: FloatArray) -> FloatArray:
    """Return ``1 / values`` where ``values`` is positive, and 0 elsewhere."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def convert_to_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    """Convert a numeric column without nulls. Arrow's ``to_numpy`` would import pandas."""
    return np.from_dlpack(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())


def divide_rounding_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)

"""The interfaces of a tensor of words and of its slices. Axes 0, 1 and 2 are X, Y and Z."""

import math
from collections.abc import Sequence
from typing import Any, Protocol, Self

from dtsm_dask.errors import QueryError
from dtsm_dask.model.validation import divide_by_norms
from dtsm_dask.utils.arrays import FloatArray, IntArray

AXES = ("left", "target", "right")
AXIS_LETTERS = "xyz"
LEFT, TARGET, RIGHT = range(3)
_AXIS_INDICES = frozendict(
    {name: axis for axis in range(3) for name in (AXIS_LETTERS[axis], AXES[axis])}
)


def parse_axis(name: str) -> int:
    if str(name).lower() not in _AXIS_INDICES:
        raise QueryError(f"An axis must be x, y or z (or left, target or right), not {name!r}.")
    return _AXIS_INDICES[name.lower()]


def get_slice_axes(axis: int) -> tuple[int, int]:
    """Return the row axis and the column axis of a slice at an index of ``axis``."""
    row_axis, column_axis = (other for other in range(3) if other != axis)
    return row_axis, column_axis


class Matrix(Protocol):
    """A square matrix over the vocabulary: a slice, or a composition of slices."""

    def __add__(self, other: Self) -> Self: ...

    def __matmul__(self, other: Self) -> Self: ...

    def rescale_entries(self) -> Self:
        """Return a positive multiple whose largest stored value has magnitude 1."""

    def compute_inner_product(self, other: Self) -> float:
        """Return the Frobenius inner product."""

    def get_block(self, row_ids: IntArray, column_ids: IntArray) -> Any:
        """Return a submatrix as a NumPy or SciPy array."""

    def find_largest_entries(self, count: int) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the row ids, column ids and values of the largest non-zero entries."""


class WordTensor(Protocol):
    """A tensor with words on all three axes. Returned arrays have shape (word_count,)."""

    def get_slice(self, word_id: int, axis: int) -> Matrix: ...

    def has_slice(self, word_id: int, axis: int) -> bool:
        """Return whether the slice has a non-zero entry."""

    def compute_fiber(self, word_ids: Sequence[int | None]) -> FloatArray:
        """Return the entries along the one axis whose id is None."""

    def compute_value(self, word_ids: Sequence[int]) -> float: ...

    def compute_cosines(self, matrix: Any) -> FloatArray:
        """Return the cosine of ``matrix`` with every Y slice; NaN where the slice is zero."""

    def compute_word_cosines(self, word_id: int) -> FloatArray:
        """Return ``compute_cosines`` of the Y slice of ``word_id``."""

    def compute_word_cosine(self, first_id: int, second_id: int) -> float:
        """Return the cosine of two Y slices."""


def compute_matrix_norm(matrix: Matrix) -> float:
    return math.sqrt(max(matrix.compute_inner_product(matrix), 0))


def compute_matrix_cosine(first: Matrix, second: Matrix) -> float:
    """Return ``<first, second> / (|first| |second|)``: equation 2.9 of the thesis."""
    return divide_by_norms(
        first.compute_inner_product(second),
        compute_matrix_norm(first) * compute_matrix_norm(second),
    )

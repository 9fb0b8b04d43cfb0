"""A word's matrix, with the labels of its rows and columns."""

import html
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from scipy import sparse

from dtsm_dask.errors import QueryError
from dtsm_dask.model.algebra.protocols import AXES, AXIS_LETTERS, Matrix, get_slice_axes
from dtsm_dask.model.ranking import validate_result_count
from dtsm_dask.model.validation import require_finite_array
from dtsm_dask.utils.arrays import FloatArray, IntArray
from dtsm_dask.utils.formatting import escape_control_characters

_MAX_DENSE_ENTRIES = 1 << 30
_MAX_RANKED_DENSE_ENTRIES = 1_000_000


class Slice:
    """A slice of the tensor, as returned by ``Model.slice``. It is computed on first use.

    Its rows and columns are the words on the other two axes, in vocabulary order. For a Y slice
    they are the left and the right contexts.

    Attributes
    ----------
    word : str
        The vocabulary entry that the slice belongs to.
    axis : str
        The axis that ``word`` is on: ``x``, ``y`` or ``z``.
    """

    def __init__(
        self,
        word: str,
        axis: int,
        load_matrix: Callable[[], Matrix],
        words: list[str],
        axis_ids: list[IntArray],
    ) -> None:
        self.word, self.axis = word, AXIS_LETTERS[axis]
        self._load_matrix, self._words = load_matrix, words
        row_axis, column_axis = get_slice_axes(axis)
        self._row_name, self._column_name = AXES[row_axis], AXES[column_axis]
        self._row_ids, self._column_ids = axis_ids[row_axis], axis_ids[column_axis]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self._row_ids), len(self._column_ids)

    @property
    def rows(self) -> list[str]:
        """The word of each row."""
        return self._get_labels(self._row_ids)

    @property
    def columns(self) -> list[str]:
        """The word of each column."""
        return self._get_labels(self._column_ids)

    def top(self, n: int = 10) -> pd.DataFrame:
        """Return the largest non-zero entries.

        Parameters
        ----------
        n
            The maximum number of entries: at least 1, and at most 1,000,000 for a larger slice
            that is computed from factors.

        Returns
        -------
        pandas.DataFrame
            Two columns of words, named after their axes, and ``value`` in descending order.

        Raises
        ------
        QueryError
            If ``n`` is invalid, or an entry is not finite.
        """
        count = validate_result_count(n)
        if min(count, math.prod(self.shape)) > _MAX_RANKED_DENSE_ENTRIES and self._is_dense():
            raise QueryError(
                f"`n` is {count:,}, but at most {_MAX_RANKED_DENSE_ENTRIES:,} entries of a "
                "factorised slice can be ranked. Lower `n`, or use `to_numpy` for all entries."
            )
        row_ids, column_ids, values = self._matrix.find_largest_entries(count)
        return pd.DataFrame(
            {
                self._row_name: self._get_labels(row_ids),
                self._column_name: self._get_labels(column_ids),
                "value": require_finite_array(values, "entries of the slice").astype(float),
            }
        )

    def to_numpy(self) -> FloatArray:
        """Return the slice as a dense array.

        Returns
        -------
        numpy.ndarray
            A float32 array of shape ``shape``.

        Raises
        ------
        QueryError
            If the array would have more than 2**30 entries, or an entry is not finite.
        """
        self._check_dense_size()
        block = self._compute_block()
        return np.asarray(block if isinstance(block, np.ndarray) else block.toarray(), np.float32)

    def to_scipy(self) -> Any:
        """Return the slice as a sparse array.

        Returns
        -------
        scipy.sparse.csr_array
            A float32 array of shape ``shape``.

        Raises
        ------
        QueryError
            As for ``to_numpy``, if the slice is computed from factors and is therefore dense.
        """
        if self._is_dense():
            self._check_dense_size()
        return sparse.csr_array(self._compute_block(), dtype=np.float32)

    def __repr__(self) -> str:
        lines = [self._format_title(), *self.top().to_string(index=False).split("\n")]
        return "\n".join(map(escape_control_characters, lines))

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._format_title())}</p>{self.top().to_html(index=False)}"

    def _format_title(self) -> str:
        row_count, column_count = self.shape
        return (
            f"{self.axis.upper()} slice of {self.word!r}, {row_count:,} x {column_count:,}; "
            "largest entries:"
        )

    def _get_labels(self, word_ids: IntArray) -> list[str]:
        return [self._words[word_id] for word_id in word_ids.tolist()]

    def _is_dense(self) -> bool:
        first_entry = self._matrix.get_block(self._row_ids[:1], self._column_ids[:1])
        return isinstance(first_entry, np.ndarray)

    def _check_dense_size(self) -> None:
        if math.prod(self.shape) > _MAX_DENSE_ENTRIES:
            raise QueryError(f"A dense matrix of shape {self.shape} is too large. Use `top`.")

    def _compute_block(self) -> Any:
        block = self._matrix.get_block(self._row_ids, self._column_ids)
        values = block if isinstance(block, np.ndarray) else block.data
        require_finite_array(values, "entries of the slice")
        return block

    @cached_property
    def _matrix(self) -> Matrix:
        return self._load_matrix()

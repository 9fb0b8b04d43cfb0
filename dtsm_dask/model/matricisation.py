"""A three-way table as a matrix with two axes merged: the spaces of Distributional Memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from dtsm_dask.errors import QueryError
from dtsm_dask.model.ranking import select_top_k
from dtsm_dask.model.validation import require_finite_array
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import FloatArray, IntArray

type Label = str | tuple[str, ...]

# The row axes and the column axes. Links are on the left axis.
MATRICISATIONS = frozendict(
    {
        "w1-by-lw2": (("target",), ("left", "right")),
        "w1w2-by-l": (("target", "right"), ("left",)),
        "w1l-by-w2": (("target", "left"), ("right",)),
        "l-by-w1w2": (("left",), ("target", "right")),
    }
)


@dataclass(frozen=True)
class LabelledMatrix:
    """A matricisation of the weighted tensor, as returned by ``Model.matricise``.

    Attributes
    ----------
    matrix
        The weights. Rows and columns without entries are omitted.
    rows, columns
        The labels: a string for a single axis, and a pair of strings for two merged axes.
    """

    matrix: sparse.csr_array
    rows: list[Label]
    columns: list[Label]

    def similarity(self, a: Label, b: Label) -> float:
        """Return the cosine of two rows.

        Parameters
        ----------
        a, b
            Elements of ``rows``. They are not normalised.

        Returns
        -------
        float
            The cosine.

        Raises
        ------
        QueryError
            If a label is not in ``rows``.
        """
        return float(self._compute_cosines(a, self._unit_rows[[self._get_row_index(b)]])[0])

    def most_similar(self, row: Label, topn: int = 10) -> list[tuple[Label, float]]:
        """Return the other rows with the highest cosines to a row.

        Parameters
        ----------
        row
            An element of ``rows``.
        topn
            The maximum number of rows, at least 1.

        Returns
        -------
        list of (label, float)
            Labels and cosines, by descending cosine.

        Raises
        ------
        QueryError
            If ``row`` is not in ``rows``, or ``topn`` is invalid.
        """
        cosines = self._compute_cosines(row, self._unit_rows)
        return select_top_k(cosines, self.rows, topn, [self._get_row_index(row)])

    def _compute_cosines(self, label: Label, unit_rows: sparse.csr_array) -> FloatArray:
        query = self._unit_rows[[self._get_row_index(label)]].toarray()[0]
        return require_finite_array(unit_rows @ query, "cosines")

    def _get_row_index(self, label: Label) -> int:
        if label not in self._row_indices:
            raise QueryError(f"There is no row {label!r}. An example of a row is {self.rows[0]!r}.")
        return self._row_indices[label]

    @cached_property
    def _row_indices(self) -> dict[Label, int]:
        return {label: index for index, label in enumerate(self.rows)}

    @cached_property
    def _unit_rows(self) -> sparse.csr_array:
        norms = np.sqrt(self.matrix.power(2).sum(axis=1))
        return self.matrix.multiply(1 / norms[:, None]).tocsr()


def matricise_table(table: SparseTable, name: str) -> LabelledMatrix:
    if "left" not in table.axes:
        raise QueryError("This is a two-way model: it is a matrix already. See `tensor`.")
    if name not in MATRICISATIONS:
        raise QueryError(f"`name` must be one of {', '.join(MATRICISATIONS)}, not {name!r}.")
    entries = table.read_rows(0, table.nnz)
    (row_indices, row_labels), (column_indices, column_labels) = (
        _merge_axes(table, entries, axes) for axes in MATRICISATIONS[name]
    )
    values = entries[table.value_column].to_numpy().astype(np.float64)
    matrix = sparse.csr_array((values, (row_indices, column_indices)))
    return LabelledMatrix(matrix, row_labels, column_labels)


def _merge_axes(
    table: SparseTable, entries: pa.Table, axes: Sequence[str]
) -> tuple[IntArray, list[Label]]:
    """Return each entry's index on the merged axis, and the labels of that axis."""
    label_columns = [table.labels[table.axes[axis].labels]["label"] for axis in axes]
    shape = [len(column) for column in label_columns]
    keys = np.ravel_multi_index([entries[axis].to_numpy() for axis in axes], shape)
    unique_keys, indices = np.unique(keys, return_inverse=True)
    labels = [
        column.take(ids).to_pylist()
        for column, ids in zip(label_columns, np.unravel_index(unique_keys, shape), strict=True)
    ]
    return indices, labels[0] if len(axes) == 1 else list(zip(*labels, strict=True))

"""Slices, fibres, entries and cosines of the weighted tensor, read from Parquet on demand."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial

import numpy as np
lazy from scipy import sparse

from dtsm_dask.model.algebra.protocols import AXES, TARGET, compute_matrix_cosine, get_slice_axes
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import FloatArray, IntArray

_MAX_CACHED_SLICES = 64


def has_entries(table: SparseTable, word_id: int, axis: int) -> bool:
    """Return whether ``table`` has an entry with ``word_id`` on ``axis``."""
    if axis == TARGET:
        return bool(table.get_target_rows(word_id))
    return any(map(len, table.iterate_entries(AXES[axis], word_id)))


class SparseMatrix:
    def __init__(self, entries: sparse.csr_array) -> None:
        self.entries = entries

    def __add__(self, other: SparseMatrix) -> SparseMatrix:
        return SparseMatrix(self.entries + other.entries)

    def __matmul__(self, other: SparseMatrix) -> SparseMatrix:
        return SparseMatrix(self.entries @ other.entries)

    def rescale_entries(self) -> SparseMatrix:
        return SparseMatrix(self.entries / (self.entries.data.max(initial=0) or 1))

    def compute_inner_product(self, other: SparseMatrix) -> float:
        if other is self:
            return float(self.entries.data @ self.entries.data)
        return float(self.entries.multiply(other.entries).sum())

    def get_block(self, row_ids: IntArray, column_ids: IntArray) -> sparse.csr_array:
        return self.entries[row_ids][:, column_ids]

    def find_largest_entries(self, count: int) -> tuple[IntArray, IntArray, FloatArray]:
        cells = self.entries.tocoo()
        top_indices = np.argsort(-cells.data, kind="stable")[:count]
        return cells.row[top_indices], cells.col[top_indices], cells.data[top_indices]


class SparseTensor:
    def __init__(self, table: SparseTable, word_count: int) -> None:
        self._table, self._word_count = table, word_count
        self._has_entries_cached = cache(partial(has_entries, table))
        self._read_slice_cached = lru_cache(_MAX_CACHED_SLICES)(self._read_slice)

    def get_slice(self, word_id: int, axis: int) -> SparseMatrix:
        return self._read_slice_cached(word_id, axis)

    def has_slice(self, word_id: int, axis: int) -> bool:
        return self._has_entries_cached(word_id, axis)

    def compute_fiber(self, word_ids: Sequence[int | None]) -> FloatArray:
        fixed_ids = {axis: word_id for axis, word_id in enumerate(word_ids) if word_id is not None}
        # The table is sorted by target, so a Y slice is the cheapest to read.
        slice_axis = TARGET if TARGET in fixed_ids else min(fixed_ids)
        entries = self.get_slice(fixed_ids.pop(slice_axis), slice_axis).entries
        ((other_axis, other_id),) = fixed_ids.items()
        is_row = other_axis == get_slice_axes(slice_axis)[0]
        return (entries[[other_id], :] if is_row else entries[:, [other_id]]).toarray().ravel()

    def compute_value(self, word_ids: Sequence[int]) -> float:
        left_id, target_id, right_id = word_ids
        return float(self.get_slice(target_id, TARGET).entries[left_id, right_id])

    def compute_cosines(self, matrix: SparseMatrix) -> FloatArray:
        """Scan the entire table, one row group at a time."""
        word_count = self._word_count
        # Binary search on flat keys: SciPy's indexing would scan a row for every entry.
        query = matrix.entries.sorted_indices().tocoo()
        query_keys = np.append(query.row * np.int64(word_count) + query.col, word_count**2)
        query_values = np.append(query.data, 0)
        inner_products, squared_norms = np.zeros((2, word_count))
        for part in self._table.parts:
            for batch in self._table.iterate_batches(part):
                left, target, right, values = (column.to_numpy() for column in batch.columns)
                keys = left * np.int64(word_count) + right
                order = keys.argsort()  # Sorted keys give the searches cache locality.
                keys, target, values = keys[order], target[order], values[order].astype(np.float64)
                indices = query_keys.searchsorted(keys)
                products = values * query_values[indices] * (query_keys[indices] == keys)
                inner_products += np.bincount(target, products, word_count)
                squared_norms += np.bincount(target, values**2, word_count)
        squared_norms = np.where(squared_norms > 0, squared_norms, np.nan)
        return inner_products / np.sqrt(squared_norms * matrix.compute_inner_product(matrix))

    def compute_word_cosines(self, word_id: int) -> FloatArray:
        return self.compute_cosines(self.get_slice(word_id, TARGET))

    def compute_word_cosine(self, first_id: int, second_id: int) -> float:
        return compute_matrix_cosine(
            self.get_slice(first_id, TARGET), self.get_slice(second_id, TARGET)
        )

    def _read_slice(self, word_id: int, axis: int) -> SparseMatrix:
        names = [*(AXES[other] for other in get_slice_axes(axis)), self._table.value_column]
        tables = list(self._table.iterate_entries(AXES[axis], word_id))
        rows, columns, values = (
            np.concatenate([np.empty(0, np.int32), *(table[name].to_numpy() for table in tables)])
            for name in names
        )
        shape = self._word_count, self._word_count
        return SparseMatrix(
            sparse.csr_array((values.astype(np.float64), (rows, columns)), shape=shape)
        )

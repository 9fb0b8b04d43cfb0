"""One vector per word: the rows of a dense matrix, or the sparse rows of a weighted table."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import pyarrow as pa

from dtsm_dask.model.metrics import COSINE, Metric
from dtsm_dask.model.validation import require_finite_array
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import BoolArray, FloatArray, IntArray, convert_to_numpy, normalise_rows


class WordVectors(Protocol):
    def has_vector(self, word_id: int) -> bool:
        """Return whether the word's vector is non-zero."""

    def get_vector(self, word_id: int) -> FloatArray:
        """Return the word's vector as a dense float64 array."""

    def score_vocabulary(self, vector: FloatArray, metric: Metric) -> FloatArray:
        """Return the similarity of ``vector`` to every word; NaN where the word has no vector."""


class DenseWordVectors:
    """The rows of ``matrix``, of shape (word_count, dimension_count)."""

    def __init__(self, matrix: FloatArray) -> None:
        self.matrix = matrix
        # A norm is finite only if its row is, so validation needs no second pass over the matrix.
        squared_norms = require_finite_array(np.einsum("wr,wr->w", matrix, matrix), "word vectors")
        self.is_non_zero: BoolArray = squared_norms > 0
        self.inverse_norms = 1 / np.sqrt(np.where(self.is_non_zero, squared_norms, np.nan))

    def has_vector(self, word_id: int) -> bool:
        return bool(self.is_non_zero[word_id])

    def get_vector(self, word_id: int) -> FloatArray:
        return self.matrix[word_id].astype(np.float64)

    def score_vocabulary(self, vector: FloatArray, metric: Metric) -> FloatArray:
        if metric is COSINE:
            return self.multiply_unit_rows(normalise_rows(vector))
        return _mask_scores(metric.compare_vectors(self.matrix, vector), self.is_non_zero)

    def multiply_unit_rows(self, vectors: FloatArray) -> FloatArray:
        """Return the inner products of one or more vectors with every normalised row, or NaN."""
        products = vectors.astype(np.float32) @ self.matrix.T
        products *= self.inverse_norms
        return np.asarray(products)


class SparseWordVectors:
    """A target's entries, flattened. Scoring the vocabulary scans the table once or twice."""

    def __init__(self, table: SparseTable) -> None:
        self._table = table
        self._context_axes = {name: axis for name, axis in table.axes.items() if name != "target"}
        self._context_shape = [len(axis.ids) for axis in self._context_axes.values()]
        self._word_count = len(table.axes["target"].marginal)
        self._norms_by_order: dict[float, FloatArray] = {}

    def has_vector(self, word_id: int) -> bool:
        return bool(self._table.get_target_rows(word_id))

    def get_vector(self, word_id: int) -> FloatArray:
        vector = np.zeros(np.prod(self._context_shape))
        for entries in self._table.iterate_entries("target", word_id):
            _, columns, values = self._flatten_entries(entries)
            vector[columns] = values
        return vector

    def score_vocabulary(self, vector: FloatArray, metric: Metric) -> FloatArray:
        query, order = metric.normalise_vectors(vector), metric.norm_order
        norms = np.ones(self._word_count) if order is None else self._get_norms(order)
        # Start from the sums for a zero row, and add the difference that each entry makes.
        zero_terms = metric.compute_terms(np.zeros_like(query), query)
        sums = [np.full(self._word_count, term.sum()) for term in zero_terms]
        for targets, columns, values in self._iterate_batches():
            terms = metric.compute_terms(values / norms[targets], query[columns])
            for total, term, zero_term in zip(sums, terms, zero_terms, strict=True):
                total += np.bincount(targets, term - zero_term[columns], self._word_count)
        return _mask_scores(metric.combine_sums(*sums), self._get_norms(order or 1) > 0)

    def _get_norms(self, order: float) -> FloatArray:
        if order not in self._norms_by_order:
            sums = (
                np.bincount(targets, values**order, self._word_count)
                for targets, _, values in self._iterate_batches()
            )
            norms = sum(sums, np.zeros(self._word_count)) ** (1 / order)
            self._norms_by_order[order] = require_finite_array(norms, f"{order:g}-norms")
        return self._norms_by_order[order]

    def _iterate_batches(self) -> Iterator[tuple[IntArray, IntArray, FloatArray]]:
        for part in self._table.parts:
            yield from map(self._flatten_entries, self._table.iterate_batches(part))

    def _flatten_entries(self, entries: pa.Table) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the target ids, flat column indices and values of ``entries``."""
        indices = [
            axis.positions[convert_to_numpy(entries[name])]
            for name, axis in self._context_axes.items()
        ]
        return (
            convert_to_numpy(entries["target"]),
            np.ravel_multi_index(indices, self._context_shape),
            convert_to_numpy(entries[self._table.value_column]).astype(np.float64),
        )


def _mask_scores(scores: FloatArray, has_vector: BoolArray) -> FloatArray:
    """Return ``scores`` with NaN for the words without a vector, and for no other word."""
    require_finite_array(scores[has_vector], "similarities")
    return np.where(has_vector, scores, np.nan)

"""Exact nearest-neighbour search over tables of text vectors."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtsm_dask.errors import NoRepresentationError, QueryError
from dtsm_dask.model.encoding.vector_files import convert_to_matrix
from dtsm_dask.model.lexicography.block import format_document_name
from dtsm_dask.model.ranking import validate_result_count
from dtsm_dask.utils.arrays import FloatArray
from dtsm_dask.vocabulary.document_filter import DocumentFilter


class SearchResult(NamedTuple):
    """A row of ``Model.search_documents``."""

    document: str
    score: float
    text: str
    file: str


def rank_documents(
    tables: Iterable[pa.Table], query_vector: FloatArray, count: int, documents: str | None
) -> list[SearchResult]:
    """Return the ``count`` rows nearest to ``query_vector`` that the filter ``documents`` accepts.

    Ties go to the earlier row. Rows without a vector are skipped.
    """
    validate_result_count(count)
    document_filter = DocumentFilter(documents) if documents else None
    results: list[SearchResult] = []
    for table in tables:
        matrix = convert_to_matrix(table["vector"])
        scores = (matrix @ query_vector).clip(-1, 1)
        threshold = results[-1].score if len(results) == count else -np.inf
        candidates = np.flatnonzero(scores > threshold)
        candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
        labels, max_length = table.drop_columns("vector"), len(results) + count
        for index in candidates.tolist():
            (row,) = labels[index : index + 1].to_pylist()
            attributes = {"file": row["file"], **dict(row["attributes"])}
            is_accepted = not document_filter or document_filter.accepts_document(attributes)
            if is_accepted and matrix[index].any():
                name = format_document_name(attributes, row["document"])
                results.append(SearchResult(name, float(scores[index]), row["text"], row["file"]))
                if len(results) == max_length:
                    break
        results = sorted(results, key=lambda result: -result.score)[:count]
    if not results and documents:
        raise QueryError(f"documents = {documents!r} matches no document that has a vector.")
    if not results:
        raise NoRepresentationError("No document has a word with a vector.")
    return results

"""Solve word analogies by a nearest-neighbour search over all words that have a vector."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.evaluation.datasets.items import Item, Text
from dtsm_dask.evaluation.protocols.base import (
    ACCURACY_MEASURES,
    EvaluationProtocol,
    Prediction,
    ProtocolInput,
    ProtocolOutput,
    predict_items,
    select_scored_items,
)
from dtsm_dask.evaluation.scorers import Scorer
from dtsm_dask.utils.arrays import FloatArray

_MAX_SCORES_PER_BATCH = 1 << 24


@dataclass(frozen=True)
class _Query:
    """A search vector, and row indices into ``Scorer.unit_vectors``.

    ``input_rows`` are the words of the question, which the search excludes. ``answer_rows`` are
    the accepted answers.
    """

    vector: FloatArray
    input_rows: list[int]
    answer_rows: list[int]


def _find_nearest_rows(queries: list[_Query], vectors: FloatArray) -> list[int]:
    """Return the row of ``vectors`` that has the largest dot product with each query."""
    nearest_rows: list[int] = []
    batch_size = max(1, _MAX_SCORES_PER_BATCH // len(vectors))
    for batch in batched(queries, batch_size, strict=False):
        scores = np.array([query.vector for query in batch]) @ vectors.T
        for query_scores, query in zip(scores, batch, strict=True):
            query_scores[query.input_rows] = -np.inf
        nearest_rows += scores.argmax(axis=1).tolist()
    return nearest_rows


def _solve_analogies(
    inputs: ProtocolInput,
    create_query: Callable[[Item], _Query],
    get_required_texts: Callable[[Item], Sequence[Text]],
) -> ProtocolOutput:
    """Collect the queries of all scorable items, then search for their answers in batches."""
    rows_by_word, vectors = inputs.scorer.unit_vectors
    words = list(rows_by_word)
    queries: list[_Query] = []

    def collect_query(_: Scorer, item: Item) -> Prediction:
        query = create_query(item)
        if set(query.answer_rows) <= set(query.input_rows):
            raise QueryError(
                "The answer is the same term as a word of the question. "
                "Build the model with term = word."
            )
        queries.append(query)
        return {"gold": " / ".join(words[row] for row in query.answer_rows)}

    items = predict_items(
        inputs.scorer, inputs.items, collect_query, get_required_texts=get_required_texts
    )
    nearest_rows = _find_nearest_rows(queries, vectors)
    scored_items = select_scored_items(items).assign(
        prediction=[words[row] for row in nearest_rows],
        correct=[
            float(row in query.answer_rows)
            for row, query in zip(nearest_rows, queries, strict=True)
        ],
    )
    return ProtocolOutput(
        items.assign(prediction=scored_items["prediction"], correct=scored_items["correct"])
    )


def _evaluate_quadruples(inputs: ProtocolInput) -> ProtocolOutput:
    """Solve a : b = c : ? by 3CosAdd, which predicts the word nearest to b - a + c."""
    _, vectors = inputs.scorer.unit_vectors

    def create_query(item: Item) -> _Query:
        *input_rows, answer_row = map(inputs.scorer.get_row_index, item.words)
        a, b, c = vectors[input_rows]
        return _Query(b - a + c, input_rows, [answer_row])

    return _solve_analogies(inputs, create_query, lambda item: item.texts)


def _evaluate_pairs(inputs: ProtocolInput) -> ProtocolOutput:
    """Solve c : ? by 3CosAvg: the word nearest to c + mean(b - a) over the group's other pairs."""
    scorer = inputs.scorer
    rows_by_word, vectors = scorer.unit_vectors

    def get_row_indices(item: Item) -> tuple[int, list[int]]:
        answers = [word for word in item.texts[1] if scorer.find_term(word) in rows_by_word]
        if not answers:
            raise QueryError("None of the answers has a vector.")
        word_row = scorer.get_row_index(item.texts[0][0])
        return word_row, [scorer.get_row_index(answer) for answer in answers]

    offsets_by_group: dict[str, dict[Item, FloatArray]] = {item.group: {} for item in inputs.items}
    for item in inputs.items:
        with suppress(QueryError):
            word_row, answer_rows = get_row_indices(item)
            offsets_by_group[item.group][item] = vectors[answer_rows[0]] - vectors[word_row]

    def create_query(item: Item) -> _Query:
        word_row, answer_rows = get_row_indices(item)
        other_offsets = [
            offset for pair, offset in offsets_by_group[item.group].items() if pair is not item
        ]
        if not other_offsets:
            raise QueryError("No other pair in the item's group has vectors.")
        return _Query(vectors[word_row] + np.mean(other_offsets, axis=0), [word_row], answer_rows)

    return _solve_analogies(inputs, create_query, lambda item: item.texts[:1])


QUADRUPLES = EvaluationProtocol(_evaluate_quadruples, ACCURACY_MEASURES, supported_options=())
PAIRS = EvaluationProtocol(_evaluate_pairs, ACCURACY_MEASURES, supported_options=())

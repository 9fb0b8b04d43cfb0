"""The RELPRON protocol: rank all properties for each term, and report mean average precision.

A gold item is a term and one of its properties. The result has one item per term, so that the
bootstrap resamples terms.
"""

from dataclasses import replace

import numpy as np

from dtsm_dask.errors import QueryError, UnknownWordError
from dtsm_dask.evaluation.datasets.items import Item, Text, join_words
from dtsm_dask.evaluation.measures import create_mean_measure
from dtsm_dask.evaluation.protocols.base import (
    EvaluationProtocol,
    Prediction,
    ProtocolInput,
    ProtocolOutput,
    predict_items,
)
from dtsm_dask.evaluation.scorers import Scorer
from dtsm_dask.utils.arrays import BoolArray, FloatArray


def compute_average_precision(scores: FloatArray, is_relevant: BoolArray) -> float:
    """Return the mean over the relevant entries of (rank among the relevant) / (rank among all).

    Ranks are by descending score, and each other entry with an equal score counts as half.
    """
    relevant_scores = scores[is_relevant, None]
    precedence = (scores > relevant_scores) + (scores == relevant_scores) / 2
    # An entry ties with itself, and the other half makes the ranks 1-based.
    ranks = precedence.sum(axis=1) + 0.5
    relevant_ranks = precedence[:, is_relevant].sum(axis=1) + 0.5
    return float(np.mean(relevant_ranks / ranks))


def _get_property(scorer: Scorer, item: Item) -> str:
    return (scorer.accepts_running_text and item.surface_text) or join_words(item.texts[1])


def _score_property(scorer: Scorer, term: Text, phrase: str) -> float:
    """Return the similarity, or -inf if there is none, which ranks the property last."""
    try:
        return scorer.score_text_similarity(join_words(term), phrase)
    except QueryError, UnknownWordError:
        return -np.inf


def _evaluate_properties(inputs: ProtocolInput) -> ProtocolOutput:
    """Rank the distinct properties of each item group for each of the group's terms."""
    terms_by_property: dict[str, dict[str, set[Text]]] = {}
    term_items: dict[tuple[str, Text], Item] = {}
    for item in inputs.items:
        term, candidates = item.texts[0], terms_by_property.setdefault(item.group, {})
        candidates.setdefault(_get_property(inputs.scorer, item), set()).add(term)
        term_items.setdefault((item.group, term), replace(item, texts=(term,)))

    def predict_ranking(scorer: Scorer, item: Item) -> Prediction:
        term, candidates = item.texts[0], terms_by_property[item.group]
        scores = np.array([_score_property(scorer, term, phrase) for phrase in candidates])
        if np.isinf(scores).all():
            # Repeat one query to report its error.
            scorer.score_text_similarity(join_words(term), next(iter(candidates)))
        is_relevant = np.array([term in terms for terms in candidates.values()])
        return {
            "prediction": list(candidates)[scores.argmax()],
            "average_precision": compute_average_precision(scores, is_relevant),
        }

    items = predict_items(
        inputs.scorer, list(term_items.values()), predict_ranking, ["average_precision"]
    )
    missing_words: dict[tuple[str, Text], list[str]] = {key: [] for key in term_items}
    complete_count = 0
    for item in inputs.items:
        words = inputs.scorer.find_missing_words(_get_property(inputs.scorer, item))
        missing_words[item.group, item.texts[0]] += words
        complete_count += not words
    items["missing"] = [
        (*term_words, *property_words)
        for term_words, property_words in zip(items["missing"], missing_words.values(), strict=True)
    ]
    return ProtocolOutput(
        items,
        notes=["An item is a term. Properties are scored without their missing words."],
        figures={"properties without missing words": complete_count / len(inputs.items)},
    )


PROPERTIES = EvaluationProtocol(
    _evaluate_properties, {"map": create_mean_measure("average_precision")}, supported_options=()
)

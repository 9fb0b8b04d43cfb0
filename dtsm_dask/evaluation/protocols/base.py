"""The protocol interface, and the loop that records a prediction or a problem for each item."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dtsm_dask.errors import QueryError, UnknownWordError
from dtsm_dask.evaluation.datasets.items import Item, Text
from dtsm_dask.evaluation.measures import Measure, create_mean_measure
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.evaluation.scorers import NO_USABLE_WORD_MESSAGE, Scorer

type Prediction = dict[str, Any]
"""The values of one item by result column, usually including ``prediction``."""

type Predictor = Callable[[Scorer, Item], Prediction]
"""Raises ``QueryError`` or ``UnknownWordError`` if the item cannot be scored."""

ACCURACY_MEASURES = frozendict(accuracy=create_mean_measure("correct"))


@dataclass(frozen=True)
class ProtocolInput:
    """The model, as a ``scorer``, and the data and options of one evaluation."""

    scorer: Scorer
    items: list[Item]
    training_items: list[Item]
    request: EvaluationRequest


@dataclass(frozen=True)
class ProtocolOutput:
    """The attributes of ``Result`` that a protocol computes. ``items`` has one row per item."""

    items: pd.DataFrame
    notes: Sequence[str] = ()
    figures: Mapping[str, float] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class EvaluationProtocol:
    """A scoring procedure and its measures, of which the first is the default main measure.

    ``supported_options`` is a subset of ``train``, ``thresholds``, ``unrelated`` and ``per_item``.
    """

    run: Callable[[ProtocolInput], ProtocolOutput]
    measures: Mapping[str, Measure]
    supported_options: Sequence[str] = ("per_item",)


def predict_items(
    scorer: Scorer,
    items: Sequence[Item],
    predict: Predictor,
    extra_columns: Sequence[str] = (),
    get_required_texts: Callable[[Item], Sequence[Text]] = lambda item: item.texts,
) -> pd.DataFrame:
    """Call ``predict`` for each of ``items``, and return a table with one row per item.

    ``extra_columns`` are the keys other than ``prediction`` that ``predict`` returns. An item is
    unscored if ``predict`` raises, or if ``get_required_texts(item)`` has an out-of-vocabulary
    word. Its ``problem`` is then non-empty, and its predicted columns are NaN.
    """
    rows = []
    for item in items:
        row: dict[str, Any] = {
            "line": item.line,
            "item": str(item),
            "group": item.group,
            "gold": item.gold,
            **dict.fromkeys(["prediction", *extra_columns], np.nan),
            "problem": "",
            "missing": (),
            "ratings": item.ratings or ((item.gold,) if isinstance(item.gold, float) else ()),
        }
        try:
            item_scorer = scorer.get_item_scorer(item)
            missing_words = tuple(
                word
                for text in get_required_texts(item)
                for word in item_scorer.find_missing_words(text)
            )
            if missing_words:
                row |= {"problem": "A word is not in the vocabulary.", "missing": missing_words}
            else:
                row |= predict(item_scorer, item)
        except UnknownWordError as error:
            row |= {"problem": str(error), "missing": (error.word,)}
        except QueryError as error:
            row["problem"] = str(error)
        rows.append(row)
    return pd.DataFrame(rows)


def select_scored_items(items: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of ``items`` that have no ``problem``."""
    return items[items["problem"] == ""]


def compute_correctness(items: pd.DataFrame) -> pd.Series:
    """Return 1 where ``prediction`` equals ``gold``, 0 where it differs, and NaN if unscored."""
    return (items["prediction"] == items["gold"]).astype(float).where(items["problem"] == "")


def compare_scores(gold_score: float, distractor_score: float) -> float:
    """Return 1 if ``gold_score`` is the higher score, 0.5 for a tie, and otherwise 0."""
    return 0.5 if gold_score == distractor_score else float(gold_score > distractor_score)


def predict_similarity(scorer: Scorer, item: Item) -> Prediction:
    return {"prediction": scorer.score_similarity(item.texts[0], item.texts[1], item.relation)}


def predict_usage_similarity(scorer: Scorer, item: Item) -> Prediction:
    return {"prediction": scorer.score_usage_similarity(*item.usages)}


def predict_compositionality(scorer: Scorer, item: Item) -> Prediction:
    return {"prediction": scorer.score_compositionality(item.texts[0], item.relation)}


def require_usable_words(scorer: Scorer, text: str) -> tuple[str, ...]:
    """Return the words of ``text`` that ``scorer`` can score. Raise ``QueryError`` if none."""
    if not (words := scorer.select_usable_words(text)):
        raise QueryError(NO_USABLE_WORD_MESSAGE)
    return words

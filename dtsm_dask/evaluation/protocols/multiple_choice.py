"""Forced choice: an item is correct if its gold option scores higher than its distractors."""

from collections.abc import Sequence

from dtsm_dask.errors import QueryError
from dtsm_dask.evaluation.datasets.items import Item, Text, join_words
from dtsm_dask.evaluation.protocols.base import (
    ACCURACY_MEASURES,
    EvaluationProtocol,
    Prediction,
    Predictor,
    ProtocolOutput,
    predict_items,
)
from dtsm_dask.evaluation.scorers import Scorer


def _choose_option(options: Sequence[Text], scores: Sequence[float]) -> Prediction:
    """Predict the highest-scoring of ``options``, the first of which is the gold answer.

    If the gold answer is one of k options that tie for the maximum, ``correct`` is 1 / k.
    """
    best_indices = [index for index, score in enumerate(scores) if score == max(scores)]
    if len(best_indices) == len(scores):
        raise QueryError("All options have the same score.")
    return {
        "gold": join_words(options[0]),
        "prediction": " / ".join(join_words(options[index]) for index in best_indices),
        "correct": (0 in best_indices) / len(best_indices),
    }


def _predict_synonym(scorer: Scorer, item: Item) -> Prediction:
    target, *options = item.texts
    return _choose_option(options, [scorer.score_similarity(target, option) for option in options])


def _predict_congruent_event(scorer: Scorer, item: Item) -> Prediction:
    return _choose_option(item.texts, [scorer.score_thematic_fit(*event) for event in item.texts])


def _create_choice_protocol(predict: Predictor) -> EvaluationProtocol:
    return EvaluationProtocol(
        lambda inputs: ProtocolOutput(
            predict_items(inputs.scorer, inputs.items, predict, ["correct"])
        ),
        ACCURACY_MEASURES,
    )


SYNONYMS = _create_choice_protocol(_predict_synonym)
CONTRASTS = _create_choice_protocol(_predict_congruent_event)

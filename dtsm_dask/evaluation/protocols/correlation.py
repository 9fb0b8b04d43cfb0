"""Correlate predicted similarity or thematic fit with human ratings."""

from contextlib import suppress
from dataclasses import replace
from string import punctuation

from dtsm_dask.errors import QueryError, UnknownWordError
from dtsm_dask.evaluation.datasets.items import OPEN_SLOT, Item, Text, join_words
from dtsm_dask.evaluation.measures import (
    compute_observed_spearman,
    compute_pearson,
    compute_spearman,
)
from dtsm_dask.evaluation.protocols.base import (
    EvaluationProtocol,
    Prediction,
    Predictor,
    ProtocolInput,
    ProtocolOutput,
    predict_items,
    predict_similarity,
    predict_usage_similarity,
)
from dtsm_dask.evaluation.scorers import Scorer


def _create_correlation_protocol(predict: Predictor) -> EvaluationProtocol:
    return EvaluationProtocol(
        lambda inputs: ProtocolOutput(predict_items(inputs.scorer, inputs.items, predict)),
        {"spearman": compute_spearman, "pearson": compute_pearson},
    )


def _predict_phrase_similarity(scorer: Scorer, item: Item) -> Prediction:
    """Return the composed similarity and, if both phrases are multiword units, the observed one."""
    prediction = predict_similarity(scorer, item)
    with suppress(QueryError, UnknownWordError):
        prediction["observed"] = scorer.score_observed_similarity(*item.texts)
    return prediction


def _evaluate_phrase_similarity(inputs: ProtocolInput) -> ProtocolOutput:
    items = predict_items(inputs.scorer, inputs.items, _predict_phrase_similarity, ["observed"])
    observed_fraction = float(items["observed"].notna().mean())
    figures = {"coverage of spearman-observed": observed_fraction} if observed_fraction else {}
    return ProtocolOutput(items, figures=figures)


def _predict_thematic_fit(scorer: Scorer, item: Item) -> Prediction:
    return {"prediction": scorer.score_thematic_fit(*item.texts[0])}


def _select_events(item: Item) -> list[Text]:
    """Return the item's event, or no text if its dependent is an adjective."""
    return [text for text in item.texts if OPEN_SLOT in text]


def _predict_selectional_preference(scorer: Scorer, item: Item) -> Prediction:
    if not _select_events(item):
        raise QueryError(
            "The dependent is an adjective, and `thematic_fit` scores only subjects and objects."
        )
    return _predict_thematic_fit(scorer, item)


def _evaluate_selectional_preference(inputs: ProtocolInput) -> ProtocolOutput:
    return ProtocolOutput(
        predict_items(
            inputs.scorer,
            inputs.items,
            _predict_selectional_preference,
            get_required_texts=_select_events,
        )
    )


def _predict_sentence_similarity(scorer: Scorer, item: Item) -> Prediction:
    return {"prediction": scorer.score_text_similarity(*map(join_words, item.texts))}


def _evaluate_sentence_relatedness(inputs: ProtocolInput) -> ProtocolOutput:
    """Score sentence pairs without their out-of-vocabulary words, but still report those words."""
    items = predict_items(
        inputs.scorer,
        inputs.items,
        _predict_sentence_similarity,
        get_required_texts=lambda item: (),
    )
    items["missing"] = [
        tuple(
            word.strip(punctuation)
            for text in item.texts
            for word in inputs.scorer.find_missing_words(text)
        )
        for item in inputs.items
    ]
    return ProtocolOutput(items, ["Sentences are scored without their missing words."])


SIMILARITY = _create_correlation_protocol(predict_similarity)
PHRASE_SIMILARITY = EvaluationProtocol(
    _evaluate_phrase_similarity,
    {**SIMILARITY.measures, "spearman-observed": compute_observed_spearman},
)
PHRASE_RELATEDNESS = EvaluationProtocol(
    _evaluate_phrase_similarity, {"pearson": compute_pearson, **PHRASE_SIMILARITY.measures}
)
PLAUSIBILITY = _create_correlation_protocol(_predict_thematic_fit)
SELECTIONAL_PREFERENCE = EvaluationProtocol(_evaluate_selectional_preference, SIMILARITY.measures)
USAGE_SIMILARITY = replace(
    _create_correlation_protocol(predict_usage_similarity), supported_options=()
)
RELATEDNESS = EvaluationProtocol(
    _evaluate_sentence_relatedness,
    {"pearson": compute_pearson, "spearman": compute_spearman},
    supported_options=(),
)

"""Classify items by thresholds on a cosine, or by the nearest class centroid.

Fitted thresholds come from training items or cross-validation, never from the classified item.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from dtsm_dask.errors import EvaluationError, QueryError
from dtsm_dask.evaluation.datasets.items import Item, Text
from dtsm_dask.evaluation.measures import compute_measure, create_f_measure, create_mean_measure
from dtsm_dask.evaluation.protocols.base import (
    ACCURACY_MEASURES,
    EvaluationProtocol,
    Prediction,
    Predictor,
    ProtocolInput,
    ProtocolOutput,
    compute_correctness,
    predict_compositionality,
    predict_items,
    predict_similarity,
    predict_usage_similarity,
    require_usable_words,
    select_scored_items,
)
from dtsm_dask.evaluation.protocols.thresholds import (
    ThresholdFitter,
    classify_scores,
    compute_quantile_thresholds,
    fit_accuracy_thresholds,
    fit_f1_threshold,
)
from dtsm_dask.evaluation.scorers import Scorer
from dtsm_dask.utils.arrays import FloatArray, IntArray, normalise_rows

_FOLD_COUNT = 5
_USAGE_LABELS = ("figurative", "literal")
_ASSOCIATION_LABELS = ("random", "hapax", "first")
# The proportions of ``_ASSOCIATION_LABELS`` in tables 6.1 and 6.2 of the thesis.
_CLASS_PROPORTIONS = frozendict(equal=(1 / 3, 1 / 3, 1 / 3), growing=(5 / 12, 1 / 3, 1 / 4))
_RETRIEVAL_MEASURES = frozendict(
    f=create_f_measure("figurative", recall_weight=0.5),
    precision=create_f_measure("figurative", recall_weight=0),
    recall=create_f_measure("figurative", recall_weight=1),
)


@dataclass(frozen=True)
class _ThresholdClassifier:
    """Maps the cosine from ``predict_cosine`` to ``labels``, which are in ascending score order."""

    labels: Sequence[str]
    predict_cosine: Predictor
    threshold_fitter: ThresholdFitter = fit_accuracy_thresholds

    def classify_items(self, inputs: ProtocolInput) -> ProtocolOutput:
        items = self._score_items(inputs.scorer, inputs.items)
        scored_items = select_scored_items(items)
        scores = scored_items["cosine"].to_numpy(float)
        thresholds, note = self._choose_thresholds(inputs, scores)
        figures = {}
        if thresholds is None:
            fold_keys = [inputs.items[index].texts[0] for index in scored_items.index]
            classes = self._classify_by_cross_validation(scored_items, fold_keys)
        else:
            classes = classify_scores(scores, thresholds)
            names = (f"threshold, {lower} to {upper}" for lower, upper in pairwise(self.labels))
            figures = dict(zip(names, thresholds.tolist(), strict=True))
        items["prediction"] = pd.Series(np.array(self.labels)[classes], scored_items.index, object)
        items["correct"] = compute_correctness(items)
        return ProtocolOutput(items, [note], figures | _compute_majority_baseline(items))

    def _score_items(self, scorer: Scorer, items: list[Item]) -> pd.DataFrame:
        table = predict_items(scorer, items, self.predict_cosine)
        return table.assign(cosine=table["prediction"])

    def _choose_thresholds(
        self, inputs: ProtocolInput, scores: FloatArray
    ) -> tuple[FloatArray | None, str]:
        """Return the thresholds, or None to cross-validate, and a note that states their source."""
        strategy = inputs.request.thresholds
        if strategy in _CLASS_PROPORTIONS:
            note = (
                f"Thresholds split the test items into the thesis's {strategy} class proportions, "
                "and are not fitted on training data."
            )
            return compute_quantile_thresholds(scores, _CLASS_PROPORTIONS[strategy]), note
        if inputs.training_items:
            training_table = select_scored_items(
                self._score_items(inputs.scorer, inputs.training_items)
            )
            note = (
                f"Thresholds were fitted on the {len(training_table)} of "
                f"{len(inputs.training_items)} training items that can be scored."
            )
            return self._fit_thresholds(training_table), note
        note = f"Without `train`, thresholds are cross-validated in up to {_FOLD_COUNT} folds."
        return None, note

    def _fit_thresholds(self, training_table: pd.DataFrame) -> FloatArray:
        training_table = training_table[training_table["gold"].isin(self.labels)]
        if not len(training_table):
            raise EvaluationError(
                "Cannot fit thresholds, because no training item with one of the labels "
                f"{', '.join(self.labels)} can be scored. Set `train` to a file of other items "
                "whose words are in the vocabulary."
            )
        scores = training_table["cosine"].to_numpy(float)
        classes = np.array([self.labels.index(label) for label in training_table["gold"]])
        return self.threshold_fitter(scores, classes, len(self.labels))

    def _classify_by_cross_validation(self, items: pd.DataFrame, fold_keys: list[Text]) -> IntArray:
        """Return out-of-fold classes. Items with an equal key (cue or phrase) are in one fold."""
        key_indices = {key: index for index, key in enumerate(dict.fromkeys(fold_keys))}
        folds = np.array([key_indices[key] % _FOLD_COUNT for key in fold_keys])
        scores = items["cosine"].to_numpy(float)
        classes = np.zeros(len(items), int)
        for fold in np.unique(folds):
            is_held_out = folds == fold
            thresholds = self._fit_thresholds(items[~is_held_out])
            classes[is_held_out] = classify_scores(scores[is_held_out], thresholds)
        return classes


def _compute_majority_baseline(items: pd.DataFrame) -> dict[str, float]:
    proportions = select_scored_items(items)["gold"].value_counts(normalize=True)
    return {"accuracy of the most frequent class": float(proportions.max())}


def _evaluate_associations(inputs: ProtocolInput) -> ProtocolOutput:
    """Classify cue-target pairs, and also score the binary decision ``first`` against the rest."""
    output = _ThresholdClassifier(_ASSOCIATION_LABELS, predict_similarity).classify_items(inputs)
    items = output.items
    is_correct = (items["prediction"] == "first") == (items["gold"] == "first")
    binary_correctness = is_correct.astype(float).where(items["problem"] == "")
    return replace(output, items=items.assign(first_or_not=binary_correctness, group=items["gold"]))


def _evaluate_multiword_units(inputs: ProtocolInput) -> ProtocolOutput:
    """Classify phrases by compositionality, and tabulate the measures at thresholds 0.1 to 1."""
    classifier = _ThresholdClassifier(_USAGE_LABELS, predict_compositionality, fit_f1_threshold)
    output = classifier.classify_items(inputs)
    scored_items = select_scored_items(output.items)
    rows = []
    for threshold in np.arange(1, 11) / 10:
        labels = np.where(scored_items["cosine"] < threshold, *_USAGE_LABELS)
        items = scored_items.assign(prediction=labels)
        scores = {
            name: compute_measure(measure, items) for name, measure in _RETRIEVAL_MEASURES.items()
        }
        rows.append({"below": threshold} | scores)
    return replace(output, tables={"thresholds": pd.DataFrame(rows)})


def _predict_context_similarity(scorer: Scorer, item: Item) -> Prediction:
    context_words = require_usable_words(scorer, item.context)
    return {"prediction": scorer.score_context_similarity(item.texts[0], context_words)}


def _evaluate_known_phrases(inputs: ProtocolInput) -> ProtocolOutput:
    """Classify each context by the nearest centroid of the same phrase's training contexts."""
    if not inputs.training_items:
        raise EvaluationError(
            f"The task {inputs.request.task} requires `train`, a file of labelled phrase usages."
        )

    def sum_word_vectors(words: Sequence[str]) -> FloatArray:
        return inputs.scorer.get_vectors(words).sum(axis=0)

    centroids_by_phrase: dict[Text, dict[str, FloatArray]] = {}
    for item in inputs.training_items:
        if item.gold not in _USAGE_LABELS:
            continue
        context_vector = sum_word_vectors(inputs.scorer.select_usable_words(item.context))
        if context_vector.any():
            centroids, label = centroids_by_phrase.setdefault(item.texts[0], {}), str(item.gold)
            centroids[label] = centroids.get(label, 0) + normalise_rows(context_vector)

    def predict_usage(scorer: Scorer, item: Item) -> Prediction:
        if item.texts[0] not in centroids_by_phrase:
            raise QueryError("The training data have no usage of this phrase.")
        context_vector = sum_word_vectors(require_usable_words(scorer, item.context))
        scores = {
            label: float(normalise_rows(centroid) @ context_vector)
            for label, centroid in centroids_by_phrase[item.texts[0]].items()
        }
        return {"prediction": max(scores, key=scores.__getitem__)}

    items = predict_items(
        inputs.scorer, inputs.items, predict_usage, get_required_texts=lambda item: ()
    )
    return ProtocolOutput(
        items.assign(correct=compute_correctness(items)), figures=_compute_majority_baseline(items)
    )


ASSOCIATIONS = EvaluationProtocol(
    _evaluate_associations,
    {**ACCURACY_MEASURES, "first-or-not": create_mean_measure("first_or_not")},
    supported_options=("train", "per_item", "thresholds"),
)
MULTIWORD_UNITS = EvaluationProtocol(
    _evaluate_multiword_units, _RETRIEVAL_MEASURES, supported_options=("train",)
)
UNSEEN_PHRASES = EvaluationProtocol(
    _ThresholdClassifier(_USAGE_LABELS, _predict_context_similarity).classify_items,
    ACCURACY_MEASURES,
    supported_options=("train", "per_item"),
)
USAGE_PAIRS = EvaluationProtocol(
    _ThresholdClassifier(("different", "same"), predict_usage_similarity).classify_items,
    ACCURACY_MEASURES,
    supported_options=("train",),
)
KNOWN_PHRASES = EvaluationProtocol(
    _evaluate_known_phrases, ACCURACY_MEASURES, supported_options=("train",)
)

"""Graded compositionality, with the measures and the 0-100 scale of the DiSCo 2011 shared task."""

import numpy as np
import pandas as pd

from dtsm_dask.evaluation.measures import compute_kendall, compute_spearman, create_mean_measure
from dtsm_dask.evaluation.protocols.base import (
    EvaluationProtocol,
    ProtocolInput,
    ProtocolOutput,
    predict_compositionality,
    predict_items,
)

# Gold scores outside these inclusive ranges are borderline, and have no class.
_GOLD_CLASS_RANGES = frozendict(low=(0, 25), medium=(38, 62), high=(75, 100))
_PREDICTION_THRESHOLDS = (33, 66)
_DEFAULT_PREDICTION = 50  # DiSCo's substitute for a missing response.


def _get_gold_class(gold: float | str) -> str | None:
    if isinstance(gold, str):
        return gold
    return next(
        (label for label, (low, high) in _GOLD_CLASS_RANGES.items() if low <= gold <= high), None
    )


def _evaluate_compositionality(inputs: ProtocolInput) -> ProtocolOutput:
    items = predict_items(inputs.scorer, inputs.items, predict_compositionality)
    items["prediction"] *= 100
    gold_scores = pd.to_numeric(items["gold"], "coerce")
    gold_classes = items["gold"].map(_get_gold_class)

    def compare_with_gold(predictions: pd.Series) -> dict[str, pd.Series]:
        """Return each item's absolute error and class correctness, by measure name."""
        predictions = predictions.clip(0, 100)
        class_indices = np.searchsorted(_PREDICTION_THRESHOLDS, predictions, "right")
        is_correct = gold_classes == np.array(list(_GOLD_CLASS_RANGES))[class_indices]
        return {
            "difference": (predictions - gold_scores).abs(),
            "coarse": is_correct.astype(float).where(gold_classes.notna() & predictions.notna()),
        }

    imputed_predictions = items["prediction"].fillna(_DEFAULT_PREDICTION)
    predictions_by_variant = {
        f"with {_DEFAULT_PREDICTION} for unscored items": imputed_predictions,
        "zero-response baseline": pd.Series(_DEFAULT_PREDICTION, items.index),
    }
    figures = {
        f"{measure}, {variant}": float(values.mean())
        for variant, predictions in predictions_by_variant.items()
        for measure, values in compare_with_gold(predictions).items()
    }
    # E|U - g| = (g² + (100 - g)²) / 200 for a gold score g and U uniform on [0, 100].
    expected_errors = (gold_scores**2 + (100 - gold_scores) ** 2) / 200
    figures["difference, random baseline"] = float(expected_errors.mean())
    figures["coarse, random baseline"] = 1 / len(_GOLD_CLASS_RANGES)
    return ProtocolOutput(items.assign(**compare_with_gold(items["prediction"])), figures=figures)


NUMERIC = EvaluationProtocol(
    _evaluate_compositionality,
    {
        "spearman": compute_spearman,
        "kendall": compute_kendall,
        "difference": create_mean_measure("difference"),
        "coarse": create_mean_measure("coarse"),
    },
    supported_options=(),
)
COARSE = EvaluationProtocol(
    _evaluate_compositionality, {"coarse": create_mean_measure("coarse")}, supported_options=()
)

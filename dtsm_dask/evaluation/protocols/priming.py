"""Semantic priming: compare a target's similarity to its related prime and to unrelated primes.

An item's texts are the target, the related prime and, optionally, an unrelated prime.
"""

from contextlib import suppress
from dataclasses import replace
from statistics import fmean

lazy from scipy.stats import ttest_1samp

from dtsm_dask.errors import QueryError
from dtsm_dask.evaluation.datasets.items import Item, Text
from dtsm_dask.evaluation.measures import create_mean_measure
from dtsm_dask.evaluation.protocols.base import (
    ACCURACY_MEASURES,
    EvaluationProtocol,
    Prediction,
    ProtocolInput,
    ProtocolOutput,
    compare_scores,
    predict_items,
    select_scored_items,
)
from dtsm_dask.evaluation.scorers import Scorer

_MAX_CONTROL_PRIMES = 30


def attach_unrelated_primes(items: list[Item], unrelated_items: list[Item]) -> list[Item]:
    """Replace each item's unrelated prime by its target's prime in ``unrelated_items``, if any."""
    primes_by_target = {item.texts[0]: item.texts[1:2] for item in unrelated_items}
    return [
        replace(item, texts=item.texts[:2] + primes_by_target.get(item.texts[0], ()))
        for item in items
    ]


def _evaluate_priming(inputs: ProtocolInput) -> ProtocolOutput:
    """Compute each item's priming effect, and test the mean effect against 0 for each relation."""
    primes_by_group: dict[str, list[Text]] = {}
    for item in inputs.items:
        primes_by_group.setdefault(item.group, []).append(item.texts[1])

    def predict_effect(scorer: Scorer, item: Item) -> Prediction:
        target, prime, *unrelated_primes = item.texts
        related_score = scorer.score_similarity(target, prime)
        if unrelated_primes:
            unrelated_score = scorer.score_similarity(target, unrelated_primes[0])
        elif inputs.request.unrelated:
            raise QueryError("The `unrelated` file has no prime for the item's target.")
        else:
            controls = [text for text in primes_by_group[item.group] if text not in item.texts]
            unrelated_score = _compute_mean_similarity(scorer, target, controls)
        return {
            "prediction": related_score,
            "correct": compare_scores(related_score, unrelated_score),
            "effect": related_score - unrelated_score,
        }

    items = predict_items(inputs.scorer, inputs.items, predict_effect, ["correct", "effect"])
    scored_items = select_scored_items(items)
    items_by_group = {"all": scored_items, **dict(iter(scored_items.groupby("group")))}
    figures = {
        f"p of the effect, {group}": float(ttest_1samp(group_items["effect"], 0).pvalue)
        for group, group_items in items_by_group.items()
        if group and group_items["effect"].nunique() > 1
    }
    notes = []
    if not inputs.request.unrelated and any(len(item.texts) == 2 for item in inputs.items):
        notes = [f"Unrelated primes are up to {_MAX_CONTROL_PRIMES} others of the same relation."]
    return ProtocolOutput(items, notes, figures)


def _compute_mean_similarity(scorer: Scorer, target: Text, primes: list[Text]) -> float:
    """Return the mean similarity of ``target`` to an evenly spaced sample of ``primes``."""
    stride = len(primes) // (_MAX_CONTROL_PRIMES + 1) + 1
    scores = []
    for prime in primes[::stride]:
        with suppress(QueryError):
            if not scorer.find_missing_words(prime):
                scores.append(scorer.score_similarity(target, prime))
    if not scores:
        raise QueryError("No other prime of the item's relation can be scored.")
    return fmean(scores)


PRIMING = EvaluationProtocol(
    _evaluate_priming,
    {**ACCURACY_MEASURES, "effect": create_mean_measure("effect")},
    supported_options=("unrelated",),
)

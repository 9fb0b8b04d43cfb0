"""Evaluation measures over a table of scored items, and their bootstrap distributions."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy import sparse
lazy from scipy.stats import kendalltau  # Importing scipy.stats takes longer than most evaluations.

from dtsm_dask.utils.arrays import FloatArray, IntArray

type Measure = Callable[[pd.DataFrame, FloatArray], FloatArray]
"""A function of ``items`` and ``weights`` that returns one score per resample, NaN if undefined.

``weights`` has shape (resamples, items), and holds how often each resample contains each item.
"""

_RESAMPLE_COUNT = 1000
_RESAMPLE_BATCH_SIZE = 100
# Relative to the sum of squares. Smaller deviations are the rounding error of a constant input.
_MIN_RELATIVE_VARIANCE = 1e-24


def compute_measure(measure: Measure, items: pd.DataFrame) -> float:
    """Return ``measure`` with weight 1 for every item, or NaN if ``items`` is empty."""
    if not len(items):
        return np.nan
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(measure(items, np.ones((1, len(items))))[0])


def bootstrap_measure(measure: Measure, items: pd.DataFrame, seed: int) -> FloatArray:
    """Return ``measure`` for each bootstrap resample of ``items``.

    The resamples depend only on ``len(items)`` and ``seed``, so two calls can be paired.
    """
    if not len(items):
        return np.full(_RESAMPLE_COUNT, np.nan)
    batches = _generate_resample_weights(len(items), seed)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.concatenate([measure(items, weights) for weights in batches])


def compute_confidence_interval(scores: FloatArray) -> tuple[float, float]:
    """Return the 95% percentile interval of the bootstrap ``scores``, ignoring NaN."""
    scores = scores[~np.isnan(scores)]
    low, high = np.percentile(scores, [2.5, 97.5]) if len(scores) else (np.nan, np.nan)
    return float(low), float(high)


def create_mean_measure(column: str) -> Measure:
    """Return a measure that averages ``column``, ignoring NaN."""

    def compute_mean(items: pd.DataFrame, weights: FloatArray) -> FloatArray:
        values = items[column].to_numpy(float)
        return weights @ np.nan_to_num(values) / (weights @ ~np.isnan(values))

    return compute_mean


def create_f_measure(positive_label: str, recall_weight: float) -> Measure:
    """Return the measure TP / ((1 - w) (TP + FP) + w (TP + FN)), where w is ``recall_weight``.

    This is precision for w = 0, recall for w = 1, and F1, their harmonic mean, for w = 0.5.
    """

    def compute_f_score(items: pd.DataFrame, weights: FloatArray) -> FloatArray:
        is_retrieved = items["prediction"].to_numpy() == positive_label
        is_relevant = items["gold"].to_numpy() == positive_label
        denominators = (1 - recall_weight) * is_retrieved + recall_weight * is_relevant
        return weights @ (is_retrieved & is_relevant) / (weights @ denominators)

    return compute_f_score


def compute_pearson(items: pd.DataFrame, weights: FloatArray) -> FloatArray:
    """Return Pearson's r between the individual ratings and the predictions."""
    return _compute_correlation(*_expand_ratings(items, weights))


def compute_spearman(items: pd.DataFrame, weights: FloatArray) -> FloatArray:
    """Return Spearman's rho between the individual ratings and the predictions."""
    return _compute_rank_correlation(*_expand_ratings(items, weights))


def compute_kendall(items: pd.DataFrame, weights: FloatArray) -> FloatArray:
    """Return Kendall's tau-b between the individual ratings and the predictions."""
    ratings, predictions, weights = _expand_ratings(items, weights)
    if len(ratings) < 2:
        return np.full(len(weights), np.nan)
    return np.array(
        [
            kendalltau(ratings.repeat(counts), predictions.repeat(counts)).statistic
            for counts in weights.astype(int)
        ]
    )


def compute_observed_spearman(items: pd.DataFrame, weights: FloatArray) -> FloatArray:
    """Return Spearman's rho between composed and ``observed`` phrase similarities.

    An observed similarity is that of two phrases that were counted as multiword units.
    """
    observed, predictions = items[["observed", "prediction"]].to_numpy(float).T
    is_observed = ~np.isnan(observed)
    return _compute_rank_correlation(
        observed[is_observed], predictions[is_observed], weights[:, is_observed]
    )


def compute_roc_auc(items: pd.DataFrame, weights: FloatArray) -> FloatArray:
    """Return the probability that a ``related`` item scores higher than an unrelated one."""
    is_related = items["related"].to_numpy(bool)
    ranks = _compute_ranks(items["prediction"].to_numpy(float), weights)
    positive_counts, negative_counts = weights @ is_related, weights @ ~is_related
    mann_whitney_u = (ranks * weights) @ is_related - positive_counts**2 / 2
    return mann_whitney_u / (positive_counts * negative_counts)


def _generate_resample_weights(item_count: int, seed: int) -> Iterator[FloatArray]:
    """Yield batches of weights with shape (``_RESAMPLE_BATCH_SIZE``, ``item_count``)."""
    rng = np.random.default_rng(seed)
    for _ in range(_RESAMPLE_COUNT // _RESAMPLE_BATCH_SIZE):
        resamples = rng.integers(item_count, size=(_RESAMPLE_BATCH_SIZE, item_count))
        yield np.array([np.bincount(indices, minlength=item_count) for indices in resamples], float)


def _expand_ratings(
    items: pd.DataFrame, weights: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return all individual ratings, and the predictions and weights repeated to match them."""
    item_indices = np.arange(len(items)).repeat([len(ratings) for ratings in items["ratings"]])
    all_ratings = np.array([rating for ratings in items["ratings"] for rating in ratings], float)
    return all_ratings, items["prediction"].to_numpy(float)[item_indices], weights[:, item_indices]


def _sum_weights_by_code(codes: IntArray, weights: FloatArray, code_count: int) -> FloatArray:
    """Sum the columns of ``weights`` with equal ``codes``, to shape (resamples, ``code_count``)."""
    one_hot = sparse.csr_array(
        (np.ones(len(codes)), (np.arange(len(codes)), codes)), shape=(len(codes), code_count)
    )
    return weights @ one_hot


def _compute_ranks(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the rank of each value in each resample, starting at 0.5. Ties get their mean rank."""
    unique_values, codes = np.unique(values, return_inverse=True)
    counts = _sum_weights_by_code(codes, weights, len(unique_values))
    return (counts.cumsum(axis=1) - counts / 2)[:, codes]


def _compute_rank_correlation(
    first: FloatArray, second: FloatArray, weights: FloatArray
) -> FloatArray:
    return _compute_correlation(
        _compute_ranks(first, weights), _compute_ranks(second, weights), weights
    )


def _compute_correlation(first: FloatArray, second: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted Pearson correlation per resample, or NaN where an input is constant.

    ``first`` and ``second`` have shape (items,) or (resamples, items). The variances and the
    covariance are not divided by the total weight, which cancels.
    """
    total_weights = weights.sum(axis=1)
    deviations, variances = [], []
    for values in (first, second):
        deviations.append(values - ((values * weights).sum(axis=1) / total_weights)[:, None])
        variance = (deviations[-1] ** 2 * weights).sum(axis=1)
        min_variance = _MIN_RELATIVE_VARIANCE * (values**2 * weights).sum(axis=1)
        variances.append(np.where(variance > min_variance, variance, np.nan))
    covariance = (deviations[0] * deviations[1] * weights).sum(axis=1)
    return (covariance / np.sqrt(variances[0] * variances[1])).clip(-1, 1)

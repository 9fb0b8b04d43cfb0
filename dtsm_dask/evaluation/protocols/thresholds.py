"""Fit thresholds that partition scores into ordered classes. Class 0 has the lowest scores."""

from collections.abc import Callable, Sequence

import numpy as np

from dtsm_dask.utils.arrays import FloatArray, IntArray

type ThresholdFitter = Callable[[FloatArray, IntArray, int], FloatArray]
"""Maps ``scores``, ``classes`` and ``class_count`` to ``class_count - 1`` sorted thresholds."""


def classify_scores(scores: FloatArray, thresholds: FloatArray) -> IntArray:
    """Return the class of each score. A score that equals a threshold gets the upper class."""
    return np.searchsorted(thresholds, scores, "right")


def fit_accuracy_thresholds(scores: FloatArray, classes: IntArray, class_count: int) -> FloatArray:
    """Return the sorted thresholds that maximise accuracy, by dynamic programming."""
    candidates, counts_below = _compute_candidates(scores, classes, class_count)
    # gains[t][c] is, up to a constant, the maximum number of correct items that thresholds
    # 0 to t achieve if threshold t is candidate c.
    gains = [counts_below[0] - counts_below[1]]
    for upper_class in range(2, class_count):
        best_gain = np.maximum.accumulate(gains[-1])
        gains.append(best_gain + counts_below[upper_class - 1] - counts_below[upper_class])
    # Backtrack from the highest threshold. The first element is only an upper bound.
    candidate_indices = [len(candidates) - 1]
    for gain in reversed(gains):
        candidate_indices.append(int(gain[: candidate_indices[-1] + 1].argmax()))
    return candidates[candidate_indices[:0:-1]]


def fit_f1_threshold(scores: FloatArray, classes: IntArray, class_count: int) -> FloatArray:
    """Return the threshold between two classes that maximises F1 for class 0, with shape (1,)."""
    candidates, counts_below = _compute_candidates(scores, classes, class_count)
    # F1 = 2 TP / (retrieved + relevant). The factor 2 does not affect the argmax.
    retrieved_counts, relevant_count = counts_below.sum(axis=0), counts_below[0, -1]
    half_f1 = counts_below[0] / np.maximum(retrieved_counts + relevant_count, 1)
    return candidates[[half_f1.argmax()]]


def compute_quantile_thresholds(scores: FloatArray, proportions: Sequence[float]) -> FloatArray:
    """Return the thresholds that split ``scores`` into classes with these ``proportions``."""
    cumulative_sizes = np.cumsum(proportions[:-1]) * len(scores)
    indices = np.ceil(cumulative_sizes - 1e-9).astype(int)  # 1e-9 absorbs rounding errors.
    return np.append(np.sort(scores), np.inf)[indices]


def _compute_candidates(
    scores: FloatArray, classes: IntArray, class_count: int
) -> tuple[FloatArray, IntArray]:
    """Return the candidate thresholds, and the number of items of each class below each candidate.

    The candidates are -inf, the midpoints of consecutive unique scores, and inf. The counts have
    shape (``class_count``, candidates).
    """
    unique_scores, codes = np.unique(scores, return_inverse=True)
    counts = np.zeros((class_count, len(unique_scores) + 1), int)
    np.add.at(counts, (classes, codes + 1), 1)
    midpoints = (unique_scores[1:] + unique_scores[:-1]) / 2
    return np.concatenate([[-np.inf], midpoints, [np.inf]]), counts.cumsum(axis=1)

from itertools import combinations_with_replacement

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.evaluation.protocols.thresholds import (
    classify_scores,
    compute_quantile_thresholds,
    fit_accuracy_thresholds,
    fit_f1_threshold,
)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 2)), min_size=1, max_size=12))
def test_fit_accuracy_thresholds_matches_exhaustive_search(pairs):
    scores, classes = np.array(pairs).T
    candidates = combinations_with_replacement(np.arange(8) - 0.5, 2)
    expected = max(
        (classify_scores(scores, np.array(candidate)) == classes).sum() for candidate in candidates
    )
    assert (
        classify_scores(scores, fit_accuracy_thresholds(scores, classes, 3)) == classes
    ).sum() == expected


def test_compute_quantile_thresholds_preserves_proportions():
    scores = np.arange(12.0)
    thresholds = compute_quantile_thresholds(scores, (5 / 12, 1 / 3, 1 / 4))
    assert np.bincount(classify_scores(scores, thresholds)).tolist() == [5, 4, 3]


def test_fit_f1_threshold_maximises_f1():
    assert fit_f1_threshold(np.arange(6.0), np.array([0, 1, 0, 1, 1, 1]), 2).tolist() == [2.5]

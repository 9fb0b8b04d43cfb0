import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dtsm_dask.evaluation.measures import (
    bootstrap_measure,
    compute_confidence_interval,
    compute_kendall,
    compute_measure,
    compute_pearson,
    compute_roc_auc,
    compute_spearman,
    create_f_measure,
    create_mean_measure,
)


@pytest.mark.parametrize(
    ("measure", "reference"),
    [
        (compute_spearman, stats.spearmanr),
        (compute_pearson, stats.pearsonr),
        (compute_kendall, stats.kendalltau),
    ],
)
def test_correlation_weights_equal_repeated_items(measure, reference):
    rng = np.random.default_rng(0)
    ratings = [tuple(rng.integers(7, size=rng.integers(1, 4))) for _ in range(30)]
    items = pd.DataFrame({"ratings": ratings, "prediction": rng.random(30).round(1)})
    weights = rng.integers(3, size=(4, 30))
    for counts, actual in zip(weights, measure(items, weights.astype(float)), strict=True):
        resample = items.loc[items.index.repeat(counts)].explode("ratings").astype(float)
        expected = reference(resample["ratings"], resample["prediction"]).statistic
        assert actual == pytest.approx(expected)


def test_correlation_of_constant_is_nan():
    items = pd.DataFrame({"ratings": [(1,), (2,), (4,)], "prediction": 0.1})
    assert np.isnan(compute_measure(compute_pearson, items))
    assert np.isnan(compute_measure(compute_spearman, items))


def test_bootstrap_interval_matches_normal_approximation():
    items = pd.DataFrame({"correct": [0.0, 1.0] * 200})
    scores = bootstrap_measure(create_mean_measure("correct"), items, seed=0)
    assert compute_confidence_interval(scores) == pytest.approx((0.451, 0.549), abs=0.008)


def test_f_measure_gives_precision_recall_and_f1():
    items = pd.DataFrame({"gold": list("aaabb"), "prediction": list("abbbb")})
    actual = [compute_measure(create_f_measure("a", weight), items) for weight in (0, 1, 0.5)]
    assert actual == pytest.approx([1, 1 / 3, 0.5])


def test_roc_auc_counts_ties_as_half():
    items = pd.DataFrame({"related": [True, True, False, False], "prediction": [3, 1, 1, 0]})
    assert compute_measure(compute_roc_auc, items) == 3.5 / 4

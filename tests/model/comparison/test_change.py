import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.stats import spearmanr

import dtsm_dask
from dtsm_dask import compare_models, compare_word
from dtsm_dask.errors import QueryError, UnknownWordError
from dtsm_dask.model.comparison.change import _compute_aligned_cosines, _standardise_by_frequency
from dtsm_dask.utils.arrays import normalise_rows
from tests.planted_senses import list_topic_words


def test_compare_models_ranks_planted_changes_first(planted_model, changed_model):
    table = compare_models(planted_model, changed_model)
    assert table["word"][:2].tolist() == ["bread", "bank"]
    assert table["change"].is_monotonic_decreasing
    assert table["change"][1] > 3
    assert table.loc[0, ["frequency_a", "frequency_b"]].tolist() == [200, 120]
    assert "novel" not in table["word"].tolist()
    reversed_table = compare_models(changed_model, planted_model).set_index("word")
    np.testing.assert_allclose(reversed_table["change"][table["word"]], table["change"], atol=1e-3)


def test_compare_models_finds_no_change_in_same_model(planted_model):
    np.testing.assert_allclose(compare_models(planted_model, planted_model)["change"], 0, atol=1e-3)


def test_compare_models_rejects_incomparable_models(planted_model, changed_model, thesis_model):
    with pytest.raises(QueryError, match=r"term = word.*model b has lemma"):
        compare_models(planted_model, thesis_model)
    with pytest.raises(QueryError, match=r"share 0 words.*min_frequency = 9999"):
        compare_models(planted_model, changed_model, min_frequency=9999)
    with pytest.raises(QueryError, match="`min_frequency` must be 1 or more"):
        compare_models(planted_model, changed_model, min_frequency=0)


def test_aligned_cosines_match_weighted_procrustes():
    rng = np.random.default_rng(0)
    first, second = normalise_rows(rng.normal(size=(2, 200, 6)))
    rotated = first @ orthogonal_procrustes(first[:50], second[:50])[0]
    values, axes = np.linalg.eigh(rotated[:50].T @ second[:50])
    expected = np.vecdot(*(normalise_rows(rows @ axes * values**0.5) for rows in (rotated, second)))
    actual = _compute_aligned_cosines(first, second, np.arange(50))
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_standardised_distances_do_not_follow_frequency():
    rng = np.random.default_rng(0)
    log_frequencies = rng.uniform(3, 9, 4000)
    distances = (1 + 0.2 * rng.normal(size=4000)) * 2 / log_frequencies
    scores = _standardise_by_frequency(distances, log_frequencies)
    assert abs(spearmanr(scores, log_frequencies).statistic) < 0.05
    for is_selected in (log_frequencies < 5, log_frequencies > 7):
        assert scores[is_selected].std() == pytest.approx(1, abs=0.15)


def test_compare_word_shows_both_sides(planted_model, changed_model):
    table = compare_word(planted_model, changed_model, "Bread", 3)
    groups = dict(iter(table.groupby(["kind", "side"])))
    assert len(table) == 3 * len(groups) == 12
    for (_, side), rows in groups.items():
        assert set(rows["word"]) <= {*list_topic_words("food" if side == "a" else "space"), "pitch"}
    neighbour, collocate = groups["neighbour", "a"].iloc[0], groups["collocate", "b"].iloc[0]
    assert (neighbour.score_a, neighbour.score_b) == pytest.approx(
        [model.similarity("bread", neighbour.word) for model in (planted_model, changed_model)],
        abs=1e-5,
    )
    assert collocate.score_b == changed_model.get_collocations("bread")["log_dice"].max()
    assert np.isnan(collocate.score_a)
    with pytest.raises(UnknownWordError, match="model a"):
        compare_word(planted_model, changed_model, "novel")


def test_compare_word_omits_collocates_of_bundle(planted_model, changed_model, tmp_path):
    planted_model.export("bundle", tmp_path / "model.zip")
    table = dtsm_dask.compare_word(tmp_path / "model.zip", changed_model, "bread")
    assert set(table["side"][table["kind"] == "collocate"]) == {"b"}
    assert set(table["side"][table["kind"] == "neighbour"]) == {"a", "b"}

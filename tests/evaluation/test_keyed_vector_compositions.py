"""Outside vectors use the same compositions and metrics as a two-way model."""

import numpy as np
import pytest

from dtsm_dask import evaluate
from dtsm_dask.errors import EvaluationError
from dtsm_dask.model.composition.registry import list_compositions
from dtsm_dask.model.metrics import METRICS
from tests.support import PLAIN_SETTINGS, generate_random_sentences

PHRASES = ["waa wab", "waa wac", "waa wad", "wab waa", "wab wac"]
PAIRS = [("waa wab", "waa wac"), ("waa wad", "wab waa"), ("wab wac", "waa wab")]
COMPOSITIONS = [
    "weighted-add:0.7,0.3" if name == "weighted-add" else name
    for name in list_compositions({"vector"})
]


@pytest.fixture(scope="module")
def nmf_model(build):
    sentences = generate_random_sentences(0, 400, word_count=20)
    settings = {"space": "window", "weighting": "log", "method": "nmf", "rank": 4}
    return build(sentences, **PLAIN_SETTINGS, **settings, phrases=PHRASES)


@pytest.fixture(scope="module")
def vector_path(nmf_model, tmp_path_factory):
    nmf_model.export("vectors", path := tmp_path_factory.mktemp("vectors") / "vectors.bin")
    return path


@pytest.fixture
def gold_path(tmp_path):
    rows = (f"{','.join(pair)},{rating},noun-noun\n" for rating, pair in enumerate(PAIRS))
    (path := tmp_path / "gold.csv").write_text("".join(rows))
    return path


@pytest.mark.parametrize(
    "options",
    [*({"compose": name} for name in COMPOSITIONS), *({"metric": name} for name in METRICS)],
    ids=str,
)
def test_vector_scorer_matches_model(nmf_model, vector_path, gold_path, options):
    actual, expected = (
        evaluate(source, "phrase-similarity", gold_path, **options)
        for source in (vector_path, nmf_model)
    )
    assert actual.scored == expected.scored > 0
    np.testing.assert_allclose(actual.items["prediction"], expected.items["prediction"], atol=1e-6)


def test_vector_scorer_ignores_raw_and_axes(vector_path, gold_path):
    actual = evaluate(vector_path, "phrase-similarity", gold_path, raw=True, axes="xy")
    expected = evaluate(vector_path, "phrase-similarity", gold_path)
    assert actual.items["prediction"].tolist() == expected.items["prediction"].tolist()


def test_vector_scorer_rejects_chain(vector_path, gold_path):
    with pytest.raises(EvaluationError, match=r"must be one of add, mult, .*not 'chain'"):
        evaluate(vector_path, "phrase-similarity", gold_path, compose="chain")


@pytest.mark.parametrize(("compose", "expected"), [(None, 3 / 10**0.5), ("mult", 1)])
def test_vector_scorer_thematic_fit_composes_first_words(tmp_path, compose, expected):
    (path := tmp_path / "vectors.txt").write_text("chef 2 0\ncook 4 3\nsoup 5 0\nboat 0 1\n")
    (gold_path := tmp_path / "gold.csv").write_text("chef,cook,soup,7\nchef,cook,boat,1\n")
    result = evaluate(path, "thematic-fit", gold_path, compose=compose)
    assert result.items["prediction"][0] == pytest.approx(expected)

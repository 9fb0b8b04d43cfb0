import json

import numpy as np
import pytest

from dtsm_dask import QueryError, UnknownWordError
from dtsm_dask.cli.main import main
from tests.model.support import compute_cosine, normalise_vectors


def rank_reference(model, weights):
    """Return the three best words and cosines by 3CosAdd."""
    unit_vectors = dict(zip(model.words, normalise_vectors(model.vectors), strict=True))
    total = sum(weight * unit_vectors[word] for word, weight in weights.items())
    scores = {
        word: pytest.approx(compute_cosine(vector, total), abs=1e-5)
        for word, vector in unit_vectors.items()
        if word not in weights and vector.any()
    }
    return sorted(scores.values(), key=lambda score: -score.expected)[:3]


def list_scores(ranking):
    return [score for _, score in ranking]


def test_mapping_interface(svd_model):
    vectors, word = svd_model.vectors, svd_model.words[3]
    assert (len(svd_model), svd_model.vector_size) == vectors.shape
    assert list(svd_model) == svd_model.index_to_key == svd_model.words
    assert svd_model.key_to_index[word] == 3
    for key in (word, word.upper(), 3, np.int64(3)):
        np.testing.assert_array_equal(svd_model[key], vectors[3])
    np.testing.assert_array_equal(svd_model[[word, 0]], vectors[[3, 0]])
    unit_vector = svd_model.get_vector(word, norm=True)
    np.testing.assert_allclose(unit_vector, normalise_vectors(vectors[3]), atol=1e-6)
    svd_model[word][:] = 0
    assert svd_model[word].any()
    for key in ("xyzzy", len(svd_model), -1):
        with pytest.raises(KeyError):
            svd_model[key]


@pytest.mark.parametrize(
    "arguments",
    [
        {"positive": ["waa", "wac"], "negative": ["wab"]},
        {"phrase": ["waa", "wac"], "negative": "wab"},
        {"phrase": [("waa", 1), ("wab", -1.0), "wac"]},
        {"phrase": "waa - wab + wac"},
        {"phrase": "waa −wab +wac"},
        {"phrase": "-wab + waa+wac"},
        {"phrase": "waa – wab", "positive": "wac"},
    ],
)
def test_most_similar_matches_3cosadd(svd_model, arguments):
    expected = rank_reference(svd_model, {"waa": 1, "wab": -1, "wac": 1})
    assert list_scores(svd_model.most_similar(topn=3, **arguments)) == expected


def test_most_similar_accepts_vector(svd_model):
    vector = svd_model["wab"]
    for query in (vector, [vector], vector[None]):
        (word, score), *others = svd_model.most_similar(query, 4)
        assert (word, score) == ("wab", pytest.approx(1))
        assert list_scores(others) == rank_reference(svd_model, {"wab": 1})


def test_neighbours_evaluates_expressions(svd_model):
    queries = ["waa", "waa - wab", "wac"]
    expected = [word for query in queries for word, _ in svd_model.most_similar(query, 2)]
    assert svd_model.neighbours(queries, 2)["word"].tolist() == expected


def test_most_similar_treats_dash_in_prose_as_punctuation(english_model):
    ranking = english_model.most_similar("the big dog - a small cat")
    assert ranking == english_model.most_similar("the big dog, a small cat")


def test_most_similar_applies_unknown_policy_to_sums(svd_model):
    with pytest.raises(UnknownWordError, match="xyzzy"):
        svd_model.most_similar("waa - xyzzy")
    assert svd_model.most_similar("waa - xyzzy", on_unknown="nan") == []
    ranking = svd_model.most_similar("waa - xyzzy", 3, on_unknown="skip")
    assert list_scores(ranking) == rank_reference(svd_model, {"waa": 1})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Pass a phrase"),
        ({"phrase": "waa + wab - waa - wab"}, "zero vector"),
        ({"phrase": "waa + wab -"}, "followed by a word"),
        ({"phrase": "waa - wab", "compose": "add"}, "takes no `compose`"),
        ({"phrase": np.ones(3)}, "must have 8 numbers"),
        ({"phrase": np.full(8, np.nan)}, "NaN"),
        ({"positive": [None]}, "Expected a word"),
        ({"phrase": ["waa"], "topn": ["wab"]}, "`negative`"),
    ],
)
def test_most_similar_rejects_invalid_sums(svd_model, arguments, message):
    with pytest.raises(QueryError, match=message):
        svd_model.most_similar(**arguments)


def test_word_set_queries(english_model):
    assert english_model.doesnt_match(["Dogs", "cat", "Bread", "fox"]) == "Bread"
    expected = compute_cosine(english_model[["dog", "chef"]].mean(axis=0), english_model["cat"])
    with pytest.warns(UserWarning, match="xyzzy"):
        score = english_model.n_similarity(["dog", "xyzzy", "chef"], ["cat"])
    assert score == pytest.approx(expected, abs=1e-6)
    with pytest.raises(QueryError, match="No word"):
        english_model.doesnt_match(["xyzzy"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["dog", "-", "cat", "+", "chef"],
        ["dog - cat + chef"],
        ["dog", "--minus", "cat", "--plus", "chef"],
        ["--plus", "dog", "--plus", "chef", "--minus", "cat"],
        ["the", "dog", "+chef", "-", "a cat"],
    ],
)
def test_similar_command_applies_signs(english_model, capsys, arguments):
    assert main(["similar", english_model._stored.store.root, *arguments, "-n3", "--json"]) == 0
    scores = [row["score"] for row in json.loads(capsys.readouterr().out)]
    assert scores == rank_reference(english_model, {"dog": 1, "cat": -1, "chef": 1})


def test_similar_command_reports_dropped_sign(english_model, capsys):
    assert main(["similar", english_model._stored.store.root, "big dog - cat"]) == 0
    assert "Read - as punctuation" in capsys.readouterr().err

import math

import numpy as np
import pytest

import dtsm_dask as dtsm


@pytest.mark.parametrize("options", [{}, {"compose": "add"}, {"metric": "euclidean"}])
def test_similarities_apply_policy(english_model, options):
    texts = ["dog chase cat", "dog xyzzy chase cat", "hermit dog chase cat", "xyzzy", "of the", ""]
    pairs = [(text, "fox bite bird") for text in texts]
    score = english_model.similarity(*pairs[0], **options)
    for policy, score_count in (("skip", 3), ("nan", 1)):
        expected = [score] * score_count + [math.nan] * (len(texts) - score_count)
        actual = english_model.similarities(pairs, on_unknown=policy, **options)
        np.testing.assert_allclose(actual, expected)
    with pytest.raises(dtsm.UnknownWordError, match="xyzzy"):
        english_model.similarities(pairs, **options)


def test_similarity_of_unobserved_unit_is_nan(english_model):
    assert math.isnan(english_model.similarity("big dog", "dog", compose="mwu", on_unknown="nan"))


def test_neighbours_apply_policy(english_model):
    phrases = ["xyzzy", "dog xyzzy", "hermit", "dog"]
    skipped = english_model.neighbours(phrases, 1, on_unknown="skip")
    assert list(skipped["query"]) == ["dog xyzzy", "dog"]
    assert skipped["word"].nunique() == 1
    padded = english_model.neighbours(phrases, 1, on_unknown="nan")
    assert list(padded["query"]) == phrases
    assert list(padded["score"].isna()) == [True, True, True, False]
    assert english_model.most_similar("xyzzy", on_unknown="nan") == []


@pytest.mark.parametrize("method", ["values", "thematic_fits"])
def test_triple_batches_apply_policy(english_model, method):
    score_triples = getattr(english_model, method)
    triples = [(subject, "chase", "bird") for subject in ("dog", "xyzzy dog", "xyzzy")]
    (score,) = score_triples(triples[:1])
    np.testing.assert_equal(score_triples(triples, on_unknown="skip"), [score, score, math.nan])
    np.testing.assert_equal(score_triples(triples, on_unknown="nan"), [score, math.nan, math.nan])
    with pytest.raises(dtsm.UnknownWordError):
        score_triples(triples)


def test_policy_does_not_suppress_invalid_options(english_model):
    with pytest.raises(dtsm.QueryError, match="`on_unknown` must be one of"):
        english_model.values([], on_unknown="ignore")
    with pytest.raises(dtsm.QueryError, match="a weight for each"):
        english_model.similarity("big dog", "cat", compose="weighted-add:1", on_unknown="nan")

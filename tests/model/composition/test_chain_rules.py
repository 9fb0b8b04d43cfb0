"""The default composition, against the formulas of docs/queries.md."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.model.composition import chain_rules
from tests.model.support import compute_cosine
from tests.support import generate_topical_sentences

WORDS = "the dog cat chef big small boat chase ate was by on that not take off red_herring and"
TEXT_STRATEGY = st.lists(st.sampled_from(WORDS.split()), max_size=7).flatmap(
    lambda words: st.permutations([*words, "fox"]).map(" ".join)
)


def get_weighted_vectors(model, text):
    frequencies = model._stored.counts.labels["words"]["frequency"].to_numpy()
    word_ids = [model.words.index(word) for word in text.split()]
    return 0.001 / (0.001 + frequencies[word_ids] / frequencies.sum()), model.vectors[word_ids]


@pytest.mark.parametrize("texts", [("big dog", "large cat"), ("big dog", "dog")])
def test_similarity_matches_content_formula(english_model, texts):
    (u, first), (v, second) = (get_weighted_vectors(english_model, text) for text in texts)
    cosines = first @ second.T
    coverage = min(np.average(cosines.max(1), weights=u), np.average(cosines.max(0), weights=v))
    expected = 0.7 * compute_cosine(u @ first, v @ second) + 0.3 * coverage
    assert english_model.similarity(*texts) == pytest.approx(expected, abs=1e-5)


def test_similarity_matches_soft_minimum_formula(english_model):
    weights, vectors = get_weighted_vectors(english_model, "dog chase bird")
    cosines = vectors @ english_model.vectors[english_model.words.index("cat")]
    soft_minimum = -np.log(np.average(np.exp(-4 * cosines), weights=weights)) / 4
    expected = soft_minimum * weights.sum() / np.linalg.norm(weights @ vectors)
    assert english_model.similarity("dog chase bird", "cat") == pytest.approx(expected, abs=1e-5)


@given(TEXT_STRATEGY, TEXT_STRATEGY)
def test_similarity_is_symmetric_and_reflexive(english_model, first, second):
    similarity = english_model.similarity
    assert similarity(first, second) == pytest.approx(similarity(second, first), abs=1e-5)
    assert similarity(first, first) == pytest.approx(1, abs=1e-5)


@given(TEXT_STRATEGY)
def test_most_similar_matches_similarity(english_model, monkeypatch, text):
    monkeypatch.setattr(chain_rules, "_BLOCK_SIZE", 2)
    actual = dict(english_model.most_similar(text, topn=5))
    expected = {word: english_model.similarity(text, word) for word in actual}
    assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("dog chase bird", "The bird was chased by the dogs.", 1),
        ("dog chase bird", ("dog", "chase", "bird"), 1),
        ("dog chase bird", "bird chase dog", 0.25),
        ("dog chase bird", "the dog was chased by the bird", 0.25),
        ("the cat is on the boat", "the boat is on the cat", 0.5),
        ("cake boat", "boat cake", 0.75),
        ("cats and birds", "birds and cats", 1),
        ("take on", "take", 0.6),
        ("red herrings", "red_herring", 1),
        ("not good", "good", 0.7 * (0.7 + 0.3 * 0.5)),
    ],
)
def test_similarity_applies_discounts(english_model, first, second, expected):
    assert english_model.similarity(first, second) == pytest.approx(expected, abs=1e-4)


def test_similarity_ranks_paraphrase_above_reversal(english_model):
    texts = "dog bite bird", "fox bite rabbit", "bird chase dog", "chef cook soup"
    scores = english_model.similarities([("dog chase bird", text) for text in texts])
    assert min(scores[:2]) > max(scores[2:])


def test_similarity_uses_relation_instead_of_tagger(english_model):
    score = english_model.similarity(
        "big bread cake", "cake bread big", relation="subject-verb-object"
    )
    assert score == pytest.approx(0.25, abs=1e-4)


def test_similarity_uses_word_order_in_other_languages(build):
    model = build(generate_topical_sentences(), language="de", term="word", rank=9)
    assert model.similarity("dog chase bird", "bird chase dog") == pytest.approx(0.25, abs=1e-4)
    assert model.similarity("dog bird", "bird, der dog") == pytest.approx(0.75, abs=1e-4)

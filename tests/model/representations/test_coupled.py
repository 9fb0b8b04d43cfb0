"""The default model's queries, against the formulas of docs/queries.md."""

import pickle
from itertools import zip_longest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtsm_dask as dtsm
from dtsm_dask.model.composition import query as query_module
from dtsm_dask.store.matrices import read_matrices
from tests.model.support import compute_cosine, normalise_vectors
from tests.support import TOPICS, generate_topical_sentences

WORDS = [word for topic in TOPICS for slot in topic for word in slot]
WORD_STRATEGY = st.sampled_from(WORDS)
PHRASE_STRATEGY = st.lists(WORD_STRATEGY, min_size=1, max_size=5)


@pytest.fixture(scope="module")
def default_model(build):
    # The last sentence adds a word that occurs in no pair.
    return build(
        [*generate_topical_sentences(), ["hermit"]],
        term="word",
        parser="none",
        rank=9,
        phrases=["dog chase"],
    )


class ReferenceModel:
    """The documented formulas. ``a``, ``b`` and ``c`` are the factors, and ``v`` the vectors."""

    def __init__(self, model):
        matrices = read_matrices(model._stored.store, model._stored.load_manifest("factors"))
        (p, q), norms = matrices["sides"], np.hypot(*matrices["sides"])
        factors = (
            matrices["pair_left"] * p / norms,
            matrices["pair_target"] * norms,
            matrices["pair_right"] * q / norms,
        )
        self.a, self.b, self.c, self.v = (
            dict(zip_longest(model.words, rows.astype(float), fillvalue=0 * norms))
            for rows in (*factors, model.vectors)
        )

    def compute_link(self, x, y):
        return (self.a[x] * self.b[y] + self.b[x] * self.c[y]) / 2

    def compute_weight(self, x, y):
        return self.compute_link(x, y).sum() + 1e-3

    def compute_strength(self, x, y):
        return self.compute_weight(x, y) ** 2 / self.compute_weight(y, x)

    def compute_relatedness(self, x, y):
        sides = normalise_vectors(self.a[x]) @ normalise_vectors(self.b[y]) + normalise_vectors(
            self.b[x]
        ) @ normalise_vectors(self.c[y])
        return (sides / 2 + max(self.v[x] @ self.v[y], 0)) / 2 + 1e-3


@pytest.fixture(scope="module")
def reference(default_model):
    return ReferenceModel(default_model)


@given(PHRASE_STRATEGY)
def test_most_similar_matches_similarity(default_model, phrase):
    actual = dict(default_model.most_similar(phrase, topn=100))
    assert actual.keys() == {*WORDS, "dog_chase"} - {*phrase}
    assert actual == pytest.approx(
        {word: default_model.similarity(phrase, word) for word in actual}, abs=1e-5
    )


@given(WORD_STRATEGY, WORD_STRATEGY, WORD_STRATEGY)
def test_thematic_fit_matches_formula(default_model, reference, subject, verb, object):
    expected = (
        reference.compute_strength(subject, verb) * reference.compute_strength(verb, object)
    ) ** 0.2 * reference.compute_relatedness(subject, object) ** 0.6
    assert default_model.thematic_fit(subject, verb, object) == pytest.approx(expected, rel=1e-4)
    assert default_model.thematic_fit(subject, verb) == pytest.approx(
        reference.compute_strength(subject, verb), rel=1e-4
    )
    assert default_model.thematic_fit(None, verb, object) == pytest.approx(
        reference.compute_strength(verb, object), rel=1e-4
    )


@pytest.mark.parametrize("slot", ["subject", "verb", "object"])
def test_fillers_match_thematic_fit(default_model, slot):
    event = {"subject": "chef", "verb": "cook", "object": "soup"}
    actual = dict(default_model.fillers(**event | {slot: None}, topn=100))
    assert actual.keys() == {*WORDS, "dog_chase"} - {
        word for role, word in event.items() if role != slot
    }
    fits = {word: default_model.thematic_fit(**event | {slot: word}) for word in actual}
    assert actual == pytest.approx(fits, rel=1e-4)


def test_scores_reflect_topic_and_word_order(default_model):
    fit, similarity = default_model.thematic_fit, default_model.similarity
    assert similarity("chef", "baker") > similarity("chef", "pilot") + 0.3
    assert similarity("chef cook soup", "baker bake cake") > similarity(
        "chef cook soup", "cake bake baker"
    )
    assert fit("chef", "cook", "soup") > fit("soup", "cook", "chef") > fit("chef", "cook", "truck")


def test_compositionality_and_context_similarity_use_chains(default_model):
    assert default_model.compositionality("dog chase") == pytest.approx(
        default_model.similarity(["dog", "chase"], "dog_chase"), abs=1e-6
    )
    related_score = default_model.context_similarity("chef cook", "bread cake waiter")
    assert related_score == pytest.approx(
        default_model.context_similarity("chef cook", "cake waiter bread")
    )
    assert related_score > default_model.context_similarity("chef cook", "plane boat sailor")


def test_matrix_queries_use_slices(default_model):
    first, second = (default_model.slice(word).to_numpy() for word in ("chef", "cook"))
    cosine = compute_cosine(first, second)
    assert default_model.similarity("chef", "cook", compose="add") == pytest.approx(
        cosine, abs=1e-4
    )
    assert default_model.similarity("chef", "cook", axes="y") == pytest.approx(cosine, abs=1e-4)
    assert default_model.thematic_fit("chef", "cook", "soup", raw=True) == default_model.value(
        "chef", "cook", "soup", raw=True
    )


def test_invalid_queries_raise_query_error(default_model, build):
    with pytest.raises(dtsm.QueryError, match="'hermit' has no"):
        default_model.similarity("chef cook", "hermit cook")
    with pytest.raises(dtsm.QueryError, match="at least two"):
        default_model.thematic_fit(None, "cook")
    for options in ({"raw": True}, {"axes": "y"}, {"metric": "lin"}):
        with pytest.raises(dtsm.QueryError, match="needs method = ntf-pairs"):
            default_model.similarity("chef", "cook", compose="chain", **options)


def test_links_of_non_context_words_use_one_term(build):
    model = build(generate_topical_sentences(), term="word", parser="none", rank=9, contexts=20)
    context_word, (rare_word, rarest_word) = model.words[0], model.words[-2:]
    reference = ReferenceModel(model)
    weights = (
        reference.compute_link(context_word, rare_word).sum() * 2 + 1e-3,
        reference.compute_link(rare_word, context_word).sum() * 2 + 1e-3,
    )
    assert model.thematic_fit(context_word, rare_word) == pytest.approx(
        weights[0] ** 2 / weights[1], 1e-4
    )
    with pytest.raises(dtsm.QueryError, match="outside the contexts"):
        model.thematic_fit(rare_word, rarest_word)
    assert {word for word, _ in model.fillers(None, rare_word, context_word, topn=99)} <= {
        *model.words[:20]
    }


def test_entrywise_rules_use_components(default_model):
    ((neighbour, _),) = default_model.most_similar("chef baker", 1, compose="hadamard")
    assert any(neighbour in slot for slot in TOPICS[1])
    assert default_model.similarity("chef", "baker", metric="lin") > default_model.similarity(
        "chef", "pilot", metric="lin"
    )


def test_unknown_word_error_pickles_suggestions(default_model):
    with pytest.raises(dtsm.UnknownWordError) as error_info:
        default_model.similarity("chef", "bakr")
    assert "baker" in pickle.loads(pickle.dumps(error_info.value)).suggestions


@given(st.lists(PHRASE_STRATEGY.map(" ".join), max_size=7))
def test_neighbours_batches_match_most_similar(default_model, monkeypatch, queries):
    monkeypatch.setattr(query_module, "_BATCH_SIZE", 3)
    table = default_model.neighbours(iter(queries), topn=2)
    assert list(table["query"]) == [query for query in queries for _ in range(2)]
    expected = [score for query in queries for _, score in default_model.most_similar(query, 2)]
    assert list(table["score"]) == pytest.approx(expected, abs=1e-5)

"""Vector compositions, compared with their formulas."""

import numpy as np
import pytest

from dtsm_dask import QueryError
from tests.model.support import TWO_WAY_PHRASES, compute_cosine, normalise_vectors

REFERENCE_RULES = {
    "weighted-add:0.7,0.3": lambda u, v: 0.7 * u + 0.3 * v,
    "hadamard": np.multiply,
    "dilation:4": lambda u, v: (u @ u) * v + 3 * (u @ v) * u,
    "convolution": lambda u, v: sum(u[k] * np.roll(v, k) for k in range(len(u))),
    "tensor-product": lambda u, v: np.outer(u, v).ravel(),
}


@pytest.mark.parametrize("compose", REFERENCE_RULES)
def test_vector_rule_matches_reference(svd_model, models, compose):
    for model in (svd_model, models["ntf"]):
        vectors = normalise_vectors(
            model.vectors[[model.words.index(word) for word in ("wad", "wae", "waf", "wag")]]
        )
        expected = compute_cosine(
            REFERENCE_RULES[compose](*vectors[:2]), REFERENCE_RULES[compose](*vectors[2:])
        )
        assert model.similarity("wad wae", "waf wag", compose=compose) == pytest.approx(
            expected, abs=1e-5
        )


def test_two_way_default_is_add_and_mult_is_entrywise(svd_model):
    first, second, third = normalise_vectors(
        svd_model.vectors[[svd_model.words.index(word) for word in ("wad", "wae", "waf")]]
    )
    assert svd_model.similarity("wad wae", "waf") == pytest.approx(
        normalise_vectors(first + second) @ third, abs=1e-5
    )
    assert svd_model.similarity("wad wae", "waf", compose="mult") == pytest.approx(
        normalise_vectors(first * second) @ third, abs=1e-5
    )


@pytest.mark.parametrize("compose", ["full-additive:0.3", "lexical-function:0.3"])
def test_learnt_rule_is_leave_one_out(svd_model, compose):
    vector = dict(
        zip(
            svd_model.words, normalise_vectors(svd_model.vectors.astype(float) + 1e-30), strict=True
        )
    )
    is_lexical = compose.startswith("lexical")
    test_phrase, *training_phrases = (
        phrase.split() for phrase in TWO_WAY_PHRASES if not is_lexical or phrase.startswith("waa")
    )
    query, *inputs = (
        np.concatenate([vector[word] for word in phrase[is_lexical:]])
        for phrase in (test_phrase, *training_phrases)
    )
    inputs, outputs = (
        np.array(inputs),
        np.array([vector["_".join(phrase)] for phrase in training_phrases]),
    )
    matrix = np.linalg.solve(inputs.T @ inputs + 0.3 * np.eye(len(query)), inputs.T @ outputs)
    expected = normalise_vectors(query @ matrix) @ vector["waa_wab"]
    assert svd_model.compositionality("waa wab", compose=compose) == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (lambda model: model.slice("waa"), "is two-way"),
        (lambda model: model.thematic_fit("waa", "wab", "wac"), "is two-way"),
        (lambda model: model.matricise("w1-by-lw2"), "a matrix already"),
        (lambda model: model.similarity("waa wab", "wac wad", axes="xy"), "no axes"),
        (lambda model: model.similarity("waa", "wab", metric="lin"), "not negative"),
        (lambda model: model.similarity("waa", "wab", metric="cosine:2"), "does not take"),
        (
            lambda model: model.similarity("waa wab", "wac", compose="weighted-add"),
            "a weight for each",
        ),
        (lambda model: model.similarity("waa wab", "wac", compose="dilation:x"), "only numbers"),
        (lambda model: model.most_similar("waa wab", compose="tensor-product"), "as many words"),
        (
            lambda model: model.similarity("wae waa", "wac", compose="lexical-function"),
            "No observed phrase",
        ),
    ],
)
def test_invalid_vector_queries_raise_query_error(svd_model, query, message):
    with pytest.raises(QueryError, match=message):
        query(svd_model)

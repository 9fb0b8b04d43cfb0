"""The weights and vectors of two-way models, compared with dense references."""

import numpy as np
import pytest

from tests.model.support import to_dense_matrix
from tests.support import PLAIN_SETTINGS, collect_entries, generate_random_sentences, join_sentences


@pytest.mark.parametrize("space", ["window", "document"])
def test_tf_idf_matches_formula(build, space):
    text = "\n".join(join_sentences(generate_random_sentences(seed, 10, 30)) for seed in range(6))
    model = build(text, **PLAIN_SETTINGS, space=space, weighting="tf-idf", until="tensor")
    counts, axis = to_dense_matrix(model, model.counts), int(space == "document")
    expected = counts * np.log(counts.any(1 - axis).sum() / (counts > 0).sum(axis, keepdims=True))
    np.testing.assert_allclose(
        to_dense_matrix(model, model.tensor), expected[:, expected.any(0)], rtol=1e-5
    )


def test_correlation_and_ppmi_match_formulas(two_way_factory):
    model = two_way_factory(space="coals", weighting="correlation", until="tensor")
    counts = to_dense_matrix(model, model.counts)
    total, rows, columns = counts.sum(), counts.sum(1, keepdims=True), counts.sum(0)
    r = (total * counts - rows * columns) / np.sqrt(
        1.0 * rows * (total - rows) * columns * (total - columns)
    )
    np.testing.assert_allclose(to_dense_matrix(model, model.tensor), np.sqrt(r.clip(0)), atol=1e-6)
    model = two_way_factory(space="coals", until="tensor")
    ppmi = np.log(np.maximum(counts * total / (rows * columns), 1))
    np.testing.assert_allclose(to_dense_matrix(model, model.tensor), ppmi, atol=1e-6)


@pytest.mark.parametrize(("rank", "exponent"), [(3, 1), (10, 0.5), (10, 0), (100, 1)])
def test_svd_matches_numpy(two_way_factory, rank, exponent):
    model = two_way_factory(space="hal", method="svd", rank=rank, svd_exponent=exponent, tol=0)
    u, s, _ = np.linalg.svd(to_dense_matrix(model, model.tensor))
    expected = u[:, :rank] * s[:rank] ** exponent
    np.testing.assert_allclose(model.factors.weights, s[:rank], rtol=1e-3)
    np.testing.assert_allclose(model.vectors @ model.vectors.T, expected @ expected.T, atol=0.02)


def test_nmf_fit_matches_multiplicative_updates(two_way_factory):
    model = two_way_factory(method="nmf", rank=5, max_iter=100, tol=0)
    matrix = to_dense_matrix(model, model.tensor)
    rng = np.random.default_rng(0)
    w, h = rng.random((len(matrix), 5)), rng.random((5, matrix.shape[1]))
    for _ in range(300):
        w *= matrix @ h.T / (w @ h @ h.T + 1e-12)
        h *= w.T @ matrix / (w.T @ w @ h + 1e-12)
    actual = model.factors.to_tensor()[:, np.argsort(model.words)]
    assert np.linalg.norm(matrix - actual) < 1.01 * np.linalg.norm(matrix - w @ h)
    assert (model.vectors >= 0).all()
    assert list(model.components().columns) == ["weight", "target", "context"]


def test_random_indexing_rotates_index_vectors(two_way_factory):
    model = two_way_factory(space="positions", weighting="count", method="random-indexing", rank=50)
    labels = model._stored.counts.labels["features"]["label"].to_pylist()
    index_vectors = dict(zip(labels, model.factors.factors[1], strict=True))
    assert np.abs(index_vectors["+1:waa"]).sum() == 8
    np.testing.assert_array_equal(index_vectors["-2:waa"], np.roll(index_vectors["+1:waa"], -3))
    expected = np.zeros_like(model.vectors)
    for (word, context), count in collect_entries(model.counts).items():
        expected[model.words.index(word)] += count * index_vectors[context]
    np.testing.assert_array_equal(model.vectors, expected)

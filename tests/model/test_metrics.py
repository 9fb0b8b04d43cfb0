import pytest
from scipy.spatial import distance

from tests.model.support import normalise_vectors, to_dense_matrix


def create_minkowski_reference(order):
    return lambda u, v: (
        1
        / (1 + distance.minkowski(normalise_vectors(u, order), normalise_vectors(v, order), order))
    )


REFERENCE_METRICS = {
    "cosine": lambda u, v: 1 - distance.cosine(u, v),
    "euclidean": create_minkowski_reference(2),
    "manhattan": create_minkowski_reference(1),
    "minkowski:4": create_minkowski_reference(4),
    "lin": lambda u, v: (u + v)[(u > 0) & (v > 0)].sum() / (u + v).sum(),
}


@pytest.mark.parametrize("metric", REFERENCE_METRICS)
@pytest.mark.parametrize("raw", [False, True])
def test_metric_matches_reference(two_way_factory, metric, raw):
    model = two_way_factory(method="nmf", rank=5)
    vectors = to_dense_matrix(model, model.tensor) if raw else model.vectors.astype(float)
    expected = {
        word: REFERENCE_METRICS[metric](vectors[3], vector)
        for word, vector in zip(model.words, vectors, strict=True)
        if vector.any() and word != model.words[3]
    }
    actual = model.most_similar(model.words[3], 999, metric=metric, raw=raw)
    assert dict(actual) == pytest.approx(expected, abs=1e-5)
    similarity = model.similarity(model.words[3], actual[5][0], metric=metric, raw=raw)
    assert similarity == pytest.approx(actual[5][1], abs=1e-5)

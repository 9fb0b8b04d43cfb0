"""Non-finite and signed factors, and parameters that overflow."""

import copy

import numpy as np
import pytest

from dtsm_dask import QueryError
from dtsm_dask.model import loader
from dtsm_dask.model.validation import clip_cosine, divide_by_norms
from tests.support import PLAIN_SETTINGS, generate_random_sentences

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

VECTOR_QUERIES = {
    "word": lambda model: model.similarity("waa", "wab"),
    "phrase": lambda model: model.similarity("waa wab", "wac wad"),
    "add": lambda model: model.similarity("waa wab", "wac wad", compose="add"),
    "mult": lambda model: model.similarity("waa wab", "wac wad", compose="mult"),
    "hadamard": lambda model: model.similarity("waa wab", "wac wad", compose="hadamard"),
    "euclidean": lambda model: model.similarity("waa", "wab", metric="euclidean"),
    "lin": lambda model: model.similarity("waa", "wab", metric="lin"),
    "most_similar": lambda model: [score for _, score in model.most_similar("waa")],
    "neighbours": lambda model: model.neighbours(["waa wab"])["score"],
    "neighbourhood": lambda model: model.neighbourhood("waa", 3)[["score", "x", "y"]],
    "compositionality": lambda model: model.compositionality("waa wab"),
    "context_similarity": lambda model: model.context_similarity("waa wab", "wac wad"),
    "components": lambda model: model.components()["weight"],
    "vectors": lambda model: model.vectors,
}
TENSOR_QUERIES = VECTOR_QUERIES | {
    "value": lambda model: model.value("waa", "wab", "wac"),
    "fiber": lambda model: model.fiber("waa", "wab"),
    "slice": lambda model: model.slice("waa").top()["value"],
    "thematic_fit": lambda model: model.thematic_fit("waa", "wab", "wac"),
    "open_thematic_fit": lambda model: model.thematic_fit("waa", "wab"),
    "fillers": lambda model: [score for _, score in model.fillers("waa", "wab")],
}


@pytest.fixture(scope="module", params=["ntf-pairs", "cp", "tucker", "svd"])
def model(request, build, models, svd_model):
    if request.param == "ntf-pairs":
        sentences = generate_random_sentences(0, 600, word_count=14)
        return build(sentences, **PLAIN_SETTINGS, rank=6, phrases=["waa wab"])
    return (models | {"svd": svd_model})[request.param]


@pytest.fixture
def queries(model):
    return TENSOR_QUERIES if model.settings["space"] == "triples" else VECTOR_QUERIES


def reload_with_factors(model, monkeypatch, transform):
    """Return a copy of ``model`` that reads ``transform(name, matrix)`` for each stored matrix."""
    read_matrices = loader.read_matrices

    def read_transformed_matrices(*args):
        return {name: transform(name, matrix) for name, matrix in read_matrices(*args).items()}

    monkeypatch.setattr(loader, "read_matrices", read_transformed_matrices)
    return copy.copy(model)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("index", [0, -1])
def test_queries_reject_non_finite_factors(model, queries, monkeypatch, value, index):
    def replace_entry(name, matrix):
        matrix = matrix.copy()
        if name in ("target", "pair_target", "vectors"):
            matrix.flat[index] = value
        return matrix

    corrupt_model = reload_with_factors(model, monkeypatch, replace_entry)
    for query in queries.values():
        with pytest.raises(QueryError, match="NaN or infinity"):
            query(corrupt_model)


@pytest.mark.parametrize(
    "transform",
    [
        lambda name, matrix: -matrix,
        lambda name, matrix: matrix - matrix.mean(),
        lambda name, matrix: matrix * np.float32(1e18),
        lambda name, matrix: matrix * (name not in ("weights", "core", "sides")),
    ],
    ids=["negated", "centred", "large", "zero-core"],
)
def test_queries_are_finite_or_raise_query_error(model, queries, monkeypatch, transform):
    modified_model = reload_with_factors(model, monkeypatch, transform)
    for name, query in queries.items():
        try:
            scores = np.asarray(query(modified_model), float)
        except QueryError:
            continue
        assert np.isfinite(scores).all(), name


@pytest.mark.parametrize(
    "options",
    [
        {"compose": "weighted-add:1e308,1e308"},
        {"compose": "weighted-add:1e200,1e200"},
        {"compose": "dilation:1e308"},
        {"metric": "minkowski:5000", "raw": True},
    ],
)
def test_overflowing_parameters_raise_query_error(svd_model, options):
    phrase = "waa" if "metric" in options else "waa wab"
    with pytest.raises(QueryError, match=r"The score is|no finite score"):
        svd_model.similarity(phrase, "wac", **options)
    with pytest.raises(QueryError, match=r"The score is|no finite score"):
        svd_model.most_similar(phrase, **options)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_cosine_helpers_reject_non_finite_values(value):
    with pytest.raises(QueryError, match="The score is"):
        clip_cosine(value)
    with pytest.raises(QueryError, match="The score is"):
        divide_by_norms(1.0, value)

"""Queries on tensors of words, compared with the same computation on a dense array."""

import pickle
from functools import reduce

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from dtsm_dask import QueryError, UnknownWordError
from dtsm_dask.model.algebra import low_rank_matrix
from dtsm_dask.store import sparse_writer
from tests.model.support import TENSOR_METHODS, compute_cosine
from tests.support import PLAIN_SETTINGS, generate_random_sentences

parametrise_models = pytest.mark.parametrize(
    ("method", "raw"), [*((method, False) for method in TENSOR_METHODS), ("ntf", True)]
)
WORD_STRATEGY = st.sampled_from(["waa", "wab", "wac", "wad", "wae", "wal", "waa_wab"])
AXIS_STRATEGY = st.sampled_from("xyz")


def compose_reference(model, tensor, words, axes, rule):
    ids = map(model.words.index, words)
    slices = [tensor.take(word, "xyz".index(axis)) for word, axis in zip(ids, axes, strict=False)]
    matrix = reduce(np.add if rule == "add" else np.matmul, slices)
    assume(matrix.any() and all(map(np.any, slices)))
    return matrix


@parametrise_models
@given(
    st.lists(st.tuples(WORD_STRATEGY, WORD_STRATEGY, AXIS_STRATEGY), min_size=1, max_size=4),
    st.sampled_from(["add", "mult"]),
)
def test_similarity_matches_dense_tensor(models, dense_tensors, method, raw, rows, rule):
    model, (first, second, axes) = models[method], zip(*rows, strict=True)
    expected = compute_cosine(
        *(
            compose_reference(model, dense_tensors[method, raw], words, axes, rule)
            for words in (first, second)
        )
    )
    actual = model.similarity(" ".join(first), second, compose=rule, axes="".join(axes), raw=raw)
    assert actual == pytest.approx(expected, abs=1e-5)


@parametrise_models
@settings(max_examples=25)
@given(
    st.lists(st.tuples(WORD_STRATEGY, AXIS_STRATEGY), min_size=1, max_size=3),
    st.sampled_from(["add", "mult"]),
)
def test_most_similar_matches_dense_tensor(models, dense_tensors, method, raw, rows, rule):
    model, tensor, (words, axes) = (
        models[method],
        dense_tensors[method, raw],
        zip(*rows, strict=True),
    )
    query = compose_reference(model, tensor, words, axes, rule)
    expected = {
        word: compute_cosine(query, tensor[:, index])
        for index, word in enumerate(model.words)
        if word not in words and tensor[:, index].any()
    }
    actual = model.most_similar(words, 99, compose=rule, axes="".join(axes), raw=raw)
    assert dict(actual) == pytest.approx(expected, abs=1e-5)
    assert [score for _, score in actual] == sorted(dict(actual).values(), reverse=True)
    assert model.most_similar(words, 3, compose=rule, axes="".join(axes), raw=raw) == actual[:3]


@parametrise_models
@settings(max_examples=20)
@given(WORD_STRATEGY, AXIS_STRATEGY, st.sampled_from([1, 5, 1000]))
def test_slice_matches_dense_tensor(
    models, dense_tensors, monkeypatch, method, raw, word, axis, count
):
    monkeypatch.setattr(low_rank_matrix, "_MAX_BLOCK_ENTRIES", 20)
    model = models[method]
    full_slice = compose_reference(model, dense_tensors[method, raw], [word], axis, "add")
    actual = model.slice(word, axis=axis, raw=raw)
    expected = full_slice[
        np.ix_(
            *(
                [model.words.index(label) for label in labels]
                for labels in (actual.rows, actual.columns)
            )
        )
    ]
    assert np.abs(expected).sum() == pytest.approx(np.abs(full_slice).sum())
    np.testing.assert_allclose(actual.to_numpy(), expected, atol=1e-5)
    np.testing.assert_allclose(actual.to_scipy().toarray(), expected, atol=1e-5)
    top = actual.top(count)
    assert top["value"].tolist() == pytest.approx(
        sorted(full_slice[full_slice != 0])[::-1][:count], abs=1e-5
    )
    for row, column, value in top.itertuples(index=False):
        assert full_slice[model.words.index(row), model.words.index(column)] == pytest.approx(
            value, abs=1e-5
        )


@parametrise_models
@settings(max_examples=20)
@given(st.tuples(WORD_STRATEGY, WORD_STRATEGY, WORD_STRATEGY), st.integers(0, 2))
def test_value_fiber_and_fillers_match_dense_tensor(
    models, dense_tensors, method, raw, triple, open_axis
):
    model, tensor = models[method], dense_tensors[method, raw]
    ids = [model.words.index(word) for word in triple]
    assume(all(tensor.take(word, axis).any() for axis, word in enumerate(ids)))
    value = pytest.approx(tensor[tuple(ids)], abs=1e-5)
    assert model.value(*triple, raw=raw) == value
    assert model.values([triple], raw=raw)[0] == model.thematic_fits([triple], raw=raw)[0] == value

    ids[open_axis] = slice(None)
    query_words = [None if axis == open_axis else word for axis, word in enumerate(triple)]
    expected = dict(zip(model.words, tensor[tuple(ids)], strict=True))
    fiber = model.fiber(*query_words, raw=raw)
    assert dict.fromkeys(model.words, 0) | fiber.to_dict() == pytest.approx(expected, abs=1e-5)
    assume(fiber.max() > 0)
    assert model.fillers(*query_words, topn=1, raw=raw) == [(fiber.idxmax(), fiber.max())]


@parametrise_models
def test_similarity_depends_on_order_only_for_mult(models, method, raw):
    phrases = "waa wac wad", "wad wac waa"
    assert models[method].similarity(*phrases, compose="add", raw=raw) == pytest.approx(1)
    assert models[method].similarity(*phrases, compose="mult", raw=raw) < 0.999


@parametrise_models
def test_mult_is_stable_for_long_phrases(models, method, raw):
    for word in ("waa", "wal"):
        phrase = ["waa", word] * 600
        assert models[method].similarity(phrase, phrase[200:], raw=raw) == pytest.approx(
            1, abs=0.05
        )


@parametrise_models
def test_relation_and_mwu_follow_thesis(models, dense_tensors, method, raw):
    model, tensor = models[method], dense_tensors[method, raw]

    def compute_similarity(**options):
        return model.similarity("waa wab", "wac waa", raw=raw, **options)

    assert compute_similarity(compose="mixed", relation="subject-verb") == compute_similarity(
        compose="mult"
    )
    assert compute_similarity(compose="mixed", relation="adjective-noun") == compute_similarity(
        compose="add"
    )
    assert compute_similarity(axes="relation", relation="verb-object") == compute_similarity(
        axes="yz"
    )
    first, second, first_unit, second_unit = (
        tensor[:, model.words.index(word)] for word in ("waa", "wab", "waa_wab", "wac_waa")
    )
    assert compute_similarity(compose="mwu") == pytest.approx(
        compute_cosine(first_unit, second_unit), abs=1e-5
    )
    assert model.compositionality("waa wab", raw=raw) == pytest.approx(
        compute_cosine(first @ second, first_unit), abs=1e-5
    )


@pytest.mark.parametrize("method", TENSOR_METHODS[:-1])
def test_components_are_sorted_by_weight(models, method):
    model = models[method]
    core, factors = model.factors
    components = model.components(topn=2)
    assert components["weight"].abs().is_monotonic_decreasing
    first = np.unravel_index(np.abs(core).argmax(), core.shape) * (3 // core.ndim)
    for axis, factor, column in zip(("left", "target", "right"), factors, first, strict=True):
        assert components[axis][0][0] == model.words[np.abs(factor[:, column]).argmax()]


def test_batch_queries_match_single_queries(models):
    model = models["ntf"]
    pairs = [("waa", "wab"), ("waa wac", "wad")]
    assert model.similarities(pairs, compose="add").tolist() == [
        model.similarity(*pair, compose="add") for pair in pairs
    ]
    table = model.neighbours(["waa", "wab wac"], topn=2)
    assert list(table.itertuples(index=False, name=None))[2:] == [
        ("wab wac", *neighbour) for neighbour in model.most_similar("wab wac", 2)
    ]


def test_raw_slice_reads_only_its_row_groups(build, monkeypatch):
    monkeypatch.setattr(sparse_writer, "ROW_GROUP_SIZE", 50)
    model = build(
        generate_random_sentences(0, 500), **PLAIN_SETTINGS, weighting="count", until="tensor"
    )
    read_row_groups, groups = pq.ParquetFile.read_row_groups, []
    monkeypatch.setattr(
        pq.ParquetFile,
        "read_row_groups",
        lambda file, indices, *args, **kwargs: (
            groups.extend(indices) or read_row_groups(file, indices, *args, **kwargs)
        ),
    )
    entry_count = model.slice("wae", raw=True).to_scipy().nnz
    assert 0 < len(groups) <= entry_count // 50 + 2 < model._stored.tensor.nnz // 50


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        (lambda model: model.most_similar("kik"), KeyError, "Did you mean kick"),
        (lambda model: model.similarity("kick dog", "ball"), UnknownWordError, "'dog' is not"),
        (lambda model: model.most_similar("the"), UnknownWordError, "stop word"),
        (lambda model: model.most_similar("of the"), QueryError, "only stop words"),
        (lambda model: model.similarity(" ", "kick"), QueryError, "empty"),
        (
            lambda model: model.most_similar("paul", compose="mult", raw=True),
            QueryError,
            "no Y slice: no entry",
        ),
        (lambda model: model.slice("slowly", raw=True), QueryError, "no Y slice"),
        (lambda model: model.value("ball", "kick", "ball", raw=True), QueryError, "no X slice"),
        (
            lambda model: model.similarity("ball kick", "ball", raw=True),
            QueryError,
            "composes to zero",
        ),
        (
            lambda model: model.similarity("kick ball", "ball", compose="mwu"),
            KeyError,
            "not observed",
        ),
        (lambda model: model.similarity("kick", "ball", compose="mixed"), QueryError, "`relation`"),
        (
            lambda model: model.similarity("kick", "ball", compose="mixed:1"),
            QueryError,
            "`relation`",
        ),
        (lambda model: model.similarity("kick", "ball", compose="sum"), QueryError, "`compose`"),
        (
            lambda model: model.similarity("kick", "ball", axes="xy"),
            QueryError,
            "2 axes for 1 word",
        ),
        (lambda model: model.slice("kick", axis="w"), QueryError, "x, y or z"),
        (lambda model: model.fiber(left="paul"), QueryError, "two of the three"),
        (lambda model: model.similarity("kick", None), QueryError, "Expected a word"),
        (lambda model: model.most_similar("kick", 0), QueryError, "1 or more"),
    ],
)
def test_invalid_queries_raise(thesis_model, query, error, message):
    with pytest.raises(error, match=message):
        query(thesis_model)


def test_components_require_factors(models):
    with pytest.raises(QueryError, match="method = none"):
        models["none"].components()


def test_slice_html_escapes_words(build):
    model = build([["<b>", "<script>", "<i>"]], **PLAIN_SETTINGS, weighting="count", rank=1)
    page = model.slice("<script>")._repr_html_()
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script>", "<b>", "<i>"))


@pytest.mark.parametrize("raw", [False, True])
def test_context_similarity_matches_dense_tensor(models, dense_tensors, raw):
    model, slices = models["ntf"], dense_tensors["ntf", raw].transpose(1, 0, 2)
    phrase, context = slices[0] @ slices[1], slices[2] + slices[3]
    expected = np.vdot(phrase, context) / np.linalg.norm(phrase) / np.linalg.norm(context)
    actual = model.context_similarity(model.words[:2], model.words[2:4], compose="mult", raw=raw)
    assert actual == pytest.approx(expected, abs=1e-5)


def test_model_pickle_round_trip(thesis_model):
    expected = (
        thesis_model.most_similar("kick"),
        thesis_model.value("paul", "kick", "ball", raw=True),
    )
    copy = pickle.loads(pickle.dumps(thesis_model))
    assert (copy.most_similar("kick"), copy.value("paul", "kick", "ball", raw=True)) == expected

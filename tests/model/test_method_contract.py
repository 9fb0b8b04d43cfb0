"""The properties that every method in ``METHODS`` must have. A new entry needs no edit here."""

from itertools import product

import numpy as np
import pytest

import dtsm_dask
from dtsm_dask.config.methods import METHODS
from dtsm_dask.model.composition.registry import COMPOSITIONS
from dtsm_dask.model.metrics import METRICS
from tests.support import PLAIN_SETTINGS, generate_random_sentences

RANK = 5
SENTENCES = generate_random_sentences(0, 400, word_count=16)
PHRASES = ["waa wab", "waa wac", "wab waa"]
WORDS = ["waa", "wab", "wac", "wad"]
SPACES_BY_AXIS_COUNT = {2: "window", 3: "triples"}
CASES = [
    pytest.param((name, space), id=f"{name}-{space}")
    for name, method in METHODS.items()
    for space in (
        [method.required_space]
        if method.required_space
        else [SPACES_BY_AXIS_COUNT[axis_count] for axis_count in method.axis_counts]
    )
]


def format_conllu_sentence(words):
    """Return CoNLL-U lines in which the second word is a verb with a subject and an object."""
    lines = []
    for index, word in enumerate(words, 1):
        relation = {1: "nsubj", 2: "root", 3: "obj"}.get(index, "obl")
        tag, head = ("VERB", 0) if relation == "root" else ("NOUN", 2)
        lines.append(f"{index}\t{word}\t{word}\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n")
    return "".join(lines)


@pytest.fixture(scope="module")
def model_factory(build, tmp_path_factory):
    # The corpus is parsed, so that it serves methods that require a dependency space too.
    corpus = tmp_path_factory.mktemp("contract") / "corpus.conllu"
    corpus.write_text(
        "\n".join(format_conllu_sentence(words) for words in SENTENCES if len(words) > 2)
    )
    settings = PLAIN_SETTINGS | {"rank": RANK, "max_iter": 5, "phrases": PHRASES}
    return lambda name, space, directory: build(
        corpus, directory, **settings, method=name, space=space
    )


@pytest.fixture(scope="module")
def directories(tmp_path_factory):
    """Two model directories, each of which reuses its stages across methods."""
    return [tmp_path_factory.mktemp("contract-models") for _ in range(2)]


@pytest.fixture(scope="module", params=CASES)
def model(request, model_factory, directories):
    return model_factory(*request.param, directories[0])


@pytest.fixture
def method(model):
    return METHODS[model.settings["method"]]


def collect_answers(model):
    return [model.most_similar(phrase, 100) for phrase in (*WORDS, "wac wad")]


def test_factors_match_declaration(model, method):
    if not method.has_factors:
        with pytest.raises(dtsm_dask.QueryError, match="no factors"):
            _ = model.factors
        return
    core, factors = model.factors
    axis_names = list(model.counts.columns[:-1])
    assert len(factors) == len(axis_names)
    assert len(factors) in method.axis_counts
    assert core.ndim == (len(factors) if method.has_core else 1)
    ranks = core.shape if method.has_core else core.shape * len(factors)
    for name, factor, rank in zip(axis_names, factors, ranks, strict=True):
        assert factor.shape == (len(model.counts[name].cat.categories), rank)
    assert ranks[axis_names.index("target")] == RANK
    assert len(model.vectors) == len(model.words)
    assert all(np.isfinite(array).all() for array in (core, *factors, model.vectors))
    if method.is_non_negative:
        assert all((array >= 0).all() for array in (core, *factors))


def test_similarity_is_finite_and_symmetric(model):
    phrases = [*WORDS, "wac wad", "wad waa"]
    scores = model.similarities(product(phrases, repeat=2)).reshape(len(phrases), -1)
    assert (np.abs(scores) <= 1).all()
    np.testing.assert_allclose(scores, scores.T, atol=1e-5)
    np.testing.assert_allclose(scores.diagonal(), 1, atol=1e-5)


@pytest.mark.parametrize("phrase", ["waa", "wac wad"])
def test_most_similar_matches_similarity(model, phrase):
    words, scores = zip(*model.most_similar(phrase, 100), strict=True)
    assert set(words) == set(filter(model.has_slice, model.words)) - set(phrase.split())
    assert list(scores) == sorted(scores, reverse=True)
    assert scores == pytest.approx([model.similarity(phrase, word) for word in words], abs=1e-4)


@pytest.mark.parametrize("raw", [False, True])
def test_compositions_are_finite_or_raise_query_error(model, raw):
    queries = [
        lambda **options: [model.similarity("waa wab", "waa wac", **options)],
        lambda **options: [model.compositionality("waa wab", **options)],
        lambda **options: [model.context_similarity("waa wab", "wac wad", **options)],
        lambda **options: [score for _, score in model.most_similar("waa wab", **options)],
    ]
    answer_count = 0
    for query, compose, metric in product(queries, [*COMPOSITIONS, "weighted-add:1,2"], METRICS):
        try:
            scores = query(compose=compose, metric=metric, relation="subject-verb", raw=raw)
        except dtsm_dask.QueryError:
            continue
        assert scores, (compose, metric)
        assert (np.abs(scores) <= 1 + 1e-5).all(), (compose, metric)
        answer_count += 1
    assert answer_count >= len(queries)


def test_thematic_fit_is_finite_or_raises_query_error(model):
    for event in [("waa", "wab", "wac"), ("waa", "wab", None), (None, "wab", "wac")]:
        try:
            fit = model.thematic_fit(*event)
        except dtsm_dask.QueryError:
            assert model.settings["space"] != "triples"
        else:
            assert np.isfinite(fit)


def test_build_is_deterministic(model, method, model_factory, directories):
    rebuilt_model = model_factory(model.settings["method"], model.settings["space"], directories[1])
    assert collect_answers(rebuilt_model) == collect_answers(model)
    if method.has_factors:
        np.testing.assert_equal(tuple(rebuilt_model.factors), tuple(model.factors))


def test_bundle_round_trip(model, method, tmp_path):
    model.export("bundle", path := tmp_path / "bundle.zip", include_counts=not method.has_factors)
    bundle = dtsm_dask.load(path)
    assert (bundle.words, bundle.settings) == (model.words, model.settings)
    assert collect_answers(bundle) == collect_answers(model)

"""Compare exports and evaluation scores with gensim. `make test-peers` runs these tests."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from benchmarks.peers.environment import call_in_peer_environment
from dtsm_dask import evaluate
from tests.evaluation.support import WORD_PAIRS_TSV
from tests.peers import gensim_oracle
from tests.support import (
    PLAIN_SETTINGS,
    generate_random_sentences,
    generate_topical_sentences,
)

FILE_NAMES = ["vectors.txt", "vectors.bin", "vectors.bin.gz"]


@pytest.mark.parametrize("file_name", FILE_NAMES)
@pytest.mark.parametrize("method", ["ntf", "tucker"])
def test_export_vectors_preserves_cosines(build, tmp_path, file_name, method):
    options = {"contexts": 8, "keep_words": ["wal"], "phrases": ["waa wab", "wac waa"], "rank": 6}
    model = build(
        generate_random_sentences(0, 600, word_count=14), **PLAIN_SETTINGS, **options, method=method
    )
    model.export("vectors", path := tmp_path / file_name)
    reference = call_in_peer_environment(gensim_oracle.find_neighbours, path, "waa_wab", 5)
    assert dict(reference) == pytest.approx(dict(model.most_similar("waa_wab", 5)), abs=1e-5)


@pytest.mark.parametrize("file_name", FILE_NAMES)
def test_export_vectors_escapes_whitespace(build, tmp_path, file_name):
    sentences = [['say"what', "New York", "tab\there", "<b>", "null"], ["null", "new_york", "<b>"]]
    model = build(sentences, **PLAIN_SETTINGS, weighting="count", rank=12)
    model.export("vectors", path := tmp_path / file_name)
    words = call_in_peer_environment(gensim_oracle.list_words, path)
    assert {"new_york", "new_york_", "tab_here"} <= set(words)


@pytest.mark.parametrize("file_name", FILE_NAMES[:2])
def test_word_similarity_agrees_with_gensim(build, tmp_path, file_name):
    # Mix the topics. Otherwise all cross-topic cosines are 0, and rounding errors set their ranks.
    sentences = [first + second for first, second in pairwise(generate_topical_sentences(100))]
    model = build(sentences, term="word", rank=8)
    (gold_path := tmp_path / "gold.txt").write_text(WORD_PAIRS_TSV + "Dog\tunicorn\t1\n")
    model.export("vectors", path := tmp_path / file_name)
    pearson, spearman, missing_percent = call_in_peer_environment(
        gensim_oracle.evaluate_word_pairs, path, gold_path
    )
    for result in (evaluate(source, "word-similarity", gold_path) for source in (model, path)):
        assert result.score == pytest.approx(spearman, abs=1e-4)
        assert result.measures["pearson"] == pytest.approx(pearson, abs=1e-4)
        assert result.coverage == pytest.approx(1 - missing_percent / 100)
        assert result.missing_words == ["unicorn"]
        assert result.interval[0] < result.score < result.interval[1]


def test_analogies_agree_with_gensim(tmp_path):
    rng = np.random.default_rng(0)
    stems, offset = rng.normal(size=(12, 6)), rng.normal(size=6)
    vectors = {f"a{i}": stem for i, stem in enumerate(stems)}
    vectors |= {f"b{i}": stem + offset + rng.normal(size=6) / 1.5 for i, stem in enumerate(stems)}
    lines = (f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors.items())
    (path := tmp_path / "vectors.txt").write_text("".join(lines))
    questions = "".join(f"A{i} b{i} a{j} b{j}\n" for i, j in combinations(range(13), 2))
    (gold_path := tmp_path / "gold.txt").write_text(f": all\n{questions}")
    expected = call_in_peer_environment(gensim_oracle.evaluate_analogies, path, gold_path)
    result = evaluate(path, "analogies", gold_path)
    assert 0.1 < result.score < 1
    assert result.score == pytest.approx(expected)
    assert result.scored == 66


KEYED_VECTORS_EXPRESSIONS = [
    "[len(model), model.vector_size]",
    "model.index_to_key",
    "model.key_to_index",
    "model['wab']",
    "model[2]",
    "model[['wac', 'waa']]",
    "model.get_vector('wab', norm=True)",
    "dict(model.most_similar(positive=['waa', 'wac'], negative=['wab'], topn=5))",
    "dict(model.most_similar(['waa', 'wac'], negative='wab'))",
    "dict(model.most_similar(negative=['wad']))",
    "dict(model.most_similar(positive=[('waa', 2.0), 'wae'], negative=[('wab', -0.5)]))",
    "dict(model.most_similar(model['waa'] - model['wab']))",
    "dict(model.most_similar(positive=[model['waa'], 'wac'], negative=[model['wad']]))",
    "[model.doesnt_match(model.index_to_key[i : i + 4]) for i in range(10)]",
    "model.doesnt_match(['waa', 'xyzzy', 'wab', 'wac'])",
    "model.n_similarity(['waa', 'wab', 'xyzzy'], ['wac', 'wad', 'wae'])",
]


@pytest.mark.filterwarnings("ignore:Ignored words")
@pytest.mark.parametrize("method", ["ntf-pairs", "ntf"])
def test_keyed_vectors_interface_agrees_with_gensim(build, tmp_path, method):
    sentences = generate_random_sentences(0, 600, word_count=14)
    model = build(sentences, **PLAIN_SETTINGS, rank=6, method=method)
    model.export("vectors", path := tmp_path / "vectors.bin")
    results = call_in_peer_environment(
        gensim_oracle.evaluate_expressions, path, KEYED_VECTORS_EXPRESSIONS
    )
    for expression, expected in zip(KEYED_VECTORS_EXPRESSIONS, results, strict=True):
        actual = eval(expression, {"model": model})
        assert actual == pytest.approx(expected, abs=1e-5), expression

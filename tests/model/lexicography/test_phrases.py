import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtsm_dask
from dtsm_dask.model.lexicography import phrase_candidates
from tests.support import TOPICS, generate_topical_sentences, join_sentences

_LITERAL_PHRASES = ["cat rabbit", "chef soup"]
_OTHER_PHRASES = ["tit for tat", "in lorem ipsum dolor of", "Santa Cruz"]


@pytest.fixture(scope="module")
def model(build):
    """A model in which "dog fox", of the first topic's words, is used only in the third topic."""
    rng, sentences = random.Random(0), [["truck", "soup", "cake"]]
    for words in generate_topical_sentences(1500):
        if "dog fox" not in " ".join(words):
            sentences.append(words)
    for topic, phrase in zip(
        [2, 0, 1, 0, 1, 2], ["dog fox", *_LITERAL_PHRASES, *_OTHER_PHRASES], strict=True
    ):
        words = [word for slot in TOPICS[topic] for word in slot]
        sentences += [
            [*rng.choices(words, k=3), phrase, *rng.choices(words, k=3)] for _ in range(150)
        ]
    return build(
        join_sentences(sentences), term="word", parser="none", space="window", method="svd", rank=6
    )


def test_compositionality_separates_unlisted_idiom_from_literal_phrases(model):
    literal_scores = [model.compositionality(phrase) for phrase in _LITERAL_PHRASES]
    assert model.compositionality("dog fox") + 0.5 < min(literal_scores) <= 1


def test_compositionality_explains_why_there_is_no_score(model):
    with pytest.raises(dtsm_dask.UnknownWordError, match="does not occur in the corpus"):
        model.compositionality("soup truck")
    with pytest.raises(dtsm_dask.QueryError, match="needs 3 occurrences"):
        model.compositionality("truck soup")
    with pytest.raises(dtsm_dask.UnknownWordError, match="'xyzzy' is not in the vocabulary"):
        model.compositionality("dog xyzzy")
    with pytest.raises(dtsm_dask.UnknownWordError, match="list it in `phrases`"):
        model.compositionality("dog fox", compose="mult")


def test_find_phrases_recovers_planted_expressions(model):
    table = model.find_phrases(5, progress=False)
    assert set(table["phrase"][:3]) == {"dog fox", "tit for tat", "lorem ipsum dolor"}
    assert table["score"].is_monotonic_decreasing
    for row in table.itertuples():
        assert row.count == model.get_frequency(row.phrase)
        assert row.compositionality == pytest.approx(model.compositionality(row.phrase))
    assert table.set_index("phrase")["association"]["tit for tat"] == 14
    names = model.find_phrases(5, names=True, progress=False).query("is_name")
    assert names["phrase"].tolist() == ["Santa Cruz"]
    assert model.find_phrases(min_count=10_000, progress=False).empty


def test_find_phrases_without_vectors_ranks_by_association(treebank_model):
    table = treebank_model.find_phrases(3, min_count=12, progress=False)
    assert len(table) == 3
    assert table["compositionality"].isna().all()
    assert np.allclose(table["score"], table["association"] + np.log2(table["count"]) / 4)


@given(st.lists(st.lists(st.integers(0, 20), max_size=30), max_size=5))
def test_batched_counts_equal_counter(monkeypatch, arrays):
    monkeypatch.setattr(phrase_candidates, "_BATCH_KEYS", 7)
    keys, counts = phrase_candidates._count_keys(np.array(array, np.int64) for array in arrays)
    assert dict(zip(keys, counts, strict=True)) == Counter(key for array in arrays for key in array)


def test_batched_counts_keep_frequent_keys_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(phrase_candidates, "_BATCH_KEYS", 50)
    monkeypatch.setattr(phrase_candidates, "_MAX_DISTINCT_KEYS", 10)
    arrays = (np.r_[0, 0, np.arange(1, 24) + 24 * number] for number in range(40))
    keys, counts = phrase_candidates._count_keys(arrays)
    assert (keys.tolist(), counts.tolist()) == ([0], [80])

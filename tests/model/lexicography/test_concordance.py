import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtsm_dask
from tests.model.lexicography.support import (
    RARE_WORDS,
    STOP_WORDS,
    WORDS,
    list_phrase_lines,
    list_rows,
)
from tests.support import collect_entries

_TOKENS = st.sampled_from([*WORDS, *RARE_WORDS, *STOP_WORDS, "waazz", "rareazz", ","])


@settings(max_examples=25)
@given(st.lists(_TOKENS, min_size=1, max_size=3), st.sampled_from([None, "id=a*", "id!=b3|a0"]))
def test_concordance_and_frequency_equal_reference(treebank_model, treebank, words, documents):
    names = {None: "01234567", "id=a*": "0246", "id!=b3|a0": "124567"}[documents]
    sentences = [sentence for sentence in treebank if sentence.document[1] in names]
    expected, query = list_phrase_lines(sentences, words), " ".join(words)
    assert len(treebank_model.lexicography.corpus.blocks) > 2
    assert list_rows(treebank_model.get_concordance(query, None, documents=documents)) == expected
    assert list_rows(treebank_model.get_concordance(query, 7, documents=documents)) == expected[:7]
    assert treebank_model.get_frequency(query, documents=documents) == len(expected)


@pytest.mark.parametrize("until", ["counts", "roles"])
def test_concordance_covers_only_the_sub_corpus(build_treebank, treebank, until):
    model = build_treebank(until, documents="id=b*", until=until)
    sentences = [sentence for sentence in treebank if sentence.document.startswith("b")]
    for words in ["wab"], ["the"], ["rarea"], ["in", "the"]:
        assert list_rows(model.get_concordance(words, None)) == list_phrase_lines(sentences, words)


def test_frames_equal_counts_and_lead_to_their_lines(treebank_model):
    triples = collect_entries(treebank_model.counts)
    frames = treebank_model.get_frames("wab", 1000)
    counts = {(left, "wab", right): count for left, right, count, _ in list_rows(frames)}
    assert counts == {triple: count for triple, count in triples.items() if triple[1] == "wab"}
    assert frames["score"].is_monotonic_decreasing
    total = sum(triples.values())
    for left, right, count, score in list_rows(frames)[::4]:
        marginals = [
            sum(n for triple, n in triples.items() if triple[axis] == word)
            for axis, word in enumerate([left, "wab", right])
        ]
        assert score == pytest.approx(count * np.log2(count * total**2 / np.prod(marginals)))
        matches = treebank_model.get_concordance("wab", None, frame=(left, right))["match"]
        ends = [(m.lower().split()[0][:3], m.lower().split()[-1][:3]) for m in matches]
        assert ends == [(left, right)] * count


def test_sample_is_bounded_and_has_the_contexts_of_its_lines(treebank_model):
    queries, words = treebank_model.lexicography, treebank_model.words
    assert len(queries.sample_occurrences(0, 10**6).starts) == treebank_model.get_frequency(
        words[0]
    )
    matches = queries.sample_occurrences(0, 25)
    lines, (left_ids, right_ids) = (
        queries.corpus.read_lines(matches),
        queries.corpus.read_contexts(matches, 12),
    )
    assert len(set(matches.blocks)) > 2
    assert len(lines) == 25
    for line, *sides in zip(lines, left_ids, right_ids, strict=True):
        for text, word_ids in zip((line.left, line.right), sides, strict=True):
            expected = [form[:3] for form in text.lower().split() if form[:3] in WORDS]
            assert [words[word_id] for word_id in word_ids if word_id >= 0] == expected


def test_concordance_of_english_has_original_forms_and_whole_units(english_model):
    def list_matches(query):
        lines = english_model.get_concordance(query, None)
        assert len(lines) == english_model.get_frequency(query)
        return set(lines["match"])

    assert list_matches("take off") == {"took off"}
    assert list_matches("take") == {"took"}
    assert list_matches("red herrings") == {"red herring"}
    assert list_matches("eat a red herring") == {"ate a red herring"}
    assert list_matches("planes take off quickly") == {"plane took off quickly"}
    assert list_matches("be good") == {"was good"}
    (line,) = list_rows(english_model.get_concordance("Dogs", 1))
    assert line[:3] == ("The", "dog", "will chase the mouse .")
    assert line[3].endswith(".txt#1")


def test_version_1_model_is_indexed_on_demand(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[2] / "store/formats/version-1.zip") as archive:
        archive.extractall(tmp_path)
    paths, model = set(tmp_path.rglob("*")), dtsm_dask.load(tmp_path)
    assert model.get_concordance("dog", None)["match"].tolist() == ["dog"] * model.get_frequency(
        "dog"
    )
    assert model.get_collocations("dog", "right")["count"].sum() == model.get_frequency("dog")
    with pytest.raises(dtsm_dask.QueryError, match="needs dependency parses"):
        model.get_collocations("dog", "object")
    assert set(tmp_path.rglob("*")) == paths


def test_bundle_has_frequencies_but_no_text(english_model, tmp_path):
    english_model.export("bundle", path := tmp_path / "bundle.zip")
    assert not [name for name in zipfile.ZipFile(path).namelist() if name.startswith("tokens")]
    bundle = dtsm_dask.load(path)
    assert bundle.get_frequency("dog") == english_model.get_frequency("dog")
    for query in bundle.get_concordance, bundle.get_collocations, bundle.get_frames:
        with pytest.raises(dtsm_dask.QueryError, match="bundle"):
            query("dog")
    with pytest.raises(dtsm_dask.QueryError, match="bundle"):
        bundle.find_phrases(progress=False)
    with pytest.raises(dtsm_dask.UnknownWordError, match="needs the model's directory"):
        bundle.compositionality("coal mine")


@pytest.mark.parametrize("query", ["xyzzy", "waa xyzzy"])
def test_word_outside_the_corpus_is_an_error(treebank_model, query):
    for get_result in treebank_model.get_concordance, treebank_model.get_frequency:
        with pytest.raises(dtsm_dask.UnknownWordError, match="'xyzzy' is not in the corpus"):
            get_result(query)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": " "}, "is empty"),
        ({"query": "waa " * 33}, "at most 32 tokens"),
        ({"max_rows": 0}, "1 or more"),
        ({"relation": "object"}, "needs a `collocate`"),
        ({"collocate": "wab", "relation": "objects"}, "no relation 'objects'"),
        ({"collocate": "wab", "frame": ("waa", "wab")}, "not both"),
        ({"frame": "ab"}, "a left and a right word"),
        ({"documents": "genre=news"}, "no document has the attribute 'genre'"),
    ],
)
def test_concordance_rejects_invalid_arguments(treebank_model, options, message):
    with pytest.raises(dtsm_dask.QueryError, match=message):
        treebank_model.get_concordance(**{"query": "waa"} | options)

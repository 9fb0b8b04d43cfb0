"""Phrases, choices of contexts, sub-corpora, and sentences given from Python."""

from collections import Counter
from functools import partial

import nltk.data
import pytest
from nltk.corpus.reader import TaggedCorpusReader

from dtsm_dask.corpus import shards
from dtsm_dask.errors import CorpusError, SettingsError
from dtsm_dask.pipeline.stages import tokens
from tests.support import (
    PLAIN_SETTINGS,
    collect_entries,
    count_triples_reference,
    generate_random_sentences,
    join_sentences,
    read_build_status,
)

COUNT_SETTINGS = {"window": 1, "until": "counts"}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(tokens, "plan_shards", partial(shards.plan_shards, block_bytes=300))
    monkeypatch.setattr(tokens, "BLOCK_BYTES", 300)


def list_contexts(model):
    return [model.words[word] for word in model._stored.axis_ids[0]]


def test_phrases_skip_inner_stop_words_only(build):
    text = """Firms bucked the trend today. Firms buck all these trends today.
        Victory was in the bag today. Cats buck a new trend. Cats like the bag today.
        Tom spilled the beans today. Cats buck. The trend ended badly.\n"""
    model = build(
        text,
        phrases=["buck trend", "in the bag", "spill the beans", "red herring"],
        **COUNT_SETTINGS,
    )
    assert collect_entries(model.counts) == {
        ("firm", "buck_trend", "today"): 2,
        ("victory", "in_the_bag", "today"): 1,
        ("tom", "spill_the_beans", "today"): 1,
        ("cat", "buck", "new"): 1,
        ("buck", "new", "trend"): 1,
        ("cat", "like", "bag"): 1,
        ("like", "bag", "today"): 1,
        ("trend", "end", "badly"): 1,
    }
    assert model.term("bucked the trend") == "buck_trend"
    assert model.term("spilled beans") == "spill_the_beans"
    assert "in the bag" in model
    assert "red herring" not in model


@pytest.mark.parametrize("seed", range(3))
def test_phrases_match_reference_matcher(build, seed):
    stop_words, phrases = (
        {"waa", "wad"},
        [["wab", "waa", "wac"], ["waa", "wae"], ["wab", "wac"], ["wac", "wab"]],
    )

    def find_phrase_end(phrase, words, start):
        remaining_words = list(phrase)
        for index in range(start, len(words)):
            if words[index] == remaining_words[0]:
                remaining_words.pop(0)
            elif index == start or words[index] not in stop_words:
                return None
            if not remaining_words:
                return index + 1
        return None

    def merge_phrases(words):
        index = 0
        while index < len(words):
            matches = [(p, end) for p in phrases if (end := find_phrase_end(p, words, index))]
            phrase, index = matches[0] if matches else ([words[index]], index + 1)
            yield "_".join(phrase)

    sentences = generate_random_sentences(seed, word_count=6)
    model = build(
        sentences,
        term="word",
        stop_words=stop_words,
        phrases=map(" ".join, phrases),
        **COUNT_SETTINGS,
    )
    merged_sentences = [
        [word for word in merge_phrases(words) if word not in stop_words] for words in sentences
    ]
    assert collect_entries(model.counts) == count_triples_reference(merged_sentences, 1)


TAGGED_SENTENCES = (
    [[("big", "JJ"), ("dog", "NN"), ("run", "VB"), ("park", "NN")]] * 4
    + [[("dog", "NN"), ("run", "NN"), ("fast", "RB"), ("Rex", "NP")]] * 2
    + [[("big", "JJ"), ("dog", "NN"), ("bark", "VB")]]
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"contexts": 3}, "dog run big"),
        ({"context_band": "2-5"}, "big park fast rex"),
        ({"context_band": [2, 5], "contexts": 2}, "big park"),
        ({"context_pos": "noun,ADJ"}, "dog big park"),
        ({"context_pos": ["verb", "proper-noun"], "context_band": "2-9"}, "run rex"),
        ({"context_pos": "n", "context_words": ["Barks", "absent"]}, "dog park bark"),
        ({"contexts": 0, "context_words": ["big", "park"]}, "big park"),
    ],
)
def test_context_settings_select_contexts(build, options, expected):
    assert (
        list_contexts(build(TAGGED_SENTENCES, window=3, until="counts", **options))
        == expected.split()
    )


def test_lemma_pos_terms_have_suffix(build):
    model = build(TAGGED_SENTENCES, term="lemma-pos", **COUNT_SETTINGS)
    assert {"run-v", "run-n", "big-j"} <= set(model.words)
    assert (model.term("Running"), model.term("run-n")) == ("run-v", "run-n")


def test_summary_explains_nearly_empty_tensor(build, capsys):
    sentences = [*generate_random_sentences(0, word_count=40), ["rare", "waa", "odd"]]
    build(sentences, **PLAIN_SETTINGS, **COUNT_SETTINGS, context_band="1-1", progress=True)
    assert (
        "nearly empty. Only 1 of 42 targets have any entry: the contexts" in capsys.readouterr().err
    )
    with pytest.raises(CorpusError, match="qualifies as a context"):
        build(sentences, **PLAIN_SETTINGS, context_band="9000-9999")


@pytest.mark.parametrize(
    ("condition", "selected_indices"),
    [
        ("type=news", [0, 2]),
        ({"type": ["NEWS", "x"], "id": "*.ac.uk/*"}, [2]),
        ("type!=NEWS", [1]),
        ("*.ac.uk*", [1, 2]),
    ],
)
def test_documents_filter_spans_blocks(build, small_blocks, tmp_path, condition, selected_indices):
    attribute_lists = [
        'type="NEWS" id="a.com/"',
        'type="FICTION" id="b.ac.uk/"',
        'type="NEWS" id="c.ac.uk/"',
    ]
    documents = [generate_random_sentences(seed, 30) for seed in range(3)]
    text = "".join(
        f"<text {attributes}>\n"
        + "".join("<s>\n" + "\n".join(s) + "\n</s>\n" for s in sentences)
        + "</text>\n"
        for attributes, sentences in zip(attribute_lists, documents, strict=True)
    )
    model = build(text, tmp_path, **PLAIN_SETTINGS, **COUNT_SETTINGS, documents=condition)
    assert collect_entries(model.counts) == count_triples_reference(
        [s for n in selected_indices for s in documents[n]], 1
    )
    stages = read_build_status(tmp_path)["stages"]
    assert sum(stages["counts"]["tokens"].values()) == stages["tokens"]["tokens"]
    for unmatched_condition in ("type=POETRY", "genre!=NEWS"):
        with pytest.raises(CorpusError, match=r"matches no document.*type=NEWS"):
            build(text, **PLAIN_SETTINGS, documents=unmatched_condition)


def test_sample_is_independent_of_block_size(build, request):
    sentences = [[f"l{n}", word, f"r{n}"] for n in range(40) for word in ("dog", "cat", "cow")]
    text = join_sentences([*sentences, ["one", "yak", "only"]])
    options = {
        "sample_words": ["Dogs", "cat", "yak"],
        "sample_sentences": 7,
        "stop_words": "none",
    } | COUNT_SETTINGS
    counts = collect_entries(build(text, **options).counts)
    assert Counter(target for _, target, _ in counts) == {"dog": 7, "cat": 7, "yak": 1}
    assert collect_entries(build(text, **options, seed=1).counts) != counts
    request.getfixturevalue("small_blocks")
    assert collect_entries(build(text, **options).counts) == counts


def test_sentence_corpus_matches_file_and_resumes(build, tmp_path):
    sentences = generate_random_sentences(0)
    expected = collect_entries(
        build(join_sentences(sentences), **PLAIN_SETTINGS, **COUNT_SETTINGS).counts
    )
    for is_reused in (False, True):
        assert (
            collect_entries(
                build(iter(sentences), tmp_path, **PLAIN_SETTINGS, **COUNT_SETTINGS).counts
            )
            == expected
        )
        assert read_build_status(tmp_path)["stages"]["counts"]["reused"] is is_reused
    assert (
        collect_entries(build(sentences[1:], tmp_path, **PLAIN_SETTINGS, **COUNT_SETTINGS).counts)
        != expected
    )


def test_build_accepts_nltk_reader(build, tmp_path, monkeypatch):
    (tmp_path / "a.pos").write_text("The/DT dogs/NNS chased/VBD cats/NNS ./.\n")
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    model = build(TaggedCorpusReader(str(tmp_path), r".*\.pos"), term="lemma-pos", **COUNT_SETTINGS)
    assert collect_entries(model.counts) == {("dog-n", "chase-v", "cat-n"): 1}


@pytest.mark.parametrize("corpus", [[], 5, [["a"], "b c"], [[1, 2]], [[]]])
def test_build_rejects_invalid_corpus(build, corpus):
    with pytest.raises(CorpusError, match=r"corpus|[Ss]entence|token"):
        build(corpus)


def test_phrases_stop_at_punctuation_and_split_clitics(build):
    text = "Days were hot, and the dog slept.\nKids play cat's cradle daily.\n"
    model = build(text, phrases=["hot dog", "cat's cradle"], **COUNT_SETTINGS)
    assert "hot_dog" not in model.words
    assert ("play", "cat's_cradle", "daily") in collect_entries(model.counts)


def test_documents_rejects_comma_separated_values(build):
    with pytest.raises(SettingsError, match="commas separate conditions"):
        build(TAGGED_SENTENCES, documents="id!=A,B")

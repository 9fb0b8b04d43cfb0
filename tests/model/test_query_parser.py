import itertools
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtsm_dask as dtsm
from dtsm_dask.model.event_slots import resolve_argument, resolve_verb
from dtsm_dask.model.lexicon import MAX_QUERY_LENGTH
from dtsm_dask.model.parsed_query import ParseOptions
from dtsm_dask.model.query_parser import parse_queries

WORDS = "the dog cat was chased by not took off red herring . , n't 's =dog xyzzy ( will"
TEXT_STRATEGY = st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join)


def list_terms(model, text, **options):
    return [token.term for token in model.list_query_tokens(text, **options) if token.term]


def test_parse_query_reports_each_token(english_model):
    table = english_model.parse_query("The Dogs didn't chase Xyzzy.")
    assert list(table.columns) == ["token", "term", "status"]
    assert table.to_numpy().tolist() == [
        ["The", None, "stop word"],
        ["Dogs", "dog", "used"],
        ["did", None, "stop word"],
        ["n't", "not", "used"],
        ["chase", "chase", "used"],
        ["Xyzzy", None, "unknown"],
        [".", None, "stop word"],
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("coal mine", "coal mine"),
        ("the cake is mine", "cake"),
        ("free will", "free will"),
        ("the dog will eat", "dog eat"),
        ("the US pilot", "US pilot"),
        ("the pilot saw us", "pilot see"),
        ("the plane took off", "plane take_off take_off"),
        ("take on", "take on"),
        ("dogs ate red herrings", "dog eat red_herring red_herring"),
        ("the dog's cake", "dog cake"),
    ],
)
def test_parse_query_resolves_terms_in_context(english_model, text, expected):
    assert list_terms(english_model, text) == expected.split()


def test_parse_query_joins_listed_phrase_only_by_default(english_model):
    assert list_terms(english_model, "dog eat red herring", raw=True)[-1] == "red_herring"
    assert "red_herring" not in list_terms(english_model, "dog eat red herring", compose="add")
    assert "red_herring" not in list_terms(english_model, ["red", "herring"])


@given(st.lists(TEXT_STRATEGY, max_size=4), st.booleans())
def test_parse_queries_batch_matches_single_queries(english_model, texts, is_skipping):
    lexicon = english_model._stored.lexicon
    options = ParseOptions("all", True, is_usable=bool if is_skipping else None)
    actual = parse_queries(lexicon, texts, options)
    expected = [parse_queries(lexicon, [text], options)[0] for text in texts]
    assert [query._replace(error=None) for query in actual] == [
        query._replace(error=None) for query in expected
    ]


@pytest.mark.parametrize(
    ("resolve", "text", "expected"),
    [
        (resolve_argument, "Dogs", "dog"),
        (resolve_argument, "the police officer", "officer police"),
        (resolve_argument, "the chef's big cake", "cake chef big"),
        (resolve_argument, "a mine of coal", "mine coal"),
        (resolve_argument, "a small red herring", "red_herring small"),
        (resolve_verb, "took off", "take_off"),
        (resolve_verb, "will take off", "take_off"),
        (resolve_verb, "take on", "take"),
        (resolve_verb, "will quickly eat", "eat"),
        (resolve_verb, "quickly took off", "take_off"),
        (resolve_verb, "has eaten quickly", "eat"),
        (resolve_argument, "a dog chasing the cat", "dog chase cat"),
        (resolve_argument, 'a "big" dog', "dog big"),
    ],
)
def test_resolve_returns_head_and_modifiers(english_model, resolve, text, expected):
    head_id, modifier_ids, _ = resolve(english_model._stored.lexicon, text)
    assert [english_model.words[i] for i in (head_id, *modifier_ids)] == expected.split()


@pytest.mark.parametrize("resolve", [resolve_argument, resolve_verb])
@pytest.mark.parametrize("text", ["", None, "the", "of the", "big xyzzy"])
def test_resolve_rejects_invalid_text(english_model, resolve, text):
    with pytest.raises((dtsm.QueryError, dtsm.UnknownWordError)):
        resolve(english_model._stored.lexicon, text)


@pytest.mark.parametrize("phrase", ["a" * (MAX_QUERY_LENGTH + 1), itertools.repeat("dog")])
def test_similarity_rejects_long_query(english_model, phrase):
    with pytest.raises(dtsm.QueryError, match="at most 10,000 characters"):
        english_model.similarity(phrase, "dog", on_unknown="nan")


def test_similarity_loads_tagger_only_for_phrases(english_model):
    program = """if True:
        import sys, dtsm_dask
        model = dtsm_dask.load(sys.argv[1])
        model.similarity("Dogs", "cat."), model.most_similar("dog"), model.list_query_tokens("dog")
        assert not {"dtsm_dask.syntax", "pandas"} & sys.modules.keys()
        model.similarity("The dog didn't eat.", "cat")
        assert "numba" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program, english_model._stored.store.root], check=True)

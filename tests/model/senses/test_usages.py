import pytest

from dtsm_dask.errors import QueryError, UnknownWordError


@pytest.mark.parametrize(
    ("usage", "expected_word", "expected_context"),
    [
        ("The chefs <b>baked</b> a xyzzy cake.", "bake", ["chef", "cake"]),
        ("Dogs bite. (<b>Cats</b>, too, bite cats.)", "cat", ["dog", "bite", "bite"]),
        ("The plane <b>took off</b>.", "take_off", ["plane"]),
        ("The plane <b>took</b> off.", "take", ["plane"]),
        ("A <b>red herring</b>", "red_herring", []),
        ("dog " * 30 + "<b>cat</b>" + " fox" * 30, "cat", ["dog"] * 10 + ["fox"] * 10),
    ],
)
def test_parse_usage_resolves_terms(english_model, usage, expected_word, expected_context):
    parsed_usage, words = english_model.parse_usage(usage), english_model.words
    assert words[parsed_usage.word_id] == expected_word
    assert [words[word_id] for word_id in parsed_usage.context_ids] == expected_context


@pytest.mark.parametrize(
    "usage", ["a dog", "<b></b> dog", "<b>dog", "</b>dog<b>", "<b>dog</b> <b>cat</b>", None]
)
def test_parse_usage_requires_one_marked_word(english_model, usage):
    with pytest.raises(QueryError, match="exactly one word between <b> and </b>"):
        english_model.parse_usage(usage)


def test_parse_usage_rejects_stop_word_and_long_text(english_model):
    with pytest.raises(UnknownWordError, match="stop word"):
        english_model.parse_usage("<b>The</b> dog")
    with pytest.raises(QueryError, match="at most 10,000 characters"):
        english_model.parse_usage("<b>dog</b>" + " cat" * 3000)


def test_get_substitutes_keeps_word_class(english_model):
    substitutes = dict(english_model.get_substitutes("The chef will <b>bake</b> the bread."))
    assert "cook" in substitutes
    assert substitutes.keys().isdisjoint(["baker", "waiter", "soup", "cake"])

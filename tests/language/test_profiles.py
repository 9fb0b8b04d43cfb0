import pytest
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from dtsm_dask.language.codes import normalise_language_code
from dtsm_dask.language.lemmatiser import can_lemmatise
from dtsm_dask.language.normaliser import fold_case
from dtsm_dask.language.profiles import list_languages, load_language_profile


def test_load_language_profile_reads_optional_keys():
    english, german = load_language_profile("en"), load_language_profile("de")
    assert english.enclitic_pattern.search("isn't")[0] == "n't"
    assert german.abbreviation_pattern == english.abbreviation_pattern + r"|^\d\d?$"


def test_load_language_profile_extends_other_language():
    nynorsk, bokmaal = load_language_profile("nn"), load_language_profile("nb")
    assert nynorsk.abbreviations == bokmaal.abbreviations
    assert "ikkje" in nynorsk.function_words - bokmaal.function_words


def test_load_language_profile_defaults_for_unknown_language():
    profile = load_language_profile("und")
    assert not profile.function_words
    assert not profile.enclitic_pattern.search("isn't")


def test_every_language_has_case_folded_function_words():
    languages = list_languages()
    assert set(map(normalise_language_code, SUPPORTED_LANGUAGES)) <= set(languages)
    for language in languages:
        words = load_language_profile(language).function_words
        assert normalise_language_code(language) == language
        assert len(words) > 20, language
        assert {fold_case(word, language) for word in words} == words, language


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        *[("hr", "hr"), ("sr-Latn", "sr"), ("bs", "bs"), ("no", "nb"), ("tl", "tl")],
        *[("eng", "en"), ("deu", "de"), ("ger", "de"), ("EN", "en"), ("pt_BR", "pt")],
    ],
)
def test_normalise_language_code_selects_lemmatiser(tag, expected):
    assert normalise_language_code(tag) == expected
    assert can_lemmatise(expected)


@pytest.mark.parametrize("tag", ["german", "cz", "jp", "xx", "", "../en"])
def test_normalise_language_code_rejects_invalid_tag(tag):
    assert normalise_language_code(tag) is None

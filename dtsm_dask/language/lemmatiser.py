"""Lemmatise unannotated text with simplemma's built-in dictionaries."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial

lazy from simplemma.strategies import DefaultStrategy, DictionaryLookupStrategy

# simplemma has no public list of its languages.
lazy from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from dtsm_dask.language.characters import convert_to_lower_case, has_dotless_i, normalise_characters
from dtsm_dask.language.profiles import load_language_profile
lazy from dtsm_dask.language.english_lemmas import find_english_lemma

_SHARED_DICTIONARIES = frozendict.fromkeys(("bs", "cnr", "hr", "sr"), "hbs")


def can_lemmatise(language: str) -> bool:
    """Return whether simplemma has a dictionary for the language code ``language``."""
    return _get_dictionary_name(language) in SUPPORTED_LANGUAGES


def lemmatise_forms(forms: Iterable[str], language: str) -> list[str]:
    """Return the lemma of each of ``forms``, regardless of context."""
    return list(map(_get_lemmatiser(language), forms))


def is_dictionary_word(form: str, language: str) -> bool:
    """Return whether ``language`` has a dictionary that lists ``form``."""
    return can_lemmatise(language) and _get_dictionary_lookup(language)(form) is not None


def find_unchecked_lemma(form: str, language: str) -> str:
    """Return simplemma's own result for ``form``, which may be an unrelated word."""
    form = unicodedata.normalize("NFC", form)
    return DefaultStrategy().get_lemma(form, _get_dictionary_name(language)) or form


def _get_dictionary_name(language: str) -> str:
    return _SHARED_DICTIONARIES.get(language, language)


@cache
def _get_dictionary_lookup(language: str) -> Callable[[str], str | None]:
    return partial(DictionaryLookupStrategy().get_lemma, lang=_get_dictionary_name(language))


@cache
def _get_lemmatiser(language: str) -> Callable[[str], str]:
    profile, is_turkic = load_language_profile(language), has_dotless_i(language)
    find_lemma: Callable[[str], str | None]
    if language == "en":
        find_lemma = partial(find_english_lemma, look_up_lemma=_get_dictionary_lookup(language))
    else:
        find_lemma = partial(DefaultStrategy().get_lemma, lang=_get_dictionary_name(language))

    def lemmatise_form(raw_form: str) -> str:
        form = normalise_characters(raw_form)
        word = convert_to_lower_case(form, language)
        if word in profile.lemmas:
            return profile.lemmas[word]
        # simplemma would look up "Işık" as "işık".
        lemma = form and find_lemma(word if is_turkic and "I" in form else form)
        if not lemma or lemma == form:
            return raw_form
        # A function word is far more frequent than its homographs, such as Spanish "como" (I eat).
        # A capitalised lemma of a capitalised form is a German noun, such as "Waren".
        if word in profile.function_words and not (form.istitle() and lemma.istitle()):
            return lemma if lemma.lower() in profile.function_words else raw_form
        return lemma

    return lemmatise_form

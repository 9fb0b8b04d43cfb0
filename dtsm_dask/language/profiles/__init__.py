"""Per-language word lists and tokenisation rules.

To add a language, create ``<language code>.toml`` in this directory. All keys are optional:

- ``function_words``, ``abbreviations``, ``person_pronouns``, ``noun_homographs``,
  ``verb_homographs``, ``cased_names``: strings of whitespace-separated words.
- ``proclitics``, ``enclitics``: regular expressions, with straight apostrophes.
- ``has_ordinal_periods``: whether ordinals are written with a period, as in "3. Mai".
- ``extends``: the code of a language whose file supplies the keys that this one lacks.
- ``max_abbreviation_length``, ``needs_segmentation``, ``lemmas``: see ``LanguageProfile``.
"""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

lazy import stopwordsiso

from dtsm_dask.language.characters import normalise_characters

# Initials, and words with inner periods such as "e.g" and "U.S".
_DEFAULT_ABBREVIATION_PATTERN = r"^\p{Lu}$|^\pL{1,2}(\.\pL{1,2})+$"
_ORDINAL_PATTERN = r"^\d\d?$"
_MAX_ABBREVIATION_LENGTH = 4
_NO_MATCH = "(?!)"


@dataclass(frozen=True)
class LanguageProfile:
    """The word lists and tokenisation rules of one language.

    Attributes
    ----------
    function_words
        Closed-class words, for use as stop words. By default, the list of Stopwords ISO.
    person_pronouns
        The forms of the pronouns that refer to people, as subjects or objects.
    noun_homographs, verb_homographs
        The function words that are content words when tagged as common nouns, or as verbs.
    cased_names
        The proper nouns that differ from a function word only in case. Their terms keep the case.
    abbreviations
        Lower-case words after which a period rarely ends a sentence.
    abbreviation_pattern
        An RE2 pattern that matches further such words.
    max_abbreviation_length
        A period after a word of up to this length ends no sentence if lower case follows.
    proclitic_pattern, enclitic_pattern
        Match a separate token at the start of a word, or at its end.
    needs_segmentation
        Whether the language is written without spaces between words.
    lemmas
        The lemmas of the lower-case forms for which simplemma is wrong.
    """

    function_words: frozenset[str]
    person_pronouns: frozenset[str]
    noun_homographs: frozenset[str]
    verb_homographs: frozenset[str]
    cased_names: frozenset[str]
    abbreviations: frozenset[str]
    abbreviation_pattern: str
    max_abbreviation_length: int
    proclitic_pattern: re.Pattern[str]
    enclitic_pattern: re.Pattern[str]
    needs_segmentation: bool
    lemmas: Mapping[str, str]


@cache
def load_language_profile(language: str) -> LanguageProfile:
    """Return the profile for the code ``language``, which need not have a file."""
    entries = _read_entries(language)

    def parse_words(key: str) -> frozenset[str]:
        return frozenset(normalise_characters(entries.get(key, "")).split())

    abbreviation_pattern = _DEFAULT_ABBREVIATION_PATTERN
    if entries.get("has_ordinal_periods"):
        abbreviation_pattern += f"|{_ORDINAL_PATTERN}"
    if "function_words" not in entries:
        entries["function_words"] = " ".join(stopwordsiso.stopwords(language)).lower()
    return LanguageProfile(
        function_words=parse_words("function_words"),
        person_pronouns=parse_words("person_pronouns"),
        noun_homographs=parse_words("noun_homographs"),
        verb_homographs=parse_words("verb_homographs"),
        cased_names=parse_words("cased_names"),
        abbreviations=parse_words("abbreviations"),
        abbreviation_pattern=abbreviation_pattern,
        max_abbreviation_length=entries.get("max_abbreviation_length", _MAX_ABBREVIATION_LENGTH),
        proclitic_pattern=re.compile(entries.get("proclitics", _NO_MATCH), re.IGNORECASE),
        enclitic_pattern=re.compile(f"(?:{entries.get('enclitics', _NO_MATCH)})$", re.IGNORECASE),
        needs_segmentation=entries.get("needs_segmentation", False),
        lemmas=entries.get("lemmas", {}),
    )


def list_languages() -> list[str]:
    """Return the sorted codes of the languages that have function words."""
    names = (resource.name for resource in files(__name__).iterdir())
    codes = {name.removesuffix(".toml") for name in names if name.endswith(".toml")}
    return sorted(codes | stopwordsiso.langs() - {"no"})  # Its code here is "nb".


def load_thesis_stop_words() -> frozenset[str]:
    """Return the English stop words of Giesbrecht (2014), section 5.4."""
    lines = (files(__name__) / "thesis.txt").read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def _read_entries(language: str) -> dict[str, Any]:
    resource = files(__name__) / f"{language}.toml"
    entries = tomllib.loads(resource.read_text("utf-8")) if resource.is_file() else {}
    return _read_entries(entries["extends"]) | entries if "extends" in entries else entries

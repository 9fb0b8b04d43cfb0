"""The corpus's tokenisation rules in plain Python, so that a short query does not load Numba."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from dtsm_dask.language.profiles import load_language_profile
from dtsm_dask.language.segmenter import iterate_words, split_unspaced_runs

WORD_JOINERS = "-‐‑._\u200c\u200d·״"
"""The characters that are part of a word if they are between two word characters."""
APOSTROPHES = "'’"
"""The characters that are part of an adjacent word until ``split_clitics`` is applied."""
FIRST_UNCLASSIFIED_CODE_POINT = 0x20000
"""Code points from here on are treated as word characters: they are mostly CJK ideographs."""
UNSPACED_TERMINATORS = "。｡！？။។"
"""The marks that end a sentence even if no whitespace follows."""
TERMINATORS = f"!?…‼⁇⁈⁉।॥؟۔։።፧\N{GREEK QUESTION MARK}{UNSPACED_TERMINATORS}"
"""Sentence-final punctuation other than the period."""
CLOSING_BRACKETS = ")]}”」』）】》"
CLOSING_PUNCTUATION = f"{CLOSING_BRACKETS}\"'’“»«"

# Matches a token in a string of character classes: word, joiner, apostrophe or other.
_TOKEN_PATTERN = re.compile("a?w+(?:[ja]w+)*a?|.")
_INITIALS = re.compile(r"[^\W\d_]|[^\W\d_]{1,2}(\.[^\W\d_]{1,2})+")
_MAX_CLITICS_PER_SIDE = 2
_MAX_CLITIC_LENGTH = 10
_MAX_CACHED_WORDS = 1 << 16


@lru_cache(_MAX_CACHED_WORDS)
def tokenise_word(word: str, language: str) -> tuple[str, ...]:
    """Split ``word``, which has no whitespace, into the tokens that a corpus would have."""
    needs_segmentation = load_language_profile(language).needs_segmentation
    tokens: list[str] = []
    for index, part in enumerate(split_unspaced_runs(word) if needs_segmentation else [word]):
        if index % 2:
            tokens += iterate_words(part)
            continue
        for match in _TOKEN_PATTERN.finditer("".join(map(_classify_character, part))):
            tokens += split_clitics(part[match.start() : match.end()], language)
    return tuple(tokens)


def split_clitics(word: str, language: str) -> list[str]:
    """Split clitics and single quotation marks off ``word``, as in "does n't" and "l' homme".

    A word that is itself a clitic, as in tokenised text, keeps its apostrophe.
    """
    profile = load_language_profile(language)
    key = word.replace("’", "'")
    start, end = 0, len(word)
    # A clitic between two apostrophes is a quoted letter, as in "the 's' sound".
    if len(key) > 1 and key[0] == "'" and not profile.enclitic_pattern.fullmatch(key):
        start = 1
    if end - start > 1 and key[-1] == "'" and not profile.proclitic_pattern.fullmatch(key):
        end -= 1
    bounds = {0, start, end, len(word)}
    for _ in range(_MAX_CLITICS_PER_SIDE):
        if proclitic := profile.proclitic_pattern.match(key, start, end):
            bounds.add(start := proclitic.end())
        search_start = max(start + 1, end - _MAX_CLITIC_LENGTH)
        if enclitic := profile.enclitic_pattern.search(key, search_start, end):
            bounds.add(end := enclitic.start())
        if not (proclitic or enclitic) or key[start:end].isalpha():
            break
    return [word[first:last] for first, last in pairwise(sorted(bounds))]


def is_sentence_end(word: str, language: str) -> bool:
    """Return whether ``word`` ends in sentence-final punctuation, and is not an abbreviation."""
    word = word.rstrip(CLOSING_PUNCTUATION)
    if not word.endswith("."):
        return word.endswith(tuple(TERMINATORS))
    host, abbreviations = word[:-1], load_language_profile(language).abbreviations
    return not (host.lower() in abbreviations or _INITIALS.fullmatch(host))


def _classify_character(character: str) -> str:
    if character in WORD_JOINERS:
        return "j"
    if character in APOSTROPHES:
        return "a"
    is_word = unicodedata.category(character)[0] in "LMN"
    return "w" if is_word or ord(character) >= FIRST_UNCLASSIFIED_CODE_POINT else "o"

"""Normalise the characters that differ between spellings of the same word."""

import unicodedata

INVISIBLE_CHARACTERS = "\xad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"
"""The soft hyphen, zero-width spaces and bidirectional marks. ZWJ and ZWNJ are orthographic."""
LIGATURES = "ﬀﬁﬂﬃﬄﬅﬆ"

# Arabic presentation forms, and full-width and half-width forms.
_COMPATIBILITY_RANGES = (range(0xFB50, 0xFDF0), range(0xFE80, 0xFEFD), range(0xFF10, 0xFFA0))
_REPLACEMENTS = str.maketrans(
    {
        character: unicodedata.normalize("NFKC", character)
        for character in (*LIGATURES, "ſ", *(chr(c) for r in _COMPATIBILITY_RANGES for c in r))
    }
    | dict.fromkeys(f"{INVISIBLE_CHARACTERS}\N{ARABIC TATWEEL}", "")
    | {"’": "'", "ʼ": "'", "‐": "-", "‑": "-"}
)
_DOTLESS_I_LANGUAGES = frozenset({"tr", "az", "crh"})


def normalise_characters(word: str) -> str:
    """Return ``word`` in NFC, without invisible characters and typographic variants."""
    return word if word.isascii() else unicodedata.normalize("NFC", word.translate(_REPLACEMENTS))


def has_dotless_i(language: str) -> bool:
    """Return whether "ı" is the lower case of "I" in ``language``."""
    return language in _DOTLESS_I_LANGUAGES


def convert_to_lower_case(word: str, language: str) -> str:
    """Return the lower case of ``word``, which must be in NFC, by the rules of ``language``."""
    if has_dotless_i(language):
        word = word.replace("I", "ı")
    return word.replace("İ", "i").lower()  # `lower` would append a combining dot.

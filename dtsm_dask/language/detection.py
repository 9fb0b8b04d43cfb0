"""Recognise text that is plainly not English, by its script and its function words."""

import unicodedata
from collections import Counter
from collections.abc import Mapping

from dtsm_dask.language.profiles import list_languages, load_language_profile

# Function words are about 40% of English prose, but under 10% of some Turkish or Finnish.
_MAX_ENGLISH_FRACTION = 0.2
_MIN_FOREIGN_FRACTION = 0.1
_MIN_FOREIGN_RATIO = 2
_MAX_NON_ASCII_FRACTION = 0.25
_MIN_DISTINCT_WORDS = 4
_SCRIPT_LANGUAGES = frozendict(
    CJK="zh", HIRAGANA="ja", KATAKANA="ja", HANGUL="ko", THAI="th", LAO="lo", KHMER="km"
) | {"MYANMAR": "my"}
_MIN_KANA_FRACTION = 0.1


def detect_foreign_language(word_counts: Mapping[str, int]) -> str | None:
    """Return the language of a sample, or None unless it is plainly not English.

    ``word_counts`` has the frequency of each case-folded word. The result is "" for an
    unidentified language whose alphabet is not the English one.
    """
    total = sum(word_counts.values())
    english_words = load_language_profile("en").function_words
    english_count = sum(word_counts.get(word, 0) for word in english_words)
    if english_count >= _MAX_ENGLISH_FRACTION * total:
        return None
    script_counts = _count_scripts(word_counts)
    script = max(script_counts, key=script_counts.__getitem__)
    if script == "CJK" and script_counts["HIRAGANA"] > _MIN_KANA_FRACTION * script_counts[script]:
        return "ja"
    if script in _SCRIPT_LANGUAGES:
        return _SCRIPT_LANGUAGES[script]
    counts = {
        language: _count_function_words(word_counts, language) for language in list_languages()
    }
    language = max(counts, key=counts.__getitem__)
    if counts[language] >= max(_MIN_FOREIGN_FRACTION * total, _MIN_FOREIGN_RATIO * english_count):
        return language
    non_ascii_counts = [count for word, count in word_counts.items() if not word.isascii()]
    has_other_alphabet = len(non_ascii_counts) >= _MIN_DISTINCT_WORDS and (
        sum(non_ascii_counts) > _MAX_NON_ASCII_FRACTION * total
    )
    if not has_other_alphabet:
        return None
    return language if counts[language] > english_count else ""


def _count_scripts(word_counts: Mapping[str, int]) -> Counter[str]:
    """Count the letters by the first word of their Unicode name."""
    script_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        for letter in filter(str.isalpha, word):
            script_counts[unicodedata.name(letter, "").partition(" ")[0]] += count
    return script_counts


def _count_function_words(word_counts: Mapping[str, int], language: str) -> int:
    """Return 0 if too few distinct words match. Single letters are common in any data."""
    words = load_language_profile(language).function_words & word_counts.keys()
    if sum(len(word) > 1 for word in words) < _MIN_DISTINCT_WORDS:
        return 0
    return sum(word_counts[word] for word in words)

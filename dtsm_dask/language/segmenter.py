"""Word segmentation with ICU's dictionaries, for scripts that are written without spaces."""

import re
from collections.abc import Iterator
from functools import cache

lazy from icu4py.breakers import WordBreaker

UNSPACED_RANGES = (
    (0x0E01, 0x0E3A),  # Thai
    (0x0E40, 0x0E4E),
    (0x0E81, 0x0ECE),  # Lao
    (0x1000, 0x103F),  # Myanmar
    (0x1780, 0x17D3),  # Khmer
    (0x3005, 0x3007),  # Ideographic iteration marks
    (0x3041, 0x309A),  # Hiragana
    (0x309D, 0x309F),
    (0x30A1, 0x30FA),  # Katakana
    (0x30FC, 0x30FF),
    (0xFF66, 0xFF9F),
    (0x3400, 0x4DBF),  # Han
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
"""The first and last code point of each range of letters in such scripts."""

_MAX_MEAN_WORD_LENGTH = 7


def split_unspaced_runs(text: str) -> list[str]:
    """Split ``text`` so that the items at odd indices are the runs of ``UNSPACED_RANGES``."""
    return _compile_run_pattern().split(text)


def iterate_words(text: str) -> Iterator[str]:
    """Yield the words of ``text`` and the separators between them."""
    return iter(WordBreaker(text, ""))  # ICU selects the dictionary by script, not by locale.


def is_segmented(sample: str) -> bool:
    """Return whether spaces already separate the words of ``sample``."""
    parts = split_unspaced_runs(sample)
    runs, separators = parts[1::2], parts[2:-1:2]
    has_short_runs = sum(map(len, runs)) < _MAX_MEAN_WORD_LENGTH * len(runs)
    return has_short_runs and 2 * separators.count(" ") > len(separators)


@cache
def _compile_run_pattern() -> re.Pattern[str]:
    ranges = "".join(f"{chr(first)}-{chr(last)}" for first, last in UNSPACED_RANGES)
    return re.compile(f"([{ranges}]+)")

"""Remove what is not prose from a block of plain text.

Every edit is padded to its original length, so byte offsets into the block remain valid. Only the
lines that contain a trigger are decoded.
"""

import re
from collections import Counter
from functools import cache, partial
from itertools import takewhile

import numpy as np

from dtsm_dask.corpus.parsing.byte_search import find_offsets_after
from dtsm_dask.language.lemmatiser import is_dictionary_word
from dtsm_dask.language.markup import MARKUP_TRIGGERS, remove_markup
from dtsm_dask.language.profiles import load_language_profile
from dtsm_dask.utils.arrays import BoolArray, ByteArray, IntArray
from dtsm_dask.utils.jit import compile_kernel_no_refcount, to_unsigned

PADDING = b"\v"
"""Whitespace that does not make a line blank, so a removed line does not start a document."""
LINE_END_HYPHEN = r"[^\W\d_][-‐\xad¬] ?"

_HYPHEN_TRIGGERS = ("-\n", "- ", "‐", "¬")
_HYPHENATED_LINE_END = re.compile(rf"{LINE_END_HYPHEN}\n\Z")
_HYPHENATED_WORD = re.compile(
    r"(?<![^\W\d_])(?P<head>[^\W\d_]++)(?P<hyphen>[-‐\xad¬]) ?\n[ \t]*+(?P<tail>[^\W\d_]++)"
)
_MAX_LINE_END_BYTES = 12
_MAX_ID_LINES = 200
_MIN_ID_LINE_FRACTION = 0.9
_MIN_SPACED_ID_LINES = 5
_MAX_TITLE_LINES = 3
_MAX_ID_COLUMNS = 8
# A letter and a digit, as in "utt-001", so that numbers and words are not ids.
_SPACED_ID = r"(?=[!-~]*?[0-9])(?=[!-~]*?[A-Za-z])[!-~]{4,100}+ "


def clean_block(
    data: bytes, language: str, *, is_wrapped: bool, kept_line: re.Pattern[bytes] | None
) -> tuple[bytes, Counter[str]]:
    """Return ``data`` without markup, and the number of changes of each kind.

    If ``is_wrapped``, words that are hyphenated at line ends are joined. Lines that match
    ``kept_line`` are not changed.
    """
    byte_array = np.frombuffer(data, np.uint8)
    line_offsets = find_offsets_after(data, ord("\n"))
    has_trigger = np.zeros(len(line_offsets) - 1, bool)
    _mark_trigger_lines(byte_array, line_offsets, _build_pair_table(is_wrapped), has_trigger)
    counts: Counter[str] = Counter()
    join_word = partial(_join_hyphenated_word, language=language, counts=counts)
    parts: list[bytes | memoryview] = []
    view, copied_end, end = memoryview(data), 0, 0
    for start in line_offsets[:-1][has_trigger].tolist():
        if start < end or (kept_line and kept_line.match(data, start)):
            continue
        end = data.index(b"\n", start) + 1
        while is_wrapped and end < len(data) and _is_hyphenated(data, end):
            if kept_line and kept_line.match(data, end):
                break
            end = data.index(b"\n", end) + 1
        text = data[start : end - 1].decode()
        new_text = _HYPHENATED_WORD.sub(join_word, text) if "\n" in text else text
        if (new_text := remove_markup(new_text, counts)) != text:
            parts += [view[copied_end:start], new_text.encode().ljust(end - 1 - start, PADDING)]
            copied_end = end - 1
    return b"".join([*parts, view[copied_end:]]) if parts else data, counts


def infer_id_pattern(sample: str) -> str | None:
    """Return a pattern for the ids or labels that precede the text on each line of ``sample``."""
    lines = [line for line in sample.split("\n", _MAX_ID_LINES)[:_MAX_ID_LINES] if line.strip()]
    title_line_count = sum(1 for _ in takewhile(lambda line: "\t" not in line, lines))
    if title_line_count <= min(_MAX_TITLE_LINES, len(lines) / 2):
        lines = lines[title_line_count:]
    min_count = _MIN_ID_LINE_FRACTION * len(lines)
    for column_count in range(_MAX_ID_COLUMNS, 0, -1):
        pattern = rf"(?: ?[^ \t\n]++ ?\t){{{column_count}}}"
        texts = [line[match.end() :] for line in lines if (match := re.match(pattern, line))]
        if len(texts) >= min_count and 2 * sum(map(_is_running_text, texts)) > len(texts):
            return pattern
    ids = {match[0] for line in lines if (match := re.match(_SPACED_ID, line))}
    return _SPACED_ID if len(ids) >= max(min_count, _MIN_SPACED_ID_LINES) else None


def remove_ids(data: bytes, pattern: str) -> tuple[bytes, int]:
    """Return ``data`` with ``pattern`` removed from the line starts, and the number of matches."""
    return re.subn(f"(?m)^{pattern}".encode(), lambda match: PADDING * len(match[0]), data)


def _is_running_text(text: str) -> bool:
    return " " in text.strip() or not text.isascii()  # Chinese has no spaces.


def _is_hyphenated(data: bytes, line_end: int) -> bool:
    suffix = data[max(line_end - _MAX_LINE_END_BYTES, 0) : line_end].decode("utf-8", "ignore")
    return bool(_HYPHENATED_LINE_END.search(suffix))


def _join_hyphenated_word(match: re.Match[str], language: str, counts: Counter[str]) -> str:
    """Remove the line break, and also the hyphen unless the word is a compound."""
    head, tail, text = match["head"], match["tail"], match.string
    if match["hyphen"] in "-‐" and not is_dictionary_word(head + tail, language):
        start, end = match.span()
        has_other_hyphen = "-" in (text[start - 1 : start], text[end : end + 1])
        is_function_word = tail in load_language_profile(language).function_words
        if is_function_word and not has_other_hyphen:  # As in "pre- and post-war".
            return f"{head}- {tail}"
        has_two_words = is_dictionary_word(head, language) and is_dictionary_word(tail, language)
        if has_other_hyphen or has_two_words or tail.istitle():
            return f"{head}-{tail}"
    counts["hyphens at line ends"] += 1
    return head + tail


@cache
def _build_pair_table(is_wrapped: bool) -> BoolArray:
    """Return a flat mask of the byte pairs (previous, current) in which a trigger can end."""
    table = np.zeros((256, 256), bool)
    for trigger in MARKUP_TRIGGERS + (_HYPHEN_TRIGGERS if is_wrapped else ()):
        *previous_bytes, last_byte = trigger.encode()
        table[previous_bytes[-1] if previous_bytes else slice(None), last_byte] = True
    return table.ravel()


@compile_kernel_no_refcount
def _mark_trigger_lines(
    data: ByteArray, line_offsets: IntArray, pair_table: BoolArray, has_trigger: BoolArray
) -> None:
    for line in range(len(has_trigger)):
        is_found, previous_byte = False, to_unsigned(0)
        for offset in range(to_unsigned(line_offsets[line]), to_unsigned(line_offsets[line + 1])):
            byte = to_unsigned(data[offset])
            is_found |= pair_table[previous_byte << to_unsigned(8) | byte]
            previous_byte = byte
        has_trigger[line] = is_found

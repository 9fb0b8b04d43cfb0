"""Rule-based sentence boundary detection for tokenised plain text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.language.markup import SENTENCE_SEPARATOR
from dtsm_dask.language.profiles import LanguageProfile
from dtsm_dask.language.query_tokeniser import (
    APOSTROPHES,
    CLOSING_BRACKETS,
    CLOSING_PUNCTUATION,
    TERMINATORS,
    UNSPACED_TERMINATORS,
)
from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.utils.arrow import is_in, match_pattern, to_bool_array
from dtsm_dask.utils.jit import compile_kernel, to_signed

# Bit flags of a segment.
_PERIOD = 1 << 0
_TERMINATOR = 1 << 1  # Sentence-final punctuation other than the period.
_CLOSING_PUNCTUATION = 1 << 2
_TRAILING_SPACE = 1 << 3
_LINE_BREAK = 1 << 4
_ABBREVIATION = 1 << 5
_LOWER_CASE = 1 << 6
_SENTENCE_STARTER = 1 << 7  # A capitalised function word.
_POSSIBLE_ABBREVIATION = 1 << 8
_CONTINUATION = 1 << 9  # Punctuation that cannot start a sentence.
_PUNCTUATION_FLAGS = frozendict(
    {
        _PERIOD: ".",
        _TERMINATOR: TERMINATORS,
        _CLOSING_PUNCTUATION: CLOSING_PUNCTUATION,
        _TRAILING_SPACE: UNSPACED_TERMINATORS,
        _CONTINUATION: f"{CLOSING_BRACKETS}{TERMINATORS.replace('…', '')},;",
    }
)

# States: the condition under which the next segment starts a sentence, from strictest to weakest.
_BREAK_NEVER, _BREAK_IF_STARTER, _BREAK_UNLESS_LOWER_CASE, _BREAK_ALWAYS = range(4)


def find_sentence_breaks(
    segments: EncodedSegments, forms: pa.Array, profile: LanguageProfile, *, split_lines: bool
) -> IntArray:
    """Return the positions of the segments that start a sentence.

    ``forms`` is ``segments.distinct`` without whitespace. If ``split_lines`` is true, every newline
    also ends a sentence.
    """
    has_whitespace = to_bool_array(pc.not_equal(forms, segments.distinct))
    has_line_break = np.zeros(len(forms), bool)
    for separator in (SENTENCE_SEPARATOR, "\n") if split_lines else (SENTENCE_SEPARATOR,):
        has_line_break |= to_bool_array(pc.match_substring(segments.distinct, separator))
    words = pc.utf8_ltrim(forms, APOSTROPHES)
    is_lower_case = to_bool_array(pc.utf8_is_lower(pc.utf8_slice_codeunits(words, 0, 1)))
    is_listed_abbreviation = is_in(pc.utf8_lower(words), profile.abbreviations)
    is_abbreviation = is_listed_abbreviation | match_pattern(words, profile.abbreviation_pattern)
    word_lengths = pc.utf8_length(words).to_numpy()
    starters = frozenset(word.capitalize() for word in profile.function_words if len(word) > 1)
    flag_table = (
        _TRAILING_SPACE * has_whitespace
        | _LINE_BREAK * has_line_break
        | _ABBREVIATION * is_abbreviation
        | _POSSIBLE_ABBREVIATION * (word_lengths <= profile.max_abbreviation_length)
        | _LOWER_CASE * is_lower_case
        | _SENTENCE_STARTER * is_in(words, starters)
    ).astype(np.uint16)
    short_indices = np.flatnonzero(word_lengths <= 1)
    short_forms = forms.take(short_indices)
    for flag, marks in _PUNCTUATION_FLAGS.items():
        flag_table[short_indices[is_in(short_forms, [*marks])]] |= flag
    breaks = np.empty(len(segments.codes) + 1, np.int32)
    return breaks[: _write_sentence_breaks(segments.codes, flag_table, breaks)]


@compile_kernel
def _write_sentence_breaks(codes: IntArray, flag_table: IntArray, breaks: IntArray) -> int:
    """Fill ``breaks`` and return the number of valid entries."""
    count, state, previous_flags = 0, _BREAK_NEVER, 0
    for position in range(len(codes)):
        flags = to_signed(flag_table[codes[position]])
        if previous_flags & _LINE_BREAK or (
            state != _BREAK_NEVER
            and previous_flags & _TRAILING_SPACE
            and not flags & _CONTINUATION
            and (
                state == _BREAK_ALWAYS
                or (state == _BREAK_UNLESS_LOWER_CASE and not flags & _LOWER_CASE)
                or (state == _BREAK_IF_STARTER and flags & _SENTENCE_STARTER)
            )
        ):
            breaks[count] = position
            count += 1
            state = _BREAK_NEVER
        if flags & _PERIOD:
            if previous_flags & _PERIOD:  # An ellipsis.
                state = _BREAK_UNLESS_LOWER_CASE
            elif previous_flags & _ABBREVIATION and not previous_flags & _TRAILING_SPACE:
                state = _BREAK_IF_STARTER
            elif previous_flags & _POSSIBLE_ABBREVIATION and not previous_flags & _TRAILING_SPACE:
                state = _BREAK_UNLESS_LOWER_CASE
            else:
                state = _BREAK_ALWAYS
        elif flags & _TERMINATOR:
            state = _BREAK_ALWAYS
        elif (
            flags & _CLOSING_PUNCTUATION
            and state != _BREAK_NEVER
            and (flags & _CONTINUATION or not previous_flags & _TRAILING_SPACE)
        ):
            state = min(state, _BREAK_UNLESS_LOWER_CASE)  # As in: "Why?" he asked.
            flags |= previous_flags & _TRAILING_SPACE  # No space follows "。」".
        else:
            state = _BREAK_NEVER
        previous_flags = flags
    return count

"""Rule-based tokenisation of plain text."""

import unicodedata
from functools import cache

import numpy as np

from dtsm_dask.language.query_tokeniser import (
    APOSTROPHES,
    FIRST_UNCLASSIFIED_CODE_POINT,
    WORD_JOINERS,
)
from dtsm_dask.language.segmenter import UNSPACED_RANGES, iterate_words
from dtsm_dask.utils.arrays import BoolArray, ByteArray, IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import compile_inline, compile_kernel, to_signed

# Character classes. Two characters are in one token if their classes sum to `_MIN_JOINED_SUM`.
_OTHER, _UNSPACED, _SPACE, _JOINER, _APOSTROPHE, _WORD = range(6)
_MIN_JOINED_SUM = _APOSTROPHE + _WORD
_CLASS_TABLE_SIZE = UNSPACED_RANGES[-1][1] + 1


def find_token_offsets(data: bytes, *, needs_segmentation: bool = False) -> IntArray:
    """Return the int32 byte offset of each token in the UTF-8 ``data``, and then ``len(data)``.

    A token is a word or a single other character, and includes its trailing whitespace. A hyphen
    or period between two word characters, and an apostrophe next to one, is part of the word.
    With ``needs_segmentation``, text in scripts without spaces is split into words.
    """
    offsets = allocate_pooled_array((len(data) + 1,), np.int32)
    class_table = _build_class_table(needs_segmentation)
    offsets = offsets[: _write_token_offsets(np.frombuffer(data, np.uint8), class_table, offsets)]
    return offsets[~_mask_word_continuations(data)[offsets]] if needs_segmentation else offsets


def _mask_word_continuations(data: bytes) -> BoolArray:
    """Mask the byte offsets, up to ``len(data)``, of the unspaced letters that continue a word."""
    code_points = np.frombuffer(data.decode().encode("utf-32-le"), "<u4")
    is_unspaced = _build_class_table(True).take(code_points, mode="clip") == _UNSPACED
    is_unspaced &= code_points < _CLASS_TABLE_SIZE
    masked_text = np.where(is_unspaced, code_points, ord(" ")).tobytes().decode("utf-32-le")
    word_ends = np.fromiter(map(len, iterate_words(masked_text)), np.int32).cumsum(dtype=np.int32)
    is_continuation = np.append(False, is_unspaced[:-1] & is_unspaced[1:])
    is_continuation[word_ends[:-1]] = False
    byte_mask = np.zeros(len(data) + 1, bool)
    is_lead_byte = np.frombuffer(data, np.uint8) & 0xC0 != 0x80
    byte_mask[:-1][is_lead_byte] = is_continuation
    return byte_mask


@cache
def _build_class_table(needs_segmentation: bool) -> ByteArray:
    """Return the character class of each code point below ``_CLASS_TABLE_SIZE``."""
    categories = np.full(_CLASS_TABLE_SIZE, "L")
    categories[:FIRST_UNCLASSIFIED_CODE_POINT] = [
        unicodedata.category(chr(code_point))[0]
        for code_point in range(FIRST_UNCLASSIFIED_CODE_POINT)
    ]
    class_table = np.where(np.isin(categories, ["L", "M", "N"]), _WORD, _OTHER).astype(np.uint8)
    class_table[categories == "Z"] = _SPACE
    class_table[[*map(ord, "\t\n\v\f\r\x85")]] = _SPACE
    class_table[[*map(ord, WORD_JOINERS)]] = _JOINER
    class_table[[*map(ord, APOSTROPHES)]] = _APOSTROPHE
    for first, last in UNSPACED_RANGES if needs_segmentation else ():
        class_table[first : last + 1] = _UNSPACED
    return class_table


@compile_inline
def _classify_character(data: ByteArray, offset: int, class_table: ByteArray) -> tuple[int, int]:
    """Return the class and the size in bytes of the UTF-8 character at ``offset``."""
    lead_byte = to_signed(data[offset])
    if lead_byte < 0x80:
        return to_signed(class_table[lead_byte]), 1
    size = 2 if lead_byte < 0xE0 else 3 if lead_byte < 0xF0 else 4
    code_point = lead_byte & (0xFF >> (size + 1))
    for i in range(offset + 1, offset + size):
        code_point = code_point << 6 | to_signed(data[i]) & 0x3F
    return to_signed(class_table[code_point]) if code_point < _CLASS_TABLE_SIZE else _WORD, size


@compile_kernel
def _write_token_offsets(data: ByteArray, class_table: ByteArray, offsets: IntArray) -> int:
    """Fill ``offsets`` and return the number of valid entries."""
    offsets[0] = 0
    count, offset, previous_class = 1, 0, _OTHER
    while offset < len(data):
        lead_byte = data[offset]
        if lead_byte < 0x80:
            current_class, size = to_signed(class_table[lead_byte]), 1
        else:
            current_class, size = _classify_character(data, offset, class_table)
        if current_class == _JOINER and previous_class == _WORD and offset + size < len(data):
            next_class = _classify_character(data, offset + size, class_table)[0]
            current_class = _WORD if next_class == _WORD else _OTHER
        # Branchless, because word boundaries are unpredictable.
        offsets[count] = offset
        count += (
            (offset > 0)
            & (current_class != _SPACE)
            & (current_class + previous_class < _MIN_JOINED_SUM)
        )
        previous_class = current_class
        offset += size
    offsets[count] = len(data)
    return count + 1

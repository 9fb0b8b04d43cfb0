"""Split XML before each tag, except inside word elements (``w``, ``c`` and ``pc``)."""

import numpy as np

from dtsm_dask.corpus.parsing.byte_search import find_offsets_after
from dtsm_dask.utils.arrays import BoolArray, ByteArray, IntArray
from dtsm_dask.utils.jit import (
    compile_inline_no_refcount,
    compile_kernel_no_refcount,
    to_signed,
    to_unsigned,
)

_LESS_THAN, _GREATER_THAN, _SLASH, _COLON = b"<>/:"
_EXCLAMATION_MARK, _QUESTION_MARK, _HYPHEN, _LEFT_BRACKET, _RIGHT_BRACKET = b"!?-[]"
_DOUBLE_QUOTE, _SINGLE_QUOTE, _SPACE, _NEWLINE = b"\"' \n"
_LETTER_W, _LETTER_C, _LETTER_P = b"wcp"


def split_at_tags(data: bytes, *, allow_unclosed: bool = True) -> tuple[IntArray, BoolArray]:
    """Return the ``n + 1`` offsets of the ``n`` segments, and a mask of the word elements.

    An unclosed word element extends to the end of ``data``. It counts as a word only if
    ``allow_unclosed`` is true.
    """
    tag_offsets = find_offsets_after(data, _LESS_THAN)[1:]
    offsets = np.zeros(len(tag_offsets) + 2, np.int32)
    is_word = np.zeros(len(tag_offsets) + 1, bool)
    segment_count = _write_segment_offsets(
        np.frombuffer(data, np.uint8), tag_offsets, offsets, is_word, allow_unclosed
    )
    return offsets[: segment_count + 1], is_word[:segment_count]


def strip_word_elements(data: bytes) -> bytes:
    """Replace each run of word elements with the letter ``w``, preserving line numbers."""
    output = np.empty(len(data), np.uint8)
    # An unclosed word element stays in the output, so that the XML parser reports its line.
    offsets, is_word = split_at_tags(data, allow_unclosed=False)
    return output[: _copy_markup(np.frombuffer(data, np.uint8), offsets, is_word, output)].tobytes()


@compile_inline_no_refcount
def _is_word_element_name(data: ByteArray, offset: int) -> bool:
    name_start = offset
    while (
        offset < len(data)
        and data[offset] > _SPACE
        and data[offset] != _SLASH
        and data[offset] != _GREATER_THAN
    ):
        offset += 1
        if data[offset - 1] == _COLON:
            name_start = offset
    name_length = offset - name_start
    if name_length == 1:
        return bool(data[name_start] == _LETTER_W or data[name_start] == _LETTER_C)
    return bool(
        name_length == 2 and data[name_start] == _LETTER_P and data[name_start + 1] == _LETTER_C
    )


@compile_inline_no_refcount
def _is_word_end_tag(data: ByteArray, offset: int) -> bool:
    return offset < len(data) and data[offset] == _SLASH and _is_word_element_name(data, offset + 1)


@compile_inline_no_refcount
def _is_empty_element(data: ByteArray, offset: int) -> bool:
    open_quote = 0
    while offset < len(data) and (open_quote != 0 or data[offset] != _GREATER_THAN):
        if data[offset] == open_quote:
            open_quote = 0
        elif open_quote == 0 and (data[offset] == _DOUBLE_QUOTE or data[offset] == _SINGLE_QUOTE):
            open_quote = to_signed(data[offset])
        offset += 1
    return bool(data[offset - 1] == _SLASH)


@compile_inline_no_refcount
def _find_unparsed_section_end(data: ByteArray, offset: int) -> int:
    """Return the offset of the ``>`` that ends the comment, CDATA section or processing
    instruction at ``offset``, or 0 if none starts there."""
    if data[offset] == _QUESTION_MARK:
        terminator, terminator_count = _QUESTION_MARK, 1
        offset += 2
    elif data[offset + 1] == _HYPHEN or data[offset + 1] == _LEFT_BRACKET:
        terminator, terminator_count = _HYPHEN if data[offset + 1] == _HYPHEN else _RIGHT_BRACKET, 2
        offset += 5
    else:
        return 0
    while offset < len(data) and not (
        data[offset] == _GREATER_THAN
        and data[offset - 1] == terminator
        and data[offset - terminator_count] == terminator
    ):
        offset += 1
    return offset


@compile_kernel_no_refcount
def _write_segment_offsets(
    data: ByteArray,
    tag_offsets: IntArray,
    offsets: IntArray,
    is_word: BoolArray,
    allow_unclosed: bool,
) -> int:
    """Fill ``offsets`` and ``is_word``, and return the number of segments.

    ``tag_offsets`` holds the offset after each ``<``.
    """
    segment_count, word_depth, skip_until = 1, 0, 0
    for i in range(len(tag_offsets)):
        offset = to_signed(tag_offsets[i])
        if offset <= skip_until or offset + 1 >= len(data):
            continue
        if word_depth == 0 and offset > 1:
            offsets[segment_count] = offset - 1
            segment_count += 1
        if data[offset] == _EXCLAMATION_MARK or data[offset] == _QUESTION_MARK:
            skip_until = _find_unparsed_section_end(data, offset)
        elif _is_word_element_name(data, offset):
            is_word[segment_count - 1] = True
            # Fast path: almost every word ends at the next tag, so its attributes are not scanned.
            if (
                word_depth == 0
                and i + 1 < len(tag_offsets)
                and _is_word_end_tag(data, tag_offsets[i + 1])
            ):
                skip_until = tag_offsets[i + 1]
            elif not _is_empty_element(data, offset):
                word_depth += 1
        elif _is_word_end_tag(data, offset):
            word_depth = max(word_depth - 1, 0)
    offsets[segment_count] = len(data)
    is_word[segment_count - 1] &= word_depth == 0 or allow_unclosed
    return segment_count


@compile_kernel_no_refcount
def _copy_markup(data: ByteArray, offsets: IntArray, is_word: BoolArray, output: ByteArray) -> int:
    """Write the result of ``strip_word_elements`` to ``output``, and return its size in bytes."""
    output_size = run_start = 0
    while run_start < len(is_word):
        run_end = run_start + 1
        while run_end < len(is_word) and is_word[run_end] == is_word[run_start]:
            run_end += 1
        start, stop = to_unsigned(offsets[run_start]), to_unsigned(offsets[run_end])
        if is_word[run_start]:
            newline_count = 0
            for offset in range(start, stop):
                newline_count += data[offset] == _NEWLINE
            for i in range(newline_count + 1):
                output[output_size + i] = _NEWLINE if i else _LETTER_W
            output_size += newline_count + 1
        else:
            for offset in range(start, stop):
                output[output_size] = data[offset]
                output_size += 1
        run_start = run_end
    return output_size

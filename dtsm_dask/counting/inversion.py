"""Sort a block's tokens by word, and its arcs by head, with a counting sort.

A word's code is 1 + its id, and 0 is for any other token. With that, the codes of the default
vocabulary fit in 16 bits.
"""

from typing import NamedTuple

import numpy as np

from dtsm_dask.utils.arrays import BoolArray, IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import compile_kernel


class TokenLinks(NamedTuple):
    """Arrays of shape (token_count,).

    Attributes
    ----------
    codes
        The code of each token's word.
    is_skipped
        Whether the words on both sides of the token are neighbours.
    relations, offsets
        The code of the token's relation or 0, and the distance to its head.
    """

    codes: IntArray
    is_skipped: BoolArray
    relations: IntArray
    offsets: IntArray


class Occurrences(NamedTuple):
    """A row per word token, sorted by ``key``, its word id, and then by position."""

    key: IntArray
    position: IntArray
    left: IntArray
    right: IntArray
    head: IntArray
    relation: IntArray
    offset: IntArray


class Dependents(NamedTuple):
    """A row per arc, sorted by ``key``, the word id of its head."""

    key: IntArray
    dependent: IntArray
    relation: IntArray


def invert_tokens(
    links: TokenLinks, sentence_ends: IntArray, word_count: int
) -> tuple[Occurrences, Dependents]:
    word_counts, head_counts = np.zeros((2, word_count + 1), np.int64)
    _count_codes(links, word_counts, head_counts)
    code_dtype, relation_dtype = links.codes.dtype, links.relations.dtype
    word_ids = np.arange(word_count, dtype=code_dtype)
    word_keys, head_keys = word_ids.repeat(word_counts[1:]), word_ids.repeat(head_counts[1:])
    dtypes = (np.int32, code_dtype, code_dtype, code_dtype, relation_dtype, np.int8)
    occurrences = Occurrences(
        word_keys, *(allocate_pooled_array(word_keys.shape, d) for d in dtypes)
    )
    columns = (allocate_pooled_array(head_keys.shape, d) for d in (code_dtype, relation_dtype))
    dependents = Dependents(head_keys, *columns)
    word_rows, head_rows = (
        np.cumsum(counts) - counts - counts[0] for counts in (word_counts, head_counts)
    )
    _scatter_tokens(
        links, sentence_ends.astype(np.int64), word_rows, head_rows, occurrences, dependents
    )
    return occurrences, dependents


@compile_kernel
def _count_codes(links: TokenLinks, word_counts: IntArray, head_counts: IntArray) -> None:
    codes, _, relations, offsets = links
    for position in range(len(codes)):
        word_counts[codes[position]] += 1
        head_counts[codes[position + offsets[position]]] += relations[position] > 0


@compile_kernel
def _scatter_tokens(
    links: TokenLinks,
    sentence_ends: IntArray,
    word_rows: IntArray,
    head_rows: IntArray,
    occurrences: Occurrences,
    dependents: Dependents,
) -> None:
    """Fill the columns. ``word_rows`` and ``head_rows`` hold the next row of each code."""
    codes, is_skipped, relations, offsets = links
    _, positions, left_codes, right_codes, head_codes, word_relations, word_offsets = occurrences
    _, dependent_codes, head_relations = dependents
    sentence_start = 0
    for sentence_end in sentence_ends:
        previous_code, previous_row = np.int64(0), 0
        for position in range(sentence_start, sentence_end):
            code = np.int64(codes[position])
            if code == 0:
                previous_code *= is_skipped[position]
                continue
            row, relation = word_rows[code], relations[position]
            word_rows[code] += 1
            positions[row], left_codes[row], right_codes[row] = position, previous_code, 0
            word_relations[row], word_offsets[row], head_codes[row] = relation, offsets[position], 0
            if previous_code:
                right_codes[previous_row] = code
            previous_code, previous_row = code, row
            if relation:
                head_codes[row] = head_code = codes[position + offsets[position]]
                dependent_codes[head_rows[head_code]] = code
                head_relations[head_rows[head_code]] = relation
                head_rows[head_code] += 1
        sentence_start = sentence_end

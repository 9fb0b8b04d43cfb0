"""The loops over a block, which run the rules on each sentence and split the types by tag."""

from typing import NamedTuple

from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import records as r
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.attachment import attach_chunks
from dtsm_dask.syntax.chunker import find_chunks
from dtsm_dask.syntax.records import MAX_SEGMENT_LENGTH, PADDING, Chunk, Clause, Token
from dtsm_dask.syntax.tagger import tag_tokens
from dtsm_dask.utils.arrays import IntArray


class BlockArrays(NamedTuple):
    """The inputs and outputs of ``parse_sentences``.

    Attributes
    ----------
    type_ids, sentence_ends
        As in a token table.
    type_tags, type_features
        The most likely tag and the features of each type.
    tags, heads, relations
        The output for each token. ``heads`` is 1-based in the sentence.
    indices
        A buffer of ``BUFFER_LENGTH`` token indices, for the segment being collected.
    """

    type_ids: IntArray
    sentence_ends: IntArray
    type_tags: IntArray
    type_features: IntArray
    tags: IntArray
    heads: IntArray
    relations: IntArray
    indices: IntArray


def parse_sentences(
    block: BlockArrays,
    tokens: list[Token],
    chunks: list[Chunk],
    clauses: list[Clause],
) -> None:
    """Fill the outputs of ``block``. ``tokens``, ``chunks`` and ``clauses`` are zeroed buffers.

    Quotation marks are skipped, and text in brackets is parsed as a separate segment, so that
    neither separates a subject from its verb.
    """
    for index in range(PADDING):
        tokens[index].tag = t.BOUNDARY
        chunks[index].kind = r.BOUNDARY
    start = 0
    for end in block.sentence_ends:
        count, depth, bracket_start = 0, 0, 0
        is_quoted = False  # Whether a single quotation mark is open.
        for index in range(start, end):
            tag = block.type_tags[block.type_ids[index]]
            if tag == t.QUOTE and block.type_features[block.type_ids[index]] & f.APOSTROPHE:
                if index > start and not is_quoted and block.tags[index - 1] & (t.NNS | t.NNP):
                    tag = t.POS
                else:
                    is_quoted = not is_quoted
            block.tags[index], block.heads[index], block.relations[index] = tag, 0, r.NO_RELATION
            first = -1  # The start in `indices` of a segment that this token completes.
            if tag == t.LEFT_BRACKET:
                bracket_start = bracket_start if depth else count
                depth += 1
            elif tag == t.RIGHT_BRACKET:
                first = bracket_start if depth == 1 else -1
                depth = max(depth - 1, 0)
            elif tag != t.QUOTE:
                block.indices[count] = index
                count += 1
            if count == MAX_SEGMENT_LENGTH:
                first, depth = 0, 0
            if first >= 0:
                _parse_segment(block, first, count, start, tokens, chunks, clauses)
                count = first
        root = _parse_segment(block, 0, count, start, tokens, chunks, clauses)
        if root:
            block.relations[block.indices[root - PADDING]] = r.ROOT
        start = end


def _parse_segment(
    block: BlockArrays,
    first: int,
    last: int,
    sentence_start: int,
    tokens: list[Token],
    chunks: list[Chunk],
    clauses: list[Clause],
) -> int:
    """Parse the tokens ``block.indices[first:last]``, and return the root's index in ``tokens``."""
    offset, end = first - PADDING, last - first + PADDING
    for position in range(PADDING, end + PADDING):
        token = tokens[position]
        token.head, token.relation = 0, r.NO_RELATION
        if position >= end:
            token.tag, token.features = t.BOUNDARY, 0
        else:
            index = block.indices[offset + position]
            token.tag, token.features = (
                block.tags[index],
                block.type_features[block.type_ids[index]],
            )
    tag_tokens(tokens, end)
    root = attach_chunks(tokens, chunks, find_chunks(tokens, end, chunks), clauses[0])
    for position in range(PADDING, end):
        token, index = tokens[position], block.indices[offset + position]
        block.tags[index] = token.tag
        if token.head:
            block.heads[index] = block.indices[offset + token.head] - sentence_start + 1
            block.relations[index] = token.relation
    return root


def split_types(
    type_ids: IntArray, tags: IntArray, last_pairs: IntArray, pairs: IntArray, pair_ids: IntArray
) -> int:
    """Number the distinct (type, tag) pairs by first occurrence, and return their count.

    ``pair_ids`` receives each token's pair. A row of ``pairs`` holds the type, the tag and the
    type's previous pair. ``last_pairs``, initially -1, holds the start of each such linked list.
    """
    count = 0
    for index in range(len(type_ids)):
        type_id, tag = type_ids[index], tags[index]
        pair = last_pairs[type_id]
        while pair >= 0 and pairs[pair, 1] != tag:
            pair = pairs[pair, 2]
        if pair < 0:
            pairs[count, 0], pairs[count, 1], pairs[count, 2] = type_id, tag, last_pairs[type_id]
            last_pairs[type_id] = pair = count
            count += 1
        pair_ids[index] = pair
    return count

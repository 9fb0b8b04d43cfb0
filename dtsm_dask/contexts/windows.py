"""Proximity contexts: the words in a window around the target, or the target's document."""

from collections.abc import Callable, Iterator

import numpy as np

from dtsm_dask.contexts.base import Cooccurrences, TextBlock

NAME_SLOT = "name"
_NAME_WINDOW = 2


def format_offset(offset: int) -> str:
    return f"{offset:+}"


def format_direction(offset: int) -> str:
    return format_offset(1 if offset > 0 else -1)


def find_window_pairs(
    block: TextBlock,
    window: int,
    is_ramped: bool = False,
    format_slot: Callable[[int], str] = lambda offset: "",
) -> Iterator[Cooccurrences]:
    """Yield the word pairs within a sentence at distances 1 to ``window``, in both directions.

    The weight is ``window - distance + 1`` if ``is_ramped``, and otherwise 1. ``format_slot`` maps
    the context's signed offset from the target to a slot name.
    """
    word_ids, sentence_ends = block.vocabulary.encode_sequence(block.sequence)
    sentence_lengths = np.diff(sentence_ends, prepend=0)
    max_distances = sentence_ends.repeat(sentence_lengths) - np.arange(1, len(word_ids) + 1)
    positions = np.arange(len(word_ids))
    for distance in range(1, window + 1):
        positions = positions[max_distances[positions] >= distance]
        left_ids, right_ids = word_ids[positions], word_ids[positions + distance]
        weight = window - distance + 1 if is_ramped else 1
        yield Cooccurrences(left_ids, right_ids, format_slot(distance), weight)
        yield Cooccurrences(right_ids, left_ids, format_slot(-distance), weight)


def find_hal_pairs(block: TextBlock, window: int) -> Iterator[Cooccurrences]:
    """Yield the pairs of a ramped window, with the context's side as the slot."""
    return find_window_pairs(block, window, is_ramped=True, format_slot=format_direction)


def find_hal_and_name_pairs(block: TextBlock, window: int) -> Iterator[Cooccurrences]:
    """Yield the HAL pairs, and each name with the nearest names of its sentence, at any distance.

    The words next to a name show its class, such as city. The other names show which city it is.
    """
    yield from find_hal_pairs(block, window)
    tokens, type_ids = block.sequence.tokens, block.vocabulary.get_type_ids(block.sequence)
    positions = np.flatnonzero((block.mask_name_types() & (type_ids >= 0))[tokens])
    word_ids = type_ids[tokens[positions]]
    name_counts = np.diff(positions.searchsorted(block.sequence.sentence_ends), prepend=0)
    sentences = np.arange(len(name_counts)).repeat(name_counts)
    targets, contexts = [], []
    for distance in range(1, _NAME_WINDOW + 1):
        is_pair = sentences[:-distance] == sentences[distance:]
        left_ids, right_ids = word_ids[:-distance][is_pair], word_ids[distance:][is_pair]
        targets += [left_ids, right_ids]
        contexts += [right_ids, left_ids]
    yield Cooccurrences(np.concatenate(targets), np.concatenate(contexts), NAME_SLOT)


def find_document_pairs(block: TextBlock, window: int) -> Iterator[Cooccurrences]:
    """Yield each word with the corpus-wide index of its document. ``window`` is unused."""
    word_ids, sentence_ends = block.vocabulary.encode_sequence(block.sequence)
    first_sentences = block.table.documents["sentence"].to_numpy()
    # The index is -1 for sentences that continue a document of an earlier block.
    local_indices = np.searchsorted(first_sentences, np.arange(len(sentence_ends)), "right") - 1
    document_indices = block.document_offset + local_indices
    yield Cooccurrences(word_ids, document_indices.repeat(np.diff(sentence_ends, prepend=0)))

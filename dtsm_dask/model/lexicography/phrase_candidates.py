"""Count the pairs of words that at most two stop words separate, in bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.model.lexicography.block import CorpusBlock, find_sorted
from dtsm_dask.model.lexicography.corpus import Corpus
from dtsm_dask.model.lexicography.sketches import compute_log_dice
from dtsm_dask.store.postings import SKIPPED_ID
from dtsm_dask.utils.arrays import FloatArray, IntArray
from dtsm_dask.utils.arrow import match_pattern
from dtsm_dask.vocabulary.terms import fold_case_array

_MAX_GAP = 2
_LANGUAGES_WITH_CAPITALISED_NOUNS = ("de", "lb")
_BATCH_KEYS = 1 << 22
_MAX_DISTINCT_KEYS = 1 << 21


class Candidate(NamedTuple):
    """A pair of words. ``is_name`` is true if it is capitalised in most occurrences."""

    first_id: int
    gap_words: list[str]
    last_id: int
    pair_count: int
    is_name: bool


def find_candidates(corpus: Corpus, count: int, min_count: int, names: bool) -> list[Candidate]:
    """Return the ``count`` pairs with the highest salience. Without ``names``, names come last."""
    frequencies = corpus.frequencies
    # Code 0 is for no gap word. The limit keeps the keys within 63 bits.
    max_gap_codes = int((np.iinfo(np.int64).max / 2 / len(frequencies) ** 2) ** (1 / _MAX_GAP))
    gap_words = ["", *sorted(corpus.stored.read_stop_words())][:max_gap_codes]
    shape = (len(frequencies), len(frequencies), *[len(gap_words)] * _MAX_GAP)
    key_arrays = (
        _list_keys(block, pa.array(gap_words), shape, corpus.stored.settings.language)
        for block in corpus.iterate_blocks("phrases: counting")
    )
    flagged_keys, flagged_counts = _count_keys(key_arrays)
    keys, rows = np.unique(flagged_keys >> 1, return_inverse=True)
    counts = np.bincount(rows, flagged_counts)
    is_name = 2 * np.bincount(rows, flagged_counts * (flagged_keys & 1)) > counts
    first_ids, last_ids, *gaps = map(np.asarray, np.unravel_index(keys, shape))
    rows = np.flatnonzero((counts >= min_count) & (first_ids != last_ids))
    scores = compute_log_dice(
        counts[rows], frequencies[first_ids[rows]], frequencies[last_ids[rows]]
    )
    return [
        Candidate(
            int(first_ids[row]),
            [gap_words[gap[row]] for gap in gaps if gap[row]],
            int(last_ids[row]),
            int(counts[row]),
            bool(is_name[row]),
        )
        for row in rows[
            np.lexsort((-compute_salience(scores, counts[rows]), is_name[rows] & (not names)))[
                :count
            ]
        ]
    ]


def compute_salience(log_dice: FloatArray, counts: FloatArray) -> FloatArray:
    """Return logDice + log2(count) / 4. By logDice alone, rare foreign terms would lead."""
    return np.asarray(log_dice + np.log2(counts) / 4)


def _list_keys(
    block: CorpusBlock, gap_words: pa.Array, shape: tuple[int, ...], language: str
) -> IntArray:
    """Return 2 × the flat index in ``shape`` of each pair, plus 1 if it has a name's case."""
    forms = block.read_type_table(["form"])["form"].combine_chunks()
    gap_codes = pc.index_in(fold_case_array(forms), gap_words).fill_null(0).to_numpy()
    is_capitalised = match_pattern(forms, r"\p{Lu}")
    types = block.read_all_types()
    word_ids = block.type_words.take(types)
    unit_positions, _, unit_words = block.units
    word_ids[unit_positions] = unit_words
    positions = np.flatnonzero(word_ids != SKIPPED_ID)
    word_ids = word_ids.take(positions)
    is_pair = (word_ids[:-1] >= 0) & (word_ids[1:] >= 0) & (np.diff(positions) <= _MAX_GAP + 1)
    sentence_starts = positions.searchsorted(block.sentence_bounds)
    is_pair[sentence_starts[(sentence_starts > 0) & (sentence_starts < len(positions))] - 1] = False
    is_pair[np.isin(positions[:-1], unit_positions) | np.isin(positions[1:], unit_positions)] = (
        False
    )
    rows = np.flatnonzero(is_pair)
    starts, ends = positions.take(rows), positions.take(rows + 1)
    is_valid = np.ones(len(rows), bool)
    if len(block.excluded_sentences):
        is_valid = ~np.isin(block.find_sentences(starts), block.excluded_sentences)
    keys = word_ids.take(rows).astype(np.int64) * shape[1] + word_ids.take(rows + 1)
    for offset in range(1, _MAX_GAP + 1):
        is_gap = starts + offset < ends
        codes = gap_codes.take(types.take(starts + offset * is_gap)) * is_gap
        is_valid &= (codes > 0) | ~is_gap
        keys = keys * len(gap_words) + codes
    is_first, is_last = (is_capitalised.take(types.take(tokens)) for tokens in (starts, ends))
    is_initial = np.zeros(block.token_count + 1, bool)
    is_initial[block.sentence_bounds] = True
    is_name = is_first & is_last
    if language not in _LANGUAGES_WITH_CAPITALISED_NOUNS:
        is_name = (is_first & ~is_initial.take(starts)) | is_last
    return (2 * keys + is_name)[is_valid]


def _count_keys(key_arrays: Iterator[IntArray]) -> tuple[IntArray, IntArray]:
    """Return the distinct keys and their counts.

    Beyond ``_MAX_DISTINCT_KEYS``, the rarest keys are dropped after each batch, so the counts are
    lower bounds. Batches have a fixed size, so that the division into blocks has no effect.
    """
    keys: IntArray
    counts: IntArray
    pending: IntArray
    keys = counts = pending = np.empty(0, np.int64)
    for array in key_arrays:
        pending = np.concatenate([pending, array])
        while len(pending) >= _BATCH_KEYS:
            keys, counts = _add_batch(keys, counts, pending[:_BATCH_KEYS])
            pending = pending[_BATCH_KEYS:]
    return _add_batch(keys, counts, pending)


def _add_batch(keys: IntArray, counts: IntArray, batch: IntArray) -> tuple[IntArray, IntArray]:
    batch_keys, batch_counts = np.unique(batch, return_counts=True)
    is_known, rows = find_sorted(keys, batch_keys)
    counts[rows] += batch_counts[is_known]
    new_keys = batch_keys[~is_known]
    indices = keys.searchsorted(new_keys)
    keys, counts = (
        np.insert(keys, indices, new_keys),
        np.insert(counts, indices, batch_counts[~is_known]),
    )
    if len(keys) > _MAX_DISTINCT_KEYS:
        is_kept = counts > np.partition(counts, -_MAX_DISTINCT_KEYS)[-_MAX_DISTINCT_KEYS]
        return keys[is_kept], counts[is_kept]
    return keys, counts

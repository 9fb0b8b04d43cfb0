"""Word sketches: a word's collocates by grammatical relation, ranked by logDice."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.model.lexicography.block import CorpusBlock, find_sorted
from dtsm_dask.model.lexicography.corpus import Corpus, Matcher, Spans
from dtsm_dask.model.lexicography.matchers import create_word_matcher
from dtsm_dask.store.postings import (
    CONJUNCT,
    MODIFIER,
    OBJECT,
    PREPOSITION_PREFIX,
    RELATION_PATTERNS,
    SUBJECT,
)
from dtsm_dask.utils.arrays import FloatArray, IntArray

LEFT, RIGHT, PHRASAL_VERB = "left", "right", "phrasal_verb"
_INVERSE_SUFFIX = "_of"
_CORE_RELATIONS = (SUBJECT, OBJECT, MODIFIER, LEFT, RIGHT)
# Any other relation that holds for fewer of a word's occurrences is mostly parser errors.
_MIN_RELATION_FRACTION = 0.02
_SMOOTHED_ZERO_COUNT = 0.5


def get_inverse_relation(relation: str) -> str:
    """Return the relation of a head to its dependent, which stands in ``relation`` to it."""
    return relation if relation == CONJUNCT else relation + _INVERSE_SUFFIX


RELATIONS = (
    *dict.fromkeys(n for name in RELATION_PATTERNS for n in (name, get_inverse_relation(name))),
    PHRASAL_VERB,
    LEFT,
    RIGHT,
)
"""All relations except those of prepositions, in the order of a printed sketch."""


class Collocation(NamedTuple):
    relation: str
    collocate: str
    count: int  # type: ignore[assignment]
    log_dice: float


class CollocationContrast(NamedTuple):
    """A collocate of two words. The logDice of an unobserved collocation is None."""

    relation: str
    collocate: str
    count_a: int
    count_b: int
    log_dice_a: float | None
    log_dice_b: float | None
    difference: float


def compute_log_dice(
    counts: IntArray | FloatArray, first_frequencies: IntArray, second_frequencies: IntArray
) -> FloatArray:
    """Return 14 + log2(2 f_xy / (f_x + f_y)), the logDice of Rychlý (2008)."""
    return np.asarray(14 + np.log2(2 * counts / (first_frequencies + second_frequencies)))


class Sketch:
    """The collocates of a word in ``relation``, or by default in all of its main relations."""

    def __init__(self, corpus: Corpus, word_id: int, relation: str | None) -> None:
        self._corpus, self._word_id = corpus, word_id
        self._frequency = corpus.frequencies[word_id]
        self._counts = _count_collocates(corpus, word_id, relation)
        min_total = 0 if relation else _MIN_RELATION_FRACTION * self._frequency
        self.relations = [
            name
            for name, (_, counts) in sorted(self._counts.items())
            if name in _CORE_RELATIONS or counts.sum() >= min_total
        ]

    def list_collocations(self, topn: int) -> list[Collocation]:
        """Return the top ``topn`` of each relation, all by descending logDice."""
        words = self._corpus.stored.lexicon.words
        rows = []
        for relation in self.relations:
            word_ids = self._select_top_ids(relation, topn)
            counts, scores = self._score_collocates(relation, word_ids)
            for word_id, count, score in _zip_arrays(word_ids, counts, scores):
                rows.append(Collocation(relation, words[word_id], count, score))
        return sorted(rows, key=lambda row: -row.log_dice)

    def list_contrasts(self, other: Sketch, topn: int) -> list[CollocationContrast]:
        """Return the top ``topn`` of each relation of either word, by descending difference."""
        words = self._corpus.stored.lexicon.words
        rows = []
        for relation in sorted({*self.relations, *other.relations}):
            word_ids = np.union1d(*(s._select_top_ids(relation, topn) for s in (self, other)))
            columns = (c for s in (self, other) for c in s._score_collocates(relation, word_ids))
            for word_id, count_a, score_a, count_b, score_b in _zip_arrays(word_ids, *columns):
                scores = score_a if count_a else None, score_b if count_b else None
                rows.append(
                    CollocationContrast(
                        relation, words[word_id], count_a, count_b, *scores, score_a - score_b
                    )
                )
        return sorted(rows, key=lambda row: -row.difference)

    def _select_top_ids(self, relation: str, topn: int) -> IntArray:
        word_ids, counts = self._counts.get(relation, (np.empty(0, int),) * 2)
        scores = compute_log_dice(counts, self._frequency, self._corpus.frequencies[word_ids])
        return word_ids[np.argsort(-scores, kind="stable")[:topn]]

    def _score_collocates(self, relation: str, word_ids: IntArray) -> tuple[IntArray, FloatArray]:
        """Return the counts, and the logDice with a count of 0.5 in place of 0."""
        counts = np.zeros(len(word_ids), int)
        if relation in self._counts:
            is_found, rows = find_sorted(self._counts[relation][0], word_ids)
            counts[is_found] = self._counts[relation][1][rows]
        smoothed_counts = np.maximum(counts, _SMOOTHED_ZERO_COUNT)
        frequencies = self._corpus.frequencies[word_ids]
        return counts, compute_log_dice(smoothed_counts, self._frequency, frequencies)


def create_collocation_matcher(
    corpus: Corpus, word_id: int, collocate_id: int, relation: str | None
) -> Matcher:
    """Match the span from a word to its collocate, in ``relation`` or by default in any."""
    _validate_relation(corpus, relation)
    if relation in (None, PHRASAL_VERB) and collocate_id in _list_phrasal_verbs(corpus, word_id):
        return create_word_matcher(collocate_id)

    def match_collocation(block: CorpusBlock) -> Spans:
        word_rows, collocate_rows = map(block.read_occurrences, (word_id, collocate_id))
        pairs = [np.empty((2, 0), int)]
        for rows, other_rows, other_id, side, is_inverse in (
            (word_rows, collocate_rows, collocate_id, RIGHT, True),
            (collocate_rows, word_rows, word_id, LEFT, False),
        ):
            columns, other_positions = rows.columns, other_rows.columns["position"]
            if relation in (None, side):
                starts = columns["position"][columns[RIGHT] == other_id + 1]
                pairs.append(
                    np.stack(
                        [starts, other_positions[other_positions.searchsorted(starts, "right")]]
                    )
                )
            names = map(get_inverse_relation, rows.labels) if is_inverse else rows.labels
            is_selected = np.array([False, *(relation in (None, name) for name in names)])
            is_arc = is_selected[columns["relation"]] & (columns["head"] == other_id + 1)
            dependents = columns["position"][is_arc]
            pairs.append(np.sort([dependents, dependents + columns["offset"][is_arc]], axis=0))
        starts, ends = np.unique(np.concatenate(pairs, axis=1), axis=1)
        return starts, block.find_unit_stops(ends) if len(ends) else ends

    return match_collocation


def _count_collocates(
    corpus: Corpus, word_id: int, relation: str | None
) -> dict[str, tuple[IntArray, IntArray]]:
    """Return the ascending ids of the collocates in each relation, and their counts."""
    _validate_relation(corpus, relation)
    word_count = len(corpus.frequencies) + 1
    relation_indices: dict[str, int] = defaultdict(lambda: len(relation_indices))
    keys = []
    for block in corpus.blocks:
        for names, name_indices, codes in _iterate_links(block, word_id):
            offsets = np.array([relation_indices[name] * word_count for name in names])
            # 32-bit keys sort twice as fast.
            offsets = offsets.astype(
                np.promote_types(np.min_scalar_type(-offsets.max() - word_count), np.int32)
            )
            keys.append(offsets.take(name_indices) + codes)
    distinct_keys, counts = np.unique(np.concatenate(keys), return_counts=True)
    codes = distinct_keys % word_count
    collocates = {}
    for name, index in relation_indices.items():
        rows = slice(
            *distinct_keys.searchsorted([index * word_count + 1, (index + 1) * word_count])
        )
        collocates[name] = codes[rows] - 1, counts[rows]
    if CONJUNCT in collocates:  # An arc between two tokens of the word would count at both ends.
        word_ids, counts = collocates[CONJUNCT]
        collocates[CONJUNCT] = word_ids[word_ids != word_id], counts[word_ids != word_id]
    phrasal_ids = np.array(_list_phrasal_verbs(corpus, word_id), int)
    collocates[PHRASAL_VERB] = phrasal_ids, corpus.frequencies[phrasal_ids]
    return {
        name: arrays
        for name, arrays in collocates.items()
        if relation in (None, name) and len(arrays[0])
    }


def _iterate_links(
    block: CorpusBlock, word_id: int
) -> Iterator[tuple[list[str], IntArray | int, IntArray]]:
    """Yield relation names, each link's index in them, and 1 + each link's collocate id or 0."""
    columns, labels = block.read_occurrences(word_id)
    yield [LEFT], 0, columns[LEFT]
    yield [RIGHT], 0, columns[RIGHT]
    if labels and len(columns[LEFT]):
        # Index -1, of a token without an arc, is harmless because its head is 0.
        yield [*map(get_inverse_relation, labels)], columns["relation"] - 1, columns["head"]
        columns = block.read_dependents(word_id).columns
        yield labels, columns["relation"] - 1, columns["dependent"]


def _list_phrasal_verbs(corpus: Corpus, word_id: int) -> list[int]:
    if "particles" not in corpus.blocks[0].files:
        return []
    is_listed = corpus.stored.counts.labels["words"]["is_kept"]
    spelling = corpus.stored.lexicon.words[word_id].removesuffix(corpus.verb_suffix)
    return [i for i in corpus.units_by_word.get(spelling, ()) if not is_listed[i].as_py()]


def _validate_relation(corpus: Corpus, relation: str | None) -> None:
    if relation in (None, LEFT, RIGHT):
        return
    if relation not in RELATIONS and not str(relation).startswith(PREPOSITION_PREFIX):
        raise QueryError(
            f"There is no relation {relation!r}. Choose from {', '.join(RELATIONS)}, or name a "
            "preposition, as in prep_with and prep_with_of."
        )
    if not any(block.read_dependents(0).labels for block in corpus.blocks):
        raise QueryError(
            f"relation = {relation} needs dependency parses, but this model's corpus has none. "
            f"Use {LEFT} or {RIGHT}, or rebuild the model with a `parser`."
        )


def _zip_arrays(*arrays: IntArray | FloatArray) -> Iterator[tuple[Any, ...]]:
    return zip(*(array.tolist() for array in arrays), strict=True)

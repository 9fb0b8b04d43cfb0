"""Functions that locate a word, a phrase, a collocation or a frame in one block."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from dtsm_dask.errors import QueryError, UnknownWordError
from dtsm_dask.language.normaliser import Normaliser, fold_case
from dtsm_dask.language.query_tokeniser import tokenise_word
from dtsm_dask.model.lexicography.block import CorpusBlock, find_sorted
from dtsm_dask.model.lexicography.corpus import MAX_CONTEXT_TOKENS, Corpus, Matcher, Spans
from dtsm_dask.model.lexicon import Lexicon, Phrase, is_exact_word, split_phrase
from dtsm_dask.store.postings import UNKNOWN_ID
from dtsm_dask.utils.arrays import BoolArray, IntArray
lazy from dtsm_dask.utils.arrow import is_in
lazy from dtsm_dask.vocabulary.terms import fold_case_array

MAX_PHRASE_TOKENS = 32


@dataclass(frozen=True)
class _Slot:
    """A token of a phrase.

    Attributes
    ----------
    form, lemmas
        A corpus token matches if it has this case-folded form, or one of these lemmas.
    word_ids, spellings
        The keys of the postings of its matches. If there are none, the text has to be read.
    """

    form: str
    lemmas: frozenset[str] = frozenset()
    word_ids: frozenset[int] = frozenset()
    spellings: frozenset[str] = frozenset()


def find_word_id(lexicon: Lexicon, query: Phrase) -> int | None:
    """Return the id of a query that is one word, listed phrase or phrasal verb, or else None."""
    words = split_phrase(query)
    if len(words) == 1:
        return lexicon.find_id(words[0])
    with suppress(UnknownWordError):
        return lexicon.get_unit_id(words)
    return None


def create_query_matcher(corpus: Corpus, query: Phrase) -> Matcher:
    """Match a word of the vocabulary as it was counted, or else consecutive tokens."""
    word_id = find_word_id(corpus.stored.lexicon, query)
    return create_phrase_matcher(corpus, query) if word_id is None else create_word_matcher(word_id)


def require_known_words(corpus: Corpus, query: Phrase) -> None:
    """Raise ``UnknownWordError`` for a word that is neither in the vocabulary nor in the corpus."""
    lexicon = corpus.stored.lexicon
    if find_word_id(lexicon, query) is not None:
        return
    for token in split_tokens(lexicon, query):
        if lexicon.find_id(token) is not None or lexicon.is_ignored(token):
            continue
        if not len(corpus.find_matches(create_phrase_matcher(corpus, [token]), 1).starts):
            suggestions = lexicon.create_unknown_word_error(token).suggestions
            raise UnknownWordError(token, suggestions, "is not in the corpus")


def create_word_matcher(word_id: int) -> Matcher:
    def match_word(block: CorpusBlock) -> Spans:
        starts = read_positions(block, word_id)
        return starts, block.find_unit_stops(starts) if len(starts) else starts

    return match_word


def create_phrase_matcher(corpus: Corpus, phrase: Phrase) -> Matcher:
    """Match consecutive tokens of a sentence: content words in any inflection, others by form."""
    tokens = split_tokens(corpus.stored.lexicon, phrase)
    if len(tokens) > MAX_PHRASE_TOKENS:
        raise QueryError(
            f"A phrase may have at most {MAX_PHRASE_TOKENS} tokens, but this one has {len(tokens)}."
        )
    return partial(_match_slots, [_create_slot(corpus, token) for token in tokens])


def create_frame_matcher(left_id: int, target_id: int, right_id: int, window: int) -> Matcher:
    """Match each triple as it was counted: within ``window`` terms on each side of the target."""

    def match_frame(block: CorpusBlock) -> Spans:
        targets = read_positions(block, target_id)
        sentences = block.find_sentences(targets)
        for word_id in left_id, right_id:
            is_shared = np.isin(sentences, block.find_sentences(read_positions(block, word_id)))
            targets, sentences = targets[is_shared], sentences[is_shared]
        if not len(targets):
            return targets, targets
        distances = np.arange(1, MAX_CONTEXT_TOKENS + 4 * window)
        is_left, is_right = (
            _match_window(block.read_windows(targets, targets[:, None] + offsets), word_id, window)
            for offsets, word_id in ((-distances, left_id), (distances, right_id))
        )
        rows, left_columns = np.nonzero(is_left)
        pairs, right_columns = np.nonzero(is_right[rows])
        targets = targets[rows[pairs]]
        stops = block.find_unit_stops(targets + distances[right_columns])
        return targets - distances[left_columns[pairs]], stops

    return match_frame


def split_tokens(lexicon: Lexicon, phrase: Phrase) -> list[str]:
    """Tokenise ``phrase`` as the corpus was, but keep the words that the vocabulary has."""
    return [
        token
        for word in split_phrase(phrase)
        for token in (
            [word]
            if is_exact_word(word) or lexicon.is_entry(word)
            else tokenise_word(word, lexicon.language)
        )
    ]


def read_positions(block: CorpusBlock, word_id: int) -> IntArray:
    return block.read_occurrences(word_id).columns["position"]


def _match_window(word_ids: IntArray, word_id: int, window: int) -> BoolArray:
    return (word_ids == word_id) & (np.cumsum(word_ids >= UNKNOWN_ID, axis=1) <= window)


def _create_slot(corpus: Corpus, token: str) -> _Slot:
    lexicon, settings = corpus.stored.lexicon, corpus.stored.settings
    if is_exact_word(token):
        return _Slot(token, word_ids=frozenset([lexicon.get_id(token)]))
    form = fold_case(token)
    if not any(map(str.isalpha, token)):
        return _Slot(form)
    normaliser = Normaliser(settings.term, settings.language)
    has_lemmas = settings.term.startswith("lemma")
    if lexicon.is_ignored(token):
        # A base form such as "be" also matches its inflections, but "is" matches only itself.
        return _Slot(form, frozenset([form] if has_lemmas else []))
    spellings = frozenset(normaliser.iterate_spellings(token))
    lemmas = spellings if has_lemmas else frozenset()
    terms = dict.fromkeys(normaliser.list_candidate_terms(token))
    word_ids = {corpus.word_ids[term] for term in terms if term in corpus.word_ids}
    # The postings have a unit only under its own id, at its first token.
    if not spellings.isdisjoint(corpus.inner_unit_words):
        return _Slot(form, lemmas)
    word_ids.update(i for spelling in spellings for i in corpus.units_by_word.get(spelling, ()))
    other_spellings = {form, *(term for term in terms if term not in corpus.word_ids)}
    return _Slot(form, lemmas, frozenset(word_ids), frozenset(other_spellings))


def _match_slots(slots: list[_Slot], block: CorpusBlock) -> Spans:
    offsets = [offset for offset, slot in enumerate(slots) if slot.word_ids or slot.spellings]
    unchecked_offsets = [offset for offset in range(len(slots)) if offset not in offsets]
    starts = None if offsets else _scan_block(block, slots[unchecked_offsets.pop(0)])
    # The rarest word, which has the highest id, comes first, as it is absent from most blocks.
    for offset in sorted(offsets, key=lambda i: -min(slots[i].word_ids, default=math.inf)):
        positions, is_exact = _read_slot_positions(block, slots[offset])
        unchecked_offsets += [] if is_exact else [offset]
        if starts is None:
            starts = positions - offset
        else:
            starts = starts[find_sorted(positions, starts + offset)[0]]
        if not len(starts):
            return starts, starts
    assert starts is not None
    if len(slots) > 1:
        starts = starts[
            block.find_sentences(starts) == block.find_sentences(starts + len(slots) - 1)
        ]
    for offset in unchecked_offsets:
        if len(starts):
            starts = starts[_match_types(block, slots[offset], block.read_types(starts + offset))]
    return starts, starts + len(slots)


def _read_slot_positions(block: CorpusBlock, slot: _Slot) -> tuple[IntArray, bool]:
    """Return sorted positions that include all matches, and whether they include no others."""
    parts, word_ids = [], set(slot.word_ids)
    for spelling in slot.spellings:
        positions, form_word_ids = block.look_up_spelling(spelling)
        parts.append(positions)
        word_ids.update(form_word_ids.tolist())
    parts += [read_positions(block, word_id) for word_id in word_ids]
    positions = np.sort(np.concatenate(parts), kind="stable")
    return positions[np.diff(positions, prepend=-1) > 0], word_ids == slot.word_ids


def _match_types(block: CorpusBlock, slot: _Slot, types: IntArray) -> BoolArray:
    types, indices = np.unique(types, return_inverse=True)
    is_match = np.array(
        [fold_case(form) == slot.form for form in block.read_strings("form", types)]
    )
    if slot.lemmas:
        is_match |= [
            fold_case(lemma) in slot.lemmas for lemma in block.read_strings("lemma", types)
        ]
    return is_match[indices]


def _scan_block(block: CorpusBlock, slot: _Slot) -> IntArray:
    """Return the positions of a token that has no postings, such as a stop word or a number."""
    forms, lemmas = (
        fold_case_array(column.combine_chunks().fill_null(""))
        for column in block.read_type_table(["form", "lemma"]).columns
    )
    is_match = is_in(forms, [slot.form]) | is_in(lemmas, slot.lemmas)
    if not is_match.any():
        return np.empty(0, int)
    positions = np.flatnonzero(is_match.take(block.read_all_types()))
    if len(block.excluded_sentences):
        return positions[~np.isin(block.find_sentences(positions), block.excluded_sentences)]
    return positions

"""Match multiword units (phrases), so that each is counted as a single term.

A phrase matches where its words occur in order, in any inflection, separated only by stop words,
hyphens and quotation marks. Overlapping matches are resolved leftmost-longest.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.language.normaliser import PHRASE_JOINER, Normaliser, fold_case
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.utils.jit import compile_inline, compile_kernel


@dataclass(frozen=True)
class PhraseMatcher:
    """A phrase list, encoded for matching.

    Attributes
    ----------
    labels
        The term of each phrase, by descending word count.
    symbols
        The distinct spellings of the words in all phrases.
    word_symbols
        Shape (word_count, 2). The indices in ``symbols`` of each word's listed form and of its
        lemma or stem.
    word_offsets
        Phrase ``p`` consists of ``word_symbols[word_offsets[p] : word_offsets[p + 1]]``.
    """

    labels: list[str]
    symbols: list[str]
    word_symbols: IntArray
    word_offsets: IntArray

    @classmethod
    def from_entries(cls, entries: Iterable[str], normaliser: Normaliser) -> PhraseMatcher:
        words_by_label = {
            create_phrase_label(entry): normaliser.split_tokens(entry.replace(PHRASE_JOINER, " "))
            for entry in entries
        }
        labels = sorted(words_by_label, key=lambda label: (-len(words_by_label[label]), label))
        symbol_indices: dict[str, int] = {}
        word_symbols = [
            [
                symbol_indices.setdefault(spelling, len(symbol_indices))
                for spelling in (fold_case(word), normaliser.get_base_form(word))
            ]
            for label in labels
            for word in words_by_label[label]
        ]
        word_offsets = np.cumsum([0, *(len(words_by_label[label]) for label in labels)])
        return cls(labels, list(symbol_indices), np.array(word_symbols, np.int32), word_offsets)

    def replace_matches(
        self,
        tokens: IntArray,
        sentence_ends: IntArray,
        type_spellings: Sequence[pa.Array],
        is_skippable: BoolArray,
        first_phrase_type: int,
        inside_phrase_type: int,
    ) -> IntArray:
        """Return a copy of ``tokens`` (type indices) with the phrase matches replaced.

        The first token of a match of phrase ``p`` becomes ``first_phrase_type + p``, and its other
        tokens become ``inside_phrase_type``. ``type_spellings`` holds two arrays: the term and the
        form of each type. ``is_skippable`` marks the types that may separate a phrase's words.
        """
        symbols = pa.array(self.symbols)
        type_symbols = np.column_stack(
            [pc.index_in(column, symbols).fill_null(-1).to_numpy() for column in type_spellings]
        )
        # Index the phrases by both symbols of their first word. The stable sort keeps the longest
        # phrase first for each symbol.
        initial_symbols = self.word_symbols[self.word_offsets[:-1]].ravel()
        order = np.argsort(initial_symbols, kind="stable")
        candidate_phrases = order // 2
        candidate_offsets = np.searchsorted(initial_symbols[order], np.arange(len(symbols) + 1))
        output_tokens = tokens.copy()
        _replace_matches(
            output_tokens,
            sentence_ends,
            type_symbols,
            is_skippable,
            self.word_symbols,
            self.word_offsets,
            candidate_phrases,
            candidate_offsets,
            first_phrase_type,
            inside_phrase_type,
        )
        return output_tokens


def create_phrase_label(entry: str) -> str:
    """Return the case-folded words of ``entry``, joined by ``PHRASE_JOINER``."""
    return PHRASE_JOINER.join(fold_case(entry).replace(PHRASE_JOINER, " ").split())


@compile_inline
def _is_word_match(
    type_symbols: IntArray, token_type: int, word_symbols: IntArray, word_index: int
) -> bool:
    term, form = type_symbols[token_type, 0], type_symbols[token_type, 1]
    return bool(
        term == word_symbols[word_index, 0]
        or term == word_symbols[word_index, 1]
        or form == word_symbols[word_index, 0]
    )


@compile_kernel
def _replace_matches(
    tokens: IntArray,
    sentence_ends: IntArray,
    type_symbols: IntArray,
    is_skippable: BoolArray,
    word_symbols: IntArray,
    word_offsets: IntArray,
    candidate_phrases: IntArray,
    candidate_offsets: IntArray,
    first_phrase_type: int,
    inside_phrase_type: int,
) -> None:
    """Replace the matches in ``tokens`` in place. A lower phrase index takes precedence."""
    no_match = len(word_offsets)
    position = 0
    for sentence_end in sentence_ends:
        while position < sentence_end:
            best_phrase, match_end = no_match, position + 1
            for spelling_index in range(2):
                symbol = type_symbols[tokens[position], spelling_index]
                if symbol < 0:
                    continue
                for i in range(candidate_offsets[symbol], candidate_offsets[symbol + 1]):
                    phrase = candidate_phrases[i]
                    if phrase >= best_phrase:
                        break
                    word_index, cursor = word_offsets[phrase], position
                    while word_index < word_offsets[phrase + 1] and cursor < sentence_end:
                        if _is_word_match(type_symbols, tokens[cursor], word_symbols, word_index):
                            word_index += 1
                        elif cursor == position or not is_skippable[tokens[cursor]]:
                            break
                        cursor += 1
                    if word_index == word_offsets[phrase + 1]:
                        best_phrase, match_end = phrase, cursor
            if best_phrase < no_match:
                tokens[position] = first_phrase_type + best_phrase
                for j in range(position + 1, match_end):
                    tokens[j] = inside_phrase_type
            position = match_end

"""A model's vocabulary. Targets and contexts share one id space."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.utils.arrays import BoolArray, IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import compile_kernel
from dtsm_dask.vocabulary.terms import TermSequence, TokenRole

_UNKNOWN_ID = -1  # An out-of-vocabulary term, which still occupies a position in windows.
_REMOVED_ID = -2  # A token that is removed before windows are formed.


@dataclass(frozen=True)
class Vocabulary:
    """A model's words, sorted by descending frequency and then by label.

    A word's id is its row index. The field names are the columns of the stored table.

    Attributes
    ----------
    label, frequency
        Each word's term and its token count.
    is_target, is_context
        Whether the word is on the target axis, and on the context axes.
    is_kept
        Whether the word is listed in ``keep_words``.
    stands_for
        The id to which the word's spelling resolves in a query. It differs from the word's id only
        for a spurious lemma, such as "dogs" where a tagger mistook *Dogs* for a proper noun.
    """

    label: pa.Array
    frequency: IntArray
    is_target: BoolArray
    is_context: BoolArray
    is_kept: BoolArray
    stands_for: IntArray

    def to_table(self) -> pa.Table:
        return pa.table(vars(self))

    @classmethod
    def from_table(cls, table: pa.Table) -> Vocabulary:
        labels, *columns = table.columns
        return cls(labels.combine_chunks(), *(column.to_numpy() for column in columns))

    def get_type_ids(self, sequence: TermSequence) -> IntArray:
        """Return each type's word id: -1 if it is out of vocabulary, and -2 if it is removed."""
        type_ids = pc.index_in(sequence.term, self.label).fill_null(_UNKNOWN_ID).to_numpy().copy()
        phrasal_ids = type_ids[sequence.first_phrasal_type :]
        is_rare = phrasal_ids == _UNKNOWN_ID
        phrasal_ids[is_rare] = type_ids[sequence.bare_verb_types[is_rare]]
        is_kept = np.append(self.is_kept, False)[type_ids]  # _UNKNOWN_ID indexes the padding.
        is_kept_stop_word = (sequence.role == TokenRole.STOP_WORD) & is_kept
        type_ids[(sequence.role != TokenRole.TERM) & ~is_kept_stop_word] = _REMOVED_ID
        return type_ids

    def encode_sequence(self, sequence: TermSequence) -> tuple[IntArray, IntArray]:
        """Return the word ids and sentence ends of ``sequence`` without its removed tokens."""
        type_ids = self.get_type_ids(sequence)
        word_ids = allocate_pooled_array((len(sequence.tokens) + 1,), np.int32)
        sentence_ends = sequence.sentence_ends.astype(np.int64)
        word_count = _encode_tokens(sequence.tokens, type_ids, sentence_ends, word_ids)
        return word_ids[:word_count], sentence_ends


@compile_kernel
def _encode_tokens(
    tokens: IntArray, type_ids: IntArray, sentence_ends: IntArray, word_ids: IntArray
) -> int:
    """Write the ids of the tokens that are not removed to ``word_ids``, and return their count.

    ``sentence_ends`` is updated in place to offsets in ``word_ids``.
    """
    word_count = sentence_start = 0
    for i in range(len(sentence_ends)):
        for token in tokens[sentence_start : sentence_ends[i]]:
            word_ids[word_count] = type_ids[token]
            word_count += type_ids[token] != _REMOVED_ID
        sentence_start = sentence_ends[i]
        sentence_ends[i] = word_count
    return word_count

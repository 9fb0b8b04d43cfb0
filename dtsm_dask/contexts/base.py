"""The input and output types of ``SpaceSpec.find_cooccurrences``."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.language.pos_tags import PARTS_OF_SPEECH
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.utils.arrow import match_pattern
from dtsm_dask.vocabulary.terms import TermSequence
from dtsm_dask.vocabulary.vocabulary import Vocabulary


@dataclass(frozen=True)
class TextBlock:
    """A block of the corpus. ``document_offset`` counts the documents that start before it."""

    table: TokenTable
    sequence: TermSequence
    vocabulary: Vocabulary
    document_offset: int = 0

    def get_word_ids(self) -> IntArray:
        """Return each token's word id, which is negative for unknown and removed tokens."""
        return self.vocabulary.get_type_ids(self.sequence)[self.sequence.tokens]

    def mask_name_types(self) -> BoolArray:
        """Mask the capitalised types, except those tagged as common nouns, as in German."""
        is_capitalised = match_pattern(self.sequence.form, r"^\p{Lu}")
        return np.asarray(is_capitalised & (self.sequence.pos != PARTS_OF_SPEECH.index("noun")))


class Cooccurrences(NamedTuple):
    """A batch of target-context pairs. Pairs with a negative id are not counted.

    Attributes
    ----------
    target, context
        Shape (pair_count,). Word ids, except that ``context`` may hold document indices.
    slot
        The name of the offset, relation or link of all pairs, or a third word id for each pair.
    weight
        The weight of every pair, in units of ``1 / SpaceSpec.get_weight_scale(window)``.
    """

    target: IntArray
    context: IntArray
    slot: str | IntArray = ""
    weight: int = 1

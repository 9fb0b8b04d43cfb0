"""Map a space's co-occurrences to the entries of a table with two or three axes.

During counting, every entry has a left index, a target word id and a right index. Indices are
consecutive along their axis, whereas the ids of the stored table refer to label tables. For a
matrix, the left axis has size 1 and is dropped after counting.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.contexts import SPACES, SpaceSpec
from dtsm_dask.contexts.base import Cooccurrences, TextBlock
from dtsm_dask.counting.entries import Entries
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.vocabulary.vocabulary import Vocabulary

# Appended to masks that are indexed by word id, for the ids -1 (unknown) and -2 (removed).
_NEGATIVE_ID_PADDING = (False, False)


@dataclass(frozen=True)
class AxisLayout:
    """The axes of the space ``name``. ``slot_names`` and ``document_count`` cover the corpus."""

    name: str
    window: int
    vocabulary: Vocabulary
    slot_names: Sequence[str] = ()
    document_count: int = 0

    @property
    def space(self) -> SpaceSpec:
        return SPACES[self.name]

    @property
    def axes(self) -> dict[str, str]:
        """A mapping from each axis name to the name of its label table."""
        if self.space.slot_kind in ("words", "links"):
            return {"left": self.space.slot_kind, "target": "words", "right": "words"}
        labels = "features" if self.space.slot_kind == "label" else "words"
        return {
            "target": "words",
            "context": "documents" if self.space.has_document_contexts else labels,
        }

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of left indices, word ids and right indices."""
        slot_kind, slot_count = self.space.slot_kind, len(self.slot_names)
        context_count = (
            self.document_count if self.space.has_document_contexts else len(self._context_ids)
        )
        left_size = {"words": context_count, "links": slot_count}.get(slot_kind, 1)
        right_size = context_count * (slot_count if slot_kind == "label" else 1)
        return left_size, len(self.vocabulary.label), right_size

    def iterate_cooccurrences(self, block: TextBlock) -> Iterator[Cooccurrences]:
        """Yield the co-occurrences of the vocabulary's targets with its contexts.

        The word ids in ``context`` and ``slot`` are replaced by indices among the context words.
        """
        assert self.space.find_cooccurrences
        for target, context, slot, weight in self.space.find_cooccurrences(block, self.window):
            if not self.space.has_document_contexts:
                context = self._context_indices[context]
            is_counted = self._is_target[target] & (context >= 0)
            if not isinstance(slot, str):
                is_counted &= self._context_indices[slot] >= 0
                slot = self._context_indices[slot[is_counted]]
            if is_counted.any():
                yield Cooccurrences(target[is_counted], context[is_counted], slot, weight)

    def iterate_entries(self, block: TextBlock) -> Iterator[Entries]:
        """Yield the co-occurrences of ``block`` as left indices, word ids and right indices."""
        for target, context, slot, weight in self.iterate_cooccurrences(block):
            if self.space.slot_kind == "none":
                yield Entries(0, target, context, weight)
            elif not isinstance(slot, str):
                yield Entries(slot, target, context, weight)
            elif self.space.slot_kind == "links":
                yield Entries(self.slot_names.index(slot), target, context, weight)
            else:
                slot_offset = self.slot_names.index(slot) * len(self._context_ids)
                yield Entries(0, target, slot_offset + context, weight)

    def get_label_ids(self, right_marginal: IntArray) -> tuple[IntArray, IntArray]:
        """Return the label id of each left index and of each right index.

        A feature whose ``right_marginal`` is 0 has no label, and its id is undefined.
        """
        left_size, _, right_size = self.sizes
        left_ids = self._context_ids if self.space.slot_kind == "words" else np.arange(left_size)
        if self.space.slot_kind == "label":
            return left_ids, np.cumsum(right_marginal > 0) - 1
        return left_ids, np.arange(
            right_size
        ) if self.space.has_document_contexts else self._context_ids

    def create_feature_table(self, right_marginal: IntArray) -> pa.Table:
        """Return the label table of the features whose ``right_marginal`` is not 0.

        The columns are ``label`` (such as ``nsubj:dog`` or ``-2:dog``), ``word`` (the word id)
        and, if all slots are window offsets or have ``slot_offsets``, ``offset``.
        """
        right_indices = np.flatnonzero(right_marginal)
        slot_indices, context_indices = np.divmod(right_indices, len(self._context_ids))
        word_ids = self._context_ids[context_indices]
        labels = pc.binary_join_element_wise(
            pa.array(self.slot_names).take(slot_indices), self.vocabulary.label.take(word_ids), ":"
        )
        columns = {"label": labels, "word": word_ids}
        if self.space.slot_offsets:
            columns["offset"] = np.array(self.space.slot_offsets)[slot_indices]
        elif all(re.fullmatch(r"[-+]\d+", name) for name in self.slot_names):
            columns["offset"] = np.array(self.slot_names).astype(int)[slot_indices]
        return pa.table(columns)

    @cached_property
    def _context_ids(self) -> IntArray:
        """The word id of each context index."""
        return np.flatnonzero(self.vocabulary.is_context)

    @cached_property
    def _context_indices(self) -> IntArray:
        """The context index of each word id, or -1 if the word is not a context."""
        is_context = np.append(self.vocabulary.is_context, _NEGATIVE_ID_PADDING)
        return np.where(is_context, np.cumsum(is_context) - 1, -1).astype(np.int32)

    @cached_property
    def _is_target(self) -> BoolArray:
        return np.append(self.vocabulary.is_target, _NEGATIVE_ID_PADDING)

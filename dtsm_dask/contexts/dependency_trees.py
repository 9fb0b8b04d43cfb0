"""The verb arguments and prepositional phrases of Universal Dependencies (UD) and MaltParser."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.contexts.base import TextBlock
from dtsm_dask.errors import CorpusError
from dtsm_dask.language.pos_tags import PARTS_OF_SPEECH
from dtsm_dask.syntax.trees import ParseTrees
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.utils.arrow import match_pattern
from dtsm_dask.vocabulary.terms import fold_case_array


class VerbArguments(NamedTuple):
    """Token indices. ``subjects[i]`` belongs to ``subject_verbs[i]``, and likewise for objects."""

    subjects: IntArray
    subject_verbs: IntArray
    objects: IntArray
    object_verbs: IntArray


class DependencyTrees(ParseTrees):
    """The trees of a block with ``word_ids``, which are negative for unknown and removed tokens."""

    def __init__(self, block: TextBlock) -> None:
        tokens = block.table.tokens
        has_parse_columns = {"head", "relation"} <= set(tokens.column_names)
        if not has_parse_columns or tokens["head"].null_count == len(tokens) > 0:
            raise CorpusError(
                "A syntactic `space` needs dependency heads and relations, but part of the corpus "
                "is not parsed. Use PukWaC or CoNLL-U files, a `parser` (auto for English, or "
                "spacy:MODEL), or a window-based `space`."
            )
        super().__init__(block.table)
        self._block = block
        self._token_types = tokens["type"].to_numpy()

    @cached_property
    def word_ids(self) -> IntArray:
        return np.append(self._block.get_word_ids(), -1)

    def mask_relation(self, pattern: str) -> BoolArray:
        """Return ``match_relation`` for all tokens."""
        mask = np.zeros(self.null_index + 1, bool)
        mask[self.find_dependents(pattern)] = True
        return mask

    def match_pos(self, part_of_speech: str) -> BoolArray:
        """Mask the tokens of ``part_of_speech``, a name in ``PARTS_OF_SPEECH``."""
        is_match = self._block.sequence.pos == PARTS_OF_SPEECH.index(part_of_speech)
        return np.append(is_match[self._token_types], False)

    def group_dependents_by_relation(self) -> Iterator[tuple[str, IntArray]]:
        """Yield each relation's name with the token indices of its dependents."""
        dependents = np.flatnonzero(self.mask_relation(".+"))
        return _group_by_code(
            dependents, self._relation_codes[dependents], pa.array(self.relation_names, pa.string())
        )

    @cached_property
    def verb_arguments(self) -> VerbArguments:
        """The subjects and objects with their main verbs. A passive subject counts as an object."""
        chain_verbs = self.find_dependents("VC")
        is_passive = self._match_column("tag", "^V.N$", chain_verbs)
        is_passive &= self._match_column("lemma", "^be$", self.heads[chain_verbs])
        subjects = np.sort(self.find_dependents("nsubj|SBJ"))
        verbs = self._find_main_verbs(subjects)
        is_verb = self._has_pos("verb", verbs)
        is_object = np.isin(verbs, chain_verbs[is_passive])
        objects = np.append(
            self.find_dependents("d?obj|nsubj:?pass"), subjects[is_verb & is_object]
        )
        objects.sort()
        is_subject = is_verb & ~is_object
        return VerbArguments(
            subjects[is_subject], verbs[is_subject], objects, self._find_main_verbs(objects)
        )

    def iterate_prepositional_phrases(self) -> Iterator[tuple[str, IntArray, IntArray]]:
        """Yield each preposition with the token indices of its nouns and of their governors."""
        # In UD the preposition depends on its noun. In MaltParser the noun depends on it.
        ud_markers = np.sort(self.find_dependents("case"))
        ud_markers = ud_markers[self.match_relation("(obl|nmod).*", self.heads[ud_markers])]
        malt_nouns = np.sort(self.find_dependents("PMOD"))
        prepositions = np.concatenate([ud_markers, self.heads[malt_nouns]])
        nouns = np.concatenate([self.heads[ud_markers], malt_nouns])
        governors = self.heads[self.heads[np.concatenate([ud_markers, malt_nouns])]]
        is_preposition = self._has_pos("preposition", prepositions)
        rows = np.flatnonzero(is_preposition | self._match_column("tag", "^TO$", prepositions))
        forms, indices = self._get_type_values("form", prepositions[rows])
        forms = fold_case_array(forms).dictionary_encode()
        # NumPy sorts integers of up to 16 bits by radix.
        codes = forms.indices.to_numpy().astype(np.min_scalar_type(len(forms)))[indices]
        for form, form_rows in _group_by_code(rows, codes, forms.dictionary):
            yield form, nouns[form_rows], governors[form_rows]

    def _find_main_verbs(self, dependents: IntArray) -> IntArray:
        return self.main_verbs[self.heads[dependents]]

    def _has_pos(self, part_of_speech: str, tokens: IntArray) -> BoolArray:
        pos_indices = self._block.sequence.pos.take(self._token_types.take(tokens))
        return np.asarray(pos_indices == PARTS_OF_SPEECH.index(part_of_speech))

    def _match_column(self, column: str, pattern: str, tokens: IntArray) -> BoolArray:
        """Mask the ``tokens`` whose value in the type table's ``column`` matches ``pattern``."""
        values, indices = self._get_type_values(column, tokens)
        return match_pattern(values, pattern)[indices]

    def _get_type_values(self, column: str, tokens: IntArray) -> tuple[pa.Array, IntArray]:
        """Return ``column`` for the distinct types of ``tokens``, and each token's index in it."""
        types = pa.array(self._token_types.take(tokens)).dictionary_encode()
        values = self._block.table.types[column].take(types.dictionary).combine_chunks()
        return pc.fill_null(values, ""), types.indices.to_numpy()


def _group_by_code(
    values: IntArray, codes: IntArray, names: pa.Array
) -> Iterator[tuple[str, IntArray]]:
    """Yield ``(names[code], values[codes == code])`` for each distinct code."""
    order = np.argsort(codes, kind="stable")
    distinct_codes, group_starts = np.unique(codes[order], return_index=True)
    groups = np.split(values[order], group_starts[1:])
    # Without any codes, np.split still returns one empty group.
    return zip(names.take(distinct_codes).to_pylist(), groups, strict=False)

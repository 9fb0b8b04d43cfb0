"""The space ``arcs``: dependency contexts of common words, in a fixed set of slots."""

import zlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from dtsm_dask.contexts.base import Cooccurrences, TextBlock
from dtsm_dask.language.pos_tags import PARTS_OF_SPEECH
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.utils.arrow import match_pattern
from dtsm_dask.utils.jit import compile_kernel

# The relations in Universal Dependencies (lower case) and MaltParser (upper case).
_PATTERNS_BY_RELATION = frozendict(
    conj="conj|COORD",
    nsubj="nsubj|SBJ",
    obj="d?obj|nsubj:?pass",
    amod="amod",
    advmod="advmod|ADV",
    xcomp="xcomp|PRD",
)
# Prepositions are hashed, so that the slots are known without a pass over the corpus.
_PREPOSITION_SLOT_COUNT = 31
_RELATIONS = (*_PATTERNS_BY_RELATION, *(f"case{i}" for i in range(_PREPOSITION_SLOT_COUNT)))
SLOT_NAMES = (*_RELATIONS, *(f"{name}-of" for name in _RELATIONS))
# A slot and its inverse have opposite offsets, so the offset of the symmetric conj is 0.
SLOT_OFFSETS = (*range(len(_RELATIONS)), *range(0, -len(_RELATIONS), -1))
_CONJUNCT_SLOT, _INVERSE_OFFSET = _RELATIONS.index("conj"), len(_RELATIONS)

# The codes of relations that have no slot of their own. In Universal Dependencies a preposition
# (case) depends on its noun (obl or nmod). In MaltParser the noun (PMOD) depends on it.
_IGNORED, _CASE_MARKER, _OBLIQUE, _PREPOSITION_OBJECT = -1, -2, -3, -4
_CODES_BY_PATTERN = frozendict(
    {pattern: slot for slot, pattern in enumerate(_PATTERNS_BY_RELATION.values())}
    | {"case": _CASE_MARKER, "(obl|nmod).*": _OBLIQUE, "PMOD": _PREPOSITION_OBJECT}
)


def find_arc_pairs(block: TextBlock, window: int) -> Iterator[Cooccurrences]:
    """Yield each arc in both directions, unless its target is part of a name.

    The syntactic contexts of a name show only its class, such as country, and not which one it is.
    Coordination is symmetric. A block without heads yields nothing, and ``window`` is unused.
    """
    tokens = block.table.tokens
    if "head" not in tokens.column_names or tokens["head"].null_count == len(tokens):
        return
    relations = tokens["relation"].combine_chunks()
    relation_indices = relations.indices.fill_null(len(relations.dictionary)).to_numpy()
    slots, targets, contexts = _list_arcs(
        block.sequence.tokens,
        tokens["head"].fill_null(0).to_numpy().astype(np.int32, copy=False),
        _encode_relations(relations.dictionary)[relation_indices],
        block.table.sentence_ends.astype(np.int64),
        block.vocabulary.get_type_ids(block.sequence),
        ~block.mask_name_types(),
        _find_preposition_slots(block),
    )
    order = np.argsort(slots, kind="stable")
    groups = np.split(order, np.bincount(slots, minlength=len(SLOT_NAMES)).cumsum()[:-1])
    for name, rows in zip(SLOT_NAMES, groups, strict=True):
        yield Cooccurrences(targets[rows], contexts[rows], name)


def _encode_relations(names: pa.Array) -> IntArray:
    """Return the slot or negative code of each of ``names``, and then that of a null relation."""
    codes = np.full(len(names) + 1, _IGNORED, np.int8)
    for pattern, code in _CODES_BY_PATTERN.items():
        codes[:-1][match_pattern(names, f"(?i)^({pattern})$")] = code
    return codes


def _find_preposition_slots(block: TextBlock) -> IntArray:
    """Return the slot of each type that is a preposition, and ``_IGNORED`` for the others."""
    sequence = block.sequence
    is_preposition = sequence.pos == PARTS_OF_SPEECH.index("preposition")
    tags = block.table.types["tag"].combine_chunks().fill_null("")
    is_preposition[: len(tags)] |= match_pattern(tags, "^TO$")
    slots = np.full(len(is_preposition), _IGNORED, np.int8)
    slots[is_preposition] = [
        len(_PATTERNS_BY_RELATION) + zlib.crc32(form.lower().encode()) % _PREPOSITION_SLOT_COUNT
        for form in sequence.form.filter(is_preposition).to_pylist()
    ]
    return slots


@compile_kernel
def _list_arcs(
    types: IntArray,
    heads: IntArray,
    codes: IntArray,
    sentence_ends: IntArray,
    word_ids: IntArray,
    is_common: BoolArray,
    preposition_slots: IntArray,
) -> tuple[IntArray, IntArray, IntArray]:
    """Return the slots, target ids and context ids. ``heads`` are 1-based within the sentence.

    The first three arrays are indexed by token, and the last three by type.
    """
    slots = np.empty(2 * len(types), np.uint8)
    targets, contexts = np.empty(len(slots), np.int32), np.empty(len(slots), np.int32)
    arc_count = start = 0
    for stop in sentence_ends:
        for token in range(start, stop):
            dependent, head, slot = token, start + heads[token] - 1, int(codes[token])
            if slot == _IGNORED or not start <= head < stop:
                continue
            if slot == _CASE_MARKER and codes[head] == _OBLIQUE:
                slot, dependent = int(preposition_slots[types[token]]), head
                head = start + heads[head] - 1
            elif slot == _PREPOSITION_OBJECT:
                slot, head = int(preposition_slots[types[head]]), start + heads[head] - 1
            if slot < 0 or head == dependent or not start <= head < stop:
                continue
            inverse_slot = slot if slot == _CONJUNCT_SLOT else slot + _INVERSE_OFFSET
            head_id, dependent_id = word_ids[types[head]], word_ids[types[dependent]]
            if head_id < 0 or dependent_id < 0:
                continue
            # Branchless: the next arc overwrites one whose target is not common.
            slots[arc_count], targets[arc_count], contexts[arc_count] = slot, head_id, dependent_id
            arc_count += is_common[types[head]]
            slots[arc_count] = inverse_slot
            targets[arc_count], contexts[arc_count] = dependent_id, head_id
            arc_count += is_common[types[dependent]]
        start = stop
    return slots[:arc_count], targets[:arc_count], contexts[:arc_count]

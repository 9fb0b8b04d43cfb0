"""Invert a token table: list each word's occurrences, with their neighbours and their heads."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.contexts.base import TextBlock
from dtsm_dask.contexts.dependency_trees import DependencyTrees
from dtsm_dask.counting.inversion import TokenLinks, invert_tokens
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.keyed_table import write_keyed_table
from dtsm_dask.store.postings import (
    MAX_ARC_LENGTH,
    MODIFIER,
    NO_WORD_ID,
    OBJECT,
    PREPOSITION_PREFIX,
    RELATION_PATTERNS,
    SKIPPED_ID,
    SUBJECT,
    UNKNOWN_ID,
    hash_spelling,
)
from dtsm_dask.syntax.annotation import has_heads
from dtsm_dask.utils.arrays import BoolArray, ByteArray, IntArray
from dtsm_dask.utils.arrow import to_bool_array
from dtsm_dask.utils.jit import compile_inline, compile_kernel
from dtsm_dask.vocabulary.terms import TermSequence, TokenRole


class _Arcs(NamedTuple):
    """For each token, 0 or 1 + its relation's index in ``labels``, and the offset of its head."""

    relations: IntArray
    offsets: IntArray
    labels: list[str]


def write_postings(
    store: Store, stem: str, block: TextBlock, parsed_block: TextBlock
) -> dict[str, StoredFile]:
    """Write the postings of ``block`` as ``<stem>.<role>.*``, and return the files by role.

    ``parsed_block`` has the same tokens, and provides the dependency arcs if it has heads.
    """
    sequence = block.sequence
    type_ids = block.vocabulary.get_type_ids(sequence)
    is_barrier = np.isin(sequence.role, [TokenRole.NO_WORD, TokenRole.NOT_SELECTED])
    type_ids[type_ids < UNKNOWN_ID] = SKIPPED_ID
    type_ids[is_barrier] = NO_WORD_ID
    word_ids = type_ids.take(sequence.tokens)

    last_roles = sequence.role[sequence.tokens[sequence.sentence_ends - 1]]
    excluded_sentences = np.flatnonzero(last_roles == TokenRole.NOT_SELECTED).astype(np.int32)
    tables = {
        "type_words": pa.table({"word": type_ids[: len(block.table.types)]}),
        "units": _list_units(block, word_ids, type_ids),
        "excluded": pa.table({"sentence": excluded_sentences}),
    }
    files = {
        role: store.write_table(f"{stem}.{role}.parquet", table) for role, table in tables.items()
    }
    spellings = _list_spellings(sequence, word_ids, type_ids)
    files["spellings"] = write_keyed_table(store, f"{stem}.spellings.arrow", spellings, [])

    word_count = len(block.vocabulary.label)
    code_dtype = np.promote_types(np.min_scalar_type(word_count), np.uint16)
    codes = np.maximum(type_ids + 1, 0).astype(code_dtype).take(sequence.tokens)
    arcs = _find_arcs(block, parsed_block, codes)
    links = TokenLinks(codes, word_ids == SKIPPED_ID, arcs.relations, arcs.offsets)
    occurrences, dependents = invert_tokens(links, sequence.sentence_ends, word_count)
    for role, rows in ("occurrences", occurrences), ("dependents", dependents):
        files[role] = write_keyed_table(store, f"{stem}.{role}.arrow", rows._asdict(), arcs.labels)
    return files


def _list_spellings(
    sequence: TermSequence, word_ids: IntArray, type_ids: IntArray
) -> dict[str, IntArray]:
    """Return rows that are keyed by a hash of a string, and have a ``position`` or a ``word``.

    A token outside the vocabulary is listed under its term and its lower-case form. A word of the
    vocabulary is listed under each form other than its term, so queries need not know the
    corpus's lemmatiser.
    """
    forms = pc.utf8_lower(sequence.form)
    has_own_form = to_bool_array(pc.not_equal(forms, sequence.term))
    term_keys = _hash_strings(sequence.term, type_ids == UNKNOWN_ID)
    form_keys = _hash_strings(forms, has_own_form & (type_ids >= UNKNOWN_ID))
    positions = np.flatnonzero(word_ids == UNKNOWN_ID)
    types = sequence.tokens[positions]
    is_inflected = has_own_form[types]
    inflections = np.flatnonzero(has_own_form & (type_ids >= 0))
    keys = np.concatenate(
        [term_keys[types], form_keys[types[is_inflected]], form_keys[inflections]]
    )
    positions = np.concatenate([positions, positions[is_inflected]], dtype=np.int32)
    columns = {
        "key": keys,
        "position": np.pad(positions, (0, len(inflections)), constant_values=-1),
        "word": np.pad(type_ids[inflections], (len(positions), 0), constant_values=-1),
    }
    order = np.argsort(keys, kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _hash_strings(strings: pa.Array, mask: BoolArray) -> IntArray:
    """Return ``hash_spelling`` of the ``strings`` that ``mask`` selects, and 0 for the others."""
    keys, selected = np.zeros(len(strings), np.int64), strings.filter(mask).cast(pa.large_string())
    if len(selected):
        _, offsets, content = selected.buffers()
        offsets = np.frombuffer(offsets, np.int64)[selected.offset :]
        _hash_contents(np.frombuffer(content, np.uint8), offsets, np.flatnonzero(mask), keys)
    return keys


_hash_spelling = compile_inline(hash_spelling)


@compile_kernel
def _hash_contents(content: ByteArray, offsets: IntArray, rows: IntArray, keys: IntArray) -> None:
    for i in range(len(rows)):
        keys[rows[i]] = _hash_spelling(content[offsets[i] : offsets[i + 1]])


def _list_units(block: TextBlock, word_ids: IntArray, type_ids: IntArray) -> pa.Table:
    """Return the tokens of phrases and phrasal verbs, whose word is not that of their type."""
    sequence, types = block.sequence, block.table.tokens["type"].to_numpy()
    positions = np.flatnonzero(sequence.tokens != types)
    roles = sequence.role[sequence.tokens[positions]]
    is_changed = (roles != TokenRole.NOT_SELECTED) & (
        (word_ids[positions] != type_ids[types[positions]]) | (roles == TokenRole.INSIDE_PHRASE)
    )
    positions, is_inside = positions[is_changed], roles[is_changed] == TokenRole.INSIDE_PHRASE
    # A unit ends after the inner tokens that follow it, or after its particle.
    is_last = ~np.append(is_inside[1:] & (np.diff(positions) == 1), False)[: len(positions)]
    last_rows = np.flatnonzero(is_last)
    stops = positions[last_rows[np.searchsorted(last_rows, np.arange(len(positions)))]] + 1
    if block.table.particles:
        verbs, particles = (column.to_numpy() for column in block.table.particles.columns)
        _, rows, verb_rows = np.intersect1d(positions, verbs, return_indices=True)
        stops[rows] = np.maximum(stops[rows], particles[verb_rows] + 1)
    columns = {"position": positions, "stop": stops, "word": word_ids[positions]}
    return pa.table({name: column.astype(np.int32) for name, column in columns.items()})


def _find_arcs(block: TextBlock, parsed_block: TextBlock, codes: IntArray) -> _Arcs:
    """Return the arcs between two words of the vocabulary, whose ``codes`` are not 0."""
    offsets = np.zeros(len(codes), np.int8)
    if not has_heads(parsed_block.table):
        return _Arcs(np.zeros(len(codes), np.uint8), offsets, [])
    groups = _list_arc_groups(DependencyTrees(parsed_block))
    labels = list(dict.fromkeys(label for label, _, _ in groups))
    label_codes = {label: code for code, label in enumerate(labels, 1)}
    relations = np.zeros(len(codes), np.min_scalar_type(len(labels)))
    starts = _find_phrase_starts(block)
    for label, dependents, heads in groups:
        if starts is not None:
            dependents, heads = starts[dependents], starts[heads]
        dependents, heads = dependents.astype(int, copy=False), heads.astype(int)
        _add_arcs(dependents, heads, label_codes[label], codes, relations, offsets)
    return _Arcs(relations, offsets, labels)


@compile_kernel
def _add_arcs(
    dependents: IntArray,
    heads: IntArray,
    relation: int,
    codes: IntArray,
    relations: IntArray,
    offsets: IntArray,
) -> None:
    for i in range(len(dependents)):
        dependent, head = dependents[i], heads[i]
        # A missing head has the index len(codes).
        is_valid = max(dependent, head) < len(codes) and 0 < abs(head - dependent) <= MAX_ARC_LENGTH
        if is_valid and codes[dependent] and codes[head]:
            relations[dependent], offsets[dependent] = relation, head - dependent


def _list_arc_groups(trees: DependencyTrees) -> list[tuple[str, IntArray, IntArray]]:
    """Return each relation with its dependents and heads. A later arc replaces an earlier one."""
    labelled = {name: trees.find_dependents(pattern) for name, pattern in RELATION_PATTERNS.items()}
    groups = {name: (name, tokens, trees.heads[tokens]) for name, tokens in labelled.items()}
    arguments = trees.verb_arguments
    return [
        groups.pop(MODIFIER),
        *(
            (PREPOSITION_PREFIX + preposition, nouns, governors)
            for preposition, nouns, governors in trees.iterate_prepositional_phrases()
        ),
        *groups.values(),
        (SUBJECT, arguments.subjects, arguments.subject_verbs),
        (OBJECT, arguments.objects, arguments.object_verbs),
    ]


def _find_phrase_starts(block: TextBlock) -> IntArray | None:
    """Map each token of a listed phrase to its first token. None if no phrase is listed."""
    sequence = block.sequence
    # The types of the listed phrases follow the table's types and two sentinels.
    if sequence.first_phrasal_type == len(block.table.types) + 2:
        return None
    is_inside = np.append((sequence.role == TokenRole.INSIDE_PHRASE).take(sequence.tokens), False)
    return np.maximum.accumulate(np.where(is_inside, 0, np.arange(len(is_inside))))

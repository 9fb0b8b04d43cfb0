"""Add tags, heads and relations to an English token table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.token_table import TYPE_SCHEMA, TokenTable
from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import sentences
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.lemmas import INFLECTED_TAGS, LEMMATISED_TAGS, find_lemma
from dtsm_dask.syntax.lexicon import look_up_forms
from dtsm_dask.syntax.records import (
    BUFFER_LENGTH,
    NO_RELATION,
    PADDING,
    RELATION_NAMES,
    Chunk,
    Clause,
    Token,
)
from dtsm_dask.syntax.tag_sets import convert_tags
from dtsm_dask.utils.arrays import IntArray, allocate_pooled_array
from dtsm_dask.utils.arrow import match_pattern
lazy from dtsm_dask.syntax import compiled

_TAGS = np.array(sorted(t.TAG_NAMES))
_PENN_NAMES, _UNIVERSAL_NAMES = zip(*(t.TAG_NAMES[tag] for tag in _TAGS.tolist()), strict=True)


def has_heads(table: TokenTable) -> bool:
    """Return whether any token of ``table`` has a dependency head."""
    tokens = table.tokens
    return "head" in tokens.column_names and tokens["head"].null_count < len(tokens)


def annotate_table(table: TokenTable, *, use_compiled: bool = True) -> TokenTable:
    """Return ``table`` with heads and relations, and with tags and lemmas if it has no tags.

    A table that has heads is returned unchanged, and one that has tags keeps its types. Tokens,
    sentences and documents never change. ``use_compiled=False`` runs the same rules as plain
    Python, which is faster for a few sentences because it does not load Numba.
    """
    if has_heads(table):
        return table
    types = table.types
    type_tags, type_features = look_up_forms(pc.fill_null(types["form"], "").combine_chunks())
    if min(types["tag"].null_count, types["pos"].null_count) == len(types):
        return tag_and_parse(table, type_tags, type_features, use_compiled=use_compiled)
    type_tags, type_features = convert_tags(types, type_tags, type_features)
    block = _parse_block(table, type_tags, type_features, use_compiled)
    return replace(table, tokens=_build_tokens(block.type_ids, block))


def tag_and_parse(
    table: TokenTable, type_tags: IntArray, type_features: IntArray, *, use_compiled: bool
) -> TokenTable:
    """Annotate an untagged ``table``, given the most likely tag and the features of each type."""
    block = _parse_block(table, type_tags, type_features, use_compiled)
    token_count = len(block.type_ids)
    pairs = allocate_pooled_array((min(token_count, len(type_tags) * len(_TAGS)), 3), np.int64)
    pair_ids = allocate_pooled_array((token_count,), np.int32)
    split_types = compiled.split_types if use_compiled else sentences.split_types
    count = split_types(block.type_ids, block.tags, np.full(len(type_tags), -1), pairs, pair_ids)
    type_ids, tags = pairs[:count, 0], pairs[:count, 1]
    forms = table.types["form"].combine_chunks().take(type_ids)
    types = _build_types(forms, tags, type_features[type_ids])
    return replace(table, types=types, tokens=_build_tokens(pair_ids, block))


def lemmatise_by_tag(table: TokenTable) -> TokenTable:
    """Replace the context-free lemmas of a tagged ``table`` where its tags determine others."""
    types = table.types
    forms = pc.fill_null(types["form"], "").combine_chunks()
    tags, _ = convert_tags(types, *look_up_forms(forms))
    # A coarse tag does not distinguish a singular noun from a plural that is mostly a verb.
    is_decided = (tags & INFLECTED_TAGS != 0) | ((tags == t.NN) & ~match_pattern(forms, "[sS]$"))
    is_decided &= ~match_pattern(forms, "-")
    words = pc.utf8_lower(forms.filter(is_decided)).to_pylist()
    new_lemmas = pa.array(
        map(find_lemma, words, tags[is_decided].tolist(), strict=True), pa.string()
    )
    lemmas = pc.replace_with_mask(types["lemma"].combine_chunks(), is_decided, new_lemmas)
    return replace(table, types=types.set_column(1, "lemma", lemmas))


def _parse_block(
    table: TokenTable,
    type_tags: IntArray,
    type_features: IntArray,
    use_compiled: bool,
) -> sentences.BlockArrays:
    shape = (len(table.tokens),)
    type_ids = table.tokens["type"].to_numpy().astype(np.int32, copy=False).view()
    type_ids.flags.writeable = False  # Numba would compile again for a writable array.
    block = sentences.BlockArrays(
        type_ids,
        table.sentence_ends.astype(np.int64),
        type_tags,
        type_features,
        tags=allocate_pooled_array(shape, np.int64),
        heads=allocate_pooled_array(shape, np.int32),
        relations=allocate_pooled_array(shape, np.int32),
        indices=np.empty(BUFFER_LENGTH, np.int64),
    )
    allocate = compiled.allocate_records if use_compiled else _allocate_records
    parse = compiled.parse_sentences if use_compiled else sentences.parse_sentences
    length = min(BUFFER_LENGTH, shape[0] + 2 * PADDING)
    parse(block, allocate(Token, length), allocate(Chunk, length), allocate(Clause, 1))
    return block


def _allocate_records(record_class: Any, count: int) -> Any:
    return [record_class() for _ in range(count)]


def _build_tokens(type_ids: IntArray, block: sentences.BlockArrays) -> pa.Table:
    # An unattached token has head 0 and the relation "dep". Nulls would triple the time of I/O.
    codes = np.subtract(block.relations, NO_RELATION, out=block.relations)
    relations = pa.DictionaryArray.from_arrays(
        codes, pa.array(("dep", *RELATION_NAMES)), safe=False
    )
    return pa.table({"type": type_ids, "head": block.heads, "relation": relations})


def _build_types(forms: pa.Array, tags: IntArray, features: IntArray) -> pa.Table:
    words = pc.utf8_lower(forms)
    is_lemmatised = tags & LEMMATISED_TAGS != 0
    inflected_words = words.filter(is_lemmatised).to_pylist()
    lemmas = map(find_lemma, inflected_words, tags[is_lemmatised].tolist(), strict=True)
    words = pc.replace_with_mask(words, is_lemmatised, pa.array(list(lemmas), pa.string()))
    tag_indices = np.searchsorted(_TAGS, tags)
    universal_indices = np.select(
        [
            (tags & t.VERB != 0) & (features & (f.BE | f.CLITIC_S) != 0),
            (tags == t.IN) & (features & (f.SUBORDINATOR | f.THAT) != 0),
        ],
        [len(_TAGS), len(_TAGS) + 1],
        tag_indices,
    )
    columns = [
        forms,
        pc.if_else(tags == t.NNP, forms, words),
        pa.array(_PENN_NAMES).take(tag_indices),
        pa.array([*_UNIVERSAL_NAMES, "AUX", "SCONJ"]).take(universal_indices),
    ]
    return pa.table(columns, schema=TYPE_SCHEMA)

"""Sample a fixed number of sentences for each listed term.

Bottom-k sampling: hash each sentence's tokens with ``seed``, and keep the ``per_term`` smallest
hashes for each term. The sample is thus independent of the division into files and blocks.
"""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.vocabulary.terms import TermSequence


def hash_sentences(
    table: TokenTable, sequence: TermSequence, terms: Collection[str], seed: int, part_index: int
) -> pa.Table:
    """Return a row for each pair of a term in ``terms`` and a sentence that contains it.

    The columns are ``term``, ``hash``, ``part`` (always ``part_index``) and ``sentence`` (the
    sentence's index in ``table``).
    """
    sorted_terms = pa.array(sorted(terms), pa.string())
    term_count = len(sorted_terms)
    term_index_by_type = pc.index_in(sequence.term, sorted_terms).fill_null(-1).to_numpy()
    term_index_by_token = term_index_by_type[sequence.tokens]
    match_positions = np.flatnonzero(term_index_by_token >= 0)
    match_sentences = np.searchsorted(table.sentence_ends, match_positions, "right")
    pair_keys = np.unique(match_sentences * term_count + term_index_by_token[match_positions])
    sentence_indices, term_indices = np.divmod(pair_keys, term_count)
    hashes = (
        _compute_sentence_hashes(table, seed)[sentence_indices]
        if len(pair_keys)
        else np.empty(0, np.uint64)
    )
    return pa.table(
        {
            "term": sorted_terms.take(term_indices),
            "hash": hashes,
            "part": np.full(len(pair_keys), part_index),
            "sentence": sentence_indices,
        }
    )


def select_bottom_k(tables: Iterable[pa.Table], per_term: int) -> pa.Table:
    """Merge results of ``hash_sentences``, keeping the ``per_term`` smallest hashes per term."""
    table = pa.concat_tables(tables)
    table = table.sort_by([(name, "ascending") for name in table.column_names])
    term_codes = table["term"].combine_chunks().dictionary_encode().indices.to_numpy()
    rank_within_term = np.arange(len(term_codes)) - np.searchsorted(term_codes, term_codes)
    return table.filter(rank_within_term < per_term)


def _compute_sentence_hashes(table: TokenTable, seed: int) -> IntArray:
    """Return an order-sensitive 64-bit hash of the token forms of each sentence."""
    forms = table.types["form"].to_pylist()
    type_hashes = np.array(
        [xxhash.xxh3_64_intdigest(form.encode(), seed) for form in forms], np.uint64
    )
    sentence_lengths = np.diff(table.sentence_ends, prepend=0)
    sentence_starts = table.sentence_ends - sentence_lengths
    positions = np.arange(len(table.tokens)) - sentence_starts.repeat(sentence_lengths)
    multipliers = 2 * positions.astype(np.uint64) + 1
    token_hashes = type_hashes[table.tokens["type"].to_numpy()] * multipliers
    return np.add.reduceat(token_hashes ^ (token_hashes >> 29), sentence_starts)

"""The dependency trees of a token table, from Universal Dependencies (UD) or from MaltParser."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa

from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.utils.arrays import BoolArray, IntArray

_MAX_VERB_CHAIN_LENGTH = 4


class ParseTrees:
    """The trees of a table that has the columns ``head`` and ``relation``, indexed by token.

    Arrays and masks have shape (token_count + 1,). The last element is a sentinel, so that
    indexing by ``heads`` needs no special case for roots.

    Attributes
    ----------
    null_index
        The sentinel's index, which equals the token count.
    heads
        The index of each token's head: ``null_index`` for a root or an invalid head.
    relation_names
        The dictionary of the ``relation`` column.
    """

    def __init__(self, table: TokenTable) -> None:
        tokens, sentence_ends = table.tokens, table.sentence_ends
        self.null_index = len(tokens)

        lengths = np.diff(sentence_ends, prepend=0).astype(np.int32)
        local_heads = _fill_nulls(tokens["head"], 0)  # 1-based within the sentence.
        heads = (sentence_ends - lengths - 1).astype(np.int32).repeat(lengths)
        heads += local_heads
        is_invalid = (local_heads <= 0) | (local_heads > lengths.repeat(lengths))
        is_invalid |= heads == np.arange(len(tokens), dtype=np.int32)
        roots = np.flatnonzero(is_invalid)
        self.heads = np.append(heads, np.int32(self.null_index))
        self.heads[roots] = self.null_index

        relations = tokens["relation"].combine_chunks()
        self.relation_names: list[str] = relations.dictionary.to_pylist()
        null_code = len(self.relation_names)
        codes = np.full(len(tokens) + 1, null_code, np.min_scalar_type(null_code))
        codes[:-1] = _fill_nulls(relations.indices, null_code)
        codes[roots] = null_code
        self._relation_codes = codes
        self._dependents_by_code: dict[int, IntArray] = {}

    def match_relation(self, pattern: str, tokens: IntArray) -> BoolArray:
        """Mask the ``tokens`` with a head and a relation that matches ``pattern`` in any case."""
        is_match = np.zeros(len(self.relation_names) + 1, bool)
        is_match[self._find_codes(pattern)] = True
        return is_match[self._relation_codes[tokens]]

    def find_dependents(self, pattern: str) -> IntArray:
        """Return the tokens that ``match_relation`` would mask, grouped by relation."""
        codes = self._find_codes(pattern)
        for code in set(codes) - self._dependents_by_code.keys():
            self._dependents_by_code[code] = np.flatnonzero(self._relation_codes == code)
        groups = (self._dependents_by_code[code] for code in codes)
        return np.concatenate([np.empty(0, int), *groups])

    def _find_codes(self, pattern: str) -> list[int]:
        match = re.compile(pattern, re.IGNORECASE).fullmatch
        return [code for code, name in enumerate(self.relation_names) if match(name)]

    @cached_property
    def main_verbs(self) -> IntArray:
        """For each auxiliary that heads a verb chain, its main verb; otherwise the token itself."""
        # MaltParser attaches a subject to the first auxiliary, and each later verb to the previous
        # one by the relation VC. Pointer doubling finds the last verb of each chain.
        chain_verbs = self.find_dependents("VC")
        main_verbs = np.arange(self.null_index + 1, dtype=np.int32)
        main_verbs[self.heads[chain_verbs]] = chain_verbs
        for _ in range(_MAX_VERB_CHAIN_LENGTH // 2 if len(chain_verbs) else 0):
            main_verbs = main_verbs[main_verbs]
        return main_verbs


def _fill_nulls(column: pa.Array | pa.ChunkedArray, value: int) -> IntArray:
    return (column.fill_null(value) if column.null_count else column).to_numpy()

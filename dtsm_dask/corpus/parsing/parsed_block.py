"""The output of a reader for one block, and its conversion to a token table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.corpus.token_table import DOCUMENT_SCHEMA, TYPE_SCHEMA, TokenTable
from dtsm_dask.utils.arrays import IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import compile_kernel_no_refcount, to_unsigned


@dataclass(frozen=True)
class ParsedBlock:
    """The words, sentence boundaries and documents of a block.

    A word is parsed once per distinct segment; a token is an occurrence of a word in the block.

    Attributes
    ----------
    segments
        The dictionary-encoded block.
    words
        Columns with one row per word, named as in a token table's ``types`` and ``tokens``.
    segment_indices
        For each word, the index of its segment in ``segments.distinct``. Non-decreasing.
    sentence_breaks
        The positions of the segments before which a sentence ends, in any order.
    documents
        The attributes of each document, keyed by the position of its first segment.
    irregular_line_count
        The number of token lines with an unexpected column count.
    removal_counts
        The number of items of each kind, such as "URLs", that were removed from the text.
    """

    segments: EncodedSegments
    words: Mapping[str, pa.Array]
    segment_indices: IntArray
    sentence_breaks: IntArray
    documents: Mapping[int, Mapping[str, str]]
    irregular_line_count: int = 0
    removal_counts: Mapping[str, int] = field(default_factory=dict)

    def to_table(
        self, chunk_offsets: Sequence[int], chunk_files: Sequence[tuple[str, bool]]
    ) -> TokenTable:
        """Expand the words to one row per token.

        Parameters
        ----------
        chunk_offsets
            The byte offset in the block of each chunk that the block was concatenated from.
        chunk_files
            For each chunk, the name of its file and whether it is that file's first chunk.
        """
        codes = self.segments.codes
        word_counts = np.bincount(self.segment_indices, minlength=len(self.segments.distinct))
        word_offsets = np.concatenate([[0], np.cumsum(word_counts)], dtype=np.int32)
        # The number of tokens before each segment. `expand_to_tokens` fills it.
        token_offsets = allocate_pooled_array((len(codes) + 1,), np.int32)

        def expand_to_tokens(word_values: IntArray) -> IntArray:
            capacity = len(codes) * int(word_counts.max(initial=0))
            token_values = allocate_pooled_array((capacity,), np.int32)
            _gather_token_values(
                codes, word_offsets, word_values.astype(np.int32), token_values, token_offsets
            )
            return token_values[: token_offsets[-1]]

        types, type_indices = _encode_types(self.words)
        tokens = {"type": expand_to_tokens(type_indices)}
        syntax = {name: self.words[name] for name in ("head", "relation") if name in self.words}
        if "relation" in syntax:
            syntax["relation"] = syntax["relation"].dictionary_encode()
        if syntax:
            word_indices = expand_to_tokens(np.arange(len(self.segment_indices)))
            tokens |= {name: column.take(word_indices) for name, column in syntax.items()}

        chunk_positions = np.searchsorted(self.segments.offsets, np.array(chunk_offsets, np.int32))
        boundaries = np.concatenate(
            [self.sentence_breaks, chunk_positions, list(self.documents), [len(codes)]],
            casting="unsafe",
            dtype=int,
        )
        sentence_ends = token_offsets[np.sort(boundaries)]
        sentence_ends = sentence_ends[np.diff(sentence_ends, prepend=0) > 0]
        token_counts = np.diff(token_offsets[chunk_positions], append=token_offsets[-1])
        empty_files = [
            name
            for (name, is_first_chunk), token_count in zip(chunk_files, token_counts, strict=True)
            if is_first_chunk and not token_count
        ]
        return TokenTable(
            types,
            pa.table(tokens),
            sentence_ends,
            self._build_document_table(chunk_positions, chunk_files, token_offsets, sentence_ends),
            empty_files,
            self.irregular_line_count,
            removal_counts=dict(self.removal_counts),
        )

    def _build_document_table(
        self,
        chunk_positions: IntArray,
        chunk_files: Sequence[tuple[str, bool]],
        token_offsets: IntArray,
        sentence_ends: IntArray,
    ) -> pa.Table:
        file_starts = [
            int(position)
            for position, (_, is_first_chunk) in zip(chunk_positions, chunk_files, strict=True)
            if is_first_chunk
        ]
        positions = np.array(sorted({*file_starts, *self.documents}), int)
        chunk_indices = np.searchsorted(chunk_positions, positions, "right") - 1
        first_sentences = np.searchsorted(sentence_ends, token_offsets[positions], "right")
        # If several documents start at the same sentence, all but the last are empty.
        has_sentences = np.diff(first_sentences, append=len(sentence_ends)) > 0
        file_names = [chunk_files[index][0] for index in chunk_indices[has_sentences].tolist()]
        attributes = [
            list(self.documents.get(position, {}).items())
            for position in positions[has_sentences].tolist()
        ]
        return pa.table(
            [first_sentences[has_sentences], file_names, attributes], schema=DOCUMENT_SCHEMA
        )


def _encode_types(words: Mapping[str, pa.Array]) -> tuple[pa.Table, IntArray]:
    """Return the table of distinct types, and each word's row index in it."""
    word_columns = {name: words[name] for name in TYPE_SCHEMA.names if name in words}
    keys = pc.binary_join_element_wise(*word_columns.values(), "\t", null_handling="replace")
    encoded_keys = keys.dictionary_encode()
    type_indices = encoded_keys.indices.to_numpy()
    representatives = np.empty(len(encoded_keys.dictionary), np.int32)
    representatives[type_indices] = np.arange(len(type_indices))
    null_column = pa.nulls(len(representatives), pa.string())
    type_columns = [
        word_columns[name].take(representatives) if name in word_columns else null_column
        for name in TYPE_SCHEMA.names
    ]
    return pa.table(type_columns, schema=TYPE_SCHEMA), type_indices


@compile_kernel_no_refcount
def _gather_token_values(
    codes: IntArray,
    word_offsets: IntArray,
    word_values: IntArray,
    token_values: IntArray,
    token_offsets: IntArray,
) -> None:
    """Append ``word_values[word_offsets[code]:word_offsets[code + 1]]`` to ``token_values`` for
    each code, and write the start index of each such run to ``token_offsets``."""
    token_count = 0
    for position in range(len(codes)):
        token_offsets[position], code = token_count, to_unsigned(codes[position])
        for word_index in range(
            to_unsigned(word_offsets[code]), to_unsigned(word_offsets[code + to_unsigned(1)])
        ):
            token_values[to_unsigned(token_count)] = word_values[word_index]
            token_count += 1
    token_offsets[len(codes)] = token_count

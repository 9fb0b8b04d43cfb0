"""Encode the blocks of a corpus as rows, and join the rows that a block boundary has split.

A *partial* table has unnormalised sums, which are additive. ``continues`` marks a row that may
belong to the previous row's document, and ``is_open`` a row whose document may go on.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.blocks import Block
from dtsm_dask.corpus.formats.jsonl import JsonLinesReader
from dtsm_dask.corpus.formats.plain_text import PlainTextReader
from dtsm_dask.corpus.token_table import DOCUMENT_SCHEMA, TokenTable
from dtsm_dask.model.encoding.encoder import TextEncoder, TextSums, normalise_sums
from dtsm_dask.model.encoding.vector_files import convert_to_column, convert_to_matrix
from dtsm_dask.utils.arrays import IntArray

type Unit = Literal["line", "sentence", "document"]

_MAX_TABLE_ROWS = 1 << 15
_EXCERPT_LENGTH = 200
_LABEL_SCHEMA = pa.schema(
    [
        DOCUMENT_SCHEMA.field("file"),
        DOCUMENT_SCHEMA.field("attributes"),
        ("text", pa.string()),
        ("continues", pa.bool_()),
        ("is_open", pa.bool_()),
        ("is_sentence", pa.bool_()),
        ("is_excerpt", pa.bool_()),
    ]
)


def encode_block(encoder: TextEncoder, block: Block, unit: Unit) -> Iterator[pa.Table]:
    """Yield the partial tables of ``block``. In an annotated corpus, a line means a sentence."""
    if unit != "line" or not isinstance(block.reader, PlainTextReader | JsonLinesReader):
        yield from encode_token_table(encoder, block.parse_tokens(), unit != "document")
        return
    for rows in batched(_iterate_lines(block), _MAX_TABLE_ROWS, strict=False):
        columns = list(zip(*rows, strict=True))
        labels = pa.table([*columns, *[np.zeros(len(rows), bool)] * 2], schema=_LABEL_SCHEMA)
        yield _append_sums(labels, encoder.sum_texts(columns[2]))


def encode_token_table(
    encoder: TextEncoder, table: TokenTable, is_sentence: bool
) -> Iterator[pa.Table]:
    """Yield partial tables with a row per sentence, or else per document."""
    if not len(table.sentence_ends):
        return
    document_starts = table.documents["sentence"].to_numpy()
    starts = np.arange(len(table.sentence_ends)) if is_sentence else np.union1d(0, document_starts)
    offsets = np.append(0, table.sentence_ends)[np.append(starts, len(table.sentence_ends))]
    continues = ~np.isin(starts, document_starts)
    documents = table.documents.take(pa.array(document_starts.searchsorted(starts), mask=continues))
    for start in range(0, len(starts), _MAX_TABLE_ROWS):
        rows = slice(start, start + _MAX_TABLE_ROWS)
        row_offsets = offsets[start : rows.stop + 1]
        is_true = np.ones(len(row_offsets) - 1, bool)
        texts = _join_tokens(table, row_offsets, is_excerpt=not is_sentence)
        columns = [documents["file"][rows], documents["attributes"][rows], texts, continues[rows]]
        flags = [is_true, is_true & is_sentence, is_true & (not is_sentence)]
        labels = pa.table([*columns, *flags], schema=_LABEL_SCHEMA)
        yield _append_sums(labels, encoder.sum_tokens(table, row_offsets))


def finalise_rows(partial_tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield tables of ``document``, ``file``, ``attributes``, ``text`` and ``vector``."""
    document_count = 0
    labels: pa.Table | None = None  # Those of the last row that was yielded.
    for table in _merge_split_rows(partial_tables):
        starts_document = ~table["continues"].to_numpy()
        numbers = document_count + np.cumsum(starts_document)
        # A sentence inherits the labels of its document's first sentence. Row 0 is `labels`.
        table_labels = table.select(["file", "attributes"])
        labels = pa.concat_tables([labels or table_labels[:1], table_labels])
        labels = labels.take(np.maximum.accumulate(starts_document * np.arange(1, len(labels))))
        sums = TextSums(convert_to_matrix(table["sum"]).copy(), table["word_count"].to_numpy())
        yield pa.table(
            {
                "document": numbers,
                "file": labels["file"],
                "attributes": labels["attributes"],
                "text": table["text"],
                "vector": convert_to_column(normalise_sums(sums)),
            }
        )
        document_count, labels = int(numbers[-1]), labels[-1:]


def _iterate_lines(block: Block) -> Iterator[tuple[str, Mapping[str, str], bytes, bool, bool]]:
    """Yield the first five labels of each line or record. A chunk may end inside a long line."""
    is_plain_text = isinstance(block.reader, PlainTextReader)
    for chunk in block.chunks:
        records = block.list_records(chunk)
        is_open = is_plain_text and not chunk.data.endswith((b"\n", b"\r"))
        for index, (_, text, attributes) in enumerate(records):
            continues = index == 0 and chunk.offset > 0
            yield (
                chunk.name,
                attributes or {},
                text,
                continues,
                is_open and index + 1 == len(records),
            )


def _join_tokens(table: TokenTable, offsets: IntArray, *, is_excerpt: bool) -> pa.Array:
    """Return the forms between consecutive ``offsets``, separated by spaces."""
    lengths = np.minimum(np.diff(offsets), _EXCERPT_LENGTH // 2 + 1 if is_excerpt else offsets[-1])
    list_offsets = np.cumulative_sum(lengths, include_initial=True)
    positions = np.arange(list_offsets[-1]) + (offsets[:-1] - list_offsets[:-1]).repeat(lengths)
    forms = table.types["form"].combine_chunks().take(table.tokens["type"].to_numpy()[positions])
    texts = pc.binary_join(pa.ListArray.from_arrays(list_offsets, forms), " ")
    return pc.utf8_slice_codeunits(texts, 0, _EXCERPT_LENGTH) if is_excerpt else texts


def _append_sums(labels: pa.Table, text_sums: TextSums) -> pa.Table:
    table = labels.append_column("sum", convert_to_column(text_sums.sums))
    return table.append_column("word_count", pa.array(text_sums.word_counts))


def _merge_split_rows(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield non-empty tables in which only sentences have ``continues``."""
    pending: list[dict[str, Any]] = []  # The parts of the last row so far.
    for table in tables:
        continues = table["continues"].to_numpy().copy()
        is_open = table["is_open"].to_numpy()
        continues &= np.append(bool(pending) and pending[-1]["is_open"], is_open[:-1])
        table = table.set_column(
            _LABEL_SCHEMA.get_field_index("continues"), "continues", [continues]
        )
        is_part = continues & ~table["is_sentence"].to_numpy()
        # Only these rows are converted to Python objects.
        is_held = is_part | np.append(is_part[1:], True)
        start = 0
        for index in np.flatnonzero(is_held).tolist():
            if pending and not is_part[index]:
                yield _merge_rows(pending, table.schema)
                pending = []
            if start < index:
                yield table[start:index]
            pending += table[index : index + 1].to_pylist()
            start = index + 1
    if pending:
        yield _merge_rows(pending, table.schema)


def _merge_rows(parts: Sequence[dict[str, Any]], schema: pa.Schema) -> pa.Table:
    texts = [part["text"] for part in parts]
    row = parts[0] | {
        "text": " ".join(texts)[:_EXCERPT_LENGTH] if parts[0]["is_excerpt"] else "".join(texts),
        "sum": np.sum([part["sum"] for part in parts], axis=0, dtype=np.float32),
        "word_count": sum(part["word_count"] for part in parts),
    }
    return pa.Table.from_pylist([row], schema)

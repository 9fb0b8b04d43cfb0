"""Parquet with a text column. Rows are converted to JSON Lines for parsing."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dtsm_dask.corpus.formats.base import ParseError, Reader, ReadOptions
from dtsm_dask.corpus.formats.jsonl import JsonLinesReader, choose_text_column

_MAX_SAMPLE_ROWS = 20
_MAX_BATCH_ROWS = 4096


@dataclass(frozen=True)
class _ParquetRowReader(JsonLinesReader):
    has_line_numbers = False


def read_parquet(
    stream: IO[bytes], fraction_range: tuple[float, float], options: ReadOptions, block_bytes: int
) -> tuple[Reader, Iterator[bytes]]:
    """Return a reader, and the JSON Lines chunks of the row groups in ``fraction_range``.

    Row group ``i`` of ``n`` is in the range ``(start, stop)`` if ``start <= i / n < stop``.
    """
    file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    column_types = {field.name: _get_value_type(field.type) for field in file.schema_arrow}
    candidates = [
        name
        for name, data_type in column_types.items()
        if _is_string_type(data_type) or data_type.num_fields
    ]
    text_column = choose_text_column(list(column_types), candidates, options.text_column)
    text_type = column_types[text_column]
    if not _is_string_type(text_type) and text_type != pa.null():
        raise ParseError(
            f"expected a string in column {text_column!r}, found {text_type}. Check `text_column`."
        )
    scalar_columns = [
        name
        for name, data_type in column_types.items()
        if _is_string_type(data_type) or pa.types.is_primitive(data_type)
    ]

    def read_batches(row_group: int, batch_size: int) -> Iterator[list[dict[str, Any]]]:
        for batch in file.iter_batches(batch_size, [row_group], scalar_columns, use_threads=False):
            # JSON has no date type, and some timestamps are outside the range of `datetime`.
            string_schema = pa.schema((name, pa.large_string()) for name in batch.schema.names)
            yield batch.cast(string_schema).to_pylist()

    row_groups = range(file.num_row_groups)
    sample = next((batch for i in row_groups for batch in read_batches(i, _MAX_SAMPLE_ROWS)), [])
    start, stop = fraction_range
    selected_row_groups = [i for i in row_groups if start <= i / len(row_groups) < stop]
    chunks: Iterator[bytes] = (
        "\n".join(map(json.dumps, batch)).encode()
        for i in selected_row_groups
        for batch in read_batches(i, _compute_batch_size(file.metadata.row_group(i), block_bytes))
    )
    if start == 0:  # A file without rows needs one chunk, to be reported as empty.
        chunks = chain([next(chunks, b"")], chunks)
    return _ParquetRowReader.from_records(sample, text_column, options.language), chunks


def _compute_batch_size(row_group: pq.RowGroupMetaData, block_bytes: int) -> int:
    """Return the number of rows in about ``block_bytes / 8``. A row may be a sentence or a book."""
    row_count = block_bytes // 8 * row_group.num_rows // max(row_group.total_byte_size, 1)
    return max(1, min(row_count, _MAX_BATCH_ROWS))


def _get_value_type(data_type: pa.DataType) -> pa.DataType:
    return data_type.value_type if pa.types.is_dictionary(data_type) else data_type


def _is_string_type(data_type: pa.DataType) -> bool:
    return data_type in (pa.string(), pa.large_string(), pa.string_view())

"""Writers for the formats of other tools. Each returns the number of entries, words or files."""

import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dtsm_dask.errors import QueryError
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.model.representations.registry import create_representation
from dtsm_dask.store.bundle import write_bundle
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import FloatArray
from dtsm_dask.utils.spreadsheets import escape_cell

_VECTORS_PER_BATCH = 4096


def write_entries_tsv(table: SparseTable, file: BinaryIO) -> int:
    file.write("\t".join([*table.axes, f"{table.value_column}\n"]).encode())
    for columns in _iterate_entry_columns(table, _format_tsv_cells):
        _write_lines(file, columns, "\t")
    return table.nnz


def write_entries_frostt(table: SparseTable, file: BinaryIO) -> int:
    def format_one_based_ids(labels: pa.Array) -> pa.Array:
        return pa.array(np.arange(len(labels)) + 1).cast("string")

    for columns in _iterate_entry_columns(table, format_one_based_ids):
        _write_lines(file, columns, " ")
    return table.nnz


def write_entries_parquet(table: SparseTable, file: BinaryIO) -> int:
    names = [*table.axes, table.value_column]
    batches = (
        pa.table(columns, names) for columns in _iterate_entry_columns(table, lambda labels: labels)
    )
    first_batch = next(batches)
    with pq.ParquetWriter(file, first_batch.schema, compression="zstd") as writer:
        writer.write_table(first_batch)
        for batch in batches:
            writer.write_table(batch)
    return table.nnz


def write_table_tsv(table: pa.Table, file: BinaryIO) -> int:
    file.write("\t".join(table.column_names).encode() + b"\n")
    columns = (column.combine_chunks() for column in table.columns)
    _write_lines(file, [_format_tsv_cells(c) if c.type == "string" else c for c in columns], "\t")
    return len(table)


def write_table_parquet(table: pa.Table, file: BinaryIO) -> int:
    pq.write_table(table, file, compression="zstd")
    return len(table)


def read_vocabulary(model: StoredModel) -> pa.Table:
    table = model.counts.labels["words"].select(["label", "frequency", "is_target", "is_context"])
    return table.rename_columns({"label": "word"})


def read_axis_labels(model: StoredModel) -> pa.Table:
    """Return the ``label`` of each one-based ``id`` that may occur on each ``axis``."""
    return pa.concat_tables(
        pa.table(
            {
                "axis": pa.repeat(name, len(axis.ids)),
                "id": axis.ids + 1,
                "label": model.counts.labels[axis.labels]["label"].take(axis.ids).cast("string"),
            }
        )
        for name, axis in model.counts.axes.items()
    )


def write_word2vec_text(model: StoredModel, file: BinaryIO) -> int:
    keys, vectors = _collect_keyed_vectors(model)
    _write_word2vec_header(file, vectors)
    for start in range(0, len(keys), _VECTORS_PER_BATCH):
        rows = slice(start, start + _VECTORS_PER_BATCH)
        _write_lines(file, [pa.array(keys[rows]), *map(pa.array, vectors[rows].T)], " ")
    return len(keys)


def write_word2vec_binary(model: StoredModel, file: BinaryIO) -> int:
    keys, vectors = _collect_keyed_vectors(model)
    _write_word2vec_header(file, vectors)
    for key, vector in zip(keys, vectors.astype("<f4"), strict=True):
        file.write(key.encode() + b" " + vector.tobytes() + b"\n")
    return len(keys)


def write_model_bundle(model: StoredModel, file: BinaryIO, include_counts: bool = False) -> int:
    counts = model.counts  # Raises if the build stopped before the counts.
    if include_counts:
        counts.require_parts()
    elif "factors" not in model.index.stages:
        raise QueryError(
            "This model has no factors, so its bundle needs the tables of counts and weights, from "
            "which the corpus can be rebuilt. To include those, pass `include_counts` "
            "(--include-counts)."
        )
    return write_bundle(model.store, model.index, file, include_counts=include_counts)


def _iterate_entry_columns(
    table: SparseTable, format_labels: Callable[[pa.Array], pa.Array]
) -> Iterator[list[pa.Array]]:
    """Yield batches of columns, in which each id is replaced by its formatted label."""
    labels = {
        name: format_labels(label_table["label"].combine_chunks())
        for name, label_table in table.labels.items()
    }
    for part in table.parts:
        for batch in table.iterate_batches(part):
            axis_columns = [
                labels[axis.labels].take(batch[name].combine_chunks())
                for name, axis in table.axes.items()
            ]
            yield [*axis_columns, batch[table.value_column].combine_chunks()]


def _write_lines(file: BinaryIO, columns: list[pa.Array], separator: str) -> None:
    if not len(columns[0]):
        return
    string_columns = (column.cast(pa.string()) for column in columns)
    lines = pc.binary_join_element_wise(*string_columns, separator)
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
    file.write(text[0].as_buffer())
    file.write(b"\n")


def _format_tsv_cells(words: pa.Array) -> pa.Array:
    """Quote the words that contain a tab or a quote, and escape other control characters."""
    cells = pa.array(["\t".join(map(escape_cell, word.split("\t"))) for word in words.to_pylist()])
    quoted_cells = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, r'["\t]'), quoted_cells, cells)


def _collect_keyed_vectors(model: StoredModel) -> tuple[list[str], FloatArray]:
    """Return the non-zero vectors, and unique keys without whitespace, as word2vec requires."""
    vectors = create_representation(model).dense_vectors.matrix
    word_ids: dict[str, int] = {}
    for word_id in np.flatnonzero(vectors.any(axis=1)).tolist():
        key = re.sub(r"[\s\x00-\x1f\x7f-\x9f]", "_", model.lexicon.words[word_id])
        while key in word_ids:
            key += "_"
        word_ids[key] = word_id
    return list(word_ids), vectors[list(word_ids.values())]


def _write_word2vec_header(file: BinaryIO, vectors: FloatArray) -> None:
    word_count, dimension_count = vectors.shape
    file.write(f"{word_count} {dimension_count}\n".encode())

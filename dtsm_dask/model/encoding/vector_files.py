"""Files of text vectors: Parquet with labels, or a NumPy matrix."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.lib import format as npy_format

from dtsm_dask.errors import QueryError
from dtsm_dask.store.external_files import ExternalFile
from dtsm_dask.store.files import Store
from dtsm_dask.utils.arrays import FloatArray

VECTOR_SUFFIXES = (".parquet", ".npy")

_KEY_NAME = b"dtsm.encoder"
_ROW_GROUP_SIZE = 1 << 13


def convert_to_column(matrix: FloatArray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


def convert_to_matrix(column: pa.ChunkedArray) -> FloatArray:
    """Return a column of fixed-size lists as a read-only matrix."""
    lists = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return np.asarray(lists.flatten().to_numpy().reshape(len(column), column.type.list_size))


def write_vectors(destination: ExternalFile, tables: Iterator[pa.Table], encoder_key: str) -> int:
    """Write the results of ``finalise_rows`` atomically, and return the number of rows."""
    if destination.name.lower().endswith(".npy"):
        return destination.write_atomically(lambda file: _write_npy(file, tables))
    return destination.write_atomically(lambda file: _write_parquet(file, tables, encoder_key))


def read_vectors(location: str, encoder_key: str) -> Iterator[pa.Table]:
    """Yield the row groups of a Parquet file that ``write_vectors`` wrote with the same key."""
    store = Store.from_location(location)
    with store.translate_errors("read", ""), store.fs.open(store.root) as source:
        file = pq.ParquetFile(source)
        if (file.schema_arrow.metadata or {}).get(_KEY_NAME) != encoder_key.encode():
            raise QueryError(
                f"{store.root} was not encoded with this model. Write it with `dtsm encode`."
            )
        yield from map(file.read_row_group, range(file.num_row_groups))


def _write_npy(file: BinaryIO, tables: Iterable[pa.Table]) -> int:
    def write_header(shape: tuple[int, int]) -> None:
        # NumPy pads the header so that its size does not depend on the number of rows.
        header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
        npy_format.write_array_header_1_0(file, header)

    row_count = dimension_count = 0
    for table in tables:
        matrix = convert_to_matrix(table["vector"])
        if not row_count:
            write_header((0, dimension_count := matrix.shape[1]))
        file.write(matrix.data)
        row_count += len(matrix)
    end = file.tell()
    file.seek(0)
    write_header((row_count, dimension_count))
    file.seek(end)
    return row_count


def _write_parquet(file: BinaryIO, tables: Iterator[pa.Table], encoder_key: str) -> int:
    pending = next(tables)
    row_count, schema = len(pending), pending.schema.with_metadata({_KEY_NAME: encoder_key})
    # The vectors are incompressible.
    options = {"compression": {"text": "zstd"}, "use_dictionary": ["file"]}
    with pq.ParquetWriter(file, schema, write_statistics=False, **options) as writer:
        for table in tables:
            pending, row_count = pa.concat_tables([pending, table]), row_count + len(table)
            while len(pending) > _ROW_GROUP_SIZE:
                writer.write_table(pending[:_ROW_GROUP_SIZE])
                pending = pending[_ROW_GROUP_SIZE:]
        writer.write_table(pending)
    return row_count

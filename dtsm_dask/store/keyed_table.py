"""Tables sorted by an integer key, of which a query reads and verifies only one key's batches.

They are Arrow IPC files: a query opens one per block of the corpus, and a Parquet footer with as
many row groups takes several times longer to parse than the lookup itself.
"""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.utils.arrays import IntArray

_BATCH_ROWS = 1 << 13
_KEY_COLUMN = "key"


class KeyedRows(NamedTuple):
    """The ``columns`` of the rows with one key, and the ``labels`` of the whole table."""

    columns: dict[str, IntArray]
    labels: list[str]


def write_keyed_table(
    store: Store, path: str, columns: Mapping[str, IntArray], labels: Sequence[str]
) -> StoredFile:
    """Write ``columns``, which are sorted by ``key``. ``labels`` names a column's codes."""
    table, keys = pa.table(columns), columns[_KEY_COLUMN]
    batches = table.to_batches(_BATCH_ROWS) if len(keys) else []
    checksums = [_hash_columns(_convert_batch(batch)) for batch in batches]
    header = json.dumps([keys[::_BATCH_ROWS].tolist(), checksums, labels]).encode()
    metadata = {b"header": header, b"checksum": _hash_header(path, header)}

    def write_batches(file: BinaryIO) -> int:
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_file(file, table.schema.with_metadata(metadata), options=options) as writer:
            for batch in batches:
                writer.write_batch(batch)
        return len(keys)

    return store.write_file(path, write_batches, sync=False)


def read_keyed_rows(store: Store, file: StoredFile, key: int) -> KeyedRows:
    """Return the rows with ``key``, in their stored order."""
    # Inside `open_file`, an ArrowInvalid is reported as a corrupt file.
    with store.open_file(file.path) as source:
        reader = pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(use_threads=False))
        metadata = reader.schema.metadata or {}
        header = metadata.get(b"header", b"")
        if metadata.get(b"checksum") != _hash_header(file.path, header):
            raise pa.ArrowInvalid("its header does not match its checksum and path")
        first_keys, checksums, labels = json.loads(header)
        parts = []
        for index in range(max(bisect_left(first_keys, key) - 1, 0), bisect_right(first_keys, key)):
            columns = _convert_batch(reader.get_batch(index))
            if _hash_columns(columns) != checksums[index]:
                raise pa.ArrowInvalid(f"batch {index} does not match its checksum")
            keys = columns[_KEY_COLUMN]
            rows = slice(bisect_left(keys, key), bisect_right(keys, key))
            parts.append({name: column[rows] for name, column in columns.items()})
        names = [name for name in reader.schema.names if name != _KEY_COLUMN]
    empty = np.empty(0, np.int32)
    merged = {name: np.concatenate([empty, *(part[name] for part in parts)]) for name in names}
    return KeyedRows(merged, labels)


def _convert_batch(batch: pa.RecordBatch) -> dict[str, IntArray]:
    return dict(zip(batch.schema.names, map(np.from_dlpack, batch.columns), strict=True))


def _hash_columns(columns: Mapping[str, IntArray]) -> str:
    digest = xxhash.xxh3_64()
    for name, column in columns.items():
        digest.update(name.encode())
        digest.update(column.data)
    return digest.hexdigest()


def _hash_header(path: str, header: bytes) -> bytes:
    """``path`` includes the stage's fingerprint, so a file of another model does not match."""
    return xxhash.xxh3_64_hexdigest(path.encode() + header).encode()

"""Spill files: windows in transit from the extracting workers to the counting workers.

They are deleted when the counts are complete. Each is Arrow IPC with one record batch per
partition, which needs no encoding and lets a partition read only its own bytes.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import BinaryIO

import pyarrow as pa

from dtsm_dask.counting.windows import Windows
from dtsm_dask.store.files import Store, StoredFile


def write_windows(store: Store, path: str, partitions: Iterator[Windows]) -> StoredFile:
    def write_batches(file: BinaryIO) -> int:
        batches = map(_to_batch, partitions)
        first_batch, row_count = next(batches), 0
        with pa.ipc.new_file(file, first_batch.schema) as writer:
            for batch in chain([first_batch], batches):
                writer.write_batch(batch)
                row_count += len(batch)
        return row_count

    return store.write_file(path, write_batches, sync=False)


def read_windows(store: Store, paths: Sequence[str], partition_index: int) -> Windows:
    """Concatenate one partition's windows from all spill files."""
    batches = []
    for path in paths:
        with store.open_file(path) as file:
            batches.append(pa.ipc.open_file(file).get_batch(partition_index))
    targets, left_counts, *list_columns = pa.concat_batches(batches).columns
    list_values = (column.values for column in list_columns)
    arrays = [targets, left_counts, list_columns[0].offsets, *list_values]
    return Windows(*(array.to_numpy() for array in arrays))


def _to_batch(windows: Windows) -> pa.RecordBatch:
    offsets = pa.array(windows.offsets, pa.int32())
    columns = {"target": windows.target, "n_left": windows.left_counts}
    for name, values in (("contexts", windows.contexts), ("weights", windows.weights)):
        if values is not None:
            columns[name] = pa.ListArray.from_arrays(offsets, values)
    return pa.record_batch(columns)

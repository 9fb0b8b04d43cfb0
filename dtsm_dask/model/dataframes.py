"""Sparse tables as Dask DataFrames."""

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from dtsm_dask.store.files import StoredFile
from dtsm_dask.store.sparse_table import SparseTable


def create_dask_dataframe(table: SparseTable) -> dd.DataFrame:
    """Return one partition per part. Each axis is a categorical column whose codes are the ids."""
    reader = _PartReader(table)
    parts = [part for part in table.parts if part.rows]
    with table.store.open_table(parts[0]) as file:
        meta = reader.convert_entries(file.schema_arrow.empty_table())
    return dd.from_map(reader, parts, meta=meta, label="read-part", enforce_metadata=False)


class _PartReader:
    def __init__(self, table: SparseTable) -> None:
        self._store = table.store
        label_dtypes = {
            name: pd.CategoricalDtype(label_table["label"].to_pylist())
            for name, label_table in table.labels.items()
        }
        self._axis_dtypes = {name: label_dtypes[axis.labels] for name, axis in table.axes.items()}

    def __call__(self, part: StoredFile) -> pd.DataFrame:
        return self.convert_entries(self._store.read_table(part))

    def convert_entries(self, entries: pa.Table) -> pd.DataFrame:
        frame = entries.to_pandas()
        for axis, dtype in self._axis_dtypes.items():
            frame[axis] = pd.Categorical.from_codes(frame[axis], dtype=dtype)
        return frame

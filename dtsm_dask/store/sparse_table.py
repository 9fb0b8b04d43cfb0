"""Read sparse tables: Parquet COO entries with named axes, sorted and partitioned by target."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dtsm_dask.errors import QueryError
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import TableMetadata
from dtsm_dask.utils.arrays import FloatArray, IntArray, convert_to_numpy

PART_PREFIX = "part-"


@dataclass(frozen=True)
class Axis:
    """One axis of a sparse table.

    Attributes
    ----------
    labels
        The name of its label table.
    ids
        The rows of the label table that are allowed on this axis, in ascending order.
    marginal
        The co-occurrence count of every row of the label table.
    """

    labels: str
    ids: IntArray
    marginal: IntArray

    @cached_property
    def positions(self) -> IntArray:
        """For each label id, its index in ``ids``, or -1."""
        positions = np.full(len(self.marginal), -1, np.int32)
        positions[self.ids] = np.arange(len(self.ids))
        return positions

    def scatter_rows(self, matrix: FloatArray) -> FloatArray:
        """Expand ``matrix`` from one row per element of ``ids`` to one per label, with zeros."""
        if len(self.ids) == len(self.marginal):
            return matrix
        expanded = np.zeros((len(self.marginal), matrix.shape[1]), matrix.dtype)
        expanded[self.ids] = matrix
        return expanded


@dataclass(frozen=True)
class SparseTable:
    """A stored table of counts or weights.

    A build has just written or verified its inputs, so it passes ``verify_parts=False``.
    """

    store: Store
    manifest: Manifest[TableMetadata]
    verify_parts: bool = True

    def __reduce__(self) -> tuple[type, tuple[Store, Manifest[TableMetadata], bool]]:
        """Omit the cached axes and labels, which workers read instead of receiving per task."""
        return SparseTable, (self.store, self.manifest, self.verify_parts)

    @property
    def value_column(self) -> str:
        return self.manifest.metadata["value"]

    @property
    def nnz(self) -> int:
        return self.manifest.metadata["nnz"]

    @property
    def entry_sum(self) -> float:
        return self.manifest.metadata["sum"]

    @property
    def squared_norm(self) -> float:
        return self.manifest.metadata["squares"]

    @cached_property
    def has_parts(self) -> bool:
        """False in a bundle that holds only the axes and labels."""
        return bool(self.manifest.list_files(PART_PREFIX))

    def require_parts(self) -> None:
        if not self.has_parts:
            raise QueryError(
                "This needs the tables of counts and weights, which this bundle omits. Use the "
                "model's directory, or a bundle exported with `include_counts` (--include-counts)."
            )

    @cached_property
    def parts(self) -> list[StoredFile]:
        self.require_parts()
        return self.manifest.list_files(PART_PREFIX)

    @cached_property
    def label_files(self) -> dict[str, StoredFile]:
        names = dict.fromkeys(self.manifest.metadata["axes"].values())
        return {name: self.manifest.files[f"labels-{name}"] for name in names}

    @cached_property
    def labels(self) -> dict[str, pa.Table]:
        return {name: self.store.read_table(file) for name, file in self.label_files.items()}

    @cached_property
    def axes(self) -> dict[str, Axis]:
        axes = {}
        for name, labels in self.manifest.metadata["axes"].items():
            table = self.store.read_table(self.manifest.files[f"axis-{name}"])
            ids = convert_to_numpy(table["id"])
            marginal = np.zeros(self.label_files[labels].rows, np.int64)
            marginal[ids] = convert_to_numpy(table["marginal"])
            axes[name] = Axis(labels, ids, marginal)
        return axes

    @cached_property
    def index(self) -> pa.Table:
        """For each ``id`` on the target axis, the number of its ``entries`` and ``fibers``."""
        return self.store.read_table(self.manifest.files["axis-target"])

    @cached_property
    def offsets(self) -> IntArray:
        """The first row of each target, counted across parts, followed by ``nnz``."""
        return np.concatenate([[0], np.cumsum(convert_to_numpy(self.index["entries"]))])

    @property
    def shape(self) -> tuple[int, int, int]:
        """The number of ids on each axis. A matrix is a tensor with a left size of 1."""
        *_, left_size, target_size, right_size = 1, *(len(a.ids) for a in self.axes.values())
        return left_size, target_size, right_size

    def iterate_batches(self, part: StoredFile) -> Iterator[pa.Table]:
        with self._open_part(part) as file:
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, use_threads=False)

    def read_rows(self, start: int, stop: int, columns: list[str] | None = None) -> pa.Table:
        """Read rows ``start:stop``, counted across parts, from the row groups that hold them."""
        tables = []
        part_start = 0
        for part in self.parts:
            if part_start < stop and start < part_start + part.rows:
                with self._open_part(part) as file:
                    group_sizes = [
                        file.metadata.row_group(group).num_rows
                        for group in range(file.num_row_groups)
                    ]
                    bounds = part_start + np.concatenate([[0], np.cumsum(group_sizes)])
                    groups = np.flatnonzero((bounds[:-1] < stop) & (start < bounds[1:])).tolist()
                    table = file.read_row_groups(groups, columns, use_threads=False)
                first_row = int(bounds[groups[0]])
                skipped_count = max(start - first_row, 0)
                tables.append(table.slice(skipped_count, stop - first_row - skipped_count))
            part_start += part.rows
        return pa.concat_tables(tables)

    def get_target_rows(self, target_id: int) -> range:
        position = self.axes["target"].positions[target_id]
        return range(*self.offsets[position : position + 2]) if position >= 0 else range(0)

    def iterate_entries(self, axis: str, label_id: int) -> Iterator[pa.Table]:
        """Yield the entries that have ``label_id`` on ``axis``, skipping other row groups."""
        if axis == "target":
            if rows := self.get_target_rows(label_id):
                yield self.read_rows(rows.start, rows.stop)
            return
        column_index = list(self.axes).index(axis)
        for part in self.parts:
            with self._open_part(part) as file:
                for group in range(file.num_row_groups):
                    statistics = file.metadata.row_group(group).column(column_index).statistics
                    if statistics.min <= label_id <= statistics.max:
                        ids = file.read_row_group(group, [axis], use_threads=False)[axis].to_numpy()
                        if (is_match := ids == label_id).any():
                            yield file.read_row_group(group, use_threads=False).filter(is_match)

    @cached_property
    def _verified_stamps(self) -> dict[StoredFile, str | None]:
        return {}

    def _open_part(self, part: StoredFile) -> AbstractContextManager[pq.ParquetFile]:
        """Verify the checksum of ``part`` on first use, and again after the file has changed."""
        if self.verify_parts:
            stamp = self.store.get_change_stamp(part.path)
            if self._verified_stamps.get(part, "") != stamp:
                self.store.verify_checksum(part)
                self._verified_stamps[part] = stamp
        return self.store.open_table(part)

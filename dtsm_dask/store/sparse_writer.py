"""Write sparse tables, one part at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import PartMetadata, TableMetadata
from dtsm_dask.store.paths import get_step_paths
from dtsm_dask.store.sparse_table import PART_PREFIX, Axis

ROW_GROUP_SIZE = 1 << 16
# Delta encoding is about 5% smaller, but takes twice as long to write and longer to read.
_ENCODINGS = frozendict.fromkeys([pa.int32(), pa.int64(), pa.float32()], "BYTE_STREAM_SPLIT")


class _PartStatistics:
    """Accumulates a part's metadata while its batches are written."""

    def __init__(self) -> None:
        self._counts_by_target: dict[int, tuple[int, int]] = {}
        self._sum = self._squared_norm = 0.0

    def record_batches(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Yield the non-empty ``batches``."""
        for batch in filter(len, batches):
            self._count_entries(batch)
            values = batch.columns[-1].to_numpy().astype(np.float64)
            self._sum += float(values.sum())
            self._squared_norm += float(np.square(values, out=values).sum())
            yield batch

    def to_metadata(self) -> PartMetadata:
        index = " ".join(
            f"{target} {entry_count} {fiber_count}"
            for target, (entry_count, fiber_count) in self._counts_by_target.items()
        )
        return PartMetadata(sum=self._sum, squares=self._squared_norm, index=index)

    def _count_entries(self, batch: pa.Table) -> None:
        targets, first_ids = batch["target"].to_numpy(), batch.column(0).to_numpy()
        starts_target = np.concatenate([[True], targets[1:] != targets[:-1]])
        starts_fiber = starts_target | np.concatenate([[True], first_ids[1:] != first_ids[:-1]])
        offsets = np.flatnonzero(starts_target)
        entry_counts = np.diff(offsets, append=len(targets))
        fiber_counts = np.add.reduceat(starts_fiber, offsets, dtype=np.int64)
        rows = np.column_stack([targets[offsets], entry_counts, fiber_counts]).tolist()
        for target, entry_count, fiber_count in rows:
            entry_total, fiber_total = self._counts_by_target.get(target, (0, 0))
            self._counts_by_target[target] = entry_total + entry_count, fiber_total + fiber_count


def write_part(
    store: Store, path: str, batches: Iterable[pa.Table], schema: pa.Schema
) -> Manifest[PartMetadata]:
    """Write ``batches`` of entries, which are sorted by target and then by the other axes."""
    statistics = _PartStatistics()
    file = store.write_batches(
        path,
        statistics.record_batches(batches),
        pa.schema([field.with_nullable(False) for field in schema]),
        row_group_size=ROW_GROUP_SIZE,
        encodings=_ENCODINGS,
        statistics_columns=schema.names[:-1],  # Readers skip row groups by id, not by value.
    )
    return Manifest({"part": file}, statistics.to_metadata())


def assemble_table(
    store: Store,
    directory: str,
    parts: Sequence[Manifest[PartMetadata]],
    value_column: str,
    axes: Mapping[str, Axis],
    label_files: Mapping[str, StoredFile],
) -> Manifest[TableMetadata]:
    """Write the axis tables, and return the manifest of the complete table."""
    # One row per label id: its entry count and its fibre count.
    target_counts = np.zeros((len(axes["target"].marginal), 2), np.int64)
    for part in parts:
        rows = np.array(part.metadata["index"].split(), np.int64).reshape(-1, 3)
        target_counts[rows[:, 0]] += rows[:, 1:]
    files = {f"labels-{name}": file for name, file in label_files.items()}
    for name, axis in axes.items():
        columns = {"id": axis.ids.astype(np.int32), "marginal": axis.marginal[axis.ids]}
        if name == "target":
            columns |= {"entries": target_counts[axis.ids, 0], "fibers": target_counts[axis.ids, 1]}
        role = f"axis-{name}"
        files[role] = store.write_table(get_step_paths(directory, role).table, pa.table(columns))
    files |= {f"{PART_PREFIX}{index}": part.files["part"] for index, part in enumerate(parts)}
    metadata = TableMetadata(
        axes={name: axis.labels for name, axis in axes.items()},
        value=value_column,
        nnz=sum(part.files["part"].rows for part in parts),
        filled_targets=int(np.count_nonzero(target_counts[:, 0])),
        sum=sum(part.metadata["sum"] for part in parts),
        squares=sum(part.metadata["squares"] for part in parts),
    )
    return Manifest(files, metadata)

"""The tensor stage: counts to weights, one part at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from dtsm_dask.config.settings import Settings
from dtsm_dask.errors import EmptyTensorError
from dtsm_dask.execution.cluster import Cluster, report_progress
from dtsm_dask.pipeline.stage import Stage, StageContext
from dtsm_dask.progress import track_progress
from dtsm_dask.store.files import StoredFile
from dtsm_dask.store.manifest import Manifest, load_or_compute
from dtsm_dask.store.metadata import PartMetadata, TableMetadata
from dtsm_dask.store.paths import get_part_paths
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.store.sparse_writer import assemble_table, write_part
from dtsm_dask.utils.arrays import BoolArray, FloatArray, IntArray
from dtsm_dask.weighting import Weighting

_MAX_PAIR_SMOOTHING = 0.75

type _InverseFrequencies = tuple[str, FloatArray]
"""An axis name, and the inverse document frequency of each of its label ids."""


def build_tensor(context: StageContext, *, requires_side: bool = False) -> Manifest[TableMetadata]:
    """Weight the counts. With ``requires_side``, omit the contexts whose offset is 0."""
    settings, manifest = context.get_settings(), context.inputs["counts"]
    counts = SparseTable(context.store, manifest, verify_parts=False)
    idf = _compute_idf(context.cluster, counts) if settings.weighting == "tf-idf" else None
    marginal_unit = manifest.metadata["marginal_unit"]
    is_kept = counts.labels["features"]["offset"].to_numpy() != 0 if requires_side else None
    task = partial(_weight_part, counts, marginal_unit, settings, idf, is_kept, context.directory)
    with track_progress(f"{context.label}: weighting", counts.nnz, "entries") as progress:
        parts = context.cluster.map_tasks(task, range(len(counts.parts)), progress.advance)
    tensor = assemble_table(
        context.store, context.directory, parts, "value", counts.axes, counts.label_files
    )
    if not tensor.metadata["nnz"]:
        raise EmptyTensorError(
            f"No entry has a positive {settings.weighting} weight, so the tensor is empty. "
            "Use more text, or set `weighting` to count."
        )
    return tensor


STAGE = Stage(
    name="tensor",
    group="tensor",
    version=1,
    inputs={"counts": "counts"},
    settings=("weighting", "smoothing", "shift"),
    run=build_tensor,
)
PAIR_STAGE = replace(
    STAGE,
    name="pair_tensor",
    inputs={"counts": "pair_counts"},
    run=partial(build_tensor, requires_side=True),  # The coupled model has a factor per side.
    override_settings=lambda settings: {"smoothing": min(settings.smoothing, _MAX_PAIR_SMOOTHING)},
)


def _compute_idf(cluster: Cluster, counts: SparseTable) -> _InverseFrequencies:
    """Return the IDF of words among documents or, in other spaces, of contexts among targets."""
    target_axis, context_axis = counts.axes.values()
    entry_counts = np.diff(counts.offsets)
    if context_axis.labels == "documents":
        frequencies = np.bincount(target_axis.ids, entry_counts, len(target_axis.marginal))
        document_count = np.count_nonzero(context_axis.marginal)
        return "target", np.log(document_count / np.maximum(frequencies, 1))
    task = partial(_count_context_entries, counts)
    target_counts = cluster.reduce_tasks(task, counts.parts, _sum_arrays)
    return "context", np.log(np.count_nonzero(entry_counts) / np.maximum(target_counts, 1))


def _count_context_entries(counts: SparseTable, part: StoredFile) -> IntArray:
    ids = counts.store.read_table(part, ["context"])["context"].to_numpy()
    return np.bincount(ids, minlength=len(counts.axes["context"].marginal))


def _sum_arrays(arrays: Iterable[IntArray]) -> IntArray:
    return np.sum(list(arrays), axis=0)


def _weight_part(
    counts: SparseTable,
    marginal_unit: float,
    settings: Settings,
    idf: _InverseFrequencies | None,
    is_kept_context: BoolArray | None,
    directory: str,
    part_index: int,
) -> Manifest[PartMetadata]:
    schema = pa.schema([*((axis, pa.int32()) for axis in counts.axes), ("value", pa.float32())])
    marginals = {name: axis.marginal * marginal_unit for name, axis in counts.axes.items()}
    if is_kept_context is not None:
        marginals["context"] *= is_kept_context
    weighting = Weighting(settings.weighting, marginals, settings.smoothing, settings.shift, idf)

    def iterate_weights() -> Iterator[pa.Table]:
        for batch in counts.iterate_batches(counts.parts[part_index]):
            ids = {axis: batch[axis].to_numpy() for axis in counts.axes}
            values = batch[counts.value_column].to_numpy()
            if is_kept_context is not None:
                is_kept = is_kept_context[ids["context"]]
                ids, values = {axis: ids[axis][is_kept] for axis in ids}, values[is_kept]
            weights = weighting.compute_weights(values, ids)
            yield pa.table([*ids.values(), weights], schema=schema).filter(weights != 0)

    paths = get_part_paths(directory, part_index)
    write_weights = partial(write_part, counts.store, paths.table, iterate_weights(), schema)
    manifest = load_or_compute(counts.store, paths.manifest, write_weights)
    report_progress(counts.parts[part_index].rows)
    return manifest

"""The solvers' ``Tensor`` protocol for a stored table whose slabs are cached on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from dtsm_dask.decompose.partitioned.matrix import BlockRows, RowMatrix
from dtsm_dask.decompose.partitioned.passes import Partitioning, PassResult, TensorPass
from dtsm_dask.decompose.partitioned.runner import Handle, map_shards
from dtsm_dask.execution.slabs import CacheCapacity, SlabCache
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import IntArray


@dataclass(frozen=True)
class DistributedTensor:
    """Runs passes over ``table``. Each shard of ``partitioning`` has a cache of ``capacity``."""

    table: SparseTable
    partitioning: Partitioning
    capacity: CacheCapacity

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.table.shape

    @property
    def entry_sum(self) -> float:
        return self.table.entry_sum

    @property
    def squared_norm(self) -> float:
        return self.table.squared_norm

    @property
    def axis_ids(self) -> tuple[IntArray, IntArray, IntArray]:
        stored_ids = (axis.ids for axis in self.table.axes.values())
        # A matrix has no stored left axis, and gets one with the single id 0.
        *_, left_ids, target_ids, right_ids = np.zeros(1, int), *stored_ids
        return left_ids, target_ids, right_ids

    @property
    def context_words(self) -> tuple[IntArray, IntArray]:
        *_, right_axis = self.table.axes.values()
        labels = self.table.labels[right_axis.labels]
        if "offset" in labels.column_names:
            return labels["word"].to_numpy(), labels["offset"].to_numpy()
        return np.arange(len(right_axis.ids)), np.zeros(len(right_axis.ids), int)

    @property
    def marginals(self) -> tuple[IntArray, IntArray]:
        *_, target, right = (axis.marginal[axis.ids] for axis in self.table.axes.values())
        return target, right

    def run_pass(
        self,
        create_pass: Callable[..., TensorPass],
        contexts: Sequence[RowMatrix],
        rows: Sequence[RowMatrix],
        product_sizes: Sequence[int] = (),
    ) -> PassResult:
        return self.partitioning.run_pass(self._caches, create_pass, contexts, rows, product_sizes)

    @cached_property
    def _caches(self) -> list[Handle]:
        layout = self.partitioning.target_layout
        task = partial(_create_cache, self.table, layout.blocks, self.capacity)
        return map_shards(layout.runner, task, layout.shard_blocks)


def _create_cache(
    table: SparseTable, slabs: Sequence[BlockRows], capacity: CacheCapacity, indices: range
) -> SlabCache:
    return SlabCache(table, {index: slabs[index] for index in indices}, capacity)

"""Assign the slabs of a factorisation to a cluster's workers, within their memory."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from distributed import get_worker

from dtsm_dask.config.defaults import ResolvedSettings
from dtsm_dask.decompose.partitioned.matrix import RowLayout
from dtsm_dask.decompose.partitioned.passes import Partitioning
from dtsm_dask.decompose.partitioned.runner import TaskRunner, ThreadRunner
from dtsm_dask.execution.cluster import Cluster
from dtsm_dask.execution.dask_runner import DaskRunner
from dtsm_dask.execution.distributed_tensor import DistributedTensor
from dtsm_dask.execution.slab_planning import plan_slabs
from dtsm_dask.execution.slabs import MAX_BLOCK_ENTRIES, CacheCapacity, StoredSlab
from dtsm_dask.execution.solver_memory import SolverMemory
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import divide_rounding_up

# Dask starts to spill results to disk when they take 0.6 of a worker's memory limit.
_MAX_MANAGED_FRACTION = 0.55
_MAX_DISK_FRACTION = 0.5  # Of the free space.
MAX_DRIVER_BYTES = 1 << 23
"""A factorisation that needs less memory takes less time than its round trips to a cluster."""


class Placement:
    """The shards of ``tables`` on the workers that ``cluster`` has now.

    All tables have the same targets, and the first one has the contexts of the factors.
    ``is_in_process`` is true if the shards are in the threads of the driver instead.
    """

    def __init__(
        self, cluster: Cluster, tables: Mapping[str, SparseTable], settings: ResolvedSettings
    ) -> None:
        self._cluster, self._tables = cluster, tables
        first_table = next(iter(tables.values()))
        target_count, context_count = first_table.shape[1], max(first_table.shape[::2])
        accumulator_rows = context_count * settings.method_spec.rows_per_context
        plan = plan_slabs(list(tables.values()), accumulator_rows)
        slab_entries = (StoredSlab(t, s).entry_count for t in tables.values() for s in plan.slabs)
        block_entries = min(max(slab_entries), MAX_BLOCK_ENTRIES)
        memory = SolverMemory.estimate(
            settings, target_count, context_count, block_entries, plan.group_count
        )

        total_bytes = memory.task_bytes + memory.get_shared_bytes(worker_count=1)
        # A local cluster's worker is this process, so its scheduler would only add latency.
        self.is_in_process = cluster.is_local or (
            plan.group_count == 1 and total_bytes < MAX_DRIVER_BYTES
        )
        budget = cluster.get_memory_budget()
        self._thread_counts = self._count_threads()
        # Each shard needs a group, so any further workers would hold no state.
        worker_count = min(budget.worker_count, plan.group_count)
        max_shard_count = worker_count * memory.count_max_tasks(budget, worker_count)
        shard_count = _choose_shard_count(
            sum(self._thread_counts.values()), min(plan.group_count, max_shard_count)
        )
        self._shards_per_worker = divide_rounding_up(shard_count, worker_count)
        free_bytes = min(
            budget.usable_bytes - self._shards_per_worker * memory.task_bytes,
            budget.usable_bytes if cluster.is_local else budget.limit_bytes * _MAX_MANAGED_FRACTION,
        )
        self._cache_bytes = max(0, free_bytes - memory.get_shared_bytes(worker_count))

        self.runner = self._create_runner(shard_count, budget.thread_count)
        self.partitioning = Partitioning(RowLayout(self.runner, plan.slabs), plan.group_count)

    def has_changed_workers(self) -> bool:
        """Return whether the shards should be placed again. Raise if the scheduler is lost."""
        if self._cluster.is_local:
            return False
        return self._count_threads() != self._thread_counts and not self.is_in_process

    def open_tensors(self, names: Iterable[str]) -> dict[str, DistributedTensor]:
        """Return those of ``names`` that are tables. They share the cache in proportion to nnz."""
        tables = {name: self._tables[name] for name in names if name in self._tables}
        total_nnz = sum(table.nnz for table in tables.values())
        shard_count = len(self.runner.shard_workers)

        def create_tensor(table: SparseTable) -> DistributedTensor:
            fraction = table.nnz / total_nnz
            capacity = CacheCapacity(
                int(fraction * self._cache_bytes / self._shards_per_worker),
                # Workers may share a disk.
                fraction * _MAX_DISK_FRACTION / shard_count,
                self._choose_spill_directory(table),
            )
            return DistributedTensor(table, self.partitioning, capacity)

        return {name: create_tensor(table) for name, table in tables.items()}

    def _count_threads(self) -> dict[str, int]:
        return {
            worker["address"]: worker["nthreads"] for worker in self._cluster.wait_for_workers()
        }

    def _create_runner(self, shard_count: int, thread_count: int) -> TaskRunner:
        if self.is_in_process:
            return ThreadRunner(ThreadPoolExecutor(thread_count), shard_count)
        counts = sorted(self._thread_counts.items())
        threads = [worker for worker, count in counts for _ in range(count)]
        # Adjacent shards exchange the most data, so they share a worker.
        workers = [threads[shard * len(threads) // shard_count] for shard in range(shard_count)]
        return DaskRunner(self._cluster.client, workers, self._cluster.create_task_guard())

    def _choose_spill_directory(self, table: SparseTable) -> Callable[[], str]:
        if not self.is_in_process:
            return _get_worker_directory
        # The temporary directory may be in memory.
        return partial(str, table.store.root) if table.store.is_local else tempfile.gettempdir


def _get_worker_directory() -> str:
    return str(get_worker().local_directory)


def _choose_shard_count(thread_count: int, max_count: int) -> int:
    """Return a power of two that is small, because each shard sends its own accumulators."""
    shard_count = 1 << (thread_count - 1).bit_length()
    if shard_count > thread_count * 8 / 7:
        shard_count *= 2  # Smaller shards balance the load if they cannot be divided evenly.
    return min(shard_count, 1 << (max_count.bit_length() - 1))

"""The memory that a factorisation needs on each worker."""

from dataclasses import dataclass

from dtsm_dask.config.defaults import ResolvedSettings
from dtsm_dask.decompose.kernels.column_blocks import count_blocks
from dtsm_dask.execution.memory import WorkerMemoryBudget
from dtsm_dask.utils.simd import SIMD_WIDTH

# Per entry of a slab that is being decoded: the Arrow columns, their copies, and the CSF block.
_DECODING_BYTES_PER_ENTRY = 48
_FLOAT32_BYTES = 4


@dataclass(frozen=True)
class SolverMemory:
    """The estimated memory of a factorisation, without the cache of decoded entries.

    Attributes
    ----------
    task_bytes
        Per running task: a decoded slab, its target rows, and the accumulators.
    replica_bytes
        Per worker: the copies of the context factors and of the core, which its tasks share.
    state_bytes
        Divided among the workers: the row blocks of the iterates and of the products.
    """

    task_bytes: int
    replica_bytes: int
    state_bytes: int

    @classmethod
    def estimate(
        cls,
        settings: ResolvedSettings,
        target_count: int,
        context_count: int,
        max_block_entries: int,
        group_count: int,
    ) -> SolverMemory:
        """Estimate the memory for a tensor that is partitioned into ``group_count`` slab groups.

        ``max_block_entries`` is the largest number of entries that a task decodes at a time.
        """
        padded_rank = SIMD_WIDTH * count_blocks(max(settings.rank, settings.context_rank or 0))
        row_bytes = _FLOAT32_BYTES * padded_rank
        context_factor_bytes = context_count * row_bytes
        gram_bytes = 2 * padded_rank * row_bytes
        core_bytes = 0
        if settings.method_spec.has_core:
            context_rank = min(settings.context_rank or settings.rank, context_count)
            core_bytes = _FLOAT32_BYTES * min(settings.rank, target_count) * context_rank**2
        product_bytes = context_factor_bytes * settings.method_spec.rows_per_context
        # Each level of the summation tree keeps one set of accumulators alive.
        accumulator_count = group_count.bit_length() + 1
        # The multipliers bound the copies of each array that are alive during an iteration.
        return cls(
            task_bytes=(
                max_block_entries * _DECODING_BYTES_PER_ENTRY
                + 5 * min(target_count // group_count, 1 << 16) * row_bytes
                + accumulator_count * (max(product_bytes, core_bytes) + gram_bytes)
            ),
            replica_bytes=5 * context_factor_bytes + 4 * core_bytes + 12 * gram_bytes,
            state_bytes=6 * target_count * row_bytes + 10 * context_factor_bytes,
        )

    def count_max_tasks(self, budget: WorkerMemoryBudget, worker_count: int) -> int:
        """Return how many tasks fit in one worker; raise ``ClusterError`` if none does."""
        shared_bytes = self.get_shared_bytes(worker_count)
        budget.compute_max_concurrency(
            self.task_bytes,
            shared_bytes,
            operation="Factorising",
            hint=", add workers, or lower `rank`, `targets` or `contexts`",
        )
        return (budget.usable_bytes - shared_bytes) // self.task_bytes

    def get_shared_bytes(self, worker_count: int) -> int:
        """Return the bytes that a worker needs regardless of how many tasks it runs."""
        return self.replica_bytes + self.state_bytes // worker_count

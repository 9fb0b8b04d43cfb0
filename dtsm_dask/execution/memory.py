"""Memory budgets of workers."""

from dataclasses import dataclass

from dask.utils import format_bytes

from dtsm_dask.errors import ClusterError

# The interpreter, the libraries and the compiled kernels, before any data is loaded.
_BASELINE_BYTES = 320 << 20


@dataclass(frozen=True)
class WorkerMemoryBudget:
    """The memory of a cluster's smallest worker process."""

    limit_bytes: int
    thread_count: int
    worker_count: int = 1

    @property
    def usable_bytes(self) -> int:
        """The memory for data. A fifth is reserved, because allocators retain freed memory."""
        return max(0, (self.limit_bytes - _BASELINE_BYTES) * 4 // 5)

    @property
    def per_thread(self) -> int:
        """The usable bytes per worker thread."""
        return self.usable_bytes // self.thread_count

    def compute_max_concurrency(
        self, task_bytes: int, shared_bytes: int = 0, *, operation: str, hint: str = ""
    ) -> int:
        """Return how many tasks of ``task_bytes`` fit in a worker in addition to ``shared_bytes``.

        Raise ``ClusterError`` if none fits. Its message starts with ``operation``, and ``hint``
        continues its last sentence, as in ``", or lower the rank"``.
        """
        if task_bytes + shared_bytes > self.usable_bytes:
            required_bytes = _BASELINE_BYTES + (task_bytes + shared_bytes) * 5 // 4
            raise ClusterError(
                f"{operation} needs about {format_bytes(required_bytes)} in one worker process, "
                f"whose limit is {format_bytes(self.limit_bytes)}. Increase `memory_limit`{hint}."
            )
        return min(self.thread_count, (self.usable_bytes - shared_bytes) // max(task_bytes, 1))

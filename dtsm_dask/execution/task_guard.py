"""The steps before and after every task on a worker."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
from distributed import get_worker

from dtsm_dask.errors import DtsmError
from dtsm_dask.execution.worker_checks import WorkerCheck


@dataclass(frozen=True)
class TaskGuard:
    """Checks a worker before its first task, and trims its memory above a threshold after each."""

    worker_checks: tuple[WorkerCheck, ...]
    trim_threshold_bytes: int

    def run_task[Result](self, task: Callable[[], Result]) -> Result:
        worker = get_worker()
        try:
            for check in self.worker_checks:
                check.run_once(worker.address)
            return task()
        except DtsmError as error:
            # Dask pickles `__context__` even after `from None`; lxml's errors are unpicklable.
            error.__context__ = None
            raise
        finally:
            if worker.monitor.get_process_memory() > self.trim_threshold_bytes:
                _trim_memory()


def _trim_memory() -> None:
    """Return freed memory to the system, since one allocator cannot reuse what another retains."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()  # This calls `malloc_trim`.

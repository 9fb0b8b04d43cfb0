"""Map and reduce on a Dask cluster, with progress reports and a per-worker concurrency limit."""

import threading
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import dask.bag
from distributed import Client, Status, get_worker, secede
from distributed.system import MEMORY_LIMIT

from dtsm_dask.errors import ClusterError
from dtsm_dask.execution.memory import WorkerMemoryBudget
from dtsm_dask.execution.serialisation import SerialisedArgument
from dtsm_dask.execution.task_guard import TaskGuard
from dtsm_dask.execution.worker_checks import WorkerCheck
from dtsm_dask.progress import log_message

type ProgressCallback = Callable[[int], None]

_REDUCTION_FAN_IN = 4

# `_current_task.wrapper` is the `_TaskWrapper` of the task that this worker thread is running.
_current_task = threading.local()

# Module-level, because tasks are pickled separately and can share an object only through their
# process. The key is (worker address, name), because one process can host several workers. An
# entry is dropped as soon as no task holds or waits for its semaphore.
_semaphores: weakref.WeakValueDictionary[tuple[str, str], threading.Semaphore]
_semaphores = weakref.WeakValueDictionary()
_semaphores_lock = threading.Lock()


class SchedulerLostError(ClusterError):
    """The client has lost its connection to the scheduler, and with it all futures."""

    def __str__(self) -> str:
        return "The connection to the scheduler was lost. Rerun the build to resume."


def report_progress(amount: int) -> None:
    """Send ``amount`` from the current task to the ``on_progress`` callback of its caller.

    Raise ``InterruptedError`` if the worker is closing, so that long tasks end early.
    """
    worker = get_worker()
    if worker.status in (Status.closing, Status.closed):
        raise InterruptedError("The task was interrupted because its worker is closing.")
    worker.log_event(_current_task.wrapper.topic, amount)


def get_worker_semaphore(name: str, max_concurrency: int) -> threading.Semaphore:
    """Return the semaphore that all tasks on the current worker share under ``name``.

    Dask's worker resources are declared when a worker starts, so they cannot express a limit that
    depends on the data. The semaphore can, at a cost: a waiting task occupies a worker thread,
    and the scheduler counts it as running. A task must not wait for another task while it holds
    the semaphore, or the worker can deadlock.
    """
    key = (get_worker().address, name)
    with _semaphores_lock:
        return _semaphores.setdefault(key, threading.Semaphore(max_concurrency))


@contextmanager
def delegate_task(function: Callable[[Any], Any]) -> Iterator[Callable[[Any], Any]]:
    """Release the current task's thread and semaphore, and yield ``function`` as its subtask.

    The subtask takes a ``LiteralArgument``, and counts towards the task's ``max_concurrency``.
    """
    task = _current_task.wrapper
    semaphore = get_worker_semaphore(task.topic, task.max_concurrency)
    secede()
    semaphore.release()
    try:
        yield _TaskWrapper(
            function,
            task.topic,
            task.max_concurrency,
            task.guard,
        )
    finally:
        semaphore.acquire()


class LiteralArgument:
    """A task argument whose ``value`` Dask does not search for keys and nested tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


@dataclass(frozen=True)
class Cluster:
    """A connected Dask cluster.

    Attributes
    ----------
    client
        The client that submits the tasks.
    dashboard
        The URL of Dask's dashboard. None if the cluster is local and Bokeh is not installed.
    memory_limit
        An upper bound, in bytes, on the memory limit that each worker process reports.
    is_local
        Whether the only worker runs in this process.
    """

    client: Client
    dashboard: str | None
    memory_limit: int | None
    is_local: bool
    _worker_checks: list[WorkerCheck] = field(default_factory=list, init=False)
    _checked_addresses: set[str] = field(default_factory=set, init=False)
    _is_waiting: threading.Event = field(default_factory=threading.Event, init=False)

    def list_workers(self) -> list[dict[str, Any]]:
        """Return the scheduler's record of each worker. Log once if none is left."""
        self._check_connection()
        # `Client.scheduler_info` would ignore a connection error, and list no workers.
        scheduler: Any = self.client.scheduler
        workers = self.client.sync(scheduler.identity, n_workers=-1)["workers"]
        if workers:
            self._is_waiting.clear()
        elif not self._is_waiting.is_set():
            self._is_waiting.set()
            log_message("Waiting for a worker.")
        return [worker | {"address": address} for address, worker in workers.items()]

    def wait_for_workers(self) -> list[dict[str, Any]]:
        """Return ``list_workers()`` as soon as it is not empty, after checking any new worker."""
        while not (workers := self.list_workers()):
            # An adaptive cluster scales up only while a task is pending.
            self.client.submit(int, pure=False).result()
        if new_addresses := {worker["address"] for worker in workers} - self._checked_addresses:
            for check in self._worker_checks:
                self._run_worker_check(check)
            self._checked_addresses.update(new_addresses)
        return workers

    def run_on_workers(self, function: Callable[..., object]) -> None:
        """Call ``function`` in each worker's event loop. A worker that disconnects is skipped."""
        self._check_connection()
        for result in self.client.run(function, on_error="return").values():
            if isinstance(result, Exception) and not isinstance(result, OSError):
                raise result

    def add_worker_check(self, check: WorkerCheck) -> None:
        """Run ``check`` on the current workers, and on later ones as they are listed or used."""
        self._run_worker_check(check)
        self._worker_checks.append(check)

    def count_threads(self) -> int:
        """Return the total number of threads of all workers. Wait if there is none."""
        return sum(worker["nthreads"] for worker in self.wait_for_workers())

    def get_memory_budget(self) -> WorkerMemoryBudget:
        """Return a budget from the lowest memory limit and highest thread count of any worker."""
        workers = self.wait_for_workers()
        limits = [self.memory_limit, *(worker["memory_limit"] for worker in workers)]
        return WorkerMemoryBudget(
            limit_bytes=min(filter(None, limits), default=MEMORY_LIMIT),
            thread_count=max(worker["nthreads"] for worker in workers),
            worker_count=len(workers),
        )

    def create_task_guard(self) -> TaskGuard:
        return TaskGuard(tuple(self._worker_checks), self.get_memory_budget().limit_bytes // 2)

    def map_tasks[Item, Result](
        self,
        task: Callable[[Item], Result],
        items: Sequence[Item],
        on_progress: ProgressCallback | None = None,
        max_concurrency: int | None = None,
    ) -> list[Result]:
        """Return ``[task(item) for item in items]``, computed on the workers.

        ``on_progress`` receives each amount that a task passes to ``report_progress``. At most
        ``max_concurrency`` tasks run at a time on each worker.
        """
        if not items:
            return []
        return list(self._compute_bag(task, items, lambda bag: bag, on_progress, max_concurrency))

    def reduce_tasks[Item, Result](
        self,
        task: Callable[[Item], Result],
        items: Sequence[Item],
        merge: Callable[[Iterable[Result]], Result],
        on_progress: ProgressCallback | None = None,
        max_concurrency: int | None = None,
    ) -> Result:
        """Run tasks as ``map_tasks`` does, and tree-reduce their results with ``merge``."""

        def reduce_bag(bag: Any) -> Any:
            return bag.reduction(_get_single_result, merge, _REDUCTION_FAN_IN)

        return self._compute_bag(task, items, reduce_bag, on_progress, max_concurrency)

    def _compute_bag[Item](
        self,
        task: Callable[[Item], Any],
        items: Sequence[Item],
        transform_bag: Callable[[Any], Any],
        on_progress: ProgressCallback | None,
        max_concurrency: int | None,
    ) -> Any:
        guard = self.create_task_guard()  # Waits for a worker.
        topic = f"dtsm-{uuid.uuid4().hex}"
        self.client.subscribe_topic(topic, lambda event: on_progress and on_progress(event[1]))
        bag = dask.bag.from_sequence(map(SerialisedArgument, items), partition_size=1)
        wrapper = _TaskWrapper(task, topic, max_concurrency or len(items), guard)
        future = self.client.compute(transform_bag(bag.map(wrapper)))
        try:
            return future.result()
        finally:
            future.release()  # After an error or Ctrl-C, this cancels the pending tasks.
            if self.client.status == "running":
                self.client.unsubscribe_topic(topic)

    def _run_worker_check(self, check: WorkerCheck) -> None:
        self.run_on_workers(lambda dask_worker: check.run_once(dask_worker.address))

    def _check_connection(self) -> None:
        # While it tries to reconnect, the client would block each call until its connect timeout.
        if self.client.status != "running":
            raise SchedulerLostError


def _get_single_result[Result](results: Iterable[Result]) -> Result:
    (result,) = results
    return result


class _TaskWrapper:
    """Calls ``function`` on a checked worker, with its progress topic set and a semaphore held."""

    def __init__(
        self,
        function: Callable[[Any], Any],
        topic: str,
        max_concurrency: int,
        guard: TaskGuard,
    ) -> None:
        self.function = SerialisedArgument(function)
        self.guard = guard
        self.topic = topic
        self.max_concurrency = max_concurrency
        # The task name on Dask's dashboard. A `partial` keeps its function in `func`.
        self.__name__ = getattr(function, "func", function).__name__.strip("_")

    def __dask_tokenize__(self) -> str:
        # The topic is unique, so Dask never reuses the result of an equal, earlier task.
        return self.topic

    def __call__(self, item: SerialisedArgument[Any]) -> Any:
        _current_task.wrapper = self
        with get_worker_semaphore(self.topic, self.max_concurrency):
            return self.guard.run_task(lambda: self.function.value(item.value))

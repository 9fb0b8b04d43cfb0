"""Process a stream, which only one task can read, on all workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from itertools import repeat

from distributed import Client, Future, get_worker

from dtsm_dask.execution.cluster import LiteralArgument, delegate_task
from dtsm_dask.execution.dask_tuning import MAX_TIMEOUT_SECONDS, NonReconnectingClient


def map_subtasks[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], max_pending: int
) -> list[Result]:
    """Return ``list(map(function, items))`` from within a task of ``Cluster.map_tasks``.

    The task iterates over ``items``, of which it holds at most ``max_pending``, and each call runs
    as a subtask. Items move directly between workers, and are not copied between threads. The
    exception is the one that a sequential loop would raise.
    """
    worker = get_worker()
    task_state = worker.state.tasks[worker.get_current_task()]
    results: list[Result] = []
    pending: deque[tuple[Future[Result], Item]] = deque()

    def collect_results(remaining_count: int) -> None:
        while len(pending) > remaining_count:
            future, item = pending[0]
            try:
                results.append(future.result())
            except CancelledError:  # The item's only copy in Dask's memory was on a lost worker.
                results.append(function(item))
            pending.popleft()

    with (
        delegate_task(function) as subtask,
        # `worker_client` would become the default client of a process that hosts a local cluster.
        NonReconnectingClient(
            worker.scheduler.address,
            loop=worker.loop,
            security=worker.security,
            timeout=MAX_TIMEOUT_SECONDS,
            set_as_default=False,
        ) as client,
    ):
        iterator, addresses = iter(items), _cycle_worker_addresses(client)
        while task_state.state != "cancelled":
            try:
                item = next(iterator)
            except Exception as error:
                collect_results(0)
                if isinstance(error, StopIteration):
                    return results
                raise
            future = client.submit(
                subtask,
                client.scatter(LiteralArgument(item), hash=False),
                pure=False,
                workers=[next(addresses)],
                allow_other_workers=True,
            )
            pending.append((future, item))
            del item
            collect_results(max_pending - 1)
    raise InterruptedError("The task was interrupted because its result is no longer needed.")


def _cycle_worker_addresses(client: Client) -> Iterator[str]:
    """Yield each worker once per thread. Dask would prefer the worker that holds the item."""
    while True:
        for address, thread_count in client.nthreads().items():
            yield from repeat(address, thread_count)

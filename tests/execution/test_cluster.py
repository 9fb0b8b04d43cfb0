import operator
import threading
import time
from functools import partial

import pytest
from distributed import get_worker

from dtsm_dask.config.settings import Settings
from dtsm_dask.execution.connection import connect_cluster

TIMEOUT_SECONDS = 30
MAX_CONCURRENCY = 2

# Module-level, because Dask pickles a task's closure and arguments, even in one process.
barrier = threading.Barrier(MAX_CONCURRENCY, timeout=TIMEOUT_SECONDS)
running_items = set()


def count_running_tasks(item):
    running_items.add(item)
    barrier.wait()  # Raises `BrokenBarrierError` if the tasks run serially.
    time.sleep(0.05)  # Lets any task in excess of the limit start.
    running_count = len(running_items)
    running_items.remove(item)
    return running_count


@pytest.fixture(scope="module")
def cluster():
    with connect_cluster(Settings(workers=4)) as cluster:
        yield cluster


def test_map_tasks_runs_max_concurrency_tasks(cluster):
    counts = cluster.map_tasks(count_running_tasks, range(8), max_concurrency=MAX_CONCURRENCY)
    assert max(counts) == MAX_CONCURRENCY


def test_reduce_tasks_runs_max_concurrency_tasks(cluster):
    count = cluster.reduce_tasks(
        count_running_tasks, range(8), max, max_concurrency=MAX_CONCURRENCY
    )
    assert count == MAX_CONCURRENCY


class WorkerOnlyArgument:
    """Unpickles as the current worker's address, and so raises anywhere but in a task."""

    def __reduce__(self):
        return get_worker_address, ()


def get_worker_address():
    return get_worker().address


def test_map_tasks_unpickles_arguments_only_on_workers(client):
    task = partial(operator.add, WorkerOnlyArgument())
    with connect_cluster(Settings(), client) as cluster:
        (address,) = client.nthreads()
        assert cluster.map_tasks(task, [WorkerOnlyArgument()]) == [2 * address]

"""Every override of Dask's internals and of process-wide state.

Each private attribute is used in one function here. Assigning to an attribute that Dask has
removed raises no error, so ``tests/execution/test_dask_tuning.py`` checks that each one exists.
"""

import ctypes
import inspect
import logging
import os
import platform
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, override

import dask.config
from distributed import Client, LocalCluster, Worker, stealing
from distributed.batched import BatchedSend
from threadpoolctl import threadpool_limits

# Dask requires a finite connect timeout, and `Client.close` passes twice its value to a lock.
MAX_TIMEOUT_SECONDS = int(threading.TIMEOUT_MAX) // 4

_NO_TIMEOUTS_CONFIG = frozendict(
    {
        "distributed.comm.timeouts.connect": MAX_TIMEOUT_SECONDS,
        "distributed.scheduler.idle-timeout": None,
        "distributed.scheduler.no-workers-timeout": None,
        "distributed.scheduler.worker-ttl": None,
        "distributed.worker.lifetime.duration": None,
    }
)
# Dask's configuration is global, and overlapping overrides would restore the wrong values.
_config_lock = threading.Lock()

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # The parameter numbers of glibc's `mallopt`.
_DEFAULT_MMAP_THRESHOLD_BYTES, _MAX_MMAP_THRESHOLD_BYTES = 128 << 10, 32 << 20

_SWITCH_INTERVAL_DIVISOR = 10
_STREAM_NAME = "dtsm-dask->Scheduler"


class NonReconnectingClient(Client):
    """A client that closes, and thereby cancels its futures, when its scheduler disconnects.

    Dask's client loses its futures too, but then blocks its callers until its connect timeout, and
    logs a traceback if it is closed in the meantime.
    """

    def __init__(self, address: str, **options: Any) -> None:
        super().__init__(address, **options)  # type: ignore[no-untyped-call]
        assert self.scheduler_comm is not None
        self.scheduler_comm.comm.name = _STREAM_NAME
        logging.getLogger("distributed.batched").addFilter(_is_about_other_stream)

    @override
    async def _reconnect(self) -> None:
        self.scheduler_comm = None
        await self._close(fast=True)


def _is_about_other_stream(record: logging.LogRecord) -> bool:
    """Filter out the traceback of a failed write, which the build reports as its own error."""
    return all(getattr(argument, "name", "") != _STREAM_NAME for argument in record.args or ())


class _WorkerWithoutHttpServer(Worker):
    """A worker that opens no port. Dask has no option to disable a worker's HTTP server."""

    @override
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


@contextmanager
def create_in_process_cluster(**options: Any) -> Iterator[LocalCluster]:
    """Yield a ``LocalCluster`` with one worker in this process, and with no timeouts.

    The scheduler, worker and client share a process, so none can outlive the others. A timeout
    could only expire while that process is suspended, and would then hang or fail the build.
    """
    with _config_lock, dask.config.set(dict(_NO_TIMEOUTS_CONFIG)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Couldn't detect a suitable IP address")
        cluster = LocalCluster(
            processes=False, n_workers=1, worker_class=_WorkerWithoutHttpServer, **options
        )
        # Without a `timeout`, a pool reads the global configuration for each new connection.
        for pool in _list_connection_pools(cluster):
            pool.timeout = MAX_TIMEOUT_SECONDS
    try:
        with cluster:
            yield cluster
    finally:
        _clear_dashboard_cache()


def _clear_dashboard_cache() -> None:
    """Clear the memo in which Dask's dashboard would keep each closed scheduler alive."""
    if dashboard := sys.modules.get("distributed.dashboard.scheduler"):
        inspect.getclosurevars(dashboard.template_variables).nonlocals["cache"].clear()


def _list_connection_pools(cluster: Any) -> list[Any]:
    (worker,) = cluster.workers.values()
    return [cluster.scheduler_comm, cluster.scheduler.rpc, worker.rpc]


def disable_message_batching(cluster: LocalCluster, client: Client) -> None:
    """Make an in-process cluster and its client send each message immediately.

    Dask delays messages by up to 10 ms to reduce network traffic. Without a network, that only
    adds latency to every tensor pass.
    """
    for stream in _list_batched_streams(cluster, client):
        stream.interval = 0


def _list_batched_streams(cluster: Any, client: Any) -> list[BatchedSend]:
    (worker,) = cluster.workers.values()
    return [
        *cluster.scheduler.client_comms.values(),
        *cluster.scheduler.stream_comms.values(),
        client.scheduler_comm,
        worker.batched_stream,
    ]


def disable_work_stealing(client: Client, task_name: str) -> None:
    """Keep the tasks named ``task_name`` on their preferred workers, while those are alive.

    An idle worker would steal such a task and copy its inputs, and the next task would copy them
    back. Dask's strict restrictions prevent that too, but then wait forever for a lost worker.
    """
    client.run_on_scheduler(_exempt_from_stealing, task_name)


def _exempt_from_stealing(task_name: str) -> None:
    stealing.fast_tasks.add(task_name)


class _SharedOverride:
    """A reference-counted context manager for an override of process-wide state.

    The first ``__enter__`` applies the override and the last ``__exit__`` reverts it, in any
    threads. Builds that overlap would otherwise save and restore each other's values.
    """

    def __init__(self, create_override: Callable[[], AbstractContextManager[None]]) -> None:
        self._create_override = create_override
        self._lock = threading.Lock()
        self._reference_count = 0
        self._exit_stack = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._reference_count == 0:
                self._exit_stack.enter_context(self._create_override())
            self._reference_count += 1

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._reference_count -= 1
            if self._reference_count == 0:
                self._exit_stack.close()


@contextmanager
def _patch_switch_interval() -> Iterator[None]:
    original_interval = sys.getswitchinterval()
    sys.setswitchinterval(original_interval / _SWITCH_INTERVAL_DIVISOR)
    try:
        yield
    finally:
        sys.setswitchinterval(original_interval)


@contextmanager
def _patch_blas_limit() -> Iterator[None]:
    # threadpoolctl lets only one thread change OpenBLAS's limit for as long as that thread is
    # alive, and silently ignores the others. The last build to end may run in another thread
    # than the first to start, so both changes are made in threads that exit immediately.
    limits = _call_in_new_thread(lambda: threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        _call_in_new_thread(limits.restore_original_limits)


@contextmanager
def _patch_malloc_thresholds() -> Iterator[None]:
    trim_threshold = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if platform.libc_ver()[0] != "glibc" or not trim_threshold.isdecimal():
        yield
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, _MAX_MMAP_THRESHOLD_BYTES)
    mallopt(_M_TRIM_THRESHOLD, 2 * _MAX_MMAP_THRESHOLD_BYTES)
    try:
        yield
    finally:
        mallopt(_M_MMAP_THRESHOLD, _DEFAULT_MMAP_THRESHOLD_BYTES)
        mallopt(_M_TRIM_THRESHOLD, int(trim_threshold))


def _call_in_new_thread[Result](function: Callable[[], Result]) -> Result:
    with ThreadPoolExecutor(max_workers=1) as executor:
        return executor.submit(function).result()


_switch_interval_override = _SharedOverride(_patch_switch_interval)
_blas_limit_override = _SharedOverride(_patch_blas_limit)
_malloc_override = _SharedOverride(_patch_malloc_thresholds)


def retain_freed_memory() -> AbstractContextManager[None]:
    """Let ``malloc`` reuse freed arrays until the last such context exits.

    Dask's nanny sets ``MALLOC_TRIM_THRESHOLD_``, which stops glibc from adapting its thresholds.
    Each temporary array then gets new pages, whose faults take a quarter of a worker's time. This
    sets the values that glibc would reach by itself.
    """
    return _malloc_override


def reduce_switch_interval() -> AbstractContextManager[None]:
    """Shorten the interpreter's thread switch interval until the last such context exits.

    While one thread lemmatises in Python, the others would otherwise wait 5 ms for the GIL after
    each Arrow call.
    """
    return _switch_interval_override


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread until the last such context in this process exits.

    Tasks are the unit of parallelism, and sums must not depend on the number of cores.
    """
    # The inner context is for libraries whose limit is thread-local, such as MKL.
    with _blas_limit_override, threadpool_limits(1, "blas"):
        yield

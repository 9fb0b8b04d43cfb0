"""The cluster that a build starts if it is given none."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from dask.system import CPU_COUNT
from distributed import Client
from distributed.system import MEMORY_LIMIT

from dtsm_dask.config.settings import Settings
from dtsm_dask.execution.cluster import Cluster
from dtsm_dask.execution.dask_tuning import (
    MAX_TIMEOUT_SECONDS,
    create_in_process_cluster,
    disable_message_batching,
    reduce_switch_interval,
)

_LOOPBACK_HOST = "127.0.0.1"


@contextmanager
def start_local_cluster(settings: Settings) -> Iterator[Cluster]:
    """Run one threaded worker in this process: kernels release the GIL, and no data is copied."""
    thread_count = settings.workers or CPU_COUNT
    memory_limit = (
        thread_count * settings.memory_limit if settings.memory_limit else MEMORY_LIMIT * 2 // 3
    )
    with (
        create_in_process_cluster(
            threads_per_worker=thread_count,
            # Dask would count the caller's memory against the worker, and pause it permanently.
            memory_limit=0,
            dashboard_address=f"{_LOOPBACK_HOST}:0",
            # A task's exception is re-raised in the caller, so logging it would report it twice.
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False, timeout=MAX_TIMEOUT_SECONDS) as client,
        reduce_switch_interval(),
    ):
        disable_message_batching(cluster, client)
        port = cluster.scheduler_info["services"]["dashboard"]
        url = f"http://{_LOOPBACK_HOST}:{port}/status" if find_spec("bokeh") else None
        yield Cluster(client, url, memory_limit, is_local=True)

"""A Dask cluster in the test process, whose workers serialise what they exchange."""

import logging
from contextlib import contextmanager

from distributed import Client, LocalCluster


@contextmanager
def start_tcp_cluster(*, worker_count, thread_count, memory_limit=0):
    """Yield a client of ``worker_count`` workers, each with ``thread_count`` threads."""
    cluster = LocalCluster(
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        n_workers=worker_count,
        threads_per_worker=thread_count,
        memory_limit=memory_limit,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client

import copy
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.config
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info, threadpool_limits

from dtsm_dask.config.settings import Settings
from dtsm_dask.execution import dask_tuning
from dtsm_dask.execution.connection import connect_cluster


@pytest.fixture(scope="module")
def untuned_client():
    cluster = LocalCluster(
        processes=False,
        n_workers=1,
        threads_per_worker=1,
        memory_limit=0,
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def multithreaded_blas():
    """Set the BLAS limit to 2, from a thread that does not keep threadpoolctl's ownership."""
    limits = dask_tuning._call_in_new_thread(lambda: threadpool_limits(2, "blas"))
    if get_blas_limits() != {2}:
        pytest.skip("The BLAS library has no process-wide thread limit.")
    yield
    dask_tuning._call_in_new_thread(limits.restore_original_limits)


def get_blas_limits():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


def record_overlapping_contexts(create_context, get_value):
    """Return the value after each step: A enters, B enters, A exits, B exits.

    A and B are threads that stay alive throughout, as in a thread pool that runs builds.
    """
    first_context, second_context = create_context(), create_context()
    with ThreadPoolExecutor(1) as first_thread, ThreadPoolExecutor(1) as second_thread:
        steps = [
            (first_thread, first_context.__enter__),
            (second_thread, second_context.__enter__),
            (first_thread, first_context.__exit__, None, None, None),
            (second_thread, second_context.__exit__, None, None, None),
        ]
        values = []
        for thread, *call in steps:
            thread.submit(*call).result()
            values.append(get_value())
    return values


def test_batched_streams_have_interval_attribute(untuned_client):
    streams = dask_tuning._list_batched_streams(untuned_client.cluster, untuned_client)
    assert len(streams) == 4  # Both directions between the scheduler and its client and worker.
    assert all(vars(stream)["interval"] > 0 for stream in streams)


def test_connection_pools_have_timeout_attribute(untuned_client):
    pools = dask_tuning._list_connection_pools(untuned_client.cluster)
    # Not `hasattr`: `rpc.__getattr__` returns a remote procedure for any name.
    assert all("timeout" in vars(pool) for pool in pools)


def test_disable_work_stealing_exempts_named_tasks(untuned_client):
    future = untuned_client.submit(int, key=f"dtsm_pinned-{'a0' * 16}")
    future.result()
    scheduler = untuned_client.cluster.scheduler
    steal_time_ratio = scheduler.extensions["stealing"].steal_time_ratio
    assert steal_time_ratio(scheduler.tasks[future.key]) != (None, None)
    dask_tuning.disable_work_stealing(untuned_client, "dtsm_pinned")
    assert steal_time_ratio(scheduler.tasks[future.key]) == (None, None)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_retain_freed_memory_avoids_page_faults_until_exit():
    script = """
import resource
from dtsm_dask.execution.dask_tuning import retain_freed_memory

def count_page_faults():
    start_count = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(20):
        b"x" * (24 << 20)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - start_count

with retain_freed_memory():
    print(count_page_faults())
print(count_page_faults())
"""
    environment = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    count_inside, count_after = map(int, output.split())
    assert count_inside < count_after / 5


def test_client_has_overridden_methods():
    assert {"_reconnect", "_close"} <= vars(Client).keys()


@pytest.mark.parametrize("key", list(dask_tuning._NO_TIMEOUTS_CONFIG))
def test_timeout_config_key_exists(key):
    missing = object()
    assert dask.config.get(key, missing, dask.config.merge(*dask.config.defaults)) is not missing


def test_local_cluster_applies_overrides(multithreaded_blas):
    original_interval = sys.getswitchinterval()
    with connect_cluster(Settings(workers=1)) as cluster:
        streams = dask_tuning._list_batched_streams(cluster.client.cluster, cluster.client)
        pools = dask_tuning._list_connection_pools(cluster.client.cluster)
        assert {stream.interval for stream in streams} == {0}
        assert {pool.timeout for pool in pools} == {dask_tuning.MAX_TIMEOUT_SECONDS}
        assert sys.getswitchinterval() < original_interval
        assert get_blas_limits() == {1}
    assert sys.getswitchinterval() == original_interval
    assert get_blas_limits() == {2}


def test_local_cluster_preserves_global_config():
    with dask.config.set({"distributed.scheduler.no-workers-timeout": "1s"}):
        expected = copy.deepcopy(dask.config.get("distributed"))
        with connect_cluster(Settings(workers=1)) as cluster:
            assert cluster.client.cluster.scheduler.no_workers_timeout is None
            assert dask.config.get("distributed") == expected


def test_reduce_switch_interval_supports_overlapping_builds():
    original_interval = sys.getswitchinterval()
    actual = record_overlapping_contexts(dask_tuning.reduce_switch_interval, sys.getswitchinterval)
    assert actual == pytest.approx([original_interval / 10] * 3 + [original_interval], abs=2e-6)


def test_limit_blas_threads_supports_overlapping_builds(multithreaded_blas):
    actual = record_overlapping_contexts(dask_tuning.limit_blas_threads, get_blas_limits)
    assert actual == [{1}, {1}, {1}, {2}]

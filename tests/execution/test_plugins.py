from contextlib import ExitStack

from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info, threadpool_limits

from dtsm_dask.execution.dask_tuning import _call_in_new_thread
from dtsm_dask.execution.plugins import register_build_plugins
from tests.support import PLAIN_SETTINGS, THESIS_CORPUS


def list_plugin_names(client):
    names = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
    return [name for name in names if name.startswith("dtsm")]


def set_blas_limit(thread_count):
    _call_in_new_thread(lambda: threadpool_limits(thread_count, "blas"))


def get_worker_blas_limits(client):
    (libraries,) = client.run(threadpool_info).values()
    return {library["num_threads"] for library in libraries if library["user_api"] == "blas"}


def test_build_unregisters_plugin(build, client):
    build(THESIS_CORPUS, **PLAIN_SETTINGS, method="none")
    assert not list_plugin_names(client)


def test_blas_limit_plugin_supports_overlapping_builds():
    cluster = LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster, set_as_default=False) as client, ExitStack() as first_build:
        client.run(set_blas_limit, 2)  # Dask starts worker processes with a limit of 1.
        first_build.enter_context(register_build_plugins(client))
        with register_build_plugins(client):
            first_build.close()
            assert len(list_plugin_names(client)) == 1
            assert get_worker_blas_limits(client) == {1}
        assert not list_plugin_names(client)
        assert get_worker_blas_limits(client) == {2}

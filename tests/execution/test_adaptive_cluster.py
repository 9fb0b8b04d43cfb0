"""Clusters whose workers join and leave during a build."""

import pytest

import dtsm_dask.version
from dtsm_dask.config.settings import Settings
from dtsm_dask.errors import ClusterError
from dtsm_dask.execution.cluster import Cluster
from dtsm_dask.execution.connection import check_worker_access, connect_cluster
from dtsm_dask.execution.solver_memory import SolverMemory
from tests.processes import wait_until
from tests.support import PLAIN_SETTINGS, THESIS_CORPUS, read_build_status
from tests.tcp_cluster import start_tcp_cluster

WORKER_MEMORY_BYTES = 3 << 30


@pytest.fixture(scope="module")
def scalable_client():
    with start_tcp_cluster(
        worker_count=0, thread_count=3, memory_limit=WORKER_MEMORY_BYTES
    ) as client:
        yield client


@pytest.fixture
def cluster(scalable_client):
    scale_workers(scalable_client, 1)
    with connect_cluster(Settings(), scalable_client) as cluster:
        yield cluster


def scale_workers(client, worker_count):
    async def wait_for_scaling():
        await client.cluster

    client.cluster.scale(worker_count)
    client.cluster.sync(wait_for_scaling)


def replace_worker(client):
    scale_workers(client, 0)
    scale_workers(client, 1)


def test_memory_budget_waits_for_worker(cluster, monkeypatch):
    messages = []

    def scale_after_message(text):
        messages.append(text)
        cluster.client.cluster.scale(1)

    monkeypatch.setattr("dtsm_dask.execution.cluster.log_message", scale_after_message)
    scale_workers(cluster.client, 0)
    budget = cluster.get_memory_budget()
    assert (budget.limit_bytes, budget.thread_count) == (WORKER_MEMORY_BYTES, 3)
    assert messages == ["Waiting for a worker."]


def test_task_for_lost_worker_runs_on_next_worker(cluster):
    (lost_address,) = cluster.client.nthreads()
    scale_workers(cluster.client, 0)
    future = cluster.client.submit(abs, -1, workers=lost_address, allow_other_workers=True)
    scheduler_tasks = cluster.client.cluster.scheduler.tasks
    wait_until(lambda: future.key in scheduler_tasks, "the task's submission")
    scale_workers(cluster.client, 1)
    assert future.result(timeout=60) == 1


def test_adaptive_target_keeps_idle_worker_during_build(scalable_client):
    def get_adaptive_target():
        return scalable_client.run_on_scheduler(
            lambda dask_scheduler: dask_scheduler.adaptive_target()
        )

    scale_workers(scalable_client, 1)
    with connect_cluster(Settings(), scalable_client) as cluster:
        assert cluster.map_tasks(abs, [-1]) == [1]
        assert get_adaptive_target() == 1
    wait_until(lambda: get_adaptive_target() == 0, "the release of the worker")


def test_task_checks_access_of_late_worker(cluster, tmp_path, monkeypatch):
    (marker_path := tmp_path / "marker").touch()
    check_worker_access(cluster, "the corpus", marker_path.exists)
    marker_path.unlink()
    assert cluster.map_tasks(abs, [-1]) == [1]  # This worker has already passed the check.
    workers = cluster.wait_for_workers()
    replace_worker(cluster.client)
    # As if the worker had joined after the tasks were submitted.
    monkeypatch.setattr(Cluster, "wait_for_workers", lambda _: workers)
    with pytest.raises(ClusterError, match="cannot access the corpus"):
        cluster.map_tasks(abs, [-1])


def test_wait_for_workers_checks_version_of_late_worker(cluster, monkeypatch):
    replace_worker(cluster.client)
    monkeypatch.setattr(dtsm_dask.version, "__version__", "0.0.1")
    with pytest.raises(ClusterError, match=r"Worker .* has dtsm-dask version 0\.0\.1"):
        cluster.wait_for_workers()


def test_estimate_accepts_factors_that_need_more_workers(build, cluster, monkeypatch, tmp_path):
    memory = SolverMemory(task_bytes=1, replica_bytes=1, state_bytes=2 * WORKER_MEMORY_BYTES)
    monkeypatch.setattr(SolverMemory, "estimate", lambda *_, **__: memory)
    with pytest.raises(ClusterError, match="add workers"):
        build(THESIS_CORPUS, tmp_path, **PLAIN_SETTINGS, method="ntf", client=cluster.client)
    assert read_build_status(tmp_path)["stages"]["tensor"]["done"]

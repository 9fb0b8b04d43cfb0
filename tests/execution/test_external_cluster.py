"""Builds on a scheduler and workers that are separate processes, connected by TLS."""

import os
import signal
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, Security

import dtsm_dask
from dtsm_dask.config.settings import Settings
from dtsm_dask.errors import ClusterError
from dtsm_dask.execution.connection import connect_cluster
from dtsm_dask.pipeline.build import run_build
from tests.processes import LOOPBACK, run_in_background, wait_until
from tests.support import (
    PLAIN_SETTINGS,
    generate_random_sentences,
    join_sentences,
    read_build_status,
)

pytestmark = pytest.mark.cluster

CORPUS = join_sentences(generate_random_sentences(0, 500, word_count=40))
# At this rank, the factors are too large for the driver.
ENDLESS_BUILD_FLAGS = ["--method=ntf", "--rank=320", "--tol=0", "--max-iter=100000"]


class ProcessCluster:
    """Starts ``dask`` and ``dtsm`` commands that share a scheduler file and a certificate."""

    def __init__(self, directory, stack):
        self._directory, self._stack = directory, stack
        self.scheduler_file = directory / "scheduler.json"
        self.security = Security.temporary()
        (directory / "cert.pem").write_text(self.security.tls_ca_file)
        (directory / "key.pem").write_text(self.security.tls_client_key)
        variables = {"CA_FILE": "cert.pem"}
        for role in ("CLIENT", "SCHEDULER", "WORKER"):
            variables |= {f"{role}__CERT": "cert.pem", f"{role}__KEY": "key.pem"}
        self._environment = os.environ | {
            f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(directory / file_name)
            for name, file_name in variables.items()
        }
        self._environment["PYTHONPATH"] = str(Path(__file__).parents[2])

    def start_dask(self, name, command, *flags):
        arguments = [
            *(command, *flags, f"--scheduler-file={self.scheduler_file}", "--protocol=tls"),
            *(f"--host={LOOPBACK}", "--no-dashboard", f"--dashboard-address={LOOPBACK}:0"),
        ]
        return self._start_module(name, "dask", *arguments)

    def start_worker(self, name):
        return self.start_dask(name, "worker", "--no-nanny", "--nthreads=1", f"--name={name}")

    def start_endless_build(self, name):
        """Start ``dtsm build``, and return its process after the first iteration."""
        corpus_path = self._directory / "corpus.txt"
        corpus_path.write_text(CORPUS)
        arguments = [corpus_path, f"--out={self._directory / name}", *ENDLESS_BUILD_FLAGS]
        process = self._start_module(
            name, "dtsm_dask", "build", *arguments, f"--scheduler={self.scheduler_file}"
        )

        def has_iterated():
            assert process.poll() is None, self.read_log(name)
            return "at iteration 1" in self.read_log(name)

        wait_until(has_iterated, "the first iteration")
        return process

    def read_log(self, name):
        return (self._directory / f"{name}.log").read_text()

    def create_client(self):
        options = {"security": self.security, "set_as_default": False}
        return Client(scheduler_file=str(self.scheduler_file), **options)

    def _start_module(self, name, *arguments):
        command, log_path = [sys.executable, "-m", *arguments], self._directory / f"{name}.log"
        return self._stack.enter_context(run_in_background(command, log_path, self._environment))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("external-cluster")


@pytest.fixture(scope="module")
def processes(directory):
    with ExitStack() as stack:
        processes = ProcessCluster(directory, stack)
        processes.scheduler = processes.start_dask("scheduler", "scheduler", "--port=0")
        processes.start_worker("worker")
        yield processes


@pytest.fixture
def tls_client(processes):
    with processes.create_client() as client:
        yield client


def list_plugin_names(client):
    names = client.run_on_scheduler(
        lambda dask_scheduler: [*dask_scheduler.plugins, *dask_scheduler.worker_plugins]
    )
    for worker_names in client.run(lambda dask_worker: list(dask_worker.plugins)).values():
        names += worker_names
    return [name for name in names if name.startswith("dtsm")]


@contextmanager
def override_scheduler_version(client, version):
    def replace_version(version):
        module = __import__("dtsm_dask.version").version
        previous_version, module.__version__ = module.__version__, version
        return previous_version

    original_version = client.run_on_scheduler(replace_version, version)
    try:
        yield
    finally:
        client.run_on_scheduler(replace_version, original_version)


def test_build_checks_scheduler_version(build, tls_client):
    with (
        override_scheduler_version(tls_client, "0.0.1"),
        pytest.raises(ClusterError, match=r"The scheduler has dtsm-dask version 0\.0\.1"),
    ):
        build(CORPUS, client=tls_client)


def test_scheduler_does_not_open_zip_corpus(build, tls_client, tmp_path):
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
        archive.writestr("a.txt", CORPUS)

    def record_opened_paths(dask_scheduler):
        paths = dask_scheduler.opened_paths = []
        sys.addaudithook(lambda event, arguments: event == "open" and paths.append(arguments[0]))

    tls_client.run_on_scheduler(record_opened_paths)
    corpus = f"zip://*.txt::{tmp_path / 'corpus.zip'}"
    assert "waa" in build(corpus, **PLAIN_SETTINGS, method="none", client=tls_client)
    paths = tls_client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.opened_paths)
    assert not [path for path in paths if "corpus.zip" in str(path)]


def test_overlapping_builds_are_independent(build, tls_client, tmp_path):
    """One build starts and ends between two iterations of the other."""
    (corpus_path := tmp_path / "corpus.txt").write_text(CORPUS)
    settings = PLAIN_SETTINGS | {"method": "tucker", "rank": 5, "max_iter": 3, "tol": 0}
    inner_models = []

    def run_inner_build(state):
        if not inner_models:
            with ThreadPoolExecutor(1) as executor:
                future = executor.submit(build, corpus_path, **settings, client=tls_client)
                inner_models.append(future.result())
        assert len(set(list_plugin_names(tls_client))) == 1

    output_directory = str(tmp_path / "outer")
    run_build(corpus_path, output_directory, Settings(**settings), tls_client, run_inner_build)
    outer_factors = dtsm_dask.load(output_directory).factors.factors
    for actual, expected in zip(outer_factors, inner_models[0].factors.factors, strict=True):
        np.testing.assert_array_equal(actual, expected)
    assert not list_plugin_names(tls_client)


def test_run_on_workers_skips_lost_worker(processes, tls_client):
    process = processes.start_worker("lost-worker")
    tls_client.wait_for_workers(2)
    with connect_cluster(Settings(), tls_client) as cluster:
        cluster.run_on_workers(lambda dask_worker: dask_worker.name == "worker" or os._exit(1))
        assert process.wait() == 1
        assert cluster.map_tasks(abs, [-1]) == [1]


def test_terminated_client_leaves_no_plugin(processes, tls_client):
    process = processes.start_endless_build("terminated")
    assert list_plugin_names(tls_client)
    process.send_signal(signal.SIGTERM)
    wait_until(lambda: not list_plugin_names(tls_client), "the removal of the plugins")


def test_build_reports_killed_scheduler(processes, directory):
    """This test is the last, because it kills the module's scheduler."""
    process = processes.start_endless_build("orphaned")
    processes.scheduler.kill()
    assert process.wait() == 1
    message = "The connection to the scheduler was lost. Rerun the build to resume."
    assert processes.read_log("orphaned").endswith(f"Error: {message}\n")
    assert "Traceback" not in processes.read_log("orphaned")
    assert read_build_status(directory / "orphaned")["error"] == message

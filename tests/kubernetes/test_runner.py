import socket
from concurrent.futures import CancelledError

import pytest
from distributed import Client, LocalCluster

import dtsm_dask
from dtsm_dask.kubernetes.pods import MAX_RUNNER_STARTS
from dtsm_dask.kubernetes.runner import main
from dtsm_dask.store.files import Store
from tests.support import THESIS_CORPUS


@pytest.fixture
def start_runner(client, tmp_path):
    """A function that runs the runner and returns its result. A non-zero exit raises."""
    (tmp_path / "corpus.txt").write_text(THESIS_CORPUS)
    result_file = tmp_path / "result"

    def start_runner(corpus="corpus.txt", scheduler=client.scheduler.address, timeout=300):
        result_file.write_text("")
        options = {
            "out": tmp_path / "model",
            "settings": '{"rank": 2}',
            "scheduler": scheduler,
            "start-timeout": timeout,
            "scratch": tmp_path,
            "result-file": result_file,
        }
        arguments = [f"--{name}={value}" for name, value in options.items()]
        main.main([*arguments, str(tmp_path / corpus)], standalone_mode=False)
        return result_file.read_text()

    return start_runner


def test_runner_writes_empty_result_on_success(start_runner, tmp_path):
    assert start_runner() == ""
    assert "ball" in dtsm_dask.load(tmp_path / "model")


def test_runner_writes_user_error_to_result(start_runner):
    assert start_runner("absent.txt").startswith("No corpus file was found")


def test_runner_limits_retries_after_crash(start_runner, monkeypatch):
    def raise_memory_error(*_, **__):
        raise MemoryError("out of memory")

    monkeypatch.setattr("dtsm_dask.api.build", raise_memory_error)
    for _ in range(MAX_RUNNER_STARTS):
        with pytest.raises(MemoryError):
            start_runner()
    assert start_runner().endswith("The last run raised MemoryError('out of memory')")


def inject_counts_write_error(monkeypatch, error):
    """Raise ``error`` on a worker, so that the cause has to be serialised for the runner."""
    write_file = Store.write_file

    def write_or_fail(store, path, fill, **options):
        if path.startswith("counts/") and "part-" in path:
            with store.translate_errors("write", path):
                raise error
        return write_file(store, path, fill, **options)

    monkeypatch.setattr(Store, "write_file", write_or_fail)


def test_runner_resumes_after_storage_error(start_runner, monkeypatch, tmp_path):
    inject_counts_write_error(monkeypatch, ConnectionError("reset"))
    with pytest.raises(SystemExit, match=r"Cannot write .*reset"):
        start_runner()
    monkeypatch.undo()
    assert start_runner() == ""
    assert dtsm_dask.status(tmp_path / "model").stages["tokens"]["reused"]


def test_runner_does_not_retry_permission_error(start_runner, monkeypatch):
    inject_counts_write_error(monkeypatch, PermissionError("Denied"))
    assert "Denied" in start_runner()


def test_runner_limits_retries_after_scheduler_loss(start_runner, monkeypatch):
    def raise_cancelled_error(*_):
        raise CancelledError

    monkeypatch.setattr("dtsm_dask.pipeline.build.check_worker_access", raise_cancelled_error)
    for _ in range(MAX_RUNNER_STARTS):
        with pytest.raises(SystemExit):
            start_runner()
    assert (
        f"after {MAX_RUNNER_STARTS} starts. The connection to the scheduler was lost."
        in start_runner()
    )


def test_runner_times_out_without_scheduler(start_runner):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        result = start_runner(
            scheduler=f"tcp://127.0.0.1:{non_listening_socket.getsockname()[1]}", timeout=1
        )
    assert result.startswith("The scheduler did not respond within 1 s.")


def test_runner_times_out_without_workers(start_runner, monkeypatch):
    # On a busy machine, connecting could exceed the 2 s timeout that this test sets.
    monkeypatch.setattr(
        "dtsm_dask.kubernetes.runner.NonReconnectingClient",
        lambda *args, **kwargs: Client(*args, **kwargs | {"timeout": 300}),
    )
    loopback_options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, **loopback_options) as cluster:
        result = start_runner(scheduler=cluster.scheduler_address, timeout=2)
    assert result.startswith("No worker started within 2 s.")

import threading
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

import dtsm_dask
from dtsm_dask.config.settings import Settings
from dtsm_dask.errors import StoreError
from dtsm_dask.pipeline import status_writer
from dtsm_dask.progress import show_progress, track_progress
from dtsm_dask.store.files import Store
from dtsm_dask.store.lock import lock_model_directory
from dtsm_dask.store.status_file import write_status
from tests.support import PLAIN_SETTINGS, generate_topical_sentences, read_build_status


def test_status_writer_retries_progress_after_failed_write(tmp_path, monkeypatch):
    store, progress_written = Store.from_location(tmp_path), threading.Event()
    pending_errors = [StoreError("Cannot write.")]

    def write_after_failure(store, record):
        has_progress = record["step"] and record["step"]["done"]
        if has_progress and pending_errors:
            raise pending_errors.pop()
        write_status(store, record)
        if has_progress:
            progress_written.set()

    monkeypatch.setattr(status_writer, "write_status", write_after_failure)
    monkeypatch.setattr(status_writer, "WRITE_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(status_writer, "HEARTBEAT_INTERVAL_SECONDS", 0.01)
    with lock_model_directory(store), show_progress(False):
        writer = status_writer.BuildStatusWriter(store, Settings(), [])
        with writer.track_build():
            writer.set_dashboard("http://user:secret@127.0.0.1:8787/status")
            writer.start_group("tokens")
            with track_progress("tokens: reading", 8, "B") as progress:
                progress.advance(2)
                assert progress_written.wait(60)
                status = dtsm_dask.status(tmp_path)
    assert (status.state, status.stage, status.step["done"]) == ("running", "tokens", 2)
    assert status.dashboard == "http://127.0.0.1:8787/status"
    final_status = dtsm_dask.status(tmp_path)
    assert (final_status.state, final_status.step, final_status.dashboard) == (
        "finished",
        None,
        None,
    )


@pytest.mark.parametrize(("stored_state", "state"), [("finished",) * 2, ("running", "silent")])
def test_status_reports_tables_and_missing_heartbeat(build, tmp_path, stored_state, state):
    model = build(generate_topical_sentences(50), tmp_path, **PLAIN_SETTINGS, until="counts")
    record = read_build_status(tmp_path) | {"state": stored_state, "updated": 0}
    write_status(Store.from_location(tmp_path), record)
    status = dtsm_dask.status(tmp_path)
    assert status.state == state
    assert status.partitions()["entries"].sum() == status.stages["counts"]["nnz"]
    assert list(status.vocabulary()["word"]) == model.words
    with pytest.raises(StoreError, match="has not completed the stage 'tensor'"):
        status.partitions("tensor")


@pytest.mark.parametrize(("prefix", "expected_times"), [("", [0] * 4), ("memory:/", [0, 1, 2, 3])])
def test_status_writer_coalesces_writes(tmp_path, monkeypatch, prefix, expected_times):
    """The clock advances only in ``sleep``, and the periodic thread does not run."""
    delays, write_times = [], []

    def record_write(store, record):
        write_times.append(sum(delays))
        write_status(store, record)

    clock = SimpleNamespace(time=lambda: 1e9 + sum(delays), sleep=delays.append)
    monkeypatch.setattr(status_writer, "time", clock)
    monkeypatch.setattr(status_writer, "write_status", record_write)
    monkeypatch.setattr(status_writer, "run_periodically", lambda *arguments: nullcontext())
    with lock_model_directory(Store.from_location(f"{prefix}{tmp_path}")) as store:
        for _ in range(2):
            writer = status_writer.BuildStatusWriter(store, Settings(), [])
            with writer.track_build():
                for count in range(1, 50):
                    writer.record_iteration(SimpleNamespace(fits=[0.5] * count, scores=[]))
    assert write_times == expected_times
    assert len(read_build_status(f"{prefix}{tmp_path}")["stages"]["factors"]["fit"]) == 49

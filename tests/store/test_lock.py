import errno
import os
import pickle
from itertools import cycle
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from dtsm_dask.errors import StoreError
from dtsm_dask.store import lease
from dtsm_dask.store.files import Store
from dtsm_dask.store.lock import lock_model_directory

LEASE_PATH = ".dtsm-lock-1"


@pytest.fixture
def remote_store(tmp_path):
    return Store.from_location(f"memory:/{tmp_path}")


def replace_sleep(monkeypatch, action):
    """Call ``action`` instead of each ``time.sleep``, and disable renewals."""
    clock = SimpleNamespace(sleep=lambda _: action(), time=lambda: 1e9)
    monkeypatch.setattr(lease, "time", clock)
    monkeypatch.setattr(lease, "RENEWAL_INTERVAL_SECONDS", 600)
    return clock


def test_lock_rejects_second_writer_while_lease_is_renewed(remote_store):
    with (
        lock_model_directory(remote_store),
        pytest.raises(StoreError, match="Another build"),
        lock_model_directory(remote_store),
    ):
        pass
    assert remote_store.list_names("") == ["dtsm-model.json"]


@pytest.mark.parametrize("initial_content", [b"", b"owner 0"])
def test_lock_rejects_partially_written_lease(remote_store, monkeypatch, initial_content):
    location, contents = remote_store.resolve_path(LEASE_PATH), cycle([b"", b"owner 1"])
    remote_store.fs.pipe_file(location, initial_content)
    replace_sleep(monkeypatch, lambda: remote_store.fs.pipe_file(location, next(contents)))
    with pytest.raises(StoreError, match="Another build"), lock_model_directory(remote_store):
        pass


def test_lock_takes_over_expired_lease(remote_store, monkeypatch):
    remote_store.write_json(LEASE_PATH, "dead owner")
    replace_sleep(monkeypatch, lambda: None)
    with lock_model_directory(remote_store):
        assert remote_store.list_names("") == [".dtsm-lock-2", "dtsm-model.json"]


def test_lost_lease_blocks_writes_of_driver_and_workers(remote_store, monkeypatch):
    clock = replace_sleep(monkeypatch, lambda: None)
    with lock_model_directory(remote_store) as stalled_store:
        with lock_model_directory(remote_store) as new_store:
            new_store.write_json("a.json", "new")
        clock.time = lambda: 2e9
        # A third build reuses the generation number of the stalled one.
        with lock_model_directory(remote_store):
            for store in (stalled_store, pickle.loads(pickle.dumps(stalled_store))):
                with pytest.raises(StoreError, match="lost its lease"):
                    store.write_json("a.json", "stale")
                with pytest.raises(StoreError, match="lost its lease"):
                    store.remove_path("a.json")
    assert remote_store.read_json("a.json") == "new"


@pytest.mark.parametrize("error_number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_disk_without_flock_uses_lease(tmp_path, monkeypatch, error_number):
    error = OSError(error_number, os.strerror(error_number))
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", Mock(side_effect=error))
    store = Store.from_location(tmp_path / "model")
    replace_sleep(monkeypatch, lambda: None)
    with lock_model_directory(store):
        assert LEASE_PATH in store.list_names("")
    store.write_json(LEASE_PATH, "killed owner")
    with lock_model_directory(store) as locked_store:
        locked_store.write_json("a.json", 1)
        replace_sleep(monkeypatch, lambda: store.write_json(".dtsm-lock-2", "renewed"))
        with pytest.raises(StoreError, match="Another build"), lock_model_directory(store):
            pass

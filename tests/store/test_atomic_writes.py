import os
import shutil
import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import DEFAULT, Mock

import pyarrow.fs
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper

import dtsm_dask
from dtsm_dask.errors import StoreError
from dtsm_dask.store import atomic_writes
from dtsm_dask.store.files import Store
from dtsm_dask.store.lock import lock_model_directory
from tests.store.samples import MODEL_SETTINGS, run_queries


class DiskBackedHdfs(ArrowFSWrapper):
    """fsspec's driver for hdfs://, on Arrow's local file system."""

    protocol = "hdfs"


class DiskBackedSftp(ArrowFSWrapper):
    """Like fsspec's driver for sftp://, it has no options and cannot be shared between threads."""

    protocol = "sftp"

    def __init__(self):
        super().__init__(pyarrow.fs.LocalFileSystem())
        self._thread_id = threading.get_ident()

    def put_file(self, *arguments):
        assert self._thread_id == threading.get_ident()
        super().put_file(*arguments)


def test_build_on_file_server_ignores_model_in_corpus(
    build, sample_directory, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules["fsspec.registry"]._registry, "sftp", DiskBackedSftp)
    monkeypatch.setattr("dtsm_dask.pipeline.status_writer.WRITE_INTERVAL_SECONDS", 0.1)
    shutil.copy(sample_directory / "corpus.txt", tmp_path)
    corpus_url = f"sftp://127.0.0.1{tmp_path}"
    for _ in range(2):
        build(corpus_url, f"{corpus_url}/model", **MODEL_SETTINGS)
    assert dtsm_dask.status(f"{corpus_url}/model").stages["tokens"]["reused"]
    assert run_queries(f"{corpus_url}/model") == run_queries(sample_directory / "model")


def test_file_server_keeps_old_content_if_upload_fails(tmp_path, monkeypatch):
    fs = DiskBackedHdfs(pyarrow.fs.LocalFileSystem(), skip_instance_cache=True)

    def upload_half(local_path, path):
        fs.pipe_file(path, b"[3")
        raise ConnectionResetError("The connection was reset")

    with lock_model_directory(Store(fs, f"{tmp_path}/model")) as store:
        store.write_json("a/b.json", [1])
        store.write_json("a/b.json", [2])
        monkeypatch.setattr(fs, "put_file", upload_half)
        with pytest.raises(StoreError, match=r"reset\. The failure may be temporary"):
            store.write_json("a/b.json", [3])
    assert store.read_json("a/b.json") == [2]
    assert store.list_names("") == ["a", "dtsm-model.json"]
    assert store.list_names("a") == ["b.json"]


@pytest.mark.parametrize(
    ("winerror", "failure_count", "expected"), [(5, 3, "new"), (32, 99, "old"), (None, 1, "old")]
)
def test_replace_retries_only_windows_sharing_violations(
    tmp_path, monkeypatch, winerror, failure_count, expected
):
    store, error = Store.from_location(tmp_path), PermissionError(13, "Access is denied")
    store.write_json("a.json", "old")
    error.winerror = winerror
    replace = Mock(wraps=os.replace, side_effect=[error] * failure_count + [DEFAULT])
    monkeypatch.setattr(atomic_writes, "os", SimpleNamespace(replace=replace))
    monkeypatch.setattr(atomic_writes, "_RETRY_DELAYS_SECONDS", [0] * 5)
    with pytest.raises(StoreError, match="denied") if expected == "old" else nullcontext():
        store.write_json("a.json", "new")
    assert store.read_json("a.json") == expected
    assert store.list_names("") == ["a.json"]

"""After any failure, a rerun gives the uninterrupted result and rewrites no completed file."""

import gzip
import itertools
import json
import logging
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from dtsm_dask.errors import StoreError
from dtsm_dask.execution import placement
from dtsm_dask.pipeline import status_writer
from dtsm_dask.store import files
from dtsm_dask.store.files import Store
from dtsm_dask.store.lock import lock_model_directory
from tests.pipeline import failure_injection
from tests.s3_server import SECRET_KEY, serve_s3
from tests.support import (
    PLAIN_SETTINGS,
    collect_entries,
    generate_random_sentences,
    join_sentences,
    read_build_status,
)

SETTINGS = PLAIN_SETTINGS | {"rank": 5, "max_iter": 8, "tol": 0}
DIRECTORIES = {"tokens": "tokens", "counts": "counts", "tensor": "tensor", "factors": "checkpoints"}


@pytest.fixture(scope="module", autouse=True)
def small_units():
    with pytest.MonkeyPatch.context() as patch:
        failure_injection.use_small_units(patch.setattr)
        yield


@pytest.fixture
def s3():
    with serve_s3() as application:
        yield application


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpus")
    (directory / "a.txt").write_text(
        join_sentences(generate_random_sentences(0, 700, word_count=40))
    )
    text = join_sentences(generate_random_sentences(1, 500))
    (directory / "b.txt.gz").write_bytes(gzip.compress(text.encode()))
    return directory


@pytest.fixture(scope="module")
def assert_same_model(build, corpus, small_units, tmp_path_factory):
    reference_directory = tmp_path_factory.mktemp("reference")
    reference = build(corpus, reference_directory, **SETTINGS)
    expected_fits = read_build_status(reference_directory)["stages"]["factors"]["fit"]

    def assert_same_model(model, directory):
        assert collect_entries(model.counts) == collect_entries(reference.counts)
        assert read_build_status(directory)["stages"]["factors"]["fit"] == expected_fits
        factors = model.factors.factors, reference.factors.factors
        assert all(map(np.array_equal, *factors, strict=True))

    return assert_same_model


@pytest.fixture
def assert_resumes(build, corpus, assert_same_model, monkeypatch):
    def assert_resumes(directory):
        store, written_paths, write_file = Store.from_location(directory), set(), Store.write_file
        documents = (name for name in store.fs.find(store.root) if name.endswith(".json"))
        file_tables = (json.loads(store.fs.cat_file(name)).get("files", {}) for name in documents)
        completed_paths = {file["path"] for table in file_tables for file in table.values()}

        def record_write(self, path, *arguments, **options):
            written_paths.add(path)
            return write_file(self, path, *arguments, **options)

        monkeypatch.setattr(Store, "write_file", record_write)
        assert_same_model(build(corpus, directory, **SETTINGS), directory)
        assert completed_paths
        assert not completed_paths & written_paths
        names = store.fs.find(store.root)
        assert not [name for name in names if "/spill/" in name or name.endswith("-tmp")]

    return assert_resumes


def start_build(signal_name, directory, file_number, corpus, output_directory):
    command = [sys.executable, "-m", failure_injection.__name__, signal_name, directory]
    command += [file_number, "build", corpus, "-o", output_directory]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS.items()]
    return subprocess.Popen(
        list(map(str, command)), cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, text=True
    )


def run_until_signal(*arguments):
    with start_build(*arguments) as process:
        _, stderr = process.communicate(timeout=300)
    return process.returncode, stderr


@pytest.mark.parametrize("stage", DIRECTORIES)
@pytest.mark.parametrize("seed", range(2))
def test_build_resumes_after_driver_is_killed(corpus, tmp_path, assert_resumes, stage, seed):
    file_count = {"tokens": 40, "counts": 45, "tensor": 18, "factors": 40}[stage]
    bounds = [(12, file_count // 2 + 4), (file_count // 2 + 4, file_count)][seed]
    file_number = random.Random(f"{stage}{seed}").randint(*bounds)
    exit_code, _ = run_until_signal("SIGKILL", DIRECTORIES[stage], file_number, corpus, tmp_path)
    assert exit_code == -signal.SIGKILL
    assert not read_build_status(tmp_path)["stages"][stage]["done"]
    assert_resumes(tmp_path)


def test_build_stops_cleanly_on_sigint(corpus, tmp_path, assert_resumes):
    exit_code, stderr = run_until_signal("SIGINT", "counts", 10, corpus, tmp_path)
    assert exit_code == 130
    assert "Traceback" not in stderr
    assert read_build_status(tmp_path)["state"] == "stopped"
    assert_resumes(tmp_path)


def test_build_survives_killed_worker_in_every_stage(
    build, corpus, assert_same_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(placement, "MAX_DRIVER_BYTES", 0)
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    )
    directory = tmp_path / "model"
    with cluster, Client(cluster, set_as_default=False) as client:
        client.register_plugin(failure_injection.KillOncePerStage(tmp_path))
        assert_same_model(build(corpus, directory, **SETTINGS, client=client), directory)
    assert {path.name for path in tmp_path.iterdir()} == {
        "model",
        "roles",
        "checkpoints",
        *DIRECTORIES,
    }


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
@pytest.mark.parametrize("file_capacity", [30, 80, 115, 150])
def test_build_resumes_after_full_disk(build, corpus, tmp_path, assert_resumes, file_capacity):
    file_numbers = itertools.count()

    def open_until_full(path, mode):
        return open(path if next(file_numbers) < file_capacity else "/dev/full", mode)

    with pytest.MonkeyPatch.context() as patch:
        # The number of progress writes would depend on the machine's speed.
        patch.setattr(status_writer, "WRITE_INTERVAL_SECONDS", None)
        patch.setattr(files, "open", open_until_full, raising=False)
        with pytest.raises(StoreError, match="No space left on device"):
            build(corpus, tmp_path, **SETTINGS, client=None)
    assert_resumes(tmp_path)


def test_build_resumes_after_denied_s3_writes(build, corpus, s3, assert_resumes):
    url = "s3://bucket/model"
    for directory in DIRECTORIES.values():
        s3.denied_path, s3.allowed_count = f"/{directory}/", 11
        with pytest.raises(StoreError, match=f"Cannot write bucket/model/{directory}/.*Denied"):
            build(corpus, url, **SETTINGS, client=None)
    s3.denied_path = None
    assert_resumes(url)
    store = Store.from_location(url)
    contents = store.fs.cat(store.fs.find(store.root)).values()
    assert not any(SECRET_KEY.encode() in content for content in contents)


def test_build_stops_after_losing_its_s3_lease(corpus, s3):
    store = Store.from_location(url := "s3://bucket/model")
    with start_build("SIGSTOP", "counts", 10, corpus, url) as stalled_build:
        try:
            os.waitid(os.P_PID, stalled_build.pid, os.WSTOPPED)
            with lock_model_directory(store):
                status_before = store.read_bytes("build.json")
                stalled_build.send_signal(signal.SIGCONT)
                _, stderr = stalled_build.communicate(timeout=120)
                assert any(name.startswith(".dtsm-lock") for name in store.list_names(""))
        finally:
            stalled_build.kill()
    assert stalled_build.returncode == 1
    assert "lost its lease" in stderr
    assert store.read_bytes("build.json") == status_before
    assert store.list_names("tensor") == []

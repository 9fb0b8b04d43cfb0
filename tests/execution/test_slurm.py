"""A build on dask-jobqueue's adaptive ``SLURMCluster``, with scripts for Slurm's commands."""

import logging
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import dask.config
import numpy as np
import pytest
from dask_jobqueue import SLURMCluster
from distributed import Client

import dtsm_dask
from dtsm_dask.config.settings import Settings
from dtsm_dask.pipeline.build import run_build
from tests.processes import LOOPBACK, wait_until
from tests.support import PLAIN_SETTINGS, generate_random_sentences

pytestmark = pytest.mark.cluster

# At this rank, the factors are too large for the driver.
SETTINGS = PLAIN_SETTINGS | {"method": "ntf", "rank": 320, "max_iter": 4, "tol": 0}
# A cluster replaces a job only after this timeout, which is 15 s by default.
LOST_WORKER_CONFIG = {"distributed.deploy.lost-worker-timeout": "0.1s"}

# A job's id is that of its process group. It is pending for as long as the file `hold` exists.
SBATCH_SCRIPT = """#!/bin/bash
set -m
cd "$(dirname "$0")"
script=$(< "$1")
(while [ -e hold ]; do sleep 0.05; done; exec bash -c "$script") >> jobs.log 2>&1 < /dev/null &
echo $! >> job-ids
echo "Submitted batch job $!"
"""
SCANCEL_SCRIPT = """#!/bin/bash
kill -TERM -- "-$1" || true
"""


class FakeSlurm:
    def __init__(self, directory):
        self._job_ids_path = directory / "job-ids"
        self._job_ids_path.touch()
        self.hold_path = directory / "hold"
        for name, script in (("sbatch", SBATCH_SCRIPT), ("scancel", SCANCEL_SCRIPT)):
            (directory / name).write_text(script)
            (directory / name).chmod(0o755)

    def list_job_ids(self):
        return [int(line) for line in self._job_ids_path.read_text().split()]

    def kill_jobs(self):
        for job_id in self.list_job_ids():
            with suppress(ProcessLookupError):
                os.killpg(job_id, signal.SIGKILL)


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("slurm")
    monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    slurm = FakeSlurm(directory)
    yield slurm
    slurm.kill_jobs()


@pytest.fixture
def slurm_client(slurm):
    cluster = SLURMCluster(
        cores=1,
        memory="2GB",
        nanny=False,
        python=sys.executable,
        scheduler_options={
            "host": LOOPBACK,
            "dashboard": False,
            "dashboard_address": f"{LOOPBACK}:0",
        },
        worker_extra_args=[
            f"--host={LOOPBACK}",
            "--no-dashboard",
            f"--dashboard-address={LOOPBACK}:0",
        ],
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_build_waits_in_queue_and_survives_killed_job(build, slurm, slurm_client, tmp_path, caplog):
    caplog.set_level(logging.INFO, "dtsm_dask")
    sentences = generate_random_sentences(0, 500, word_count=40)

    def kill_job_after_second_iteration(state):
        if len(state.fits) == 2 and len(slurm.list_job_ids()) == 1:
            slurm.hold_path.touch()
            slurm.kill_jobs()
            wait_until(lambda: not slurm_client.nthreads(), "the loss of the worker")

    def release_job(job_count):
        def is_queued():
            assert not future.done(), future.result()
            message_count = caplog.messages.count("Waiting for a worker.")
            return message_count == len(slurm.list_job_ids()) == job_count

        wait_until(is_queued, f"job {job_count}")
        slurm.hold_path.unlink()

    slurm.hold_path.touch()
    # With these options, an idle worker would be retired between any two tasks.
    slurm_client.cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1)
    arguments = sentences, str(tmp_path), Settings(**SETTINGS), slurm_client
    with dask.config.set(LOST_WORKER_CONFIG), ThreadPoolExecutor(1) as executor:
        future = executor.submit(run_build, *arguments, kill_job_after_second_iteration)
        try:
            release_job(1)
            release_job(2)
            future.result()
        except BaseException:
            slurm_client.close()  # Ends the build, so that the executor can exit.
            raise

    assert len(slurm.list_job_ids()) == 2
    wait_until(lambda: not slurm_client.nthreads(), "the cancellation of the idle job")
    factors = dtsm_dask.load(tmp_path).factors.factors
    for actual, expected in zip(factors, build(sentences, **SETTINGS).factors.factors, strict=True):
        np.testing.assert_array_equal(actual, expected)

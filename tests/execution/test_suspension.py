"""A local build continues after its process was suspended for longer than Dask's timeouts."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.support import (
    PLAIN_SETTINGS,
    generate_random_sentences,
    join_sentences,
    read_build_status,
)

BUILD_TIMEOUT_SECONDS = 120


def resume_until_exit(process, suspension_seconds):
    """Send SIGCONT ``suspension_seconds`` after each stop, and return the number of stops."""
    deadline, stop_count = time.monotonic() + BUILD_TIMEOUT_SECONDS, 0
    while process.poll() is None:
        assert time.monotonic() < deadline, f"The build hangs after {stop_count} suspensions."
        if psutil.Process(process.pid).status() == psutil.STATUS_STOPPED:
            time.sleep(suspension_seconds)
            process.send_signal(signal.SIGCONT)
            stop_count += 1
        time.sleep(0.02)
    return stop_count


@pytest.mark.parametrize(
    ("variable", "timeout", "trigger", "suspension_seconds"),
    [
        ("SCHEDULER__WORKER_TTL", "1s", "task", 6),  # Dask raises the TTL to 10 heartbeats: 5 s.
        ("SCHEDULER__IDLE_TIMEOUT", "2s", "driver", 3),
        ("WORKER__LIFETIME__DURATION", "2s", "task", 3),
        ("COMM__TIMEOUTS__CONNECT", "200ms", "connect", 0.3),
    ],
)
def test_local_build_continues_after_suspension(
    tmp_path, variable, timeout, trigger, suspension_seconds
):
    corpus_path = tmp_path / "corpus.txt"
    model_directory = tmp_path / "model"
    log_path = tmp_path / "log"
    corpus_path.write_text(join_sentences(generate_random_sentences(0, 200)))
    settings = PLAIN_SETTINGS | {"rank": 2, "max_iter": 2, "workers": 1}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "tests.execution.suspended_build", trigger]
    with (
        log_path.open("w") as log_file,
        subprocess.Popen(
            [*command, "build", corpus_path, "-o", model_directory, *flags],
            cwd=Path(__file__).parents[2],
            env=os.environ | {f"DASK_DISTRIBUTED__{variable}": timeout},
            stdout=log_file,
            stderr=log_file,
        ) as process,
    ):
        try:
            stop_count = resume_until_exit(process, suspension_seconds)
        finally:
            process.kill()
    assert process.returncode == 0, log_path.read_text()
    assert stop_count > 0
    assert "Traceback" not in log_path.read_text()
    assert read_build_status(model_directory)["state"] == "finished"

"""Start and kill subprocesses, allocate ports, and poll conditions."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

LOOPBACK = "127.0.0.1"
_TIMEOUT_SECONDS = 300
_allocated_ports = set()


def wait_until(condition, description):
    """Poll ``condition``, and return its first truthy result."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Timed out after {_TIMEOUT_SECONDS} s waiting for {description}.")
        time.sleep(0.1)
    return value


def allocate_port():
    """Return an available port that no earlier call has returned."""
    while True:
        with socket.create_server((LOOPBACK, 0)) as probe:
            port = probe.getsockname()[1]
        if port not in _allocated_ports:
            _allocated_ports.add(port)
            return port


def start_process(command, **options):
    """Start ``command`` in a new process group, so that it can be killed with its children."""
    arguments = [str(argument) for argument in command]
    return subprocess.Popen(arguments, stdin=subprocess.DEVNULL, start_new_session=True, **options)


def kill_process_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def run_in_background(command, log_path, environment):
    with log_path.open("w") as log_file:
        process = start_process(command, stdout=log_file, stderr=log_file, env=environment)
    try:
        yield process
    finally:
        kill_process_group(process)

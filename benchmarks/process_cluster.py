"""A Dask cluster of separate processes on this machine, and the resources that each one uses."""

import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from distributed import Client

# The offset of `tcpi_bytes_acked`, which `tcpi_bytes_received` follows, in Linux's `tcp_info`.
_TCP_INFO_BYTE_COUNTS = struct.Struct("=120xQQ")


@dataclass(frozen=True)
class ProcessUsage:
    """The CPU time of a process, and the bytes on its TCP connections that are still open."""

    cpu_seconds: float
    sent_bytes: int
    received_bytes: int

    def __sub__(self, other: ProcessUsage) -> ProcessUsage:
        return ProcessUsage(
            self.cpu_seconds - other.cpu_seconds,
            self.sent_bytes - other.sent_bytes,
            self.received_bytes - other.received_bytes,
        )


def measure_process_usage() -> ProcessUsage:
    """Return the usage of the calling process since its start. This needs Linux."""
    sent_bytes = received_bytes = 0
    for connection in psutil.Process().net_connections("tcp"):
        with suppress(OSError), socket.socket(fileno=os.dup(connection.fd)) as duplicate:
            info = duplicate.getsockopt(
                socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO_BYTE_COUNTS.size
            )
            sent, received = _TCP_INFO_BYTE_COUNTS.unpack(info)
            sent_bytes, received_bytes = sent_bytes + sent, received_bytes + received
    return ProcessUsage(time.process_time(), sent_bytes, received_bytes)


def measure_cluster_usage(client: Client) -> dict[str, ProcessUsage]:
    """Return the usage of the driver, the scheduler, and each worker by its address."""
    return {
        "driver": measure_process_usage(),
        "scheduler": client.run_on_scheduler(measure_process_usage),
        **client.run(measure_process_usage),
    }


@contextmanager
def start_process_cluster(worker_count: int, memory_limit: str) -> Iterator[Client]:
    """Start a scheduler and ``worker_count`` workers of one thread, on the loopback interface."""
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        scheduler_file = str(Path(directory, "scheduler.json"))

        def start_process(*arguments: str) -> None:
            flags = "--host=127.0.0.1", "--no-dashboard", f"--scheduler-file={scheduler_file}"
            process = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", "dask", *arguments, *flags],
                    env=os.environ | {"DASK_LOGGING__DISTRIBUTED": "error"},
                )
            )
            stack.callback(process.terminate)

        start_process("scheduler", "--port=0", "--dashboard-address=127.0.0.1:0")
        start_process(
            "worker", f"--nworkers={worker_count}", "--nthreads=1", f"--memory-limit={memory_limit}"
        )
        client = stack.enter_context(Client(scheduler_file=scheduler_file, set_as_default=False))
        client.wait_for_workers(worker_count)
        yield client

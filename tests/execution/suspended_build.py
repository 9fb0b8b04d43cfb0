"""Run ``dtsm`` and send it SIGSTOP at a trigger.

Usage: ``python -m tests.execution.suspended_build {connect,driver,task} ARGUMENTS...``
"""

import signal
import sys
import threading
import time

from distributed.comm.inproc import InProcConnector

from dtsm_dask.cli.main import main
from tests.pipeline.failure_injection import install_write_hook


def send_sigstop():
    # Signal this thread, which would otherwise keep running until another one handles the signal.
    signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)


def inject_suspension_at_first_write(*, in_task):
    first_call_lock = threading.Lock()

    def stop_at_first_write(path):
        is_task = threading.current_thread() is not threading.main_thread()
        is_trigger = path.startswith("counts") and is_task == in_task
        if is_trigger and first_call_lock.acquire(blocking=False):
            time.sleep(1)  # The scheduler checks for idleness every 250 ms.
            send_sigstop()

    install_write_hook(stop_at_first_write)


def inject_suspension_at_every_connect():
    original_connect = InProcConnector.connect

    async def connect_after_suspension(*arguments, **options):
        send_sigstop()
        return await original_connect(*arguments, **options)

    InProcConnector.connect = connect_after_suspension


if __name__ == "__main__":
    trigger, *arguments = sys.argv[1:]
    if trigger == "connect":
        inject_suspension_at_every_connect()
    else:
        inject_suspension_at_first_write(in_task=trigger == "task")
    sys.exit(main(arguments))

"""Periodic background work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def run_periodically(callback: Callable[[], None], interval_seconds: float) -> Iterator[None]:
    """Call ``callback`` in a thread after each interval. No call is running after the exit."""
    stopped = threading.Event()

    def run_loop() -> None:
        while not stopped.wait(interval_seconds):
            callback()

    thread = threading.Thread(target=run_loop, name="dtsm-heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()

"""Measure wall time and resident memory.

The peer environment imports this module, so it must run on Python 3.14 without ``dtsm_dask``.
"""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import psutil

_POLL_INTERVAL_SECONDS = 0.25


@dataclass(frozen=True)
class Timing[Result]:
    """The duration and result of a job. ``peak_memory_bytes`` is 0 if it was not sampled."""

    seconds: float
    result: Result = None
    peak_memory_bytes: int = 0


def time_call[Result](function: Callable[..., Result], *arguments: Any) -> Timing[Result]:
    started_at = time.perf_counter()
    result = function(*arguments)
    return Timing(time.perf_counter() - started_at, result)


def measure_median_seconds[Input](
    function: Callable[[Input], object], inputs: Iterable[Input]
) -> float:
    """Return the median duration of ``function`` over ``inputs``."""
    return statistics.median(time_call(function, argument).seconds for argument in inputs)


def run_in_subprocess[Result](
    core_count: int, job: Callable[..., Timing[Result]], *arguments: Any
) -> Timing[Result]:
    """Run ``job(*arguments)`` in a new process on ``core_count`` cores, and sample its memory.

    ``job`` measures its own ``seconds``, so that they exclude imports and other setup.
    """
    with ProcessPoolExecutor(
        max_workers=1,
        mp_context=multiprocessing.get_context("spawn"),
        initializer=_limit_cpu_affinity,
        initargs=(core_count,),
    ) as pool:
        process = psutil.Process(pool.submit(os.getpid).result())
        future, peak_bytes = pool.submit(job, *arguments), 0
        while wait([future], _POLL_INTERVAL_SECONDS).not_done:
            peak_bytes = max(peak_bytes, measure_resident_bytes(process))
        return replace(future.result(), peak_memory_bytes=peak_bytes)


def measure_resident_bytes(process: psutil.Process) -> int:
    """Return the total RSS of ``process`` and its descendants, or 0 if one exits meanwhile."""
    with suppress(psutil.Error):
        processes = [process, *process.children(recursive=True)]
        return sum(member.memory_info().rss for member in processes)
    return 0


def _limit_cpu_affinity(core_count: int) -> None:
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):  # Not available on macOS.
        process.cpu_affinity(process.cpu_affinity()[:core_count])

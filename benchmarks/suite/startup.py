"""The rows for the fixed costs, which the other rows exclude."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.command_line import create_dtsm_command, format_flags
from benchmarks.inputs.corpora import SAMPLE_SENTENCE_COUNT
from benchmarks.suite.context import SuiteContext
from benchmarks.suite.stages import SUITE_SETTINGS
from benchmarks.suite.table import Row
from benchmarks.timing import Timing, run_in_subprocess, time_call
from dtsm_dask.config.settings import Settings

# Importing Dask would add to the memory of the rows that only launch a command.
lazy from dtsm_dask.execution.connection import connect_cluster


def measure_fixed_costs(context: SuiteContext) -> Iterator[Row]:
    corpus_directory = context.prepare_sample_corpus()
    run_job = partial(run_in_subprocess, context.core_count)
    help_row = Row(job="`dtsm --help`")
    cluster_row = Row(job="Start a local cluster")
    build_row = Row(job=f"`dtsm build` of {SAMPLE_SENTENCE_COUNT:,} sentences, as a whole process")
    compilation_row = Row(job="Compile the kernels, in the first build after an install")
    with tempfile.TemporaryDirectory() as kernel_cache_directory:
        cold_timing = run_job(_time_build_command, kernel_cache_directory, corpus_directory)
        for _ in context.seeds:
            help_row.add_timing(run_job(_time_command, kernel_cache_directory, "--help"))
            cluster_row.add_timing(run_job(_time_cluster_start))
            warm_timing = run_job(_time_build_command, kernel_cache_directory, corpus_directory)
            build_row.add_timing(warm_timing)
    compilation_row.add_timing(Timing(cold_timing.seconds - build_row.timings[0].seconds))
    yield from (help_row, cluster_row, build_row, compilation_row)


def _time_command(kernel_cache_directory: str, *arguments: object) -> Timing[bytes]:
    environment = os.environ | {"NUMBA_CACHE_DIR": kernel_cache_directory}
    command = create_dtsm_command(*arguments)
    return time_call(partial(subprocess.check_output, command, env=environment))


def _time_build_command(kernel_cache_directory: str, corpus_directory: Path) -> Timing[bytes]:
    flags = format_flags(SUITE_SETTINGS | {"min_count": 1})
    with tempfile.TemporaryDirectory() as model_directory:
        arguments = "build", corpus_directory, "--out", model_directory, "--quiet", *flags
        return _time_command(kernel_cache_directory, *arguments)


def _time_cluster_start() -> Timing[None]:
    with ExitStack() as stack:
        return Timing(time_call(stack.enter_context, connect_cluster(Settings())).seconds)

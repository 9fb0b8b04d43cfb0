"""The ``scale`` subcommand."""

import itertools
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import psutil

from benchmarks.command_line import create_dtsm_command, format_flags
from benchmarks.commands.parameters import corpus_argument, scratch_argument
from benchmarks.inputs import corpora
from benchmarks.inputs.tagged_copies import write_tagged_copies
from benchmarks.timing import measure_resident_bytes
from benchmarks.workspace import Workspace, list_files
from dtsm_dask.errors import StoreError
from dtsm_dask.store.files import Store
from dtsm_dask.store.paths import STAGE_GROUPS, get_checkpoint_directory
from dtsm_dask.store.status_file import read_status

_CASES = ("one-copy", "all-copies", "one-gzip", "tiny-files", "default", "vertical")
_SETTINGS = frozendict(
    stop_words="default",
    targets=50_000,
    contexts=10_000,
    window=2,
    min_count=1,
    weighting="ppmi",
    method="ntf",
    rank=64,
    max_iter=5,
    tol=0,
)
_GZIP_FILE_BYTES = 10**9
_PARAGRAPH_FILE_COUNT = 50_000

_POLL_INTERVAL_SECONDS = 0.1
_POLLS_PER_STATUS_READ = 5
_POLLS_PER_DISK_SCAN = 50


@dataclass(frozen=True)
class BuildMeasurement:
    """The resource usage of a build. Memory is the total RSS of the process tree."""

    seconds: float
    peak_memory_bytes_by_group: dict[str, int]
    peak_disk_bytes: int
    status_by_group: dict[str, dict[str, Any]]


@click.command("scale")
@corpus_argument
@scratch_argument
@click.option("--copies", "copy_count", default=10, show_default=True)
@click.option("--case", "cases", type=click.Choice(_CASES), multiple=True, help="Default: all.")
@click.option(
    "--cluster", "cluster_flags", default="--workers 2 --memory-limit 2GB", show_default=True
)
def measure_scaling(
    corpus_directory: Path,
    scratch_directory: Path,
    copy_count: int,
    cases: tuple[str, ...],
    cluster_flags: str,
) -> None:
    """Measure time, memory and disk as the corpus grows.

    TEXTS is a directory of English plain text. SCRATCH needs about 50 times its decompressed size.
    The cases "default" and "vertical" build all copies with default settings. "vertical" has tags,
    like ukWaC, and its build is killed at the first checkpoint and then resumed.
    """
    model_directory = scratch_directory / "model"
    for case in cases or _CASES:
        corpus_path = _prepare_corpus(case, corpus_directory, scratch_directory, copy_count)
        settings = {} if case in ("default", "vertical") else _SETTINGS
        flags = [*format_flags(settings), *cluster_flags.split()]
        shutil.rmtree(model_directory, ignore_errors=True)
        measurement = _measure_build(corpus_path, model_directory, flags, case == "vertical")
        _print_measurement(case, measurement, model_directory)
        shutil.rmtree(model_directory)


def _prepare_corpus(
    case: str, corpus_directory: Path, scratch_directory: Path, copy_count: int
) -> Path:
    """Return the corpus for ``case``, and write it unless it exists."""
    if case == "vertical":
        workspace = Workspace(list_files(corpus_directory), scratch_directory)
        return workspace.prepare_directory(
            f"vertical-{copy_count}",
            lambda directory: write_tagged_copies(workspace.corpus_files, directory, copy_count),
        )
    if case == "tiny-files":
        if not (paragraphs_directory := scratch_directory / "tiny").exists():
            corpora.write_paragraph_files(
                corpus_directory, paragraphs_directory, _PARAGRAPH_FILE_COUNT
            )
        return paragraphs_directory
    if not (copies_directory := scratch_directory / f"copies-{copy_count}").exists():
        corpora.write_relabelled_copies(corpus_directory, copies_directory, copy_count)
    if case == "one-gzip":
        if not (gzip_path := scratch_directory / "one.txt.gz").exists():
            corpora.write_gzip_file(copies_directory, gzip_path, _GZIP_FILE_BYTES)
        return gzip_path
    return copies_directory / "0" if case == "one-copy" else copies_directory


def _measure_build(
    corpus_path: Path, model_directory: Path, flags: Sequence[str], should_kill: bool
) -> BuildMeasurement:
    """Run ``dtsm build`` in a subprocess, and poll its memory, status and disk usage."""
    store = Store.from_location(model_directory)
    command = create_dtsm_command("build", corpus_path, "--out", model_directory, "--quiet", *flags)
    peak_memory_bytes = dict.fromkeys(STAGE_GROUPS, 0)
    peak_disk_bytes, group = 0, STAGE_GROUPS[0]
    started_at = time.perf_counter()
    process = psutil.Popen(command)
    for poll_index in itertools.count():
        if process.poll() is not None:
            break
        if should_kill and any(model_directory.glob(f"{get_checkpoint_directory('*')}/*.json")):
            process.kill()
            process.wait()
            process, should_kill = psutil.Popen(command), False
        peak_memory_bytes[group] = max(peak_memory_bytes[group], measure_resident_bytes(process))
        # The model does not exist at first, and the build deletes files during a scan.
        with suppress(StoreError, OSError):
            if poll_index % _POLLS_PER_STATUS_READ == 0:
                statuses = read_status(store)["stages"]
                group = next((name for name in STAGE_GROUPS if not statuses[name]["done"]), group)
            if poll_index % _POLLS_PER_DISK_SCAN == 0:
                peak_disk_bytes = max(peak_disk_bytes, _measure_directory_bytes(model_directory))
        time.sleep(_POLL_INTERVAL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return BuildMeasurement(
        seconds=time.perf_counter() - started_at,
        peak_memory_bytes_by_group=peak_memory_bytes,
        peak_disk_bytes=max(peak_disk_bytes, _measure_directory_bytes(model_directory)),
        status_by_group=read_status(store)["stages"],
    )


def _measure_directory_bytes(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def _print_measurement(case: str, measurement: BuildMeasurement, model_directory: Path) -> None:
    statuses, memory_bytes = measurement.status_by_group, measurement.peak_memory_bytes_by_group
    click.echo(
        f"{case}: {statuses['tokens']['tokens']:,} tokens, "
        f"{statuses['counts']['triples']:,} triples, "
        f"{statuses['tensor']['nnz']:,} non-zeros; "
        f"{measurement.seconds:.0f} s, "
        f"{len(statuses['factors']['fit'])} iterations, "
        f"{max(memory_bytes.values()) / 1e9:.2f} GB of memory, "
        f"{measurement.peak_disk_bytes / 1e9:.2f} GB of disk"
    )
    for group, status in statuses.items():
        click.echo(
            f"  {group:8}{status['seconds']:7.1f} s"
            f"{memory_bytes[group] / 1e9:6.2f} GB of memory"
            f"{_measure_directory_bytes(model_directory / group) / 1e9:6.2f} GB stored"
        )

"""The ``cluster`` subcommand."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import click
import psutil
from distributed import Client

import dtsm_dask
from benchmarks.commands.parameters import corpus_argument, scratch_argument
from benchmarks.model_files import load_manifest, remove_stage_results
from benchmarks.process_cluster import ProcessUsage, measure_cluster_usage, start_process_cluster
from benchmarks.suite.table import require_agreement
from benchmarks.workspace import Workspace, list_files
from dtsm_dask.pipeline.stages import factors
from dtsm_dask.store.manifest import Manifest


@dataclass(frozen=True)
class StageMeasurement:
    """The factors stage of one build. ``usage`` is by process, and is empty for a local build."""

    manifest: Manifest[Any]
    usage: dict[str, ProcessUsage]
    network_bytes: int

    @property
    def seconds(self) -> float:
        return float(self.manifest.metadata["seconds"])


@click.command("cluster")
@corpus_argument
@scratch_argument
@click.option("--workers", "worker_counts", multiple=True, default=(2, 4, 8, 16), show_default=True)
@click.option("--seed", "seeds", type=int, multiple=True, default=(0, 1, 2), show_default=True)
@click.option("--rank", type=int, help="Default: that of the default model.")
@click.option("--memory-limit", default="4GB", show_default=True, help="Per worker.")
def measure_cluster(
    corpus_directory: Path,
    scratch_directory: Path,
    worker_counts: tuple[int, ...],
    seeds: tuple[int, ...],
    rank: int | None,
    memory_limit: str,
) -> None:
    """Measure the default model's factors stage on worker processes, and locally.

    Each worker has one thread. The figures are medians over the seeds, and the run stops if the
    factors differ from the local ones. Only Linux reports the bytes of a process.
    """
    workspace = Workspace(list_files(corpus_directory), scratch_directory)
    local_runs: dict[int, StageMeasurement] = {}
    for worker_count in worker_counts:
        runs = []
        with start_process_cluster(worker_count, memory_limit) as client:
            _load_kernels(workspace, client)
            for seed in seeds:  # Interleaved, because the speed of a shared machine drifts.
                if seed not in local_runs:
                    local_runs[seed] = _measure_stage(workspace, None, seed=seed, rank=rank)
                runs.append(_measure_stage(workspace, client, seed=seed, rank=rank))
                require_agreement(
                    runs[-1].manifest.files == local_runs[seed].manifest.files, "identical factors"
                )
        _print_runs(worker_count, runs, local_runs.values())


def _load_kernels(workspace: Workspace, client: Client) -> None:
    """Build a small model locally and on each worker, so that no import or compilation is timed."""
    sample_corpus = workspace.prepare_sample_corpus()

    def build_sample() -> None:
        with tempfile.TemporaryDirectory() as directory:
            dtsm_dask.build(sample_corpus, directory, workers=1, until="factors", progress=False)

    build_sample()
    client.gather([client.submit(build_sample, workers=w, pure=False) for w in client.nthreads()])


def _measure_stage(workspace: Workspace, client: Client | None, **options: Any) -> StageMeasurement:
    """Recompute the factors, and measure that stage without the tables that it reads."""
    model_directory = workspace.scratch_directory / "cluster"
    remove_stage_results(model_directory, "factors")
    measurements, build_factors = [], factors.build_factors

    def read_counters() -> tuple[dict[str, ProcessUsage], int]:
        usage = measure_cluster_usage(client) if client else {}
        return usage, psutil.net_io_counters(pernic=True)["lo"].bytes_sent

    def measure_build_factors(context: Any) -> Manifest[Any]:
        start_usage, start_bytes = read_counters()
        manifest = build_factors(context)
        usage, network_bytes = read_counters()
        usage = {name: usage[name] - start_usage[name] for name in usage}
        measurements.append((usage, network_bytes - start_bytes))
        return manifest

    with patch.object(factors, "build_factors", measure_build_factors):
        dtsm_dask.build(
            workspace.corpus_files,
            model_directory,
            client=client,
            until="factors",
            progress=False,
            **options,
        )
    return StageMeasurement(load_manifest(model_directory, "factors"), *measurements[0])


def _print_runs(
    worker_count: int, runs: list[StageMeasurement], local_runs: Iterable[StageMeasurement]
) -> None:
    ratios = [run.seconds / local.seconds for run, local in zip(runs, local_runs, strict=True)]
    coordination_shares = [
        (run.usage["driver"].cpu_seconds + run.usage["scheduler"].cpu_seconds)
        / sum(usage.cpu_seconds for usage in run.usage.values())
        for run in runs
    ]
    click.echo(
        f"{worker_count} workers: {median(run.seconds for run in runs):.1f} s, "
        f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) times the local time, "
        f"{median(run.network_bytes for run in runs) / 1e9:.2f} GB over the network, "
        f"{median(coordination_shares):.1%} of the CPU time in the driver and the scheduler"
    )
    for name in runs[0].usage:
        usages = [run.usage[name] for run in runs]
        click.echo(
            f"  {name:24}{median(usage.cpu_seconds for usage in usages):7.1f} CPU s"
            f"{median(usage.sent_bytes for usage in usages) / 1e6:8.0f} MB sent"
            f"{median(usage.received_bytes for usage in usages) / 1e6:8.0f} MB received"
        )

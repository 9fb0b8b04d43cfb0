"""The rows for tensor factorisation."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks.model_files import load_manifest, open_sparse_table
from benchmarks.peers import cp_libraries, splatt
from benchmarks.peers.environment import call_in_peer_environment, require_peer_environment
from benchmarks.suite.context import SuiteContext
from benchmarks.suite.stages import (
    SUITE_SETTINGS,
    BuildResult,
    require_identical_files,
    time_stage_group,
)
from benchmarks.suite.table import ONE_CORE_PEER, Row, require_agreement
from benchmarks.timing import Timing, run_in_subprocess

_RANK = SUITE_SETTINGS["rank"]
_ITERATION_COUNT = SUITE_SETTINGS["max_iter"]
_LIBRARY_ITERATION_COUNT = 5
# The total over all workers. It fits two tasks, but almost no cache of decoded entries.
_STREAMING_MEMORY_BYTES = 850_000_000


def compare_with_splatt(context: SuiteContext) -> Iterator[Row]:
    """Only dtsm-dask's time to a fit includes reading the tensor and writing the factors."""
    peer = "SPLATT" if context.splatt_executable else "SPLATT not run: pass `--splatt`"
    fit_job = f"NTF, rank {_RANK}: to SPLATT's fit after {_ITERATION_COUNT} iterations"
    fit_row = Row(job=fit_job, peer=peer)
    iteration_row = Row(job=f"NTF, rank {_RANK}: one iteration", peer=peer)
    for seed in context.seeds:
        timing = _time_factors(context, seed=seed)
        if not context.splatt_executable:
            iteration_row.add_timing(_compute_iteration_timing(timing))
            continue
        peer_timing = _time_splatt(context, seed)
        peer_seconds, peer_fits = zip(*peer_timing.result, strict=True)
        _require_similar_fit(timing.result, peer_fits[-1], relative_tolerance=0.05)
        seconds_to_fit = _find_seconds_to_fit(timing.result, peer_fits[-1])
        fit_row.add_timing(replace(timing, seconds=seconds_to_fit), peer_timing)
        iteration_row.add_timing(
            _compute_iteration_timing(timing), replace(peer_timing, seconds=mean(peer_seconds[1:]))
        )
    yield from (fit_row, iteration_row)


def compare_with_libraries(context: SuiteContext) -> Iterator[Row]:
    """Only GenTen scales to the full tensor, so pyttb and TensorLy get smaller ones."""
    require_peer_environment()
    reduced_context = replace(context, corpus_files=context.corpus_files[:2])
    for peer, time_peer, peer_context, overrides in (
        ("GenTen", cp_libraries.time_genten, context, {"method": "cp"}),
        ("pyttb", cp_libraries.time_pyttb, reduced_context, {"method": "cp"}),
        ("TensorLy", cp_libraries.time_tensorly, context, {"targets": 1000, "contexts": 300}),
    ):
        row = Row(peer=peer)
        settings = SUITE_SETTINGS | overrides | {"max_iter": _LIBRARY_ITERATION_COUNT}
        for seed in context.seeds:
            timing = _time_factors(peer_context, seed=seed, **settings)
            write_entries = partial(_write_entries, context.model_directory)
            entries_path = context.prepare_directory(peer, write_entries) / "entries.npz"
            job = partial(time_peer, entries_path, _RANK, _LIBRARY_ITERATION_COUNT, seed)
            if time_peer is cp_libraries.time_genten:
                peer_timing = call_in_peer_environment(run_in_subprocess, context.core_count, job)
            else:
                peer_timing = run_in_subprocess(context.core_count, job)
            # After so few iterations, the fit still depends on the initialisation.
            _require_similar_fit(timing.result, peer_timing.result, relative_tolerance=0.25)
            row.add_timing(_compute_iteration_timing(timing), peer_timing)
        nnz = load_manifest(context.model_directory, "tensor").metadata["nnz"]
        row.job = (
            f"`{settings['method']}` of {nnz / 1e6:.1f}M non-zeros, rank {_RANK}: one iteration"
        )
        yield row


def compare_with_streaming(context: SuiteContext) -> Iterator[Row]:
    peer = f"ours streamed from disk, in {_STREAMING_MEMORY_BYTES / 1e6:.0f} MB"
    memory_limit = _STREAMING_MEMORY_BYTES // context.core_count
    yield _compare_with_variant(context, peer, context.core_count, memory_limit=memory_limit)


def compare_with_one_core(context: SuiteContext) -> Iterator[Row]:
    yield _compare_with_variant(context, ONE_CORE_PEER, core_count=1)


def _compare_with_variant(
    context: SuiteContext, peer: str, core_count: int, **overrides: Any
) -> Row:
    """Compare with a run on ``core_count`` cores with ``overrides``."""
    row = Row(job=f"NTF, rank {_RANK}: {_ITERATION_COUNT} iterations", peer=peer)
    variant_context = replace(context, core_count=core_count)
    # The runs are interleaved, because the speed of a shared machine drifts.
    for seed in context.seeds:
        timing = _time_factors(context, seed=seed)
        variant_timing = _time_factors(variant_context, seed=seed, **overrides)
        require_identical_files(timing, variant_timing)
        row.add_timing(timing, variant_timing)
    return row


def _time_factors(context: SuiteContext, **overrides: Any) -> Timing[BuildResult]:
    return time_stage_group(
        context.core_count, context.corpus_files, context.model_directory, "factors", **overrides
    )


def _time_splatt(context: SuiteContext, seed: int) -> Timing[list[tuple[float, float]]]:
    executable, core_count = context.splatt_executable, context.core_count
    assert executable

    def write_tensor(output_directory: Path) -> None:
        indices, values = _read_entries(context.model_directory)
        splatt.write_tensor(executable, indices, values, output_directory / "tensor.bin")

    tensor_path = context.prepare_directory("splatt", write_tensor) / "tensor.bin"
    arguments = executable, tensor_path, core_count, _RANK, _ITERATION_COUNT, seed
    return run_in_subprocess(core_count, splatt.time_factorisation, *arguments)


def _compute_iteration_timing(timing: Timing[BuildResult]) -> Timing[BuildResult]:
    """Return the mean per iteration, excluding the first, which also loads the tensor."""
    seconds = timing.result.cumulative_seconds
    return replace(timing, seconds=(seconds[-1] - seconds[0]) / (len(seconds) - 1))


def _find_seconds_to_fit(result: BuildResult, target_fit: float) -> float:
    """Return the seconds until the fit reaches ``target_fit``, or infinity if it never does."""
    iterations = zip(result.cumulative_seconds, result.manifest.metadata["fit"], strict=True)
    return next((seconds for seconds, fit in iterations if fit >= target_fit), math.inf)


def _require_similar_fit(result: BuildResult, peer_fit: float, relative_tolerance: float) -> None:
    fit = result.manifest.metadata["fit"][-1]
    require_agreement(
        abs(fit / peer_fit - 1) < relative_tolerance,
        f"a fit within {relative_tolerance:.0%} of the peer's {peer_fit:.5f}, but got {fit:.5f}",
    )


def _write_entries(model_directory: Path, output_directory: Path) -> None:
    indices, values = _read_entries(model_directory)
    np.savez(output_directory / "entries.npz", ids=indices, values=values)


def _read_entries(model_directory: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the tensor's COO indices, of shape ``(3, nnz)``, and its values.

    Indices are renumbered to omit empty slices, which would slow down a peer. The target axis is
    first, as in dtsm-dask's update order, which improves SPLATT's fit.
    """
    tensor = open_sparse_table(model_directory, "tensor")
    columns = tensor.read_rows(0, tensor.nnz).columns
    left, target, right, values = (column.to_numpy() for column in columns)
    indices = [np.cumsum(np.bincount(ids) > 0)[ids] - 1 for ids in (target, left, right)]
    return np.array(indices), values

"""Time stage groups in a subprocess, excluding imports, compilation and the cluster's start."""

import random
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.model_files import load_manifest, remove_stage_results
from benchmarks.suite.table import require_agreement
from benchmarks.timing import Timing, run_in_subprocess
from dtsm_dask.config.settings import Settings
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.paths import STAGE_GROUPS

# Only the subprocess needs Dask and Numba.
lazy from dtsm_dask.pipeline.build import run_build

SUITE_SETTINGS = frozendict(
    space="triples",
    term="lemma",
    stop_words="thesis",
    targets=30_000,
    contexts=5000,
    window=13,
    min_count=5,
    weighting="ppmi",
    smoothing=1,
    shift=1,
    method="ntf",
    rank=128,
    max_iter=25,
    tol=0,
)
_WARM_UP_OVERRIDES = frozendict(min_count=1, max_iter=3, memory_limit=None)


@dataclass(frozen=True)
class BuildResult:
    """The result of a build's last stage group.

    ``cumulative_seconds[i]`` is what that group would take if it stopped after iteration ``i``.
    It includes reading the tensor and writing the factors.
    """

    manifest: Manifest[Any]
    cumulative_seconds: list[float]


def time_stage_group(
    core_count: int,
    corpus_files: Sequence[Path],
    model_directory: Path,
    group: str,
    warm_up_corpus: Path | None = None,
    **overrides: Any,
) -> Timing[BuildResult]:
    """Recompute and time ``group``, with ``SUITE_SETTINGS`` and ``overrides``.

    Earlier groups are reused or computed, and not timed. The time of ``counts`` includes the
    vocabulary stage. ``warm_up_corpus`` defaults to a few synthetic sentences.
    """
    remove_stage_results(model_directory, group)
    settings = SUITE_SETTINGS | {"workers": core_count, "until": group} | overrides
    return run_in_subprocess(
        core_count, _time_build, corpus_files, model_directory, warm_up_corpus, settings
    )


def time_default_build(
    core_count: int,
    corpus_files: Sequence[Path],
    model_directory: Path,
    warm_up_corpus: Path,
    seed: int,
) -> Timing[BuildResult]:
    """Time all stage groups with default settings, in an emptied ``model_directory``."""
    shutil.rmtree(model_directory, ignore_errors=True)
    settings = {"workers": core_count, "until": STAGE_GROUPS[-1], "seed": seed}
    timing = run_in_subprocess(
        core_count, _time_build, corpus_files, model_directory, warm_up_corpus, settings
    )
    # Groups run in order, so a stage that is computed on demand counts towards only one of them.
    manifests = (load_manifest(model_directory, group) for group in STAGE_GROUPS)
    return replace(timing, seconds=sum(manifest.metadata["seconds"] for manifest in manifests))


def require_identical_files(first: Timing[BuildResult], second: Timing[BuildResult]) -> None:
    is_identical = first.result.manifest.files == second.result.manifest.files
    require_agreement(is_identical, "files with identical checksums")


def _time_build(
    corpus_files: Sequence[Path],
    model_directory: Path,
    warm_up_corpus: Path | None,
    settings: Mapping[str, Any],
) -> Timing[BuildResult]:
    with tempfile.TemporaryDirectory() as directory:
        warm_up_settings = Settings(**settings | _WARM_UP_OVERRIDES)
        run_build(warm_up_corpus or _generate_tagged_sentences(), directory, warm_up_settings)

    timestamps: list[float] = []
    run_build(
        corpus_files,
        str(model_directory),
        Settings(**settings),
        on_iteration=lambda state: timestamps.append(time.perf_counter()),
    )
    manifest = load_manifest(model_directory, settings["until"])
    seconds = manifest.metadata["seconds"]
    cumulative_seconds = [seconds - (timestamps[-1] - timestamp) for timestamp in timestamps]
    return Timing(seconds, BuildResult(manifest, cumulative_seconds))


def _generate_tagged_sentences() -> list[list[tuple[str, str, str]]]:
    tokens = [(f"w{letter}", "NN", f"w{letter}") for letter in "abcdefghijklmnop"]
    return [random.Random(seed).choices(tokens, k=8) for seed in range(40)]

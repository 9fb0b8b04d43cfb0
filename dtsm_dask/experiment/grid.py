"""Parse a sweep's recipe into grid points and benchmarks."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from dtsm_dask.config.recipes import create_settings, read_recipe, resolve_paths
from dtsm_dask.config.settings import Settings
from dtsm_dask.errors import EvaluationError, SettingsError
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.evaluation.tasks import Benchmark
from dtsm_dask.experiment.gold_vocabulary import add_gold_vocabulary
from dtsm_dask.pipeline.plan import BuildPlan
from dtsm_dask.store.external_files import ExternalFile


@dataclass(frozen=True)
class Grid:
    """One recipe. ``benchmarks`` omits those that need any of the ``missing_files``."""

    name: str
    points: list[Settings]
    varied_settings: list[str]
    benchmarks: list[Benchmark]
    missing_files: list[str]


def read_grids(
    config: Path, data_directory: Path | None, overrides: Mapping[str, Any]
) -> list[Grid]:
    """Read and validate every recipe, so that no error appears only after hours of building."""
    paths = sorted(config.glob("*.toml")) if config.is_dir() else [config]
    if not paths:
        raise SettingsError(f"There is no .toml recipe in {config}.")
    return [_read_grid(path, data_directory or path.parent, overrides) for path in paths]


def _read_grid(path: Path, data_directory: Path, overrides: Mapping[str, Any]) -> Grid:
    recipe = read_recipe(path)
    assignments = _expand_grid(recipe.pop("grid", {}), path)
    points = [
        create_settings(path, overrides, resolve_paths(recipe | assignment, data_directory))
        for assignment in assignments
    ]
    try:
        requests = EvaluationRequest.list_from_settings(points[0])
    except EvaluationError as error:
        raise SettingsError(f"{path}: {error}") from None
    if not requests:
        raise SettingsError(f"{path} needs an [[evaluate]] table with a task and a file.")
    files = dict.fromkeys(file for request in requests for file in request.files)
    missing_files = [file for file in files if not ExternalFile(file).exists()]
    requests = [request for request in requests if set(request.files).isdisjoint(missing_files)]
    benchmarks = [Benchmark.from_request(request) for request in requests]

    unique_points = {point.model_dump_json(): point for point in points if requests}.values()
    tables = [request.model_dump() for request in requests]
    points = [add_gold_vocabulary(point.replace_values(evaluate=tables)) for point in unique_points]
    for point in points:
        BuildPlan.from_settings(point)  # Validates its word lists.
    varied_settings = list(dict.fromkeys(name for assignment in assignments for name in assignment))
    return Grid(path.stem, points, varied_settings, benchmarks, missing_files)


def _expand_grid(grids: Any, path: Path) -> list[dict[str, Any]]:
    """Return the Cartesian product of a ``[grid]``, or the union over several ``[[grid]]``."""
    assignments = []
    for grid in grids if isinstance(grids, list) and grids else [grids]:
        if not isinstance(grid, dict) or [] in grid.values() or "evaluate" in grid:
            raise SettingsError(
                f"{path}: [grid] must list the values of settings, such as rank = [50, 100]."
            )
        value_lists = (value if isinstance(value, list) else [value] for value in grid.values())
        assignments += [dict(zip(grid, values, strict=True)) for values in product(*value_lists)]
    return assignments

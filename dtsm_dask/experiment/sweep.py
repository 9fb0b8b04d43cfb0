"""Build and score grid points in one model directory, where they share equal stages."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import xxhash
from distributed import Client

from dtsm_dask.config.defaults import get_unset_fields
from dtsm_dask.config.settings import Settings
from dtsm_dask.errors import EmptyTensorError, EvaluationError, QueryError
from dtsm_dask.evaluation.datasets.delimited import read_bytes
from dtsm_dask.evaluation.reports import write_report
from dtsm_dask.evaluation.tasks import Benchmark, list_gold_files
from dtsm_dask.experiment.grid import Grid
from dtsm_dask.experiment.result_table import (
    Row,
    create_error_cells,
    create_request_cells,
    create_result_table,
    create_setting_cells,
)
from dtsm_dask.experiment.results import select_main_measures
from dtsm_dask.experiment.scoring import score_model
from dtsm_dask.model.model import Model
from dtsm_dask.pipeline.build import run_build
from dtsm_dask.progress import log_message
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import compute_fingerprint
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import get_named_model_path, get_sweep_report_path, get_sweep_score_path
from dtsm_dask.version import __version__

_MAX_LABEL_LENGTH = 120


class SweepRunner:
    def __init__(
        self, corpus: Any, output_directory: str, client: Client | None, rescore: bool
    ) -> None:
        self._corpus = list(corpus) if isinstance(corpus, Iterator) else corpus
        self._output_directory, self._store = (
            output_directory,
            Store.from_location(output_directory),
        )
        self._client, self._rescore = client, rescore

    def run_grids(self, grids: list[Grid], config: str | os.PathLike[str]) -> pd.DataFrame:
        """Return the result table. It is saved after each point, under the name of ``config``."""
        for grid in grids:
            for file in grid.missing_files:
                subject = "Its scores are" if grid.points else "This recipe is"
                log_message(f"{grid.name}: there is no {file}. {subject} skipped.")
        points = [(grid, settings) for grid in grids for settings in grid.points]
        if not points:
            raise EvaluationError(
                f"None of the gold files exists, such as {grids[0].missing_files[0]}. "
                "Pass their directory as `data`."
            )
        varied_settings = list(dict.fromkeys(n for grid, _ in points for n in grid.varied_settings))
        sweep_name = Path(os.path.abspath(config)).name.removesuffix(".toml")
        parquet_path, csv_path, markdown_path = (
            f"{self._output_directory.rstrip('/')}/{get_sweep_report_path(sweep_name, file_format)}"
            for file_format in ("parquet", "csv", "md")
        )
        rows: list[Row] = []
        for number, (grid, settings) in enumerate(points, 1):
            point = create_setting_cells(settings, grid.varied_settings)
            assignments = ", ".join(f"{name}={value}" for name, value in point.items())
            log_message(f"{grid.name}, point {number} of {len(points)}: {assignments}")
            point_rows = self._run_point(grid, settings, point, varied_settings)
            rows += [{"recipe": grid.name} | row for row in point_rows]
            table = create_result_table(rows, varied_settings)
            write_report(table, parquet_path)
            write_report(table, csv_path)
            write_report(select_main_measures(table), markdown_path)
        log_message(f"Results: {parquet_path}, .csv and .md")
        if table["model"].isna().all():
            raise EmptyTensorError(f"No point has a model. {table['notes'][0]}")
        return table

    def _run_point(
        self, grid: Grid, settings: Settings, point: Row, varied_settings: list[str]
    ) -> list[Row]:
        try:
            index = run_build(self._corpus, self._output_directory, settings, self._client)
        except EmptyTensorError as error:  # Other points may still have entries.
            log_message(str(error))
            cells = create_setting_cells(settings, varied_settings)
            return [
                cells | create_request_cells(benchmark) | create_error_cells(benchmark, error)
                for benchmark in grid.benchmarks
            ]
        defaults = {name: index.settings[name] for name in get_unset_fields(settings)}
        cells = create_setting_cells(settings.replace_values(**defaults), varied_settings)
        cells["model"] = self._save_index(index, point)
        return [
            cells | create_request_cells(benchmark) | scores
            for benchmark in grid.benchmarks
            for scores in self._load_or_score(index, benchmark)
        ]

    def _save_index(self, index: ModelIndex, point: Row) -> str:
        """Save a named index, which keeps the point loadable and safe from ``dtsm clean``."""
        label = "".join(f"{name}-{value}_" for name, value in point.items())
        label = re.sub(r"[^\w.-]", "-", label, flags=re.ASCII)[:_MAX_LABEL_LENGTH]
        path = get_named_model_path(label + compute_fingerprint(index.stages)[:8])
        index.save(self._store, path)
        return path

    def _load_or_score(self, index: ModelIndex, benchmark: Benchmark) -> list[Row]:
        request = benchmark.request
        files = (file for path in request.files for file in list_gold_files(path))
        checksums = [xxhash.xxh3_64_hexdigest(read_bytes(file)) for file in files]
        key = compute_fingerprint(__version__, index.to_json(), request.model_dump(), checksums)
        path = get_sweep_score_path(key)
        if not self._rescore and isinstance(cached_rows := self._store.read_json(path), list):
            return cached_rows
        try:
            result = score_model(Model(self._store, index), benchmark, self._client)
        except (EvaluationError, QueryError) as error:  # Other points may support the task.
            log_message(f"{request.name}: {error}")
            return [create_error_cells(benchmark, error)]
        log_message(repr(result).strip("<>"))
        notes = [*(() if result.scored else result.problems), *result.notes]
        rows = [row | {"notes": " ".join(notes)} for row in result.to_rows()]
        self._store.write_json(path, rows)
        return rows

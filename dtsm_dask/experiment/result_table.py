"""The rows and columns of a sweep's result table."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from dtsm_dask.config.settings import Settings
from dtsm_dask.credentials import redact_credentials
from dtsm_dask.evaluation.tasks import Benchmark
from dtsm_dask.experiment.results import SCORE_COLUMNS
from dtsm_dask.utils.urls import get_file_name

type Row = dict[str, Any]

_OPTION_COLUMNS = (
    "compose",
    "metric",
    "axes",
    "relation",
    "raw",
    "column",
    "thresholds",
    "per_item",
)


def create_setting_cells(settings: Settings, names: Sequence[str]) -> Row:
    values = settings.model_dump(mode="json") | settings.to_stored_settings()
    if not settings.method_spec.has_factors:
        values |= dict.fromkeys(settings.get_group_settings("factors").keys() - {"method", "seed"})
    return {name: _format_cell(values[name]) for name in names}


def create_request_cells(benchmark: Benchmark) -> Row:
    request = benchmark.request
    options = request.model_dump(exclude_defaults=True) | {"raw": request.raw}
    if isinstance(request.per_item, str):
        options["per_item"] = get_file_name(request.per_item)
    cells = {name: _format_cell(options.get(name)) for name in _OPTION_COLUMNS}
    return {"task": request.task, "set": request.name} | cells


def create_error_cells(benchmark: Benchmark, error: Exception) -> Row:
    item_count = len(benchmark.gold_set.items)
    return {"group": "all", "coverage": 0.0, "items": item_count, "notes": str(error)}


def create_result_table(rows: Sequence[Row], varied_settings: Sequence[str]) -> pd.DataFrame:
    columns = ["recipe", *varied_settings, "task", "set", *_OPTION_COLUMNS, *SCORE_COLUMNS]
    columns += ["is_main", "notes", "model"]
    table = pd.DataFrame([{"is_main": True} | row for row in rows], columns=columns)
    nullable_integer_columns = [
        name for name in varied_settings if {type(row[name]) for row in rows} == {int, type(None)}
    ]
    dtypes = dict.fromkeys(nullable_integer_columns, "Int64")
    return table.astype(dtypes | dict.fromkeys(["score", "low", "high"], "float64"))


def _format_cell(value: Any) -> Any:
    if isinstance(value, dict):
        value = [f"{name}={element}" for name, element in value.items()]
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return redact_credentials(value) if isinstance(value, str) else value

"""Read the result tables of sweeps, and recover the items behind a score."""

import glob
import math
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from dtsm_dask.errors import EvaluationError, StoreError
from dtsm_dask.evaluation.protocols.base import select_scored_items
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.evaluation.result import Result
from dtsm_dask.evaluation.tasks import Benchmark
from dtsm_dask.experiment.scoring import score_model
from dtsm_dask.model.model import Model
from dtsm_dask.store.files import Store
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import SWEEPS_DIRECTORY, find_sweep_name

SCORE_COLUMNS = ("group", "measure", "score", "low", "high", "coverage", "items")
_MAX_SEARCH_DEPTH = 3  # `data` may be a home directory, which is too large to search completely.


class SweepResults:
    """The recorded scores of the sweeps in a directory, from ``dtsm_dask.sweep_results``.

    Attributes
    ----------
    tables : dict of str to pandas.DataFrame
        Each sweep's table by its name, as ``dtsm_dask.sweep`` returned it.
    """

    def __init__(self, store: Store, data_directory: str | os.PathLike[str]) -> None:
        self._store, self._data_directory = store, Path(data_directory)
        self.tables: dict[str, pd.DataFrame] = {}
        for path in store.list_paths(SWEEPS_DIRECTORY):
            if name := find_sweep_name(path):
                with store.open_file(path) as file:
                    self.tables[name] = pd.read_parquet(file)
        if not self.tables:
            raise StoreError("No sweep has results in this directory yet. Run `dtsm sweep`.")

    def items(self, row: pd.Series) -> pd.DataFrame:
        """Return the scored items behind one score, by descending error.

        Parameters
        ----------
        row : pandas.Series
            A row of a main measure, from one of ``tables``.

        Returns
        -------
        pandas.DataFrame
            The columns of ``Result.items``, and ``error``. That is 1 for a wrong answer, or for
            ratings the distance between the item's two percentile ranks, from 0 to 1. It is NaN
            if the task does not judge single items.

        Raises
        ------
        DtsmError
            If the row has no score, its gold file is not found, or the score is not reproduced.
        """
        items = self._reproduce_result(row).items
        if row["group"] != "all":
            items = items[items["group"].replace("", "other") == row["group"]]
        items = select_scored_items(items)
        if "correct" in items:
            error = 1 - items["correct"]
        else:
            gold, prediction = (pd.to_numeric(items[c], "coerce") for c in ("gold", "prediction"))
            error = (gold.rank(pct=True) - prediction.rank(pct=True)).abs()
        return items.assign(error=error).sort_values("error", ascending=False, kind="stable")

    def _reproduce_result(self, row: pd.Series) -> Result:
        """Evaluate again on each file with the set's name, until one gives the recorded score."""
        if pd.isna(row["score"]):
            raise EvaluationError(f"This row has no score. {row['notes']}")
        if pd.notna(row["per_item"]):
            raise EvaluationError("This row needs a model per item. Use `dtsm evaluate --items`.")
        model = Model(self._store, ModelIndex.load(self._store, row["model"]))
        options = row[row.index.isin(list(EvaluationRequest.model_fields))].dropna().to_dict()
        options.pop("seed", None)  # This column is the model's seed, not the evaluation's.
        message = (
            f"There is no {row['set']} in {self._data_directory}. "
            "Pass its directory as `data` (--data)."
        )
        for file in self._find_gold_files(row["set"]):
            try:
                request = EvaluationRequest.from_options(options | {"file": file})
                result = score_model(model, Benchmark.from_request(request), None)
            except EvaluationError as error:
                message = str(error)
                continue
            if math.isclose(_get_group_score(result, row["group"]), row["score"], abs_tol=1e-4):
                return result
            message = (
                f"{row['set']} does not reproduce this score: the file has changed, or the recipe "
                "has `train` or `unrelated`. Use `dtsm evaluate --items`."
            )
        raise EvaluationError(message)

    def _find_gold_files(self, name: str) -> Iterator[Path]:
        for depth in range(_MAX_SEARCH_DEPTH + 1):
            yield from sorted(self._data_directory.glob("[!.]*/" * depth + glob.escape(name)))


def select_main_measures(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of each task's main measure, without the columns that are empty."""
    rows = table[table["is_main"]].drop(columns=["is_main", "model"])
    is_kept = [name in SCORE_COLUMNS or any(rows[name].dropna().astype(bool)) for name in rows]
    return rows.loc[:, is_kept]


def _get_group_score(result: Result, group: str) -> float:
    if group == "all":
        return result.score
    return float(result.groups.set_index("group")["score"].get(group, math.nan))

"""The result of an evaluation, and the paired comparison of two results."""

import math
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dtsm_dask.credentials import redact_credentials
from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.measures import (
    Measure,
    bootstrap_measure,
    compute_confidence_interval,
    compute_measure,
)
from dtsm_dask.evaluation.protocols.base import ProtocolOutput, select_scored_items
from dtsm_dask.evaluation.reports import write_report
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.tracebacks import redact_exceptions
from dtsm_dask.utils.arrays import FloatArray

_LEADING_QUOTED_WORD = re.compile(r"""^('.*?'|".*?") """)


@dataclass(frozen=True)
class Comparison:
    """A paired bootstrap test of two results, as returned by ``Result.compare``.

    Attributes
    ----------
    measure : str
        The name of the compared measure.
    items : int
        The number of items that were scored in both results.
    score, other_score : float
        The measure of the first and of the second result on those items.
    difference : float
        ``score - other_score``.
    interval : tuple of float
        The 95% bootstrap interval of ``difference``.
    p : float
        The two-sided p-value for the null hypothesis that ``difference`` is 0. NaN if either
        score is undefined.
    """

    measure: str
    items: int
    score: float
    other_score: float
    difference: float
    interval: tuple[float, float]
    p: float

    def to_json(self) -> dict[str, Any]:
        """Return the comparison as a JSON-serialisable dictionary.

        Returns
        -------
        dict
            The attributes by name, with None for non-finite numbers.
        """
        return _replace_non_finite(asdict(self))


class Result:
    """The scores of one model on one gold set, as returned by ``dtsm_dask.evaluate``.

    Attributes
    ----------
    task : str
        The name of the task.
    file : str
        The location of the gold set, with credentials redacted.
    measure : str
        The name of the main measure.
    score : float
        The value of ``measure`` over the scored items, or NaN if it is undefined.
    interval : tuple of float
        The 95% bootstrap interval of ``score``.
    measures : dict of str to float
        All measures of the task that are defined for the scored items.
    scored : int
        The number of scored items.
    coverage : float
        ``scored`` as a fraction of all items.
    items : pandas.DataFrame
        One row per item, with its ``line`` number, its ``gold`` answer, and either a
        ``prediction`` or the ``problem`` that prevented one.
    groups : pandas.DataFrame
        The score, interval, coverage and item count of each item group.
    missing_words : list of str
        The out-of-vocabulary words.
    problems : dict of str to int
        The number of unscored items per cause.
    figures : dict of str to float
        Additional values that the task reports, such as baselines and thresholds.
    tables : dict of str to pandas.DataFrame
        Additional tables that the task reports.
    notes : list of str
        Caveats for interpreting the score, such as how thresholds were fitted.
    """

    def __init__(
        self, request: EvaluationRequest, measures: Mapping[str, Measure], output: ProtocolOutput
    ) -> None:
        self._request = request
        self._measure_functions = measures
        self.task = request.task
        self.file = redact_credentials(request.file)
        self.measure = request.measure or next(iter(measures))
        self.items = output.items
        self.notes = [redact_credentials(note) for note in output.notes]
        self.figures = _drop_nan_values(output.figures)
        self.tables = dict(output.tables)
        scored_items = select_scored_items(self.items)
        self.scored = len(scored_items)
        self.coverage = self.scored / len(self.items)
        self.score = compute_measure(measures[self.measure], scored_items)

    def __repr__(self) -> str:
        return (
            f"<{self.task} on {self._request.name}: {self.measure} {self.score:.3f}, "
            f"{self.scored:,} of {len(self.items):,} items>"
        )

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of ``score``, from 1,000 bootstrap resamples of the scored items."""
        return self._summarise_items(self.items, self.measure)["interval"]

    @cached_property
    def measures(self) -> dict[str, float]:
        """The value of each of the task's measures. Undefined measures are omitted."""
        scored_items = select_scored_items(self.items)
        return _drop_nan_values(
            {
                name: compute_measure(measure, scored_items)
                for name, measure in self._measure_functions.items()
            }
        )

    @property
    def missing_words(self) -> list[str]:
        """The out-of-vocabulary words, in descending order of the number of affected items."""
        counts = Counter(word for words in self.items["missing"] for word in dict.fromkeys(words))
        return [word for word, _ in counts.most_common()]

    @property
    def problems(self) -> dict[str, int]:
        """The number of unscored items per cause, in descending order."""
        # Merge messages that differ only in the quoted word; ``items`` retains the originals.
        causes = (
            _LEADING_QUOTED_WORD.sub("A word or phrase ", problem)
            for problem in self.items["problem"]
        )
        return dict(Counter(filter(None, causes)).most_common())

    @cached_property
    def groups(self) -> pd.DataFrame:
        """One row per item group: ``group``, ``score``, ``interval``, ``coverage``, ``items``.

        The table is empty unless the gold set has at least two groups.
        """
        rows = [
            self._summarise_items(items, self.measure) | {"group": group}
            for group, items in self._split_by_group()
        ]
        return pd.DataFrame(rows, columns=["group", "score", "interval", "coverage", "items"])

    def compare(self, other: Result) -> Comparison:
        """Run a two-sided paired bootstrap test on the items that both results scored.

        Parameters
        ----------
        other : Result
            A result of the same task on the same items, from another model or other options.

        Returns
        -------
        Comparison
            Both scores by this result's ``measure``, and their difference with its interval and
            p-value.

        Raises
        ------
        EvaluationError
            If ``other`` has a different task or different items.
        """
        # Item texts alone are not sufficient: with ``term = "lemma-pos"`` they keep their tags.
        is_same_file = self._request.file == other._request.file
        is_same_set = is_same_file or self.items["item"].equals(other.items["item"])
        if not is_same_set or (self.task, len(self.items)) != (other.task, len(other.items)):
            raise EvaluationError(
                "Only results of one task on one file can be compared, but got "
                f"{self.task} on {self.file} ({len(self.items):,} items) and "
                f"{other.task} on {other.file} ({len(other.items):,} items)."
            )
        is_scored_by_both = (self.items["problem"] == "") & (other.items["problem"] == "")
        items, other_items = self.items[is_scored_by_both], other.items[is_scored_by_both]
        measure, seed = self._measure_functions[self.measure], self._request.seed
        score, other_score = compute_measure(measure, items), compute_measure(measure, other_items)
        difference = score - other_score
        resampled_differences = np.subtract(
            bootstrap_measure(measure, items, seed), bootstrap_measure(measure, other_items, seed)
        )
        return Comparison(
            measure=self.measure,
            items=len(items),
            score=score,
            other_score=other_score,
            difference=difference,
            interval=compute_confidence_interval(resampled_differences),
            p=_compute_p_value(difference, resampled_differences),
        )

    @redact_exceptions
    def save_items(self, path: str | os.PathLike[str]) -> None:
        """Write ``items`` to a file.

        Parameters
        ----------
        path : str or path-like
            A local path or URL. Its suffix selects the format: ``.csv``, ``.tsv``, ``.md`` or
            ``.parquet``. An existing file is replaced.

        Raises
        ------
        EvaluationError
            If the suffix is unsupported, or ``path`` is an input file of this evaluation or is
            inside an input directory.
        StoreError
            If the file cannot be written.
        """
        missing_words = self.items["missing"].map(", ".join)
        table = self.items.drop(columns="ratings").assign(missing=missing_words)
        write_report(table, os.fspath(path), self._request.files)

    def to_rows(self) -> list[dict[str, Any]]:
        """Return the result in long format, as in the table of a sweep.

        Returns
        -------
        list of dict
            One row per measure for all items (group ``all``) and for each group, then one row per
            figure. The keys are ``group``, ``measure``, ``is_main``, ``score``, ``coverage``,
            ``items`` and, except for figures, ``low`` and ``high``. Those two bound the interval
            of the main measure, and are None for other measures. Non-finite numbers are None.
        """
        rows = []
        for group, items in [("all", self.items), *self._split_by_group()]:
            for name in dict.fromkeys([self.measure, *self.measures]):
                summary = self._summarise_items(items, name)
                low, high = summary.pop("interval")
                row = {"group": group, "measure": name, "is_main": name == self.measure}
                rows.append(row | summary | {"low": low, "high": high})
        totals = {"group": "all", "coverage": self.coverage, "items": len(self.items)}
        for name, value in self.figures.items():
            rows.append(totals | {"measure": name, "is_main": False, "score": value})
        return _replace_non_finite(rows)

    def to_json(self) -> dict[str, Any]:
        """Return the result as a JSON-serialisable dictionary.

        Returns
        -------
        dict
            The attributes by name, with None for non-finite numbers. ``items`` is the number of
            items, and ``groups`` and each of ``tables`` are lists of records.
        """
        return _replace_non_finite(
            {
                "task": self.task,
                "file": self.file,
                "measure": self.measure,
                "score": self.score,
                "interval": self.interval,
                "coverage": self.coverage,
                "scored": self.scored,
                "measures": self.measures,
                "figures": self.figures,
                "missing_words": self.missing_words,
                "problems": self.problems,
                "notes": self.notes,
                "items": len(self.items),
                "groups": self.groups.to_dict("records"),
                "tables": {name: table.to_dict("records") for name, table in self.tables.items()},
            }
        )

    def _split_by_group(self) -> list[tuple[str, pd.DataFrame]]:
        """Return the name and the items of each group, or an empty list for a single group."""
        groups = list(self.items.groupby("group", sort=False))
        return [(name or "other", items) for name, items in groups] if len(groups) > 1 else []

    def _summarise_items(self, items: pd.DataFrame, measure_name: str) -> dict[str, Any]:
        """Return the score and coverage of ``items``. Only the main measure is bootstrapped."""
        measure, scored_items = self._measure_functions[measure_name], select_scored_items(items)
        interval = (math.nan, math.nan)
        if measure_name == self.measure:
            resampled_scores = bootstrap_measure(measure, scored_items, self._request.seed)
            interval = compute_confidence_interval(resampled_scores)
        return {
            "score": compute_measure(measure, scored_items),
            "interval": interval,
            "coverage": len(scored_items) / len(items),
            "items": len(items),
        }


def _compute_p_value(difference: float, resampled_differences: FloatArray) -> float:
    """Return (1 + #{|d* - d| >= |d|}) / (1 + #{d*}) for ``difference`` d and its resamples d*."""
    if math.isnan(difference):
        return math.nan
    deviations = np.abs(resampled_differences[~np.isnan(resampled_differences)] - difference)
    return (np.count_nonzero(deviations >= abs(difference)) + 1) / (len(deviations) + 1)


def _drop_nan_values(values: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if not math.isnan(value)}


def _replace_non_finite(content: Any) -> Any:
    """Recursively replace NaN and infinity, which JSON lacks, by None, and tuples by lists."""
    if isinstance(content, dict):
        return {key: _replace_non_finite(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_replace_non_finite(value) for value in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content

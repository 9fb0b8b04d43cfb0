"""The layout of the Compare view, and its table of scores."""

from typing import Any

import pandas as pd
import panel as pn
from bokeh.models import NumberFormatter

from dtsm_dask.dashboard.comparison.curves import ScoreCurves
from dtsm_dask.dashboard.comparison.items import ItemCards
from dtsm_dask.dashboard.widgets.cards import Card, create_column, create_row
from dtsm_dask.dashboard.widgets.controls import (
    bind_callback,
    create_select,
    create_table,
    set_options,
)
from dtsm_dask.experiment.results import SweepResults

_SCORE_FORMATS = {"score": "0.000", "low": "0.000", "high": "0.000", "coverage": "0%"}


class CompareView:
    """The main measure of each grid point, for the selected sweep, dataset and item group."""

    def __init__(self, results: SweepResults) -> None:
        self._results = results
        self.sweep_select = create_select("Sweep", list(results.tables), 180)
        self.dataset_select = create_select("Set", [], 380)
        self.group_select = create_select("Items", [])
        formatters = {
            column: NumberFormatter(format=number_format, nan_format="-")
            for column, number_format in _SCORE_FORMATS.items()
        }
        self.score_table = create_table(
            formatters=formatters, text_align="left", height=350, selectable=1
        )
        caption = "With 95% intervals. Click a heading to sort, and a row to see its items."
        score_card = Card("Scores", self.score_table, caption=caption, width=520)
        self.curves = ScoreCurves()
        self.item_cards = ItemCards(results)
        selects = self.sweep_select, self.dataset_select, self.group_select
        self.layout = create_column(
            create_row(*selects, self.curves.x_axis_select),
            create_row(score_card, self.curves.card),
            self.item_cards.layout,
        )
        self._rows = pd.DataFrame()
        self._varying_columns: list[str] = []
        self.score_table.param.watch(self._show_selected_items, "selection")
        bind_callback(self._update_scores, *selects)

    def _update_scores(self) -> None:
        rows = self._results.tables[self.sweep_select.value].query("is_main")
        # A row without a score has no measure, and is listed under the first of its dataset.
        default_measures = rows.groupby(["task", "set"])["measure"].transform("first")
        measures = rows["measure"].fillna(default_measures.fillna("unscored"))
        dataset_labels = rows["set"] + ": " + rows["task"] + ", " + measures
        rows = rows[dataset_labels == set_options(self.dataset_select, dataset_labels)]
        rows = rows[rows["group"] == set_options(self.group_select, rows["group"])]
        self._varying_columns = _find_varying_columns(rows)
        self.curves.set_rows(rows, self._varying_columns)

        self._rows = rows.sort_values("score", ascending=False).reset_index(drop=True)
        table = self._rows[[*self._varying_columns, *_SCORE_FORMATS]]
        settings = {column: _convert_for_display(table[column]) for column in self._varying_columns}
        self.score_table.selection = []
        self.score_table.value = table.assign(**settings)
        self.score_table.selection = [0]

    def _show_selected_items(self, event: Any) -> None:
        if self.score_table.selection:
            row = self._rows.iloc[self.score_table.selection[0]]
            pn.io.hold()(self.item_cards.show_items)(row, self._varying_columns)


def _find_varying_columns(rows: pd.DataFrame) -> list[str]:
    """Return the settings and options (the columns before "group") in which ``rows`` differ."""
    columns = rows.columns[: rows.columns.get_loc("group")]
    return [column for column in columns if rows[column].nunique(dropna=False) > 1] or ["recipe"]


def _convert_for_display(values: pd.Series) -> pd.Series:
    """Convert booleans to strings, and missing values to None, which displays as an empty cell."""
    if pd.api.types.is_bool_dtype(values):
        return values.astype(str)
    return values.astype(object).where(values.notna(), None) if values.hasnans else values

"""Scores plotted against one setting, with one curve per combination of the other settings."""

from itertools import cycle

import numpy as np
import pandas as pd
from bokeh.models import FixedTicker
from bokeh.palettes import Category10_10

from dtsm_dask.dashboard.comparison.points import describe_point
from dtsm_dask.dashboard.widgets.cards import Card
from dtsm_dask.dashboard.widgets.controls import bind_callback, create_select, set_options
from dtsm_dask.dashboard.widgets.markup import render_macro
from dtsm_dask.dashboard.widgets.plots import Plot

# Curves are offset horizontally, so that their error bars do not overlap. The unit is one tick.
_DODGE_WIDTH = 0.2


class ScoreCurves:
    """A card with the curves, and the select for the setting on their x axis."""

    def __init__(self) -> None:
        self.x_axis_select = create_select("Curves along", [])
        columns = ["x", "score", "low", "high", "previous_x", "previous_score", "colour", "point"]
        plot = self._plot = Plot("", "", columns, height=330)
        style = {"source": plot.source, "color": "colour"}
        plot.figure.segment("x", "low", "x", "high", alpha=0.45, line_width=2, **style)
        plot.figure.segment("previous_x", "previous_score", "x", "score", line_width=2, **style)
        points = plot.figure.scatter("x", "score", size=8, **style)
        score_format = "@score{0.000} (@low{0.000} to @high{0.000})"
        plot.add_tooltips(points, {"point": "@point", "score": score_format})
        plot.figure.xaxis.ticker = FixedTicker(ticks=[])
        self.card = Card("Curves", plot.pane, caption="Bars are the 95% intervals.", width=520)
        self._rows = pd.DataFrame()
        self._varying_columns: list[str] = []
        bind_callback(self._update_plot, self.x_axis_select)

    def set_rows(self, rows: pd.DataFrame, varying_columns: list[str]) -> None:
        """Plot ``rows``. The x axis options are ``varying_columns``, most distinct values first."""
        self._rows, self._varying_columns = rows, varying_columns
        options = sorted(varying_columns, key=lambda column: -rows[column].nunique())
        set_options(self.x_axis_select, options)
        self._update_plot()

    def _update_plot(self) -> None:
        x_column, rows = self.x_axis_select.value, self._rows
        if x_column not in self._varying_columns:
            return
        tick_indices, tick_values = pd.factorize(rows[x_column], sort=True, use_na_sentinel=False)
        curve_columns = [column for column in self._varying_columns if column != x_column]
        rows = rows.assign(
            x=tick_indices,
            curve=[describe_point(row, curve_columns) for _, row in rows.iterrows()],
            point=[describe_point(row, self._varying_columns) for _, row in rows.iterrows()],
        )
        curve_indices, curve_labels = pd.factorize(rows["curve"])
        colours = dict(zip(curve_labels, cycle(Category10_10)))
        offsets = (curve_indices - (len(curve_labels) - 1) / 2) * _DODGE_WIDTH / len(curve_labels)
        rows = rows.assign(x=tick_indices + offsets, colour=rows["curve"].map(colours))
        rows = rows.sort_values("x")
        previous_points = rows.groupby("curve")[["x", "score"]].shift().add_prefix("previous_")

        figure = self._plot.figure
        figure.xaxis.ticker.ticks = np.arange(len(tick_values)).tolist()
        labels = ["-" if pd.isna(value) else str(value) for value in tick_values]
        figure.xaxis[0].update(axis_label=x_column, major_label_overrides=dict(enumerate(labels)))
        figure.yaxis.axis_label = next(iter(rows["measure"].dropna()), "score")
        self._plot.set_data(rows.join(previous_points))
        self.card.set_content(render_macro("legend", colours) if curve_columns else "")

"""The items of one score: predictions plotted against gold ratings, and the largest errors."""

import pandas as pd

from dtsm_dask.dashboard.comparison.points import describe_point
from dtsm_dask.dashboard.widgets.cards import Card, create_row
from dtsm_dask.dashboard.widgets.markup import render_macro
from dtsm_dask.dashboard.widgets.plots import HIGHLIGHT_COLOUR, PRIMARY_COLOUR, Plot
from dtsm_dask.errors import EvaluationError
from dtsm_dask.experiment.results import SweepResults

_MAX_WORST_ITEMS = 12


class ItemCards:
    """A scatter plot of the items of one row of ``results``, and a table of its worst items."""

    def __init__(self, results: SweepResults) -> None:
        self._results = results
        self._item_cache: dict[str, pd.DataFrame] = {}
        columns = ["item", "gold", "prediction", "colour"]
        plot = self._plot = Plot("human score", "model score", columns, height=350)
        points = plot.figure.scatter(
            "gold",
            "prediction",
            source=plot.source,
            color="colour",
            size=7,
            fill_alpha=0.5,
            line_alpha=0,
        )
        plot.add_tooltips(points, {"item": "@item", "human": "@gold", "model": "@prediction"})
        self._scatter_card = Card(
            "Model against human scores",
            plot.pane,
            caption="Hover over a point to see its item. The worst items are orange.",
            width=520,
        )
        self._worst_items_card = Card(
            "Worst items",
            caption="The error is 1 for a wrong answer; for ratings, the gap in percentile rank.",
            width=520,
        )
        self.layout = create_row(self._scatter_card, self._worst_items_card)

    def show_items(self, row: pd.Series, varying_columns: list[str]) -> None:
        self._worst_items_card.set_content()
        with self._scatter_card.report_errors():
            items = self._load_items(row)
            worst_items = items[items["error"] > 0][:_MAX_WORST_ITEMS]
            cells = worst_items[["item", "gold", "prediction", "error"]].to_numpy().tolist()
            self._worst_items_card.set_content(
                render_macro("table", ["item", "human", "model", "error"], cells)
            )
            if not all(map(pd.api.types.is_numeric_dtype, (items["gold"], items["prediction"]))):
                raise EvaluationError("This task has no numeric ratings to plot.")
            colours = [HIGHLIGHT_COLOUR] * len(worst_items)
            colours += [PRIMARY_COLOUR] * (len(items) - len(worst_items))
            # Reversed, so that the worst items are drawn on top.
            self._plot.set_data(items.assign(colour=colours)[::-1])
            self._scatter_card.set_content(
                render_macro("paragraphs", [describe_point(row, varying_columns)])
            )

    def _load_items(self, row: pd.Series) -> pd.DataFrame:
        """Return the items of ``row`` by descending error. Cached, since they are rescored."""
        cache_key = row.to_json()
        if cache_key not in self._item_cache:
            self._item_cache[cache_key] = self._results.items(row)
        return self._item_cache[cache_key]

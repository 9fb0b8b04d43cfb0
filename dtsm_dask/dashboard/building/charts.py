"""The charts of a build: fit per iteration, partition sizes and word frequencies."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh.models import NumeralTickFormatter

from dtsm_dask.dashboard.widgets.cards import Card
from dtsm_dask.dashboard.widgets.markup import render_macro
from dtsm_dask.dashboard.widgets.plots import PRIMARY_COLOUR, Plot
from dtsm_dask.store.status import BuildStatus

_MAX_PLOTTED_WORDS = 300


class BuildChart:
    """A plot of data from a ``BuildStatus``.

    ``read_data`` is called only when the build's id or the result of ``get_data_version`` changes.
    Version 0 means that there are no data yet.
    """

    def __init__(
        self,
        title: str,
        caption: str,
        plot: Plot,
        read_data: Callable[[BuildStatus], dict[str, Any]],
        get_data_version: Callable[[BuildStatus], int],
    ) -> None:
        self.card = Card(title, plot.pane, caption=caption, width=320)
        self._plot = plot
        self._read_data = read_data
        self._get_data_version = get_data_version
        self._cache_key: tuple[str | None, int] | None = None

    def refresh_plot(self, status: BuildStatus) -> None:
        version = self._get_data_version(status)
        if (status.id, version) == self._cache_key:
            return
        with self.card.report_errors():
            if version:
                self._plot.set_data(self._read_data(status))
                self.card.set_content()
            else:
                placeholder = render_macro("placeholder", "No data yet.")
                self.card.set_content(placeholder, show_figures=False)
            self._cache_key = status.id, version


def create_fit_chart() -> BuildChart:
    plot = Plot("iteration", "fit", ["iteration", "fit"])
    plot.figure.xaxis.ticker.min_interval = 1
    style = {"source": plot.source, "color": PRIMARY_COLOUR}
    plot.figure.line("iteration", "fit", line_width=2, **style)
    points = plot.figure.scatter("iteration", "fit", size=5, **style)
    plot.add_tooltips(points, {"iteration": "@iteration", "fit": "@fit{0.00000}"})
    caption = "Per iteration, under the method's loss: for most methods, 1 − error / norm."
    return BuildChart("Fit", caption, plot, _read_fits, _count_iterations)


def create_partition_chart() -> BuildChart:
    plot = Plot("partition", "entries", ["part", "entries", "bytes"])
    plot.figure.xaxis.ticker.min_interval = 1
    plot.figure.y_range.start = 0
    plot.figure.yaxis.formatter = NumeralTickFormatter(format="0.[0]a")
    bars = plot.figure.vbar("part", 0.8, "entries", source=plot.source, color=PRIMARY_COLOUR)
    plot.add_tooltips(
        bars, {"partition": "@part", "entries": "@entries{0,0}", "size": "@bytes{0.0 b}"}
    )
    caption = "The partitions of the counts, frequent targets first."
    return BuildChart("Partitions", caption, plot, _read_partition_sizes, _has_counts)


def create_frequency_chart() -> BuildChart:
    columns = ["rank", "frequency", "word"]
    plot = Plot("rank", "frequency", columns, x_axis_type="log", y_axis_type="log")
    points = plot.figure.scatter(
        "rank", "frequency", source=plot.source, color=PRIMARY_COLOUR, size=4
    )
    plot.add_tooltips(points, {"word": "@word", "frequency": "@frequency{0,0}"})
    caption = "The vocabulary by rank. Hover over a point to see its word."
    return BuildChart("Word frequencies", caption, plot, _sample_frequencies, _has_counts)


def _count_iterations(status: BuildStatus) -> int:
    return len(status.stages["factors"]["fit"])


def _has_counts(status: BuildStatus) -> bool:
    return status.stages["counts"]["done"]


def _read_fits(status: BuildStatus) -> dict[str, Any]:
    fits = status.stages["factors"].get("score") or status.stages["factors"]["fit"]
    return {"iteration": range(1, len(fits) + 1), "fit": fits}


def _read_partition_sizes(status: BuildStatus) -> dict[str, Any]:
    return status.partitions().reset_index()


def _sample_frequencies(status: BuildStatus) -> dict[str, Any]:
    """Return the vocabulary's rows at logarithmically spaced frequency ranks."""
    words = status.vocabulary().query("frequency > 0")
    ranks = np.unique(np.geomspace(1, len(words), _MAX_PLOTTED_WORDS).round().astype(int))
    return words.iloc[ranks - 1].assign(rank=ranks)

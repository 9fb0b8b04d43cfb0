"""The Word tab: a word's neighbours as a list and as a map, and its slice."""

import numpy as np
import pandas as pd

from dtsm_dask.dashboard.explorer.heat_maps import SliceHeatMaps
from dtsm_dask.dashboard.widgets.cards import Card, create_column, create_row
from dtsm_dask.dashboard.widgets.controls import bind_callback, create_text_input
from dtsm_dask.dashboard.widgets.labels import compute_label_positions
from dtsm_dask.dashboard.widgets.markup import render_macro
from dtsm_dask.dashboard.widgets.plots import HIGHLIGHT_COLOUR, PRIMARY_COLOUR, Plot
from dtsm_dask.model.model import Model

_LIST_NEIGHBOUR_COUNT = 14
_MAP_NEIGHBOUR_COUNT = 24
# (horizontal, vertical), in pixels.
_MAP_SIZE = (680, 420)
_MAP_PADDING = (60, 24)


class WordTab:
    def __init__(self, model: Model, word: str) -> None:
        self._model = model
        self.word_input = create_text_input("Word", word, width=300)
        self._map_plot = _create_map_plot()
        self._neighbourhood = pd.DataFrame()
        self._list_card = Card("Neighbours", caption="The most similar words.", width=300)
        self._map_card = Card(
            "Neighbourhood",
            self._map_plot.pane,
            caption="Similar words lie close together. Click a point to go to its word.",
            width=_MAP_SIZE[0] + 30,
        )
        self.heat_maps = SliceHeatMaps(model, self.word_input)
        self.layout = create_column(
            create_row(self.word_input),
            create_row(self._list_card, self._map_card),
            self.heat_maps.layout,
        )
        self._map_plot.source.selected.on_change("indices", self._select_clicked_word)
        bind_callback(self._update_neighbours, self.word_input)

    def _update_neighbours(self) -> None:
        self._neighbourhood = pd.DataFrame()
        with self._list_card.report_errors():
            neighbourhood = self._model.neighbourhood(self.word_input.value, _MAP_NEIGHBOUR_COUNT)
            self._neighbourhood = neighbourhood
            # Row 0 is the query word.
            rows = neighbourhood[["word", "score"]].to_numpy()[1 : _LIST_NEIGHBOUR_COUNT + 1]
            self._list_card.set_content(render_macro("ranking", ["word", "cosine"], rows, 1))
            self._map_plot.set_data(_compute_map_layout(neighbourhood))
        self._map_card.set_content(show_figures=not self._neighbourhood.empty)

    def _select_clicked_word(self, attr: str, old: list[int], new: list[int]) -> None:
        """Handle Bokeh's change event. ``new`` has the indices of the selected points."""
        if new:
            self._map_plot.source.selected.indices = []
            self.word_input.value = self._neighbourhood["word"].iloc[new[0]]


def _create_map_plot() -> Plot:
    """Return a plot whose data units are pixels, as label placement requires."""
    width, height = _MAP_SIZE
    plot = Plot(
        "",
        "",
        ["word", "score", "x", "y", "label_x", "label_y", "colour"],
        tools="tap",
        sizing_mode="fixed",
        width=width,
        height=height,
        min_border=0,
        x_range=(0, width),
        y_range=(0, height),
    )
    figure, source = plot.figure, plot.source
    figure.axis.visible = figure.grid.visible = False
    figure.segment("x", "y", "label_x", "label_y", source=source, color="#b5bec9")
    figure.text(
        "label_x",
        "label_y",
        "word",
        source=source,
        anchor="center",
        text_font_size="13px",
        text_color="#1c2430",
        background_fill_color="white",
    )
    points = figure.scatter("x", "y", source=source, size=9, color="colour")
    plot.add_tooltips(points, {"word": "@word", "cosine": "@score{0.000}"})
    return plot


def _compute_map_layout(neighbourhood: pd.DataFrame) -> pd.DataFrame:
    """Scale ``x`` and ``y`` to pixels by one factor, and add label positions and colours."""
    points = neighbourhood[["x", "y"]].to_numpy()
    minimum, maximum = points.min(axis=0), points.max(axis=0)
    inner_size = np.subtract(_MAP_SIZE, 2 * np.array(_MAP_PADDING))
    scale = (inner_size / (maximum - minimum).clip(1e-6)).min()
    points = (points - (minimum + maximum) / 2) * scale + np.divide(_MAP_SIZE, 2)
    x, y = points.T
    label_x, label_y = compute_label_positions(points, neighbourhood["word"], _MAP_SIZE).T
    colours = [HIGHLIGHT_COLOUR] + [PRIMARY_COLOUR] * (len(neighbourhood) - 1)
    return neighbourhood.assign(x=x, y=y, label_x=label_x, label_y=label_y, colour=colours)

"""Bokeh figures with a common style, whose data are replaced in place."""

from collections.abc import Mapping, Sequence
from typing import Any

import panel as pn
from bokeh.models import ColumnDataSource, HoverTool
from bokeh.plotting import figure

# These four match the custom properties in style.css.
PRIMARY_COLOUR = "#1f5fa8"
HIGHLIGHT_COLOUR = "#c8551b"
_MUTED_COLOUR = "#5f6b7a"
_BORDER_COLOUR = "#e3e7ec"

_GRID_COLOUR = "#f0f2f5"
# Without `min_border`, the first render leaves artefacts at the edge when the plot is resized.
_DEFAULT_OPTIONS = {"sizing_mode": "stretch_width", "height": 240, "tools": "", "min_border": 12}


class Plot:
    """A Bokeh ``figure``, its data ``source`` with the named ``columns``, and its ``pane``."""

    def __init__(self, x_label: str, y_label: str, columns: Sequence[str], **options: Any) -> None:
        self.source = ColumnDataSource({name: [] for name in columns})
        self.figure = figure(
            x_axis_label=x_label,
            y_axis_label=y_label,
            toolbar_location=None,
            outline_line_color=None,
            **(_DEFAULT_OPTIONS | options),
        )
        self.figure.grid.grid_line_color = _GRID_COLOUR
        for axis in self.figure.axis:
            axis.update(
                axis_label_text_font_style="normal",
                axis_label_text_color=_MUTED_COLOUR,
                major_label_text_color=_MUTED_COLOUR,
                axis_line_color=_BORDER_COLOUR,
                major_tick_line_color=_BORDER_COLOUR,
                minor_tick_line_color=None,
            )
        self.pane = pn.pane.Bokeh(self.figure, margin=0)

    def add_tooltips(self, renderer: Any, tooltips: Mapping[str, str]) -> None:
        """Add a hover tool for ``renderer``. Bokeh escapes the values of ``@column`` fields."""
        tool = HoverTool(renderers=[renderer], tooltips=list(tooltips.items()), limit=3)
        self.figure.add_tools(tool)

    def set_data(self, table: Mapping[str, Sequence[Any]]) -> None:
        """Replace each column of ``source`` by the column of ``table`` with the same name."""
        self.source.data = {name: list(table[name]) for name in self.source.data}
        pn.io.push_notebook(self.pane)

"""Cards, which display the result of a query or its error, and the layouts that contain them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import panel as pn

from dtsm_dask.dashboard.widgets.markup import create_html_pane, render_macro
from dtsm_dask.errors import DtsmError

_CARD_STYLESHEET = """:host {
  padding: 12px 14px; border: 1px solid #e3e7ec; border-radius: 8px; background: white;
  min-width: 0; align-self: stretch !important; overflow-x: auto;
}"""


class Card:
    """A heading, an HTML body and optional ``figures``. ``width`` is the flex basis in pixels.

    The panes are created once and updated in place, which renders much faster than replacing them.
    """

    def __init__(self, title: str, *figures: Any, caption: str = "", width: int = 400) -> None:
        self._heading = render_macro("heading", title, caption)
        self._html_pane = create_html_pane(self._heading)
        self._figure_column = create_column(*figures)
        self.layout = pn.Column(
            self._html_pane,
            *([self._figure_column] if figures else []),
            styles={"flex": f"{width} 1 {width}px", "height": "auto"},
            stylesheets=[_CARD_STYLESHEET],
            margin=6,
        )

    def set_content(self, html: str = "", *, show_figures: bool = True) -> None:
        """Replace the body. ``html`` is not escaped, so it must come from ``render_macro``."""
        self._html_pane.object = self._heading + html
        self._figure_column.visible = show_figures

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Catch a ``DtsmError`` and display its message as the card's content."""
        try:
            yield
        except DtsmError as error:
            self.set_content(render_macro("notice", str(error)), show_figures=False)


def create_row(*children: Any) -> pn.Row:
    """Return a row of cards or Panel objects that wraps on narrow pages."""
    layouts = (child.layout if isinstance(child, Card) else child for child in children)
    return pn.Row(*layouts, styles={"flex-wrap": "wrap"}, sizing_mode="stretch_width")


def create_column(*children: Any) -> pn.Column:
    return pn.Column(*children, sizing_mode="stretch_width")

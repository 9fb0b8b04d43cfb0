"""HTML rendering. All HTML comes from the macros in ``macros.html``, which escape their input."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from dtsm_dask.dashboard.widgets.panel_patches import TextUpdatingHtmlPane


def format_number(value: float) -> str:
    """Format ``value`` with three significant digits, or as an integer if ``|value| >= 100``."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:#.3g}" if value else "0"


_PACKAGE_FILES = files(__package__)
_STYLESHEET = (_PACKAGE_FILES / "style.css").read_text("utf-8")
_environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
_environment.filters["format_number"] = format_number
_MACROS = _environment.from_string((_PACKAGE_FILES / "macros.html").read_text("utf-8")).module


def render_macro(macro_name: str, *arguments: Any) -> str:
    return str(getattr(_MACROS, macro_name)(*arguments))


def create_html_pane(html: str = "") -> TextUpdatingHtmlPane:
    return TextUpdatingHtmlPane(
        html,
        disable_math=True,  # MathJax would typeset the words between two dollar signs.
        stylesheets=[_STYLESHEET],
        sizing_mode="stretch_width",
        margin=0,
    )

"""Input widgets and their change callbacks."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
import panel as pn

_MARGIN = (6, 6)


def create_text_input(label: str, value: str, width: int = 220) -> pn.widgets.TextInput:
    return pn.widgets.TextInput(label=label, value=str(value), width=width, margin=_MARGIN)


def create_select(label: str, options: Any, width: int = 160) -> pn.widgets.Select:
    return pn.widgets.Select(label=label, options=options, width=width, margin=_MARGIN)


def create_tensor_select(label: str = "Tensor") -> pn.widgets.Select:
    """Return a select whose value is the ``raw`` argument of a query."""
    return create_select(label, {"decomposed": False, "raw": True})


def set_options(select: pn.widgets.Select, values: Iterable[Any]) -> Any:
    """Set the options of ``select`` to the distinct ``values``, and return the selected value.

    The selection is kept if it is still an option. Otherwise the first option is selected.
    """
    options = list(dict.fromkeys(values))
    value = select.value if select.value in options else options[0]
    select.param.update(options=options, value=value)
    return value


def bind_callback(callback: Callable[[], None], *widgets: Any) -> None:
    """Call ``callback`` now, and whenever the value of one of ``widgets`` changes.

    The updates that follow one change are sent to the browser in a single message.
    """
    for widget in widgets:
        widget.param.watch(lambda event: pn.io.hold()(callback)(), "value")
    callback()


def create_table(**options: Any) -> pn.widgets.Tabulator:
    """Return a sortable, read-only table, which renders its cells as plain text."""
    return pn.widgets.Tabulator(
        pd.DataFrame(),
        show_index=False,
        disabled=True,
        theme="simple",
        layout="fit_data_stretch",
        sizing_mode="stretch_width",
        margin=0,
        **options,
    )

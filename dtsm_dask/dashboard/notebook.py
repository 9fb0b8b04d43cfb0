"""The public functions that display a view in a notebook cell."""

from functools import cache
from typing import Any

import panel as pn

from dtsm_dask import api
from dtsm_dask.dashboard.building.view import BuildView
from dtsm_dask.dashboard.comparison.view import CompareView
from dtsm_dask.dashboard.explorer.view import ExploreView
from dtsm_dask.dashboard.widgets.panel_patches import render_mimebundle
from dtsm_dask.model.model import Model


class NotebookView:
    """A view that a notebook displays when it is the result of a cell.

    Attributes
    ----------
    layout : panel.viewable.Viewable
        The view's Panel object.
    """

    def __init__(self, layout: Any) -> None:
        self.layout = layout

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return render_mimebundle(self.layout, include, exclude)


def watch(model: api.Location) -> NotebookView:
    """Display the progress of a build, and update it every second until the build finishes.

    The view reads only the model directory, so the build may run on another machine. Errors, such
    as a missing model, are displayed in the view and not raised.

    Parameters
    ----------
    model : str or os.PathLike
        Path or URL of the model directory. The build need not have started.

    Returns
    -------
    NotebookView
        The stages, the fit per iteration, the partition sizes and the corpus statistics.
    """
    _load_panel_extension()
    view = BuildView(model)
    view.start_polling(stop_when_finished=True)
    return NotebookView(view.layout)


def explore(model: Model | api.Location) -> NotebookView:
    """Display a model's neighbours, slices, components, phrase similarities and thematic fit.

    Parameters
    ----------
    model : Model, str or os.PathLike
        A loaded model, or any location that ``dtsm_dask.load`` accepts.

    Returns
    -------
    NotebookView
        One tab per kind of query. A query that fails displays its error in the view.

    Raises
    ------
    DtsmError
        If ``model`` is a location from which no model can be loaded.
    """
    _load_panel_extension()
    return NotebookView(ExploreView(model if isinstance(model, Model) else api.load(model)).layout)


def compare(model: api.Location, data: api.Location = ".") -> NotebookView:
    """Display the scores of a sweep's grid points, and the items of a selected score.

    Parameters
    ----------
    model : str or os.PathLike
        Path or URL of the directory that was the ``out`` of ``dtsm_dask.sweep``.
    data : str or os.PathLike, default="."
        Directory that is searched for the gold files, which are needed to rescore the items.

    Returns
    -------
    NotebookView
        A table of scores, curves along one setting, and the items of the selected row.

    Raises
    ------
    DtsmError
        If ``model`` cannot be read or contains no sweep results.
    """
    _load_panel_extension()
    return NotebookView(CompareView(api.sweep_results(model, data)).layout)


@cache
def _load_panel_extension() -> None:
    """Load Panel's JavaScript inline, so that the notebook needs no internet access."""
    pn.extension("tabulator", inline=True)

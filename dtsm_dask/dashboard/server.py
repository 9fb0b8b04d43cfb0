"""The HTTP server of ``dtsm dashboard``: one page per view, on the loopback interface."""

import socket
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import panel as pn

from dtsm_dask import api
from dtsm_dask.dashboard.building.view import BuildView
from dtsm_dask.dashboard.comparison.view import CompareView
from dtsm_dask.dashboard.explorer.view import ExploreView
from dtsm_dask.dashboard.widgets.markup import create_html_pane, render_macro
from dtsm_dask.errors import DtsmError
from dtsm_dask.model.model import Model
from dtsm_dask.utils.urls import get_file_name

_LOOPBACK = "127.0.0.1"
_PAGE_STYLES = {"max-width": "1280px", "margin": "0 auto", "padding": "0 12px 24px"}


class DashboardSite:
    """The pages of one model. Browser sessions have separate views and one shared ``Model``."""

    def __init__(self, location: str, data_directory: str) -> None:
        self._location = location
        self.model_name = get_file_name(location)
        self.layout_factories: dict[str, Callable[[], Any]] = {
            "build": self._create_build_layout,
            "explore": lambda: ExploreView(self._load_current_model()).layout,
            "compare": lambda: CompareView(api.sweep_results(location, data_directory)).layout,
        }
        self._load_cached_model = lru_cache(1)(lambda cache_key: api.load(location))

    def create_page(self, page_name: str | None = None) -> Any:
        """Create a page. The default is "explore" if the build has finished, else "build"."""
        try:
            if page_name is None:
                is_finished = api.status(self._location).state == "finished"
                page_name = "explore" if is_finished else "build"
            layout = self.layout_factories[page_name]()
        except DtsmError as error:
            layout = create_html_pane(render_macro("notice", str(error)))
        navigation = create_html_pane(
            render_macro("navigation", self.model_name, list(self.layout_factories), page_name)
        )
        return pn.Column(navigation, layout, sizing_mode="stretch_width", styles=dict(_PAGE_STYLES))

    def create_page_factory(self, page_name: str | None) -> Callable[[], Any]:
        """Return a plain function, which Panel calls once per browser session."""
        return lambda: self.create_page(page_name)

    def _load_current_model(self) -> Model:
        """Return the cached model, or reload it if the build's id or state has changed."""
        status = api.status(self._location)
        return self._load_cached_model((status.id, status.state))

    def _create_build_layout(self) -> Any:
        view = BuildView(self._location)
        view.start_polling()
        return view.layout


def serve_dashboard(
    location: str, port: int, data_directory: str, on_start: Callable[[str], None]
) -> None:
    """Serve the model at ``location`` until Ctrl-C. ``on_start`` receives the server's URL."""
    api.status(location)  # Raise for an invalid location instead of serving an error page.
    site = DashboardSite(location, data_directory)
    port = _resolve_port(port)
    pn.extension("tabulator")
    # Load the factors and the lemmatiser before the first request.
    site.create_page("explore")
    routes = {
        page_name or "/": site.create_page_factory(page_name)
        for page_name in [None, *site.layout_factories]
    }
    server = pn.serve(
        routes,
        address=_LOOPBACK,
        port=port,
        websocket_origin=[f"{_LOOPBACK}:{port}", f"localhost:{port}"],
        title=f"{site.model_name} - dtsm",
        location=False,
        show=False,
        start=False,
        verbose=False,
    )
    server.start()
    on_start(f"http://{_LOOPBACK}:{port}/")
    with suppress(KeyboardInterrupt):
        server.io_loop.start()


def _resolve_port(port: int) -> int:
    """Return ``port`` if it is available, or any available port if it is 0.

    The allowed WebSocket origins include the port, so it must be known before the server starts.
    """
    try:
        with socket.create_server((_LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise DtsmError(
            f"Cannot use port {port}: {error.strerror}. Choose another `--port`."
        ) from None

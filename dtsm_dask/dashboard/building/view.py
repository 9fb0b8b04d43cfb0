"""The layout of the Build view. It reads only the store, so the build may run on any machine."""

from collections.abc import Iterator
from dataclasses import dataclass

import panel as pn

from dtsm_dask import api
from dtsm_dask.dashboard.building.charts import (
    create_fit_chart,
    create_frequency_chart,
    create_partition_chart,
)
from dtsm_dask.dashboard.widgets.cards import Card, create_column, create_row
from dtsm_dask.dashboard.widgets.markup import render_macro
from dtsm_dask.store.status import BuildStatus

_POLL_INTERVAL_MS = 1000
# Stage name -> metadata key -> label.
_STATISTIC_LABELS = {
    "tokens": {"documents": "documents", "sentences": "sentences", "tokens": "tokens"},
    "counts": {
        "distinct_terms": "distinct terms",
        "targets": "targets",
        "contexts": "contexts",
        "triples": "triples",
    },
    "tensor": {"nnz": "non-zero weights"},
    "roles": {"events": "events"},
}


@dataclass(frozen=True)
class _StageRow:
    """A row of the ``progress`` macro's table."""

    name: str
    state: str
    completed_fraction: float = 0
    details: str = ""


class BuildView:
    """The stages, charts and corpus statistics of the latest build at ``location``."""

    def __init__(self, location: api.Location) -> None:
        self._location = location
        self._status: BuildStatus | None = None
        self._progress_card = Card("Stages")
        self._corpus_card = Card("Corpus and vocabulary")
        self._charts = [create_fit_chart(), create_partition_chart(), create_frequency_chart()]
        self.layout = create_column(
            create_row(self._progress_card),
            create_row(*(chart.card for chart in self._charts)),
            create_row(self._corpus_card),
        )
        self.refresh_status()

    def start_polling(self, *, stop_when_finished: bool = False) -> None:
        """Refresh the view periodically until the browser session ends.

        A notebook has no such session, so it passes ``stop_when_finished``. Polling then stops when
        a build finishes; one that had finished before this call does not count.
        """
        earlier_build_id = self._status and self._status.state == "finished" and self._status.id

        def poll_status() -> None:
            pn.io.hold()(self.refresh_status)()
            status = self._status
            if (
                stop_when_finished
                and status
                and status.state == "finished"
                and status.id != earlier_build_id
            ):
                periodic_callback.stop()

        periodic_callback = pn.state.add_periodic_callback(poll_status, _POLL_INTERVAL_MS)

    def refresh_status(self) -> None:
        with self._progress_card.report_errors():
            status = self._status = api.status(self._location)
            is_http_url = str(status.dashboard).startswith(("http://", "https://"))
            dashboard_url = status.dashboard if is_http_url else None
            stage_rows = [_create_stage_row(status, name) for name in status.stages]
            self._progress_card.set_content(
                render_macro("progress", status.state, status.message, dashboard_url, stage_rows)
            )
            self._corpus_card.set_content(
                render_macro("statistics", list(_iter_statistics(status)))
                + render_macro("paragraphs", status.summary)
            )
            for chart in self._charts:
                chart.refresh_plot(status)


def _create_stage_row(status: BuildStatus, stage_name: str) -> _StageRow:
    metadata, step = status.stages[stage_name], status.step
    if metadata["done"]:
        state = "reused" if metadata["reused"] else "done"
        return _StageRow(stage_name, state, 1, f"{metadata['seconds']:,.1f} s")
    if "skipped" in metadata:
        return _StageRow(stage_name, "skipped")
    if stage_name != status.stage:
        return _StageRow(stage_name, "waiting" if status.state == "running" else "not run")
    if step is None:
        return _StageRow(stage_name, status.state)
    fraction = step["done"] / step["total"]
    step_name = step["label"].rpartition(": ")[2]
    details = ", ".join(filter(None, [f"{step_name}: {fraction:.0%}", step["details"]]))
    return _StageRow(stage_name, status.state, fraction, details)


def _iter_statistics(status: BuildStatus) -> Iterator[tuple[str, str]]:
    """Yield the label and the formatted value of each non-zero count."""
    for stage_name, labels in _STATISTIC_LABELS.items():
        for key, label in labels.items():
            if count := status.stages.get(stage_name, {}).get(key):
                yield label, f"{count:,}"

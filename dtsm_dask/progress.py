"""Messages and progress bars.

Every message goes to the ``dtsm_dask`` logger at level INFO. Inside an enabled ``show_progress``
it is also printed on stderr. The display is a context variable rather than a logging handler, so
that concurrent builds have separate displays and the application's logging setup is not changed.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import TypedDict

lazy from rich import progress as rich_progress
lazy from rich.console import Console

from dtsm_dask.utils.formatting import sanitise_message

_LOG_INTERVAL_SECONDS = 10
_RATE_WINDOW_SECONDS = 3600

_logger = logging.getLogger("dtsm_dask")
_display: ContextVar[ProgressDisplay | None]
_display = ContextVar("display", default=None)


class StepProgress(TypedDict):
    """The ``step`` of ``build.json``. ``rate`` is in ``unit`` per second."""

    label: str
    done: int
    total: int
    unit: str
    rate: float | None
    seconds_left: int | None
    details: str


class ProgressDisplay:
    """Shows bars on a terminal, and plain lines on any other stderr."""

    def __init__(self, *, enabled: bool) -> None:
        # Corpus words and file names must not be interpreted as markup.
        self._console = Console(
            stderr=True,
            quiet=not enabled,
            markup=False,
            highlight=False,
            emoji=False,
            force_jupyter=False,
        )
        self.bars = rich_progress.Progress(
            rich_progress.TextColumn("{task.description}"),
            rich_progress.BarColumn(bar_width=20),
            rich_progress.TaskProgressColumn(),
            rich_progress.TextColumn("{task.fields[details]}"),
            console=self._console,
            speed_estimate_period=_RATE_WINDOW_SECONDS,
            transient=True,
            redirect_stdout=False,
            disable=not (enabled and self._console.is_terminal),
        )
        # Replaced, never modified, so that other threads can read it without a lock.
        self.step: StepProgress | None = None

    def print_message(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)


class ProgressTask:
    """The progress of one step. Any thread may advance it."""

    def __init__(
        self, display: ProgressDisplay, label: str, total: int, unit: str, completed: int
    ) -> None:
        self._display, self._unit = display, unit
        self._logged_at, self._is_closed = time.monotonic(), False
        task_id = display.bars.add_task(label, total=total, completed=completed, details="")
        display.bars.advance(task_id, 0)  # The first sample of the rate.
        self._task = display.bars.tasks[-1]
        self._publish_step("")

    def advance(self, amount: int, note: str = "") -> None:
        """Add ``amount`` units. Without a terminal, a ``note`` is logged immediately."""
        task, bars = self._task, self._display.bars
        if self._is_closed:  # Events from workers can arrive after the step has ended.
            return
        bars.advance(task.id, min(amount, task.remaining or 0))
        remaining = "?" if task.time_remaining is None else timedelta(seconds=task.time_remaining)
        details = f"{abbreviate_number(task.speed or 0)} {self._unit}/s, {remaining} left"
        details += f", {note}" if note else ""
        bars.update(task.id, details=details)
        self._publish_step(details)
        if bars.disable and (note or time.monotonic() - self._logged_at > _LOG_INTERVAL_SECONDS):
            self._logged_at = time.monotonic()
            _emit_message(f"{task.description}: {task.percentage:.0f}%, {details}", self._display)

    def close(self) -> None:
        self._is_closed, self._display.step = True, None
        self._display.bars.update(self._task.id, visible=False)

    def _publish_step(self, details: str) -> None:
        task = self._task
        self._display.step = StepProgress(
            label=task.description,
            done=int(task.completed),
            total=int(task.total or 0),
            unit=self._unit,
            rate=task.speed,
            seconds_left=None if task.time_remaining is None else int(task.time_remaining),
            details=details,
        )


@contextmanager
def show_progress(enabled: bool) -> Iterator[None]:
    """Print the enclosed code's messages and progress on stderr if ``enabled``, else hide them."""
    with _display.set(ProgressDisplay(enabled=enabled)):
        yield


def get_display() -> ProgressDisplay:
    """Return the display of the enclosing ``show_progress``, or a new, disabled one."""
    return _display.get() or ProgressDisplay(enabled=False)


def log_message(text: str) -> None:
    """Log ``text`` without credentials and control characters, and show it on the display."""
    _emit_message(text, _display.get())


@contextmanager
def track_progress(label: str, total: int, unit: str, completed: int = 0) -> Iterator[ProgressTask]:
    """Show a step of ``total`` units, of which ``completed`` were done by an earlier run."""
    display = get_display()
    task = ProgressTask(display, label, max(total, 1), unit, completed)
    if not display.bars.disable:
        display.bars.start()
    try:
        yield task
    finally:
        task.close()
        if not display.bars.disable:
            display.bars.stop()


def abbreviate_number(number: float) -> str:
    """Format ``number`` with three significant digits and a suffix k, M or G."""
    for scale, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= scale * 0.9995:
            return f"{number / scale:.3g}{suffix}"
    return f"{number:.3g}"


def _emit_message(text: str, display: ProgressDisplay | None) -> None:
    text = sanitise_message(text)
    _logger.info(text)
    if display:
        display.print_message(text)

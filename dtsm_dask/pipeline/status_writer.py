"""Keep the status file up to date, so that other processes can follow a build."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dtsm_dask.config.settings import Settings
from dtsm_dask.credentials import redact_credentials
from dtsm_dask.decompose.protocols import SolverState
from dtsm_dask.errors import DtsmError
from dtsm_dask.progress import get_display
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.status_file import StatusRecord, create_status, read_status, write_status
from dtsm_dask.utils.heartbeat import run_periodically

WRITE_INTERVAL_SECONDS = 1.0  # Google Cloud Storage allows one write per second and object.
HEARTBEAT_INTERVAL_SECONDS = 10.0


class BuildStatusWriter:
    """Writes the status at the start and the end of a build, and its changes from a thread."""

    def __init__(self, store: Store, settings: Settings, skipped_files: list[str]) -> None:
        self._store, self._display, self._lock = store, get_display(), threading.Lock()
        previous_record, self.record = read_status(store), create_status()
        with self._update_record() as record:
            record["id"] = uuid.uuid4().hex
            record["settings"] = settings.to_stored_settings()
            record["left_out"] = skipped_files
            record["resumable"] = previous_record.get("resumable", [])
            record["stage"] = record["dashboard"] = None
            record["updated"] = previous_record.get("updated", 0.0)
        self._flush_record()

    @contextmanager
    def track_build(self) -> Iterator[None]:
        """Write changes and heartbeats while the enclosed code runs, and then its outcome."""
        try:
            with run_periodically(self._write_heartbeat, WRITE_INTERVAL_SECONDS):
                yield
        except BaseException as error:
            with self._update_record() as record:
                record["dashboard"] = None
                if isinstance(error, KeyboardInterrupt):
                    record["state"] = "stopped"
                else:
                    record["state"], record["error"] = "failed", _format_error(error)
            with suppress(DtsmError):  # The store itself may have caused the error.
                self._flush_record()
            raise
        with self._update_record() as record:
            record["state"], record["resumable"] = "finished", []
            record["stage"] = record["dashboard"] = None
        self._flush_record()

    def set_dashboard(self, address: str) -> None:
        with self._update_record() as record:
            record["dashboard"] = redact_credentials(address)

    def retain_directory(self, directory: str) -> None:
        """Add ``directory`` to ``resumable``."""
        with self._update_record() as record:
            record["resumable"] = sorted({*record["resumable"], directory})

    def set_settings(self, settings: Settings) -> None:
        with self._update_record() as record:
            record["settings"] = settings.to_stored_settings()

    def start_group(self, group: str) -> None:
        with self._update_record() as record:
            record["stage"] = group

    def record_iteration(self, state: SolverState) -> None:
        with self._update_record() as record:
            record["stages"]["factors"] |= {"fit": state.fits, "score": state.scores}

    def finish_group(
        self, group: str, manifest_path: str, manifest: Manifest[Any], is_reused: bool
    ) -> None:
        outcome = {"done": True, "reused": is_reused, "manifest": manifest_path}
        with self._update_record() as record:
            record["stages"][group] |= manifest.metadata | outcome
            record["stage"] = None

    def skip_group(self, group: str, reason: str, input_directories: list[str]) -> None:
        with self._update_record() as record:
            record["stages"][group] |= {"skipped": reason, "dependencies": input_directories}
            record["stage"] = None

    def _write_heartbeat(self) -> None:
        has_changed = self._has_unwritten_changes or self._display.step != self.record["step"]
        if has_changed or time.time() - self.record["updated"] >= HEARTBEAT_INTERVAL_SECONDS:
            with suppress(DtsmError):  # The build's next write reports the same error.
                self._write_record()

    @contextmanager
    def _update_record(self) -> Iterator[StatusRecord]:
        with self._lock:
            yield self.record
            self._has_unwritten_changes = True

    def _flush_record(self) -> None:
        """Write now on a disk, and on a remote store as soon as its rate limit allows."""
        if not self._store.is_local:
            elapsed_seconds = max(time.time() - self.record["updated"], 0)
            time.sleep(max(WRITE_INTERVAL_SECONDS - elapsed_seconds, 0))
        self._write_record()

    def _write_record(self) -> None:
        with self._lock:
            self.record["step"], self.record["updated"] = self._display.step, time.time()
            write_status(self._store, self.record)
            self._has_unwritten_changes = False


def _format_error(error: BaseException) -> str:
    return str(error) if isinstance(error, DtsmError) else redact_credentials(repr(error))

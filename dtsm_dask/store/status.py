"""The public view of a build's status."""

import time
from datetime import timedelta
from typing import Any

lazy import pandas as pd

from dtsm_dask.errors import StoreError
from dtsm_dask.progress import StepProgress
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.store.status_file import read_status
from dtsm_dask.store.summary import summarise_status
from dtsm_dask.utils.formatting import sanitise_message

# Several heartbeat intervals, because the clocks of two machines are compared.
_HEARTBEAT_TIMEOUT_SECONDS = 60
_RESUME_HINT = "Completed stages are cached; rerun the command to resume."


class BuildStatus:
    """A snapshot of the latest build in a model directory, as returned by ``dtsm_dask.status``.

    Attributes
    ----------
    state : str
        ``running``, ``finished``, ``failed``, ``stopped``, or ``silent`` for a build that has not
        ended and has written no heartbeat for a minute.
    error : str or None
        The error message of a failed build.
    id : str or None
        A unique identifier of the build.
    settings : dict
        The build's settings.
    stages : dict
        The metadata of ``tokens``, ``counts``, ``tensor``, ``factors`` and ``roles``, as in
        ``dtsm status --json``.
    stage : str or None
        The stage that is running or was interrupted.
    step : dict or None
        The running step: its ``label``, ``done`` of ``total`` ``unit``, the ``rate`` per second,
        ``seconds_left``, and these as text in ``details``.
    dashboard : str or None
        The address of Dask's dashboard, while the build runs.
    age : float
        The seconds since the status file was written.
    """

    def __init__(self, store: Store) -> None:
        record, now = read_status(store), time.time()
        self._store, self._record = store, record
        self.id: str | None = record.get("id")
        self.age: float = max(now - record.get("updated", now), 0)
        is_silent = record["state"] == "running" and self.age > _HEARTBEAT_TIMEOUT_SECONDS
        self.state: str = "silent" if is_silent else record["state"]
        self.error: str | None = record.get("error")
        self.settings: dict[str, Any] = record["settings"]
        self.stages: dict[str, dict[str, Any]] = record["stages"]
        self.stage: str | None = record.get("stage")
        is_running = self.state == "running"
        self.step: StepProgress | None = record.get("step") if is_running else None
        self.dashboard: str | None = record.get("dashboard") if is_running else None

    def __repr__(self) -> str:
        return "\n".join(map(sanitise_message, [f"The latest build: {self.state}.", *self.summary]))

    @property
    def message(self) -> str:
        """Why the build failed, was stopped or is silent. Otherwise an empty string."""
        if self.state == "silent":
            age = timedelta(seconds=round(self.age))
            return f"No heartbeat for {age}, so the build was probably killed. {_RESUME_HINT}"
        return _RESUME_HINT if self.state == "stopped" else self.error or ""

    @property
    def has_model(self) -> bool:
        """Whether this build or an earlier one has finished, so that queries are possible."""
        return bool(ModelIndex.load(self._store).stages)

    @property
    def summary(self) -> list[str]:
        """The lines of the closing summary: what was read, dropped and produced."""
        return list(summarise_status(self._record))

    def to_json(self) -> dict[str, Any]:
        """Return the status in JSON-serialisable form.

        Returns
        -------
        dict
            What ``dtsm status --json`` prints.
        """
        return {**self._record, "state": self.state, "step": self.step, "dashboard": self.dashboard}

    def partitions(self, stage: str = "counts") -> pd.DataFrame:
        """Return the size of each part of a sparse table.

        Parameters
        ----------
        stage : {"counts", "tensor"}
            The stage that wrote the table.

        Returns
        -------
        pandas.DataFrame
            The columns ``entries`` and ``bytes``, indexed by ``part``.

        Raises
        ------
        StoreError
            If the stage is not done.
        QueryError
            If the model is a bundle without counts.
        """
        sizes = [(part.rows, part.size) for part in self._load_table(stage).parts]
        return pd.DataFrame(sizes, columns=["entries", "bytes"]).rename_axis("part")

    def vocabulary(self) -> pd.DataFrame:
        """Return the vocabulary.

        Returns
        -------
        pandas.DataFrame
            Columns ``word``, ``frequency``, ``is_target`` and ``is_context``, indexed by ``id``.

        Raises
        ------
        StoreError
            If the counts stage is not done.
        """
        words = self._load_table("counts").labels["words"]
        table = words.select(["label", "frequency", "is_target", "is_context"]).to_pandas()
        return table.rename(columns={"label": "word"}).rename_axis("id")

    def _load_table(self, group: str) -> SparseTable:
        if self.state == "finished":
            path = ModelIndex.load(self._store).stages.get(group)
        else:
            path = self.stages.get(group, {}).get("manifest")
        manifest = Manifest.load(self._store, path) if path else None
        if manifest is None:
            raise StoreError(f"This build has not completed the stage {group!r}.")
        return SparseTable(self._store, manifest)

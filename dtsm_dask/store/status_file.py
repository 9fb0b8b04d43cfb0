"""The status file, which records the state of the latest build."""

from typing import Any, NotRequired, TypedDict

from dtsm_dask.progress import StepProgress
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import add_checksum, has_valid_checksum
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import STAGE_GROUPS, STATUS_PATH


class StatusRecord(TypedDict):
    """The content of ``build.json``. A bundle has only the required keys."""

    state: str
    settings: dict[str, Any]
    stages: dict[str, dict[str, Any]]
    """For each stage group, its metadata plus ``done``, ``reused`` and ``manifest``.

    A group that does not apply to the corpus has the reason in ``skipped``, and the directories of
    its inputs in ``dependencies``.
    """
    id: NotRequired[str]
    left_out: NotRequired[list[str]]
    resumable: NotRequired[list[str]]
    """The directories of all builds since the last successful one."""
    stage: NotRequired[str | None]
    step: NotRequired[StepProgress | None]
    dashboard: NotRequired[str | None]
    updated: NotRequired[float]
    error: NotRequired[str]


def create_status() -> StatusRecord:
    stages: dict[str, dict[str, Any]] = {
        group: {"done": False, "seconds": 0.0, "reused": False} for group in STAGE_GROUPS
    }
    stages["counts"]["nnz"] = stages["tensor"]["nnz"] = None
    stages["factors"]["fit"] = []
    return StatusRecord(state="running", settings={}, stages=stages)


def has_status(store: Store) -> bool:
    return _is_status(store.read_json(STATUS_PATH))


def read_status(store: Store) -> StatusRecord:
    """Return the latest build's record. Raise ``StoreError`` if ``store`` is not a model."""
    ModelIndex.load(store)
    content = store.read_json(STATUS_PATH)
    if not _is_status(content):
        return create_status()
    if not has_valid_checksum(content):
        state = {"state": "failed", "error": f"{STATUS_PATH} is corrupt. Rerun the build."}
        content = {**create_status(), **state}
    content.pop("checksum", None)
    return content


def write_status(store: Store, status: StatusRecord) -> None:
    store.write_json(STATUS_PATH, add_checksum(status))


def _is_status(content: object) -> bool:
    return isinstance(content, dict) and content.keys() >= StatusRecord.__required_keys__

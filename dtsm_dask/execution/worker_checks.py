"""Preconditions of a build on an external cluster: the package's version, and storage access."""

import uuid
from collections.abc import Callable
from functools import lru_cache, partial

from distributed import Client

import dtsm_dask.version
from dtsm_dask.errors import ClusterError
from dtsm_dask.execution.serialisation import SerialisedArgument

_MAX_CACHED_CHECKS = 256


class WorkerCheck:
    """Calls ``check(worker_address)``, which may raise ``ClusterError``, once on each worker."""

    def __init__(self, check: Callable[[str], None]) -> None:
        self._id = uuid.uuid4()
        self._check = SerialisedArgument(check)

    def run_once(self, worker_address: str) -> None:
        checked_addresses = _get_checked_addresses(self._id)
        if worker_address not in checked_addresses:
            self._check.value(worker_address)
            checked_addresses.add(worker_address)


def create_access_check(location: str, is_accessible: Callable[[], bool]) -> WorkerCheck:
    """Return a check that ``is_accessible()`` is true. ``location`` is for the error message."""
    return WorkerCheck(partial(_check_access, location, SerialisedArgument(is_accessible)))


def create_version_check() -> WorkerCheck:
    """Return a check that a worker has the version of this process."""
    return WorkerCheck(partial(_check_worker_version, dtsm_dask.version.__version__))


def check_cluster_versions(client: Client) -> None:
    """Raise ``ClusterError`` unless the scheduler and the current workers have this version."""

    # Nested, so that it is pickled by value and also runs where this package is not installed.
    def get_installed_version() -> str:
        try:
            return str(__import__("dtsm_dask.version").version.__version__)
        except ImportError:
            return "none"

    client_version = dtsm_dask.version.__version__
    _compare_versions(
        "The scheduler", client.run_on_scheduler(get_installed_version), client_version
    )
    # A worker that disconnects in the meantime is ignored.
    for address, version in client.run(get_installed_version, on_error="ignore").items():
        _compare_versions(f"Worker {address}", version, client_version)


@lru_cache(_MAX_CACHED_CHECKS)
def _get_checked_addresses(check_id: uuid.UUID) -> set[str]:
    """Return this process's mutable set of the workers that have passed the check."""
    return set()


def _check_access(
    location: str, is_accessible: SerialisedArgument[Callable[[], bool]], worker_address: str
) -> None:
    try:
        if is_accessible.value():
            return
        reason = ""
    except Exception as error:  # File system drivers have no common exception class.
        reason = f" ({error})"
    raise ClusterError(
        f"Worker {worker_address} cannot access {location}{reason}. Use a file system that all "
        "machines mount at the same path, or an object store that all can access."
    )


def _check_worker_version(client_version: str, worker_address: str) -> None:
    _compare_versions(f"Worker {worker_address}", dtsm_dask.version.__version__, client_version)


def _compare_versions(process_name: str, version: str, client_version: str) -> None:
    if version != client_version:
        raise ClusterError(
            f"{process_name} has dtsm-dask version {version}, but the client has version "
            f"{client_version}. Install the same version on all machines."
        )

"""Connect a build to its cluster, and report the cluster's failures as ``ClusterError``."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker, Security
from distributed.comm.core import CommClosedError
from distributed.deploy.cluster import Cluster as ClusterManager

from dtsm_dask.config.settings import Settings
from dtsm_dask.credentials import has_credentials
from dtsm_dask.errors import ClusterError, describe_io_error
from dtsm_dask.execution.cluster import Cluster, SchedulerLostError
from dtsm_dask.execution.dask_tuning import NonReconnectingClient, limit_blas_threads
from dtsm_dask.execution.local_cluster import start_local_cluster
from dtsm_dask.execution.plugins import register_build_plugins
from dtsm_dask.execution.worker_checks import (
    check_cluster_versions,
    create_access_check,
    create_version_check,
)
from dtsm_dask.progress import log_message
from dtsm_dask.utils.heartbeat import run_periodically

_SCHEDULER_FILE_POLL_SECONDS = 0.1
_WORKER_POLL_SECONDS = 2


@contextmanager
def connect_cluster(settings: Settings, client: Client | None = None) -> Iterator[Cluster]:
    """Yield the cluster of ``client``, else of ``settings.scheduler``, else a new local cluster.

    Raise ``ClusterError`` if the scheduler is unreachable, if it or a worker has a different
    version of this package, or if the scheduler or the workers fail inside the context.
    """
    check_client(client)
    with ExitStack() as stack:
        stack.enter_context(limit_blas_threads())
        if client is None and settings.scheduler is None:
            cluster = stack.enter_context(start_local_cluster(settings))
            stack.enter_context(_translate_cluster_errors(cluster.client))
        else:
            client = client or stack.enter_context(_connect_client(str(settings.scheduler)))
            stack.enter_context(_translate_cluster_errors(client))
            cluster = stack.enter_context(_prepare_external_cluster(client, settings))
        yield cluster


def check_client(client: object) -> None:
    """Raise ``ClusterError`` unless ``client`` is None or an open, synchronous ``Client``."""
    if client is None:
        return
    if not isinstance(client, Client):
        hint = "Pass an address or a scheduler file as `scheduler`."
        if isinstance(client, ClusterManager):
            hint = "Pass `client=cluster.get_client()`."
        raise ClusterError(
            f"`client` must be a distributed.Client, not {type(client).__name__}. {hint}"
        )
    if client.asynchronous:
        raise ClusterError(
            "`client` is asynchronous, and a build would block its event loop. "
            "Pass a Client that was created without `asynchronous=True`."
        )
    if client.status != "running":
        raise ClusterError(
            f"`client` is not connected to a scheduler: its status is {client.status!r}. "
            "Pass a new Client."
        )


def check_worker_access(cluster: Cluster, location: str, is_accessible: Callable[[], bool]) -> None:
    """Raise ``ClusterError`` unless ``is_accessible()`` is true on every external worker.

    Workers that join later are checked too.
    """
    if not cluster.is_local:
        cluster.add_worker_check(create_access_check(location, is_accessible))


@contextmanager
def _prepare_external_cluster(client: Client, settings: Settings) -> Iterator[Cluster]:
    cluster = Cluster(client, client.dashboard_link, settings.memory_limit, is_local=False)
    # An adaptive cluster does not retire the last worker that holds a result. Without this one, a
    # build would return to the batch queue whenever the driver computes for a few seconds.
    retained_future = client.submit(int, pure=False)
    try:
        cluster.wait_for_workers()
        check_cluster_versions(client)
        cluster.add_worker_check(create_version_check())
        # The context has the build's progress display.
        poll_workers = partial(copy_context().run, _poll_workers, cluster)
        with (
            register_build_plugins(client),
            run_periodically(poll_workers, _WORKER_POLL_SECONDS),
        ):
            yield cluster
    finally:
        retained_future.release()


def _poll_workers(cluster: Cluster) -> None:
    """Report the loss of the last worker while the build is blocked on a future."""
    with suppress(Exception):  # The build's own calls report a lost scheduler.
        cluster.list_workers()


@contextmanager
def _translate_cluster_errors(client: Client) -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise ClusterError(
            f"Workers were repeatedly killed while running task {error.task}, probably because "
            "they ran out of memory or reached a batch queue's time limit. Increase that limit or "
            "lower `memory_limit`, and rerun the build to resume."
        ) from None
    except Exception as error:
        # The type of Dask's exception depends on the call that the disconnection interrupts.
        if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
            raise SchedulerLostError from None
        raise


def _connect_client(scheduler: str) -> Client:
    """Connect to ``scheduler``, which is an address or the path of a scheduler file."""
    # Dask would parse user info as part of the host name, and send it to the DNS server.
    if has_credentials(scheduler) and not scheduler.startswith(("ws://", "wss://")):
        raise ClusterError(f"Remove the credentials from the scheduler address {scheduler}.")
    is_file = ":" not in scheduler or scheduler.endswith(".json") or Path(scheduler).is_file()
    address = _read_scheduler_file(scheduler) if is_file else scheduler
    if address.startswith("tls://"):
        _check_tls_config(address)
    try:
        return NonReconnectingClient(address, set_as_default=False)
    # Dask raises RuntimeError if its configuration requires encryption and the address has none.
    except (OSError, ValueError, RuntimeError) as error:
        raise ClusterError(f"Cannot connect to the scheduler at {address}: {error}") from None


def _read_scheduler_file(path: str) -> str:
    """Return the address in the file. A job script may have only just started the scheduler."""
    # With `Client(scheduler_file=path)`, a mistyped path would block forever.
    timeout_seconds = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    deadline = time.monotonic() + timeout_seconds
    if not Path(path).expanduser().exists():
        log_message(f"Waiting for the scheduler file {path}.")
    while True:
        try:
            return str(json.loads(Path(path).expanduser().read_bytes())["address"])
        except OSError as error:
            reason = describe_io_error(error)
        except ValueError, KeyError, TypeError:
            reason = 'it is not a JSON object with an "address"'
        if time.monotonic() >= deadline:
            raise ClusterError(
                f"Cannot read the scheduler file {path}: {reason}. `scheduler` must be an address "
                "such as tcp://host:8786, or the file of `dask scheduler --scheduler-file`."
            )
        time.sleep(_SCHEDULER_FILE_POLL_SECONDS)


def _check_tls_config(address: str) -> None:
    try:
        if Security().get_connection_args("client")["ssl_context"]:
            return
        reason = "no client certificate is configured"
    except OSError as error:
        reason = f"the TLS files cannot be loaded ({describe_io_error(error)})"
    raise ClusterError(
        f"Cannot connect to the scheduler at {address}: {reason}. Set "
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and "
        "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY to the paths of PEM files."
    )

"""The entry point of a job's runner pod, which runs the build on the job's Dask cluster.

Kubernetes restarts a runner that exits with a non-zero code, and the build then resumes. After a
permanent error the runner therefore exits with 0 and writes the message to the result file, which
Kubernetes copies to the pod's status. An empty result means that the model is built.
"""

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from distributed import Client, KilledWorker

from dtsm_dask import api
from dtsm_dask.config.settings import FILE_SETTINGS
from dtsm_dask.errors import ClusterError, DtsmError
from dtsm_dask.execution.cluster import SchedulerLostError
from dtsm_dask.execution.dask_tuning import NonReconnectingClient
from dtsm_dask.kubernetes.config_maps import join_file
from dtsm_dask.kubernetes.pods import ERROR_PREFIX, MAX_RUNNER_STARTS

# Kubernetes keeps only the last 4096 bytes, and a character takes up to 4.
_MAX_RESULT_CHARACTERS = 1000


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option("--out", required=True)
@click.option("--settings", required=True, help="A JSON object.")
@click.option("--scheduler", envvar="DASK_SCHEDULER_ADDRESS", required=True)
@click.option("--start-timeout", type=int, required=True)
@click.option(
    "--scratch", type=Path, required=True, help="A directory that persists across restarts."
)
@click.option("--word-lists", type=Path, help="The directory of the ConfigMaps' files.")
@click.option("--result-file", type=Path, required=True)
def main(
    corpus: tuple[str, ...],
    out: str,
    settings: str,
    scheduler: str,
    start_timeout: int,
    scratch: Path,
    word_lists: Path | None,
    result_file: Path,
) -> None:
    """Build a model from CORPUS on the job's Dask cluster."""
    build_settings = json.loads(settings)
    for name in FILE_SETTINGS:
        location = build_settings.get(name)
        if isinstance(location, str) and Path(location).parent == word_lists:
            build_settings[name] = str(join_file(Path(location), scratch))
    try:
        with _limit_starts(scratch), _connect_to_cluster(scheduler, start_timeout) as client:
            api.build(corpus, out, client=client, **build_settings)
    except DtsmError as error:
        if _is_transient(error):
            raise SystemExit(str(error)) from None
        click.echo(f"{ERROR_PREFIX}{error}", err=True)
        result_file.write_text(str(error)[:_MAX_RESULT_CHARACTERS], "utf-8", "replace")


def _is_transient(error: DtsmError) -> bool:
    """Return whether ``error`` is a storage or cluster failure, as opposed to a user error."""
    if isinstance(error, ClusterError):
        return isinstance(error, SchedulerLostError) or isinstance(error.__context__, KilledWorker)
    cause = error.__cause__
    return cause is not None and not isinstance(cause, PermissionError | UnicodeError)


@contextmanager
def _limit_starts(scratch_directory: Path) -> Iterator[None]:
    """Record this start, or raise ``ClusterError`` if ``MAX_RUNNER_STARTS`` starts have failed.

    Without the limit, a build that always crashes would occupy its workers indefinitely.
    """
    history_path = scratch_directory / "starts.json"
    failures = json.loads(history_path.read_text()) if history_path.exists() else []

    def record_failure(message: str) -> None:
        temporary_path = history_path.with_suffix(".tmp")
        temporary_path.write_text(json.dumps([*failures, message]))
        temporary_path.replace(history_path)

    if len(failures) >= MAX_RUNNER_STARTS:
        raise ClusterError(f"The runner failed after {MAX_RUNNER_STARTS} starts. {failures[-1]}")
    # Recorded in advance, because a killed process cannot record anything.
    record_failure("The last run was killed. If it ran out of memory, increase --runner-memory.")
    try:
        yield
    except DtsmError as error:
        record_failure(str(error))
        raise
    except Exception as error:
        record_failure(f"The last run raised {error!r}")
        raise


@contextmanager
def _connect_to_cluster(scheduler_address: str, timeout_seconds: int) -> Iterator[Client]:
    """Yield a client once the cluster has a worker. The operator does not wait for one."""
    hint = "Check `kubectl describe pods`, or increase --start-timeout."
    try:
        client = NonReconnectingClient(
            scheduler_address, timeout=timeout_seconds, set_as_default=False
        )
    except OSError:
        raise ClusterError(
            f"The scheduler did not respond within {timeout_seconds} s. {hint}"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=timeout_seconds)  # Others can join during the build.
        except TimeoutError:
            raise ClusterError(f"No worker started within {timeout_seconds} s. {hint}") from None
        yield client


if __name__ == "__main__":
    # PID 1 of a container ignores SIGTERM unless it has a handler.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    main()

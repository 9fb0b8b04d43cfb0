"""Monitor one job until it ends, and relay its runner's log.

The monitor polls, because watches and log streams rarely stay open for a build of several hours.
"""

import time
from typing import NoReturn

from dtsm_dask.errors import ClusterError
from dtsm_dask.kubernetes.client import ApiUnavailableError, KubernetesClient, PermissionDeniedError
from dtsm_dask.kubernetes.manifests import Resource
from dtsm_dask.kubernetes.pods import ERROR_PREFIX, MAX_RUNNER_STARTS, PodState
from dtsm_dask.progress import log_message

POLL_INTERVAL_SECONDS = 1.0
RESUME_HINT = "Completed stages are cached; rerun the command to resume."
REATTACH_HINT = "The job is still running; rerun the command to reattach."
_MAX_OUTAGE_SECONDS = 600


class RunnerLostError(ClusterError):
    """The runner's pod was deleted or evicted, so its job cannot continue."""


class JobMonitor:
    """Polls the DaskJob ``job`` and its pods."""

    def __init__(self, client: KubernetesClient, job: Resource, start_timeout_seconds: int) -> None:
        self._client = client
        self._job_name = job["metadata"]["name"]
        self._job_uid = job["metadata"]["uid"]
        self._start_timeout_seconds = start_timeout_seconds
        self._start_time = time.monotonic()
        self._reported_reasons: set[tuple[str, str]] = set()
        self._restart_count = 0
        self._last_log_timestamp: str | None = None
        self._can_read_log = True

    def wait_for_completion(self) -> None:
        """Return when the model is built.

        Raise ``RunnerLostError`` if the job must be resubmitted, and ``ClusterError`` if it fails
        or the API server is unavailable for ``_MAX_OUTAGE_SECONDS``.
        """
        last_response_time = time.monotonic()
        while True:
            try:
                if self._poll_job():
                    return
                last_response_time = time.monotonic()
            except ApiUnavailableError as error:
                if time.monotonic() - last_response_time > _MAX_OUTAGE_SECONDS:
                    raise ClusterError(f"{error} {REATTACH_HINT}") from None
            time.sleep(POLL_INTERVAL_SECONDS)

    def _poll_job(self) -> bool:
        """Report the job's new events, and return whether the model is built."""
        has_created_runner = "jobRunnerPodName" in self._require_job().get("status", {})
        pods = [PodState.from_resource(pod) for pod in self._client.list_pods(self._job_name)]
        runner = next((pod for pod in pods if pod.component == "runner"), None)
        if runner and runner.has_started:
            self._report_runner_output(runner)
        if runner.is_lost if runner else has_created_runner:
            self._require_job()  # Deleting the job also deletes the runner; do not resubmit then.
            raise RunnerLostError
        if runner and runner.result is not None:
            if runner.has_sidecars:
                # The operator removes the workers when the pod completes, which it never would.
                self._client.delete_job(self._job_name)
            if runner.result:
                raise ClusterError(runner.result)
            return True
        self._report_waiting_pods(pods)
        self._check_runner_start(runner)
        return False

    def _require_job(self) -> Resource:
        """Return the job. Raise ``ClusterError`` if it was deleted or replaced."""
        job = self._client.get_job(self._job_name)
        if (
            not job
            or job["metadata"]["uid"] != self._job_uid
            or "deletionTimestamp" in job["metadata"]
        ):
            raise ClusterError(f"The job {self._job_name} was deleted. {RESUME_HINT}")
        return job

    def _report_runner_output(self, runner: PodState) -> None:
        if runner.restart_count > self._restart_count:
            self._restart_count = runner.restart_count
            self._report_new_log_lines(runner, previous=True)
            log_message(f"The runner was restarted ({runner.last_exit_status}).")
        self._report_new_log_lines(runner, previous=False)

    def _report_new_log_lines(self, runner: PodState, *, previous: bool) -> None:
        # Kubernetes truncates `since_time` to seconds, so it returns some lines again. The
        # timestamps have a fixed width and can be compared as strings.
        since_time = self._last_log_timestamp
        for line in self._read_log(runner, since_time, previous=previous):
            timestamp, _, text = line.partition(" ")
            # A line without a timestamp comes from the kubelet, not from the runner.
            if timestamp[:1].isdigit() and timestamp > (since_time or ""):
                self._last_log_timestamp = timestamp
                if not text.startswith(ERROR_PREFIX):  # `_poll_job` raises the runner's error.
                    log_message(text)

    def _read_log(self, runner: PodState, since_time: str | None, *, previous: bool) -> list[str]:
        try:
            if self._can_read_log:
                return self._client.read_log(
                    runner.name, runner.component, since_time, previous=previous
                )
        except PermissionDeniedError as error:
            self._can_read_log = False
            log_message(
                f"{error} The job continues without progress messages; see `dtsm status MODEL`."
            )
        return []

    def _report_waiting_pods(self, pods: list[PodState]) -> None:
        for pod in pods:
            if pod.waiting_reason and not pod.is_lost:
                # The text after the colon names the pod, so it differs between workers.
                reason_key = pod.component, pod.waiting_reason.partition(":")[0]
                if reason_key not in self._reported_reasons:
                    self._reported_reasons.add(reason_key)
                    log_message(f"A {pod.component} pod is waiting ({pod.waiting_reason}).")

    def _check_runner_start(self, runner: PodState | None) -> None:
        """Abort the job if its runner cannot start, since the workers would idle indefinitely."""
        if runner and runner.restart_count > MAX_RUNNER_STARTS:
            self._abort_job(
                f"The runner crashed {runner.restart_count} times ({runner.last_exit_status}). "
                "Check that --image has this version of dtsm-dask."
            )
        timeout = self._start_timeout_seconds
        if (runner and runner.has_started) or time.monotonic() - self._start_time < timeout:
            return
        if runner is None:
            self._abort_job(
                f"No runner pod was created within {timeout} s. Check that the Dask operator is "
                f"running and watches the namespace {self._client.namespace}, "
                "and see `kubectl get events`."
            )
        self._abort_job(
            f"The runner did not start within {timeout} s "
            f"({runner.waiting_reason or 'see `kubectl get events`'}). "
            "Fix the cause, or increase --start-timeout."
        )

    def _abort_job(self, message: str) -> NoReturn:
        self._client.delete_job(self._job_name)
        raise ClusterError(message)

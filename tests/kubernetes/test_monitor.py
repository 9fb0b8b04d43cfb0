"""Job histories that the integration tests cannot produce, replayed by a fake API client."""

import logging

import pytest

from dtsm_dask.errors import ClusterError
from dtsm_dask.kubernetes import monitor
from dtsm_dask.kubernetes.client import ApiUnavailableError, PermissionDeniedError


def create_runner_pod(state, restart_count=0, **status):
    container = {"name": "runner", "state": state, "restartCount": restart_count}
    return {
        "metadata": {"name": "job-runner", "labels": {"dask.org/component": "job-runner"}},
        "spec": {"containers": [{"name": "runner"}]},
        "status": {"containerStatuses": [container] if state else [], **status},
    }


JOB = {"metadata": {"name": "job", "uid": "1"}}
API_ERROR = ApiUnavailableError("Cannot reach Kubernetes.")
RUNNING_POD = create_runner_pod({"running": {}})
SUCCEEDED_POD = create_runner_pod({"terminated": {"exitCode": 0}})
UNSCHEDULABLE_POD = create_runner_pod(
    None,
    conditions=[
        {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "Full"}
    ],
)


class FakeClient:
    """``responses`` has one item per poll: a runner pod, None for no pod, or an error to raise."""

    namespace = "lab"

    def __init__(self, *responses, log_lines=()):
        self._responses = iter(responses)
        self._log_lines = log_lines
        self.is_job_deleted = False

    def get_job(self, job_name):
        return JOB

    def list_pods(self, job_name):
        if isinstance(response := next(self._responses), Exception):
            raise response
        return [response] if response else []

    def read_log(self, pod_name, container_name, since_time, *, previous):
        assert container_name == "runner"
        if isinstance(self._log_lines, Exception):
            raise self._log_lines
        return self._log_lines

    def delete_job(self, job_name):
        self.is_job_deleted = True


def run_monitor(client, start_timeout_seconds=3600):
    monitor.JobMonitor(client, JOB, start_timeout_seconds).wait_for_completion()


@pytest.fixture(autouse=True)
def zero_poll_interval(monkeypatch):
    monkeypatch.setattr(monitor, "POLL_INTERVAL_SECONDS", 0)


@pytest.fixture
def get_messages(caplog):
    """A function that returns the messages of the ``dtsm_dask`` logger."""
    caplog.set_level(logging.INFO, "dtsm_dask")
    return lambda: [text for name, _, text in caplog.record_tuples if name == "dtsm_dask"]


def test_monitor_relays_lines_once_across_outage(get_messages):
    timestamp = "2027-01-01T00:00:00.000000001Z"
    log_lines = [
        f"{timestamp} tokens: done",
        f"{timestamp} counts: done",
        "unable to retrieve container logs",
    ]
    responses = [None, RUNNING_POD, API_ERROR, RUNNING_POD, SUCCEEDED_POD]
    run_monitor(FakeClient(*responses, log_lines=log_lines))
    assert get_messages() == ["tokens: done", "counts: done"]


def test_monitor_reports_denied_log_once(get_messages):
    error = PermissionDeniedError("Forbidden.")
    run_monitor(FakeClient(RUNNING_POD, RUNNING_POD, SUCCEEDED_POD, log_lines=error))
    (message,) = get_messages()
    assert message.startswith("Forbidden. The job continues")


@pytest.mark.parametrize("sidecar_index", [0, 1])
def test_monitor_reads_result_and_deletes_job_with_sidecar(sidecar_index):
    pod = create_runner_pod({"terminated": {"exitCode": 0, "message": "No corpus."}})
    sidecar_status = {"name": "proxy", "state": {"running": {}}}
    pod["spec"]["containers"].insert(sidecar_index, {"name": "proxy"})
    pod["status"]["containerStatuses"].insert(sidecar_index, sidecar_status)
    client = FakeClient(pod)
    with pytest.raises(ClusterError, match="No corpus"):
        run_monitor(client)
    assert client.is_job_deleted


def test_monitor_keeps_job_after_outage_timeout(monkeypatch):
    monkeypatch.setattr(monitor, "_MAX_OUTAGE_SECONDS", -1)
    client = FakeClient(RUNNING_POD, API_ERROR)
    with pytest.raises(ClusterError, match="The job is still running"):
        run_monitor(client)
    assert not client.is_job_deleted


def test_monitor_detects_evicted_runner():
    pod = create_runner_pod({"terminated": {"exitCode": 137}}, phase="Failed", reason="Evicted")
    with pytest.raises(monitor.RunnerLostError):
        run_monitor(FakeClient(RUNNING_POD, pod))


def test_monitor_reports_waiting_reason_once(get_messages):
    starting_pod = create_runner_pod({"waiting": {"reason": "ContainerCreating"}})
    run_monitor(FakeClient(UNSCHEDULABLE_POD, UNSCHEDULABLE_POD, starting_pod, SUCCEEDED_POD))
    assert get_messages() == ["A runner pod is waiting (Unschedulable: Full)."]


@pytest.mark.parametrize(
    ("pod", "message"),
    [
        (None, "Check that the Dask operator is running and watches the namespace lab"),
        (UNSCHEDULABLE_POD, "did not start .*Unschedulable: Full"),
        (create_runner_pod({"terminated": {"exitCode": 1}}, restart_count=7), "crashed 7 times"),
    ],
)
def test_monitor_deletes_job_if_runner_cannot_start(pod, message):
    client = FakeClient(pod)
    with pytest.raises(ClusterError, match=message):
        run_monitor(client, start_timeout_seconds=0)
    assert client.is_job_deleted

"""The state of a job's pods, parsed from their Kubernetes status."""

from dataclasses import dataclass

from dtsm_dask.kubernetes.manifests import COMPONENT_LABEL, Resource

# The runner and the monitor both use these two.
MAX_RUNNER_STARTS = 6
ERROR_PREFIX = "Error: "

_NORMAL_STARTUP_REASONS = ("ContainerCreating", "PodInitializing")


@dataclass(frozen=True)
class PodState:
    """The state of a pod and of its main container.

    Attributes
    ----------
    component
        "runner", "scheduler" or "worker". It is also the name of the main container.
    last_exit_status
        The reason and the exit code of the container instance before the last restart.
    waiting_reason
        Why the pod cannot be scheduled or started, if there is such a reason.
    is_lost
        Whether the pod was deleted or evicted before its container exited with 0.
    has_sidecars
        Whether the pod has further containers, which keep it running after the main one exits.
    result
        The termination message if the container exited with 0, else None.
    """

    name: str
    component: str
    has_started: bool
    restart_count: int
    last_exit_status: str
    waiting_reason: str | None
    is_lost: bool
    has_sidecars: bool
    result: str | None

    @classmethod
    def from_resource(cls, pod: Resource) -> PodState:
        metadata, status = pod["metadata"], pod.get("status", {})
        component = metadata["labels"].get(COMPONENT_LABEL, "pod").removeprefix("job-")
        # The main container is named after the component. A service mesh may insert its own first.
        statuses = {item["name"]: item for item in status.get("containerStatuses", [])}
        container = statuses.get(component, {})
        state = container.get("state", {})
        termination = state.get("terminated", {})
        last_termination = container.get("lastState", {}).get("terminated", {})
        has_succeeded = termination.get("exitCode") == 0
        is_deleted_or_failed = "deletionTimestamp" in metadata or status.get("phase") == "Failed"
        return cls(
            name=metadata["name"],
            component=component,
            has_started=bool("running" in state or termination or last_termination),
            restart_count=container.get("restartCount", 0),
            last_exit_status=(
                f"{last_termination.get('reason', 'Error')}, "
                f"exit code {last_termination.get('exitCode', '?')}"
            ),
            waiting_reason=_format_waiting_reason(
                state.get("waiting", {}), status.get("conditions", [])
            ),
            is_lost=is_deleted_or_failed and not has_succeeded,
            has_sidecars=len(pod["spec"]["containers"]) > 1,
            result=termination.get("message", "") if has_succeeded else None,
        )


def _format_waiting_reason(waiting_state: Resource, conditions: list[Resource]) -> str | None:
    scheduling_failures = (
        condition
        for condition in conditions
        if condition["type"] == "PodScheduled" and condition["status"] == "False"
    )
    cause = waiting_state or next(scheduling_failures, {})
    reason = cause.get("reason")
    if reason is None or reason in _NORMAL_STARTUP_REASONS:
        return None
    return f"{reason}: {cause['message'].rstrip('.')}" if cause.get("message") else reason

"""Submit a job, or attach to it if it is already running, and wait for it to complete."""

import hashlib
import json
import shlex
import time
from dataclasses import dataclass

from dtsm_dask.errors import ClusterError
from dtsm_dask.kubernetes.client import KubernetesClient, ResourceExistsError
from dtsm_dask.kubernetes.manifests import JOB_LABELS, Resource
from dtsm_dask.kubernetes.monitor import (
    POLL_INTERVAL_SECONDS,
    RESUME_HINT,
    JobMonitor,
    RunnerLostError,
)
from dtsm_dask.kubernetes.pods import PodState
from dtsm_dask.progress import log_message

_DIGEST_ANNOTATION = "dtsm-manifests-digest"
_MAX_SUBMISSIONS = 10
_DELETION_TIMEOUT_SECONDS = 600
_DEPENDENT_DELETION_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Submission:
    """One invocation of ``dtsm submit``. The first of ``manifests`` is the DaskJob."""

    client: KubernetesClient
    manifests: list[Resource]
    start_timeout_seconds: int

    @property
    def job_name(self) -> str:
        return self.manifests[0]["metadata"]["name"]

    @property
    def stop_command(self) -> str:
        command = f"kubectl delete daskjob {self.job_name} --namespace {self.client.namespace}"
        context = self.client.context
        return f"{command} --context {shlex.quote(context)}" if context else command

    def run_job(self) -> None:
        """Return when the model is built. Raise ``ClusterError`` if the job fails."""
        job = self._find_running_job()
        for _ in range(_MAX_SUBMISSIONS):
            try:
                job = job or self._create_job()
                JobMonitor(self.client, job, self.start_timeout_seconds).wait_for_completion()
                return
            except RunnerLostError:
                # The operator replaces worker and scheduler pods, but not runner pods.
                log_message("The runner's pod was lost. Resubmitting the job to resume the build.")
                job = None
        self.client.delete_job(self.job_name)
        raise ClusterError(
            f"The runner's pod was lost {_MAX_SUBMISSIONS} times. "
            f"Check `kubectl get events`. {RESUME_HINT}"
        )

    def _find_running_job(self) -> Resource | None:
        """Return the job if it is running. Raise ``ClusterError`` if another job has its name."""
        job = self.client.get_job(self.job_name)
        if job is None:
            return None
        metadata = job["metadata"]
        if not JOB_LABELS.items() <= metadata.get("labels", {}).items():
            raise ClusterError(
                f"The DaskJob {self.job_name} was not created by dtsm. Choose another --name."
            )
        has_ended = job.get("status", {}).get("jobStatus") in ("Successful", "Failed")
        # The operator updates `jobStatus` with a delay, so also check the runner's pod.
        pods = map(PodState.from_resource, self.client.list_pods(self.job_name))
        has_ended |= any(pod.component == "runner" and pod.result is not None for pod in pods)
        if has_ended or "deletionTimestamp" in metadata:
            return None
        if metadata.get("annotations", {}).get(_DIGEST_ANNOTATION) != self._hash_manifests():
            raise ClusterError(
                f"The job {self.job_name} is still running with different options. "
                f"Wait for it, or stop it with `{self.stop_command}`."
            )
        log_message(f"Attached to the job {self.job_name}, which is already running.")
        return job

    def _create_job(self) -> Resource:
        """Create the DaskJob, and the other resources as its dependents."""
        self._delete_previous_job()
        job_manifest, *dependent_manifests = self.manifests
        annotations = {_DIGEST_ANNOTATION: self._hash_manifests()}
        job = self.client.create_resource(_merge_metadata(job_manifest, annotations=annotations))
        # No `blockOwnerDeletion`: on OpenShift it requires access to `daskjobs/finalizers`.
        owner = {
            "apiVersion": job["apiVersion"],
            "kind": job["kind"],
            "name": self.job_name,
            "uid": job["metadata"]["uid"],
        }
        try:
            for manifest in dependent_manifests:
                self._create_dependent(_merge_metadata(manifest, ownerReferences=[owner]))
        except BaseException:
            self.client.delete_job(self.job_name)
            raise
        log_message(f"Submitted the job {self.job_name} to the namespace {self.client.namespace}.")
        return job

    def _create_dependent(self, manifest: Resource) -> None:
        """Retry until the garbage collector has deleted the previous job's resource."""
        deadline = time.monotonic() + _DEPENDENT_DELETION_TIMEOUT_SECONDS
        while True:
            try:
                self.client.create_resource(manifest)
                return
            except ResourceExistsError as error:
                if time.monotonic() > deadline:
                    raise ClusterError(f"{error} Delete it, or choose another --name.") from None
            time.sleep(POLL_INTERVAL_SECONDS)

    def _delete_previous_job(self) -> None:
        """Wait until the job and its pods are deleted: the operator would reuse remaining ones."""
        self.client.delete_job(self.job_name)
        deadline = time.monotonic() + _DELETION_TIMEOUT_SECONDS
        while self.client.get_job(self.job_name) or self.client.list_pods(self.job_name):
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"The pods of the previous job {self.job_name} were not deleted within "
                    f"{_DELETION_TIMEOUT_SECONDS} s. Delete them, or choose another --name."
                )
            time.sleep(POLL_INTERVAL_SECONDS)

    def _hash_manifests(self) -> str:
        return hashlib.sha256(json.dumps(self.manifests, sort_keys=True).encode()).hexdigest()


def _merge_metadata(manifest: Resource, **metadata: object) -> Resource:
    return manifest | {"metadata": manifest["metadata"] | metadata}

"""The Kubernetes manifests of one job, as dictionaries."""

import json
from typing import Any

import yaml

from dtsm_dask.kubernetes.build_spec import BuildSpec
from dtsm_dask.kubernetes.config_maps import get_part_name, split_files
from dtsm_dask.kubernetes.job_spec import SCRATCH_DIRECTORY, WORD_LIST_DIRECTORY, JobSpec

type Resource = dict[str, Any]

DASK_API_VERSION = "kubernetes.dask.org/v1"
# The operator copies a job's labels to its pods, and cluster/network-policy.yaml selects on them.
JOB_LABELS = {"app.kubernetes.io/name": "dtsm"}
CLUSTER_LABEL = "dask.org/cluster-name"
COMPONENT_LABEL = "dask.org/component"
IMAGE_GROUP_ID = 1000  # Must match the user's group in cluster/Dockerfile.

_RESULT_FILE = "/dev/termination-log"
# The operator looks up these ports by name.
_SCHEDULER_PORTS = {"tcp-comm": 8786, "http-dashboard": 8787}
# The operator scales through `scheduler.api`, which is off by default. Its fallback, Dask's RPC,
# fails if the operator has another version of Dask.
_SCHEDULER_ROUTES = (
    "health",
    "statics",
    "scheduler.api",
    "scheduler.info",
    "scheduler.json",
    "scheduler.prometheus",
)
_SCHEDULER_SCRATCH_BYTES = 1 << 30
_BYTES_PER_UNIT = {"Gi": 1 << 30, "G": 10**9, "Mi": 1 << 20, "M": 10**6, "": 1}


def create_manifests(build: BuildSpec, job: JobSpec) -> list[Resource]:
    """Return the DaskJob, followed by its ConfigMaps and its DaskAutoscaler if it needs them."""
    config_maps = [
        _create_resource("v1", "ConfigMap", job, get_part_name(job.name, index), data=data)
        for index, data in enumerate(split_files(build.word_lists))
    ]
    cluster_spec = {"scheduler": _create_scheduler_spec(job), "worker": _create_worker_spec(job)}
    spec: Resource = {
        "job": {"spec": _create_runner_spec(build, job, config_maps)},
        "cluster": {"spec": cluster_spec},
    }
    manifests = [_create_resource(DASK_API_VERSION, "DaskJob", job, spec=spec), *config_maps]
    if job.max_worker_count is not None:
        spec = {"cluster": job.name, "minimum": job.worker_count, "maximum": job.max_worker_count}
        manifests.append(_create_resource(DASK_API_VERSION, "DaskAutoscaler", job, spec=spec))
    return manifests


def serialise_manifests(manifests: list[Resource]) -> str:
    """Return a YAML stream with one document per manifest."""
    return yaml.safe_dump_all(manifests, sort_keys=False, width=1000)


def _create_resource(
    api_version: str, kind: str, job: JobSpec, name: str | None = None, **fields: Any
) -> Resource:
    namespace = {"namespace": job.namespace} if job.namespace else {}
    metadata = {"name": name or job.name, **namespace, "labels": dict(JOB_LABELS)}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def _create_runner_spec(build: BuildSpec, job: JobSpec, config_maps: list[Resource]) -> Resource:
    arguments = [
        f"--out={build.output_location}",
        f"--settings={json.dumps(build.settings, ensure_ascii=False)}",
        f"--start-timeout={job.start_timeout_seconds}",
        f"--scratch={SCRATCH_DIRECTORY}",
        *([f"--word-lists={WORD_LIST_DIRECTORY}"] if config_maps else []),
        f"--result-file={_RESULT_FILE}",
        "--",
        *build.corpus,
    ]
    container = {
        "name": "runner",
        "command": ["python", "-m", "dtsm_dask.kubernetes.runner"],
        # Escape "$": Kubernetes expands $(NAME), which could copy a secret into a path.
        "args": [argument.replace("$", "$$") for argument in arguments],
        "terminationMessagePath": _RESULT_FILE,
        "resources": _create_resource_requirements(1, job.runner_memory_bytes, job.scratch_bytes),
    }
    pod = _create_pod_spec(container, job)
    _add_storage_access(pod, job)
    if config_maps:
        sources = [{"configMap": {"name": item["metadata"]["name"]}} for item in config_maps]
        _mount_volume(pod, "word-lists", WORD_LIST_DIRECTORY, projected={"sources": sources})
    return {"restartPolicy": "OnFailure", **pod}


def _create_scheduler_spec(job: JobSpec) -> Resource:
    ports = _SCHEDULER_PORTS.items()
    container = {
        "name": "scheduler",
        "command": ["dask", "scheduler"],
        "ports": [{"name": name, "containerPort": port} for name, port in ports],
        "readinessProbe": {
            "httpGet": {"port": "http-dashboard", "path": "/health"},
            "periodSeconds": 5,
            "timeoutSeconds": 10,
        },
        # The scheduler relays results, such as the term frequencies, to the runner.
        "resources": _create_resource_requirements(
            1, job.runner_memory_bytes, _SCHEDULER_SCRATCH_BYTES
        ),
    }
    service = {
        "type": "ClusterIP",
        "selector": {CLUSTER_LABEL: job.name, COMPONENT_LABEL: "scheduler"},
        "ports": [{"name": name, "port": port, "targetPort": name} for name, port in ports],
    }
    routes = json.dumps([f"distributed.http.{route}" for route in _SCHEDULER_ROUTES])
    pod = _create_pod_spec(container, job, DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES=routes)
    return {"spec": pod, "service": service}


def _create_worker_spec(job: JobSpec) -> Resource:
    container = {
        "name": "worker",
        "command": ["dask", "worker"],
        "args": [
            # The operator identifies workers by this name when it scales down.
            "--name=$(DASK_WORKER_NAME)",
            # The kernels release the GIL, and threads share one copy of the factors.
            "--nworkers=1",
            f"--nthreads={job.worker_cpu_count}",
            f"--memory-limit={job.worker_memory_bytes}",
        ],
        "resources": _create_resource_requirements(
            job.worker_cpu_count, job.worker_memory_bytes, job.scratch_bytes
        ),
    }
    pod = _create_pod_spec(container, job)
    _add_storage_access(pod, job)
    return {"replicas": job.worker_count, "spec": pod}


def _create_pod_spec(container: Resource, job: JobSpec, **variables: str) -> Resource:
    """Return a pod with a scratch volume that meets the "restricted" Pod Security Standard."""
    # Numba's cache has no lock, so pods must not share one.
    variables |= {"TMPDIR": SCRATCH_DIRECTORY, "NUMBA_CACHE_DIR": f"{SCRATCH_DIRECTORY}/numba"}
    common_fields = {
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod: Resource = {
        "containers": [{"name": container["name"], "image": job.image} | container | common_fields],
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "automountServiceAccountToken": False,
        # Dask would read the DASK_* variables of a Service named dask-* as its configuration.
        "enableServiceLinks": False,
    }
    if job.image_pull_secret:
        pod["imagePullSecrets"] = [{"name": job.image_pull_secret}]
    _mount_volume(pod, "scratch", SCRATCH_DIRECTORY, emptyDir={})
    return pod


def _add_storage_access(pod: Resource, job: JobSpec) -> None:
    """Add the job's service account, S3 secret and volumes to ``pod``."""
    if job.service_account:
        pod["serviceAccountName"] = job.service_account
    if job.s3_secret:
        pod["containers"][0]["envFrom"] = [{"secretRef": {"name": job.s3_secret}}]
    for index, volume in enumerate(job.volumes):
        claim = {"claimName": volume.claim_name}
        _mount_volume(pod, f"data-{index}", str(volume.mount_path), persistentVolumeClaim=claim)
    if job.volumes and job.fs_group is not None:
        pod["securityContext"] |= {"fsGroup": job.fs_group, "fsGroupChangePolicy": "OnRootMismatch"}


def _mount_volume(pod: Resource, name: str, mount_path: str, **source: Resource) -> None:
    pod.setdefault("volumes", []).append({"name": name, **source})
    mounts = pod["containers"][0].setdefault("volumeMounts", [])
    mounts.append({"name": name, "mountPath": mount_path})


def _create_resource_requirements(
    cpu_count: int, memory_bytes: int, scratch_bytes: int
) -> Resource:
    """Return equal requests and limits: pods of the Guaranteed QoS class are evicted last.

    Ephemeral storage does not affect that class, and exceeding a limit on it would evict the pod.
    """
    limits = {"cpu": str(cpu_count), "memory": _format_quantity(memory_bytes)}
    requests = limits | {"ephemeral-storage": _format_quantity(scratch_bytes)}
    return {"requests": requests, "limits": limits}


def _format_quantity(byte_count: int) -> str:
    return next(
        f"{byte_count // unit_bytes}{unit}"
        for unit, unit_bytes in _BYTES_PER_UNIT.items()
        if byte_count % unit_bytes == 0
    )

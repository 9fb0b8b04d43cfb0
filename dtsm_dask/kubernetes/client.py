"""The Kubernetes API calls that a job needs. No other module imports kr8s."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

from dtsm_dask.errors import ClusterError
from dtsm_dask.kubernetes.manifests import CLUSTER_LABEL, DASK_API_VERSION, Resource

try:
    import httpx
    import kr8s
    from kr8s.objects import Pod, new_class
except ImportError:
    raise ClusterError(
        "Submitting requires an extra: run `pip install 'dtsm-dask[kubernetes]'`. "
        "--dry-run works without it."
    ) from None

_REQUEST_TIMEOUT_SECONDS = 30
_SERVICE_ACCOUNT_DIRECTORY = "/var/run/secrets/kubernetes.io/serviceaccount"
_OPENSHIFT_API_VERSION = "security.openshift.io/v1"


class ApiUnavailableError(ClusterError):
    """The API server is unreachable or overloaded. The request can be retried."""


class PermissionDeniedError(ClusterError):
    """The account lacks a permission."""


class ResourceExistsError(ClusterError):
    """A resource of the same kind and name exists."""


_ERROR_TYPES: dict[int, type[ClusterError]] = {
    HTTPStatus.FORBIDDEN: PermissionDeniedError,
    HTTPStatus.CONFLICT: ResourceExistsError,
}


class KubernetesClient:
    """A client for one context and namespace, which do not change with the kubeconfig's defaults.

    Attributes
    ----------
    context
        The argument, else the current context, else None for the service account of this pod.
    namespace
        The argument, else the namespace of the context or of the service account.
    """

    def __init__(self, namespace: str | None, context: str | None) -> None:
        with _translate_api_errors(), warnings.catch_warnings():
            # The calls in this module are the same in every version of Kubernetes.
            warnings.filterwarnings("ignore", ".*Kubernetes version")
            self.context, default_namespace = _resolve_context(context)
            self.namespace = namespace or default_namespace
            # kr8s reloads the kubeconfig when a token expires, so name the context.
            self._api = kr8s.api(
                context=self.context,
                namespace=self.namespace,
                serviceaccount=_SERVICE_ACCOUNT_DIRECTORY,
            )
        self._api.timeout = _REQUEST_TIMEOUT_SECONDS

    def is_openshift(self) -> bool:
        with _translate_api_errors():
            return _OPENSHIFT_API_VERSION in list(self._api.api_versions())

    def create_resource(self, manifest: Resource) -> Resource:
        """Create the resource, and return it with the fields that the server adds."""
        api_object = self._create_api_object(manifest["apiVersion"], manifest["kind"], manifest)
        with _translate_api_errors():
            api_object.create()
        return api_object.to_dict()

    def get_job(self, job_name: str) -> Resource | None:
        job_class = _get_resource_class(DASK_API_VERSION, "DaskJob")
        jobs = self._list_resources(job_class, field_selector={"metadata.name": job_name})
        return next(iter(jobs), None)

    def list_pods(self, job_name: str) -> list[Resource]:
        return self._list_resources(Pod, label_selector={CLUSTER_LABEL: job_name})

    def delete_job(self, job_name: str) -> None:
        """Start deleting the job, if it exists. It is listed until its dependents are deleted."""
        with _translate_api_errors(), suppress(kr8s.NotFoundError):
            job = self._create_api_object(DASK_API_VERSION, "DaskJob", job_name)
            job.delete(propagation_policy="Foreground")

    def read_log(
        self, pod_name: str, container_name: str, since_time: str | None, *, previous: bool
    ) -> list[str]:
        """Return the log lines, each prefixed with its timestamp, or [] if the request fails.

        With ``previous``, read the log of the container instance before the last restart.
        Raise ``PermissionDeniedError`` if the account may not read logs.
        """
        lines = Pod(pod_name, self.namespace, self._api).logs(
            container=container_name,
            since_time=since_time,
            previous=previous,
            timestamps=True,
            timeout=_REQUEST_TIMEOUT_SECONDS,
        )
        try:
            with _translate_api_errors():
                return list(lines)
        except PermissionDeniedError:
            raise
        except ClusterError:
            return []

    def _create_api_object(
        self, api_version: str, kind: str, manifest_or_name: Resource | str
    ) -> Any:
        return _get_resource_class(api_version, kind)(manifest_or_name, self.namespace, self._api)

    def _list_resources(self, resource_class: type, **selector: Any) -> list[Resource]:
        with _translate_api_errors():
            resources: Any = self._api.get(
                resource_class, namespace=self.namespace, raw=True, **selector
            )
            return list(resources)


def _resolve_context(context: str | None) -> tuple[str | None, str]:
    """Return the name of the context, or None inside a pod without one, and its namespace.

    kr8s would take the namespace from the current context, and ignore that of a service account.
    """
    # Without a `namespace`, kr8s fails if the kubeconfig has no current context.
    auth = kr8s.api(
        context=context, namespace="default", serviceaccount=_SERVICE_ACCOUNT_DIRECTORY
    ).auth
    if not auth.active_context:
        if context:
            raise ValueError(f"No such context {context}")
        return None, Path(_SERVICE_ACCOUNT_DIRECTORY, "namespace").read_text().strip()
    if not (context or auth.kubeconfig.current_context):
        raise ValueError("it has no current context")  # kr8s would use the first one.
    namespace = auth.kubeconfig.get_context(auth.active_context).get("namespace")
    return auth.active_context, namespace or "default"


@cache
def _get_resource_class(api_version: str, kind: str) -> type:
    return new_class(kind, api_version, asyncio=False)


@contextmanager
def _translate_api_errors() -> Iterator[None]:
    """Convert transient API errors to ``ApiUnavailableError``, and others to ``ClusterError``."""
    try:
        yield
    except (httpx.TransportError, kr8s.APITimeoutError) as error:
        raise ApiUnavailableError(
            f"Cannot reach Kubernetes: {str(error) or type(error).__name__}. "
            "Check that `kubectl version` succeeds."
        ) from None
    except kr8s.ServerError as error:
        code = error.response.status_code if error.response else 500
        if code >= HTTPStatus.INTERNAL_SERVER_ERROR or code == HTTPStatus.TOO_MANY_REQUESTS:
            raise ApiUnavailableError(f"Kubernetes is unavailable (HTTP {code}).") from None
        # A 404 response has `details` for a missing object, but not for an unknown kind.
        has_details = isinstance(error.status, dict) and error.status.get("details")
        if code == HTTPStatus.NOT_FOUND and not has_details:
            raise ClusterError(
                "This Kubernetes cluster has no DaskJob resource type. Install the Dask operator."
            ) from None
        error_type = _ERROR_TYPES.get(code, ClusterError)
        raise error_type(f"Kubernetes rejected the request: {str(error).rstrip('.')}.") from None
    except Exception as error:
        # kr8s has no specific exception for an invalid kubeconfig or a failed credential plugin,
        # and any request may reload them.
        raise ClusterError(
            f"Cannot use the kubeconfig: {error}. Check KUBECONFIG and --context."
        ) from None

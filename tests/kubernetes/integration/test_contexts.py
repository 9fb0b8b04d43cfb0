"""How the client chooses its cluster and namespace."""

import json
import shutil
from urllib.parse import urlsplit

import pytest

from dtsm_dask.errors import ClusterError
from dtsm_dask.kubernetes.client import KubernetesClient, PermissionDeniedError


@pytest.fixture
def write_kubeconfig(control_plane, tmp_path, monkeypatch):
    """A function that writes contexts a and b for the administrator, and c for another user."""
    config = json.loads(control_plane.kubeconfig_path.read_text())
    cluster_name = config["clusters"][0]["name"]
    config["contexts"] = [
        {"name": name, "context": {"cluster": cluster_name, **fields}}
        for name, fields in {
            "a": {"user": "admin", "namespace": "team-a"},
            "b": {"user": "admin", "namespace": "team-b"},
            "c": {"user": "submitter"},
        }.items()
    ]
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    # kr8s caches its clients by their arguments, which include this directory.
    monkeypatch.setattr("dtsm_dask.kubernetes.client._SERVICE_ACCOUNT_DIRECTORY", str(tmp_path))

    def write_kubeconfig(current_context):
        users = [
            {"name": name, "user": {"token": token}} for name, token in control_plane.tokens.items()
        ]
        fields = {"current-context": current_context, "users": users}
        (tmp_path / "kubeconfig").write_text(json.dumps(config | fields))

    return write_kubeconfig


@pytest.mark.parametrize(
    ("current_context", "context", "namespace", "expected"),
    [
        ("a", None, None, ("a", "team-a")),
        ("a", "b", None, ("b", "team-b")),
        ("a", "c", None, ("c", "default")),
        ("a", "b", "lab", ("b", "lab")),
        ("", "b", None, ("b", "team-b")),
    ],
)
def test_client_uses_namespace_of_its_context(
    write_kubeconfig, current_context, context, namespace, expected
):
    write_kubeconfig(current_context)
    client = KubernetesClient(namespace, context)
    assert (client.context, client.namespace) == expected
    assert not client.is_openshift()


def test_client_requires_current_context(write_kubeconfig):
    write_kubeconfig("")
    with pytest.raises(ClusterError, match="it has no current context"):
        KubernetesClient(None, None)


def test_client_ignores_context_switch(write_kubeconfig):
    write_kubeconfig("c")
    client = KubernetesClient(None, None)
    write_kubeconfig("a")
    # After the 403 response, kr8s reloads the kubeconfig and retries.
    with pytest.raises(PermissionDeniedError, match='User "submitter"'):
        client.list_pods("job")


def test_client_reports_removed_context(write_kubeconfig, control_plane, tmp_path):
    write_kubeconfig("c")
    client = KubernetesClient(None, None)
    shutil.copy(control_plane.kubeconfig_path, tmp_path / "kubeconfig")
    with pytest.raises(ClusterError, match="Cannot use the kubeconfig: No such context c"):
        client.list_pods("job")


def test_client_uses_namespace_of_service_account(
    write_kubeconfig, control_plane, tmp_path, monkeypatch
):
    (cluster,) = json.loads(control_plane.kubeconfig_path.read_text())["clusters"]
    url = urlsplit(cluster["cluster"]["server"])
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", url.hostname)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(url.port))
    shutil.copy(control_plane.certificate_path, tmp_path / "ca.crt")
    (tmp_path / "token").write_text(control_plane.tokens["admin"])
    (tmp_path / "namespace").write_text("team-a")
    client = KubernetesClient(None, None)
    assert (client.context, client.namespace) == (None, "team-a")
    assert client.list_pods("job") == []

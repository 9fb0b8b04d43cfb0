"""A real control plane on loopback: etcd, the API server, the controllers and the Dask operator."""

import json
import secrets
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from importlib.metadata import distribution

from tests.processes import (
    LOOPBACK,
    allocate_port,
    run_in_background,
    wait_until,
)

_CRD_DIRECTORY = "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds"
_CONTROLLERS = "deployment,replicaset,garbagecollector,serviceaccount"
_CLUSTER_NAME = "integration"


class ControlPlane:
    def __init__(self, directory, environment):
        self._directory = directory
        self._token_path = directory / "tokens.csv"
        self.certificate_path = directory / "tls.crt"
        self.key_path = directory / "tls.key"
        self.kubeconfig_path = directory / "kubeconfig"
        self.tokens = {user: secrets.token_hex() for user in ("admin", "submitter")}
        self.environment = environment | {"KUBECONFIG": str(self.kubeconfig_path)}

    def run_kubectl(self, *arguments, check=True):
        command = ["kubectl", *map(str, arguments)]
        result = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert not (check and result.returncode), result.stderr
        return result.stdout

    def list_resources(self, kinds, *selectors):
        return json.loads(self.run_kubectl("get", kinds, *selectors, "--output=json"))["items"]

    @contextmanager
    def run_in_background(self):
        with ExitStack() as stack:
            etcd_url = self._start_etcd(stack)
            self._start_api_server(stack, etcd_url)
            self._install_crds()
            self._start_controllers(stack)
            self.run_kubectl("create", "namespace", "dtsm")
            self.run_kubectl(
                "label", "namespace/dtsm", "pod-security.kubernetes.io/enforce=restricted"
            )
            wait_until(lambda: self.list_resources("serviceaccounts"), "the controllers")
            yield self

    def _start_component(self, stack, name, command):
        log_path = self._directory / f"{name}.log"
        return stack.enter_context(run_in_background(command, log_path, self.environment))

    def _start_etcd(self, stack):
        """Start etcd, and return its client URL."""
        client_url, peer_url = (f"http://{LOOPBACK}:{allocate_port()}" for _ in range(2))
        command = [
            "etcd",
            f"--data-dir={self._directory / 'etcd'}",
            f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
        ]
        self._start_component(stack, "etcd", command)
        return client_url

    def _start_api_server(self, stack, etcd_url):
        port = allocate_port()
        self._generate_certificate()
        self._write_credentials(port)
        command = [
            "kube-apiserver",
            f"--etcd-servers={etcd_url}",
            f"--secure-port={port}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--tls-cert-file={self.certificate_path}",
            f"--tls-private-key-file={self.key_path}",
            f"--token-auth-file={self._token_path}",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",  # As on OpenShift.
            f"--service-account-key-file={self.key_path}",
            f"--service-account-signing-key-file={self.key_path}",
            f"--service-account-issuer=https://{LOOPBACK}",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--endpoint-reconciler-type=none",
        ]
        process = self._start_component(stack, "apiserver", command)

        def is_ready():
            assert process.poll() is None, (self._directory / "apiserver.log").read_text()
            return self.run_kubectl("get", "--raw=/readyz", check=False) == "ok"

        wait_until(is_ready, "the API server")

    def _install_crds(self):
        crd_directory = distribution("dask-kubernetes").locate_file(_CRD_DIRECTORY)
        self.run_kubectl("create", "--filename", crd_directory)
        # `kubectl wait` would time out after 30 s.
        wait_until(lambda: all(map(_is_established, self.list_resources("crd"))), "the CRDs")

    def _start_controllers(self, stack):
        manager_command = [
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig_path}",
            "--secure-port=0",
            "--leader-elect=false",
            f"--controllers={_CONTROLLERS}",
        ]
        self._start_component(stack, "controllers", manager_command)
        operator_command = [sys.executable, "-m", "kopf", "run", "--all-namespaces", "--standalone"]
        operator_command += ["-m", "dask_kubernetes.operator.controller"]
        self._start_component(stack, "operator", operator_command)

    def _generate_certificate(self):
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
        command += ["-subj", f"/CN={_CLUSTER_NAME}", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
        command += ["-keyout", self.key_path, "-out", self.certificate_path]
        subprocess.run(command, check=True, capture_output=True)

    def _write_credentials(self, port):
        """Write the API server's token file, and a kubeconfig with the administrator's token."""
        token = self.tokens["admin"]
        self._token_path.write_text(
            f"{token},admin,admin,system:masters\n{self.tokens['submitter']},submitter,submitter\n"
        )
        cluster = {
            "server": f"https://{LOOPBACK}:{port}",
            "certificate-authority": str(self.certificate_path),
        }
        context = {"cluster": _CLUSTER_NAME, "user": "admin", "namespace": "dtsm"}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": _CLUSTER_NAME,
            "clusters": [{"name": _CLUSTER_NAME, "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": _CLUSTER_NAME, "context": context}],
        }
        self.kubeconfig_path.write_text(json.dumps(kubeconfig))


def _is_established(crd):
    conditions = crd.get("status", {}).get("conditions") or []
    return any(
        condition["type"] == "Established" and condition["status"] == "True"
        for condition in conditions
    )

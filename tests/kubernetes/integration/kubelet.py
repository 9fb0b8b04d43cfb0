"""A fake kubelet, which runs pods as local processes and serves their status and their logs."""

import base64
import re
import ssl
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import override
from urllib.parse import parse_qs, urlsplit

import kr8s
from kr8s.objects import ConfigMap, Node, Secret, new_class

from tests.kubernetes.integration.container import Container, expand_variables
from tests.processes import LOOPBACK, allocate_port

IMAGE = "dtsm:integration"  # Pulling any other image fails.
_NODE_NAME = "integration"
_Binding = new_class("Binding", asyncio=False)


class FakeKubelet:
    def __init__(self, control_plane, directory, environment):
        self._control_plane = control_plane
        self._directory = directory
        self._environment = environment
        self._api = kr8s.api(kubeconfig=str(control_plane.kubeconfig_path))
        self._scheduler_ports = defaultdict(allocate_port)
        self._containers_by_uid = {}
        self._statuses_by_uid = {}
        self._stop_event = threading.Event()
        self.containers = {}  # By pod name.

    def ensure_claim_directory(self, claim_name):
        """Return the directory that simulates a PersistentVolumeClaim."""
        directory = self._directory / "claims" / claim_name
        directory.mkdir(parents=True, exist_ok=True)
        return directory

    def check_sync_loop(self):
        """Raise the sync loop's exception, if it has failed."""
        if self._sync_future.done():
            self._sync_future.result()

    @contextmanager
    def run_in_background(self):
        with self._create_log_server() as server, ThreadPoolExecutor() as executor:
            status = {
                "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
            }
            node = Node(_NODE_NAME, api=self._api)
            node.create()
            node.patch({"status": status}, subresource="status")
            executor.submit(server.serve_forever)
            self._sync_future = executor.submit(self._run_sync_loop)
            try:
                yield self
            finally:
                self._stop_event.set()
                server.shutdown()
        self.check_sync_loop()

    def _run_sync_loop(self):
        try:
            while not self._stop_event.wait(0.25):
                for pod in list(self._api.get("pods")):
                    # The pod, its Secret or its ConfigMap may not exist at this moment.
                    with suppress(kr8s.NotFoundError):
                        self._update_pod(pod)
        finally:
            for container in self._containers_by_uid.values():
                container.kill_processes()

    def _update_pod(self, pod):
        uid, spec = pod.metadata.uid, pod.spec.containers[0]
        container = self._containers_by_uid.get(uid)
        if "deletionTimestamp" in pod.metadata:
            if container:
                container.request_termination(pod.metadata.deletionGracePeriodSeconds)
            if not container or "terminated" in container.poll_status()["state"]:
                pod.delete(force=True)
        elif "nodeName" not in pod.spec:
            binding = {"metadata": {"name": pod.name}, "target": {"name": _NODE_NAME}}
            with suppress(kr8s.ServerError):  # The pod was deleted concurrently.
                _Binding(binding, api=self._api).create()
        elif spec.image != IMAGE:
            state = {"waiting": {"reason": "ImagePullBackOff", "message": f"No image {spec.image}"}}
            self._report_status(pod, "Pending", {"state": state, "ready": False})
        else:
            if not container:
                container = self._start_container(pod)
                self._containers_by_uid[uid] = self.containers[pod.name] = container
            status = container.poll_status()
            self._report_status(pod, "Running" if status["ready"] else "Succeeded", status)

    def _report_status(self, pod, phase, status):
        if self._statuses_by_uid.get(pod.metadata.uid) != status:
            spec = pod.spec.containers[0]
            container_status = {"name": spec.name, "image": spec.image, **status}
            pod_status = {"phase": phase, "containerStatuses": [container_status]}
            pod.patch({"status": pod_status}, subresource="status")
            self._statuses_by_uid[pod.metadata.uid] = status

    def _start_container(self, pod):
        spec, pod_directory = pod.spec.containers[0], self._directory / pod.metadata.uid
        volume_directories = {
            volume.name: self._prepare_volume(volume, pod_directory) for volume in pod.spec.volumes
        }
        host_paths = {
            mount.mountPath: volume_directories[mount.name] for mount in spec.volumeMounts
        }
        result_file = host_paths[spec.terminationMessagePath] = pod_directory / "result"
        # A mount path at the start of the text, or after = or ".
        mount_pattern = re.compile(rf"""(?<![^="])({"|".join(map(re.escape, host_paths))})\b""")

        def translate_paths(text):
            return mount_pattern.sub(lambda match: str(host_paths[match[1]]), text)

        variables = {}
        for source in spec.get("envFrom", []):
            secret = Secret.get(source.secretRef.name, api=self._api)
            for name, value in secret.raw.data.items():
                variables[name] = base64.b64decode(value).decode()
        variables |= {variable.name: translate_paths(variable.value) for variable in spec.env}
        command = [
            translate_paths(expand_variables(argument, variables))
            for argument in spec.command + spec.get("args", [])
        ]

        # There is no cluster DNS or pod network, so all pods use the loopback interface.
        port = self._scheduler_ports[pod.labels["dask.org/cluster-name"]]
        variables["DASK_SCHEDULER_ADDRESS"] = f"tcp://{LOOPBACK}:{port}"
        if command[0] == "dask":
            command += [f"--host={LOOPBACK}", f"--dashboard-address={LOOPBACK}:0"]
            command += [f"--port={port}"] if command[1] == "scheduler" else []
        # Recompiling the kernels in every pod would dominate the suite's run time.
        del variables["NUMBA_CACHE_DIR"]
        # The S3 server identifies the pod by this part of the User-Agent header.
        variables["AWS_SDK_UA_APP_ID"] = pod.name
        environment = self._environment | variables
        return Container(command, environment, pod.spec.restartPolicy, result_file)

    def _prepare_volume(self, volume, pod_directory):
        """Return the host directory of ``volume``. The ConfigMaps' files are written to it."""
        if "persistentVolumeClaim" in volume:
            return self.ensure_claim_directory(volume.persistentVolumeClaim.claimName)
        directory = pod_directory / volume.name
        directory.mkdir(parents=True, exist_ok=True)
        for source in volume.get("projected", {}).get("sources", []):
            for name, text in ConfigMap.get(
                source["configMap"]["name"], api=self._api
            ).data.items():
                (directory / name).write_text(text, "utf-8")
        return directory

    def _create_log_server(self):
        """Return a server for /containerLogs/NAMESPACE/POD/CONTAINER, which the API proxies."""
        containers = self.containers

        class LogHandler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                query = parse_qs(url.query)
                logs = containers[url.path.split("/")[3]].logs
                log_lines = logs[-2 if "previous" in query else -1]
                since_time = query.get("sinceTime", [""])[0].rstrip("Z")
                body = "".join([line for line in log_lines if line >= since_time])
                self.send_response(200)
                self.end_headers()
                self.wfile.write(body.encode())

            @override
            def log_message(self, *_):
                """Disable the access log."""

        tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls_context.load_cert_chain(
            self._control_plane.certificate_path, self._control_plane.key_path
        )
        server = ThreadingHTTPServer((LOOPBACK, 0), LogHandler)
        server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        return server

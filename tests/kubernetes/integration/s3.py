"""An S3 server that can block a write, so that a failure is injected at a known point."""

import logging
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.exceptions import ServiceUnavailable
from werkzeug.serving import make_server

from tests.processes import LOOPBACK


@dataclass
class WriteBreakpoint:
    """Blocks the first write that matches ``key_pattern`` after one has matched ``after_pattern``.

    The client times out and retries, so its retries are blocked too. ``pod_name`` and ``path``
    identify the blocked write, and are None until there is one.
    """

    key_pattern: str
    after_pattern: str = ""
    pod_name: str | None = None
    path: str | None = None
    _is_rejected: bool = False
    _unblocked: threading.Event = field(default_factory=threading.Event)

    def resume_write(self):
        self._unblocked.set()

    def reject_write(self):
        self._is_rejected = True
        self._unblocked.set()

    def is_blocking(self, pod_name, path):
        return (pod_name, path) == (self.pod_name, self.path) and not self._unblocked.is_set()

    def wait_for_decision(self):
        """Block until the write is resumed (return True) or rejected (return False)."""
        self._unblocked.wait()
        return not self._is_rejected


class S3Server:
    def __init__(self):
        self._moto_app = create_backend_app("s3")
        self._server = make_server(LOOPBACK, 0, self._handle_request, threaded=True)
        self._lock = threading.Lock()
        self._breakpoints = []
        self.written_paths = []
        self.url = f"http://{LOOPBACK}:{self._server.server_port}"

    def add_breakpoint(self, key_pattern, after_pattern=""):
        self._breakpoints.append(WriteBreakpoint(key_pattern, after_pattern))
        return self._breakpoints[-1]

    @contextmanager
    def run_in_background(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        threading.Thread(target=self._server.serve_forever).start()
        try:
            yield self
        finally:
            for write_breakpoint in self._breakpoints:
                write_breakpoint.reject_write()
            self._server.shutdown()

    def _handle_request(self, environ, start_response):
        if environ["REQUEST_METHOD"] != "PUT":
            return self._moto_app(environ, start_response)
        write_breakpoint = self._match_breakpoint(environ)
        if write_breakpoint and not write_breakpoint.wait_for_decision():
            return ServiceUnavailable()(environ, start_response)
        response = self._moto_app(environ, start_response)
        self.written_paths.append(environ["PATH_INFO"])
        return response

    def _match_breakpoint(self, environ):
        """Return the breakpoint that blocks this write, or None."""
        path = environ["PATH_INFO"]
        # The fake kubelet sets the AWS SDK's application id to the name of the pod.
        pod_match = re.search(r"app/(\S+)", environ["HTTP_USER_AGENT"])
        with self._lock:
            for candidate in self._breakpoints:
                if pod_match and candidate.is_blocking(pod_match[1], path):
                    return candidate
                if (
                    candidate.pod_name is None
                    and re.search(candidate.key_pattern, path)
                    and any(re.search(candidate.after_pattern, key) for key in self.written_paths)
                ):
                    candidate.path, candidate.pod_name = path, pod_match[1]
                    return candidate
        return None

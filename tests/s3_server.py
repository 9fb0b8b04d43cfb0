"""An S3 server on the loopback interface, which can deny writes and fail reads."""

import json
import threading
from contextlib import contextmanager

import fsspec
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

SECRET_KEY = "s3-secret-key"
ERROR_STATUSES = {
    "AccessDenied": "403 Forbidden",
    "ExpiredToken": "400 Bad Request",
    "SlowDown": "503 Slow Down",
}


class S3Application:
    """Denies each PUT whose path contains ``denied_path``, after ``allowed_count`` of them.

    It also answers ``failure_count`` GETs of ``failing_path`` with ``failure``: a key of
    ``ERROR_STATUSES``, or "truncate" to close the connection halfway through the body.
    """

    def __init__(self):
        self._application = DomainDispatcherApplication(create_backend_app)
        self.denied_path, self.allowed_count = None, 0
        self.failure, self.failure_count, self.failing_path = None, 0, ""

    def __call__(self, request, start_response):
        is_put = request["REQUEST_METHOD"] == "PUT"
        if is_put and self.denied_path and self.denied_path in request["PATH_INFO"]:
            self.allowed_count -= 1
            if self.allowed_count < 0:
                request["wsgi.input"].read(int(request["CONTENT_LENGTH"]))
                return send_error("AccessDenied", start_response)
        is_get = request["REQUEST_METHOD"] == "GET"
        if is_get and self.failure_count > 0 and self.failing_path in request["PATH_INFO"]:
            self.failure_count -= 1
            if self.failure != "truncate":
                return send_error(self.failure, start_response)
            body = b"".join(self._application(request, start_response))
            return [body[: len(body) // 2]]
        return self._application(request, start_response)


def send_error(code, start_response):
    start_response(ERROR_STATUSES[code], [("Content-Type", "application/xml")])
    return [f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()]


@contextmanager
def serve_s3():
    """Serve an empty ``s3://bucket``, and point this process and its children at it."""
    application = S3Application()
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    options = {"endpoint_url": f"http://127.0.0.1:{server.port}", "key": "test"}
    options["secret"] = SECRET_KEY
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("FSSPEC_S3", json.dumps(options))
        patch.setitem(fsspec.config.conf, "s3", options)
        filesystem = fsspec.filesystem("s3", use_listings_cache=False)
        if filesystem.exists("bucket"):  # Moto's state is global to the process.
            filesystem.rm("bucket", recursive=True)
        filesystem.mkdir("bucket")
        try:
            yield application
        finally:
            filesystem.rm("bucket", recursive=True)
            server.shutdown()

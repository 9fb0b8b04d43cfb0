"""``http.server`` on the loopback interface, with optional range requests and injected failures."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path

import fsspec
import pytest


class RequestHandler(SimpleHTTPRequestHandler):
    def send_head(self):
        server, path = self.server, Path(self.translate_path(self.path))
        is_probe = self.command == "HEAD" or self.headers["Range"] == "bytes=0-0"
        is_failing = server.failure_count > 0 and server.failing_path in self.path
        if is_failing and server.failure != "truncate":
            server.failure_count -= 1
            return self.send_error(server.failure)
        if not path.is_file():
            return super().send_head()
        content, status = path.read_bytes(), 200
        if server.supports_ranges and "Range" in self.headers:
            start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            content, status = content[start : end + 1], 206
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if not is_probe:
            server.sent_bytes += len(content)
            if is_failing:
                server.failure_count -= 1
                content = content[: len(content) // 2]
        return BytesIO(content)

    def log_message(self, *arguments):
        pass


class FileServer(ThreadingHTTPServer):
    """Answers ``failure_count`` requests for ``failing_path`` with ``failure``.

    ``failure`` is a status code, or "truncate" to close the connection halfway through the body.
    """

    supports_ranges, sent_bytes = False, 0
    failure, failure_count, failing_path = None, 0, ""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        pass  # A client may close its connection without reading the body.


@contextmanager
def serve_http(directory, *, supports_ranges=False):
    """Serve ``directory``. fsspec retries without a delay, and reads blocks of 4 KiB."""
    with (
        FileServer(("127.0.0.1", 0), partial(RequestHandler, directory=directory)) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        server.supports_ranges = supports_ranges
        patch.setitem(fsspec.config.conf, "http", {"retry_wait": 0, "block_size": 4096})
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

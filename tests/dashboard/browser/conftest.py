import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

DISABLED_FEATURES = ["background-networking", "component-update", "sync", "quic", "gpu"]
TIMEOUT_MS = 180_000
EXTERNAL_URL = re.compile(r"^https?://(?!127\.0\.0\.1:)")
LOOPBACK_URL = re.compile(r"http://127\.0\.0\.1:\d+/\S*")

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "These tests require Chromium on the PATH."
    with sync_playwright() as playwright:
        flags = [f"--disable-{feature}" for feature in DISABLED_FEATURES]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def page(browser):
    """A page that fails its test on an external request, or on a dialog from an injected script."""
    violations = []

    def reject_request(route):
        violations.append(route.request.url)
        route.abort()

    def reject_dialog(dialog):
        violations.append(dialog.message)
        dialog.dismiss()

    page = browser.new_page(viewport={"width": 1280, "height": 1300})
    page.set_default_timeout(TIMEOUT_MS)
    page.route(EXTERNAL_URL, reject_request)
    page.on("dialog", reject_dialog)
    yield page
    page.close()
    assert not violations


@contextmanager
def run_server(*arguments):
    """Run ``python -m`` with ``arguments``, and yield the first loopback URL that it prints."""
    command = [sys.executable, "-m", *map(str, arguments)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **streams) as process:
        try:
            matches = map(LOOPBACK_URL.search, process.stdout)
            yield next(filter(None, matches))[0]
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=300)


@pytest.fixture(scope="module")
def start_server():
    """A function that starts a server and returns its URL. The servers stop with the module."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(run_server(*arguments))

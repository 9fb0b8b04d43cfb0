import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import fsspec
import pytest

import dtsm_dask
from tests.kubernetes.integration.control_plane import ControlPlane
from tests.kubernetes.integration.kubelet import IMAGE, FakeKubelet
from tests.kubernetes.integration.s3 import S3Server
from tests.processes import run_in_background, wait_until

_S3_CREDENTIALS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}


@pytest.fixture(scope="session")
def s3():
    with S3Server().run_in_background() as server:
        server.fs = fsspec.filesystem(
            "s3", key="test", secret="test", endpoint_url=server.url, use_listings_cache=False
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
            server.fs.mkdir("dtsm")
            yield server


@pytest.fixture(scope="session")
def environment(s3, tmp_path_factory):
    """Variables without inherited credentials or proxies, so that no real service is reached."""
    # Run the fixtures' teardown on SIGTERM, so that no subprocess is orphaned.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(Path(dtsm_dask.__file__).parent.parent),
        "HOME": str(tmp_path_factory.mktemp("home")),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": s3.url,
    }


@pytest.fixture(scope="session")
def control_plane(environment, tmp_path_factory):
    directory = tmp_path_factory.mktemp("control-plane")
    with ControlPlane(directory, environment).run_in_background() as control_plane:
        literals = [f"--from-literal={name}={value}" for name, value in _S3_CREDENTIALS.items()]
        control_plane.run_kubectl("create", "secret", "generic", "s3", *literals)
        yield control_plane


@pytest.fixture(scope="session")
def kubelet(control_plane, environment, tmp_path_factory):
    directory = tmp_path_factory.mktemp("node")
    with FakeKubelet(control_plane, directory, environment).run_in_background() as kubelet:
        yield kubelet


class SubmitCommand:
    """A ``dtsm submit`` process that runs in the background."""

    def __init__(self, process, log_path, kubelet):
        self.process = process
        self._log_path = log_path
        self._kubelet = kubelet

    @property
    def output(self):
        return self._log_path.read_text()

    def wait_until(self, condition, description):
        """Return the first truthy result of ``condition``. Fail if the process exits before."""

        def check_condition():
            self._kubelet.check_sync_loop()
            has_exited = self.process.poll() is not None
            value = condition()
            assert value or not has_exited, f"Exited before {description}:\n{self.output}"
            return value

        return wait_until(check_condition, description)

    def wait_for_exit(self):
        """Return the exit code."""
        self.wait_until(lambda: self.process.poll() is not None, "the exit of dtsm submit")
        return self.process.returncode


@pytest.fixture
def start_submit(control_plane, kubelet, tmp_path):
    """A function that starts ``dtsm submit``. Teardown kills the processes and deletes the jobs."""
    commands = []

    def start_submit(*arguments, image=IMAGE, **variables):
        defaults = ["--workers=1", "--cpu=1", f"--image={image}", "--name=job"]
        command = [sys.executable, "-m", "dtsm_dask", "submit", *defaults, *arguments]
        log_path = tmp_path / f"submit-{len(commands)}.log"
        process = stack.enter_context(
            run_in_background(command, log_path, control_plane.environment | variables)
        )
        commands.append(SubmitCommand(process, log_path, kubelet))
        return commands[-1]

    with ExitStack() as stack:
        yield start_submit

    # pytest shows this output if the test has failed.
    for command in commands:
        print("--- dtsm submit", command.output, sep="\n")
    for name, container in kubelet.containers.items():
        print(f"--- {name}\n", *(line for log in container.logs for line in log), sep="")
    control_plane.run_kubectl(
        "delete", "daskjobs", "--all", "--cascade=foreground", "--timeout=300s"
    )
    kubelet.containers.clear()

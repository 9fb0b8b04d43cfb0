"""``dtsm submit`` against an in-memory Kubernetes client."""

import pytest

from dtsm_dask.cli.main import main
from dtsm_dask.kubernetes.client import ResourceExistsError

COMMAND = ["submit", "s3://corpora/a", "--out=s3://models/a", "--image=dtsm:1", "--name=job"]
SUCCEEDED_POD = {
    "metadata": {"name": "job-runner", "labels": {"dask.org/component": "job-runner"}},
    "spec": {"containers": [{"name": "runner"}]},
    "status": {"containerStatuses": [{"name": "runner", "state": {"terminated": {"exitCode": 0}}}]},
}


class FakeClient:
    """A cluster on which a job succeeds as soon as it is created."""

    namespace = "lab"
    context = "my cluster"

    def __init__(self):
        self.resources = {}

    def create_resource(self, manifest):
        resource = manifest | {"metadata": manifest["metadata"] | {"uid": "1"}}
        self.resources[manifest["kind"]] = resource
        return resource

    def get_job(self, job_name):
        return self.resources.get("DaskJob")

    def list_pods(self, job_name):
        return [SUCCEEDED_POD] if self.resources else []

    def read_log(self, pod_name, container_name, since_time, *, previous):
        return ["2027-01-01T00:00:00.000000001Z factors: done"]

    def delete_job(self, job_name):
        self.resources.clear()


@pytest.fixture
def fake_client(monkeypatch):
    client = FakeClient()
    monkeypatch.setattr("dtsm_dask.cli.submit.KubernetesClient", lambda namespace, context: client)
    return client


def test_submit_prints_runner_log(fake_client, capsys):
    assert main(COMMAND) == 0
    expected = ["Submitted the job job to the namespace lab.", "factors: done"]
    assert capsys.readouterr().err.splitlines() == expected


def test_submit_quiet_prints_nothing(fake_client, capsys):
    assert main([*COMMAND, "--quiet"]) == 0
    assert capsys.readouterr() == ("", "")


def test_submit_sets_job_as_owner(fake_client):
    assert main([*COMMAND, "--max-workers=8"]) == 0
    (owner,) = fake_client.resources["DaskAutoscaler"]["metadata"]["ownerReferences"]
    assert (owner["kind"], owner["name"], owner["uid"]) == ("DaskJob", "job", "1")


def test_submit_waits_for_deletion_of_previous_dependent(fake_client, monkeypatch):
    create_resource, errors = fake_client.create_resource, [ResourceExistsError("It exists.")] * 2

    def fail_or_create_resource(manifest):
        if errors and manifest["kind"] == "DaskAutoscaler":
            raise errors.pop()
        return create_resource(manifest)

    monkeypatch.setattr(fake_client, "create_resource", fail_or_create_resource)
    monkeypatch.setattr("dtsm_dask.kubernetes.submission.POLL_INTERVAL_SECONDS", 0)
    assert main([*COMMAND, "--max-workers=8"]) == 0
    assert not errors
    assert "DaskAutoscaler" in fake_client.resources


@pytest.mark.parametrize(
    ("is_openshift", "options", "expected"),
    [(False, [], 1000), (True, [], None), (True, ["--fs-group=5"], 5)],
)
def test_submit_omits_default_fs_group_on_openshift(fake_client, is_openshift, options, expected):
    fake_client.is_openshift = lambda: is_openshift
    assert main([*COMMAND, "--volume=v", *options]) == 0
    runner_spec = fake_client.resources["DaskJob"]["spec"]["job"]["spec"]
    assert runner_spec["securityContext"].get("fsGroup") == expected


def test_submit_keeps_job_after_interrupt(fake_client, monkeypatch, capsys):
    def raise_interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(fake_client, "read_log", raise_interrupt)
    assert main(COMMAND) == 130
    assert (
        "kubectl delete daskjob job --namespace lab --context 'my cluster'"
        in capsys.readouterr().err
    )
    assert "DaskJob" in fake_client.resources

import json
import re
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest

import dtsm_dask
from tests.processes import LOOPBACK, wait_until
from tests.support import (
    collect_entries,
    generate_random_sentences,
    join_sentences,
    read_build_status,
)

CLUSTER_DIRECTORY = Path(__file__).parents[3] / "cluster"
RUNNER_POD = "job-runner"
ALL_KINDS = "daskjobs,daskclusters,daskworkergroups,daskautoscalers,pods,services,configmaps"
DTSM_SELECTOR = "--selector=app.kubernetes.io/name=dtsm"


@pytest.fixture(scope="module")
def input_directory(s3, build, tmp_path_factory):
    """A recipe with a word list, a corpus that is also on S3, and the reference model."""
    directory = tmp_path_factory.mktemp("input")
    (directory / "corpus.txt").write_text(
        join_sentences(generate_random_sentences(1, sentence_count=3000, word_count=60))
    )
    # The list spans several ConfigMaps, and only its last lines are words of the corpus.
    (directory / "stop.txt").write_text("überzählig\n" * 5000 + "waa\nwac\n", "utf-8")
    (directory / "recipe.toml").write_text(
        'term = "word"\nstop_words = "stop.txt"\nrank = 320\nmax_iter = 8\ntol = 0\n'
    )
    build(directory / "corpus.txt", directory / "model", config=directory / "recipe.toml")
    s3.fs.put_file(directory / "corpus.txt", "dtsm/corpus.txt")
    return directory


def create_s3_arguments(input_directory, model_name):
    locations = ["s3://dtsm/corpus.txt", f"--out=s3://dtsm/{model_name}", "--s3-secret=s3"]
    return [*locations, f"--config={input_directory / 'recipe.toml'}"]


def download_model(s3, model_name, directory):
    s3.fs.get(f"dtsm/{model_name}", str(directory / model_name), recursive=True)
    return directory / model_name


def assert_same_model(directory, reference_directory):
    actual, expected = dtsm_dask.load(directory), dtsm_dask.load(reference_directory)
    assert "waa" not in actual
    assert collect_entries(actual.counts) == collect_entries(expected.counts)
    fits = [
        read_build_status(path)["stages"]["factors"]["fit"]
        for path in (directory, reference_directory)
    ]
    assert fits[0] == fits[1]
    for factor, expected_factor in zip(actual.factors[1], expected.factors[1], strict=True):
        np.testing.assert_array_equal(factor, expected_factor)
    assert actual.most_similar("wab") == expected.most_similar("wab")


def collect_listening_addresses():
    addresses = set()
    for process in psutil.Process().children(recursive=True):
        try:
            connections = process.net_connections()
        except psutil.NoSuchProcess:
            continue
        addresses |= {
            connection.laddr.ip
            for connection in connections
            if connection.status == psutil.CONN_LISTEN
        }
    return addresses


def test_job_survives_deleted_workers_and_killed_runner(
    start_submit, control_plane, kubelet, s3, input_directory, tmp_path
):
    counts_write = s3.add_breakpoint("/fault-injection/counts/.*/part-.*parquet")
    status_write = s3.add_breakpoint(
        "/fault-injection/build.json", after_pattern="/fault-injection/checkpoints/.*/latest.json"
    )
    command = start_submit(*create_s3_arguments(input_directory, "fault-injection"), "--workers=2")

    def delete_worker(name):
        command.wait_until(lambda: name in kubelet.containers, "the worker's start")
        control_plane.run_kubectl("delete", "pod", name, "--grace-period=1")
        assert kubelet.containers[name].process.poll() is not None

    command.wait_until(lambda: counts_write.pod_name, "a write of counts")
    assert "-worker-" in counts_write.pod_name
    assert collect_listening_addresses() == {LOOPBACK}
    delete_worker(counts_write.pod_name)
    counts_write.reject_write()

    command.wait_until(lambda: status_write.pod_name == RUNNER_POD, "the first iteration")
    write_count_at_kill = len(s3.written_paths)
    checkpoint_write = s3.add_breakpoint("/fault-injection/checkpoints/")
    kubelet.containers[RUNNER_POD].process.kill()
    status_write.reject_write()

    # Delete all workers while they hold the tensor.
    command.wait_until(lambda: checkpoint_write.pod_name, "an iteration of the restarted runner")
    for pod in control_plane.list_resources("pods", "--selector=dask.org/component=worker"):
        delete_worker(pod["metadata"]["name"])
    checkpoint_write.resume_write()

    assert command.wait_for_exit() == 0
    assert_same_model(download_model(s3, "fault-injection", tmp_path), input_directory / "model")
    # The syntax and postings stages write to tokens/, and here they run after the factors.
    rewritten_directories = [
        key.split("/")[3]
        for key in s3.written_paths[write_count_at_kill:]
        if not re.search(r"/tokens/(shards/\w+-syntax\.|[0-9a-f]{16}/)", key)
    ]
    assert not {"tokens", "counts", "tensor"} & set(rewritten_directories)
    expected_lines = [
        "Submitted the job job to the namespace dtsm.",
        "tensor: done",
        "The runner was restarted (Error, exit code 137).",
        "tensor: reused",
        "factors: resuming from iteration 1",
        "factors: done",
    ]
    assert [command.output.count(line) for line in expected_lines] == [1] * len(expected_lines)
    assert sorted(expected_lines, key=command.output.index) == expected_lines
    wait_until(
        lambda: len(control_plane.list_resources("pods")) == 1, "the deletion of the cluster's pods"
    )


def test_submit_reattaches_and_resubmits_lost_runner(
    start_submit, control_plane, s3, input_directory, tmp_path
):
    tensor_write = s3.add_breakpoint("/evicted/tensor/.*/manifest.json")
    first_command = start_submit(*create_s3_arguments(input_directory, "evicted"))
    first_command.wait_until(
        lambda: tensor_write.pod_name and "Submitted" in first_command.output, "the tensor"
    )
    first_command.process.send_signal(signal.SIGINT)
    assert first_command.wait_for_exit() == 130
    assert (
        "kubectl delete daskjob job --namespace dtsm --context integration" in first_command.output
    )

    conflicting_command = start_submit(*create_s3_arguments(input_directory, "evicted"), "--rank=9")
    assert conflicting_command.wait_for_exit() == 1
    assert "still running with different options" in conflicting_command.output

    second_command = start_submit(*create_s3_arguments(input_directory, "evicted"))
    second_command.wait_until(
        lambda: "counts: done" in second_command.output, "the earlier log lines"
    )
    control_plane.run_kubectl("delete", "pod", RUNNER_POD, "--grace-period=1")
    tensor_write.reject_write()

    assert second_command.wait_for_exit() == 0
    assert "The runner's pod was lost" in second_command.output
    assert "counts: reused" in second_command.output
    assert_same_model(download_model(s3, "evicted", tmp_path), input_directory / "model")


def test_submit_builds_on_volume_after_user_error(
    start_submit, control_plane, kubelet, input_directory
):
    volume_directory = kubelet.ensure_claim_directory("corpora")
    file_name = "$(TMPDIR) $$ `id`; é.txt"
    (volume_directory / file_name).write_bytes((input_directory / "corpus.txt").read_bytes())
    options = [
        "--out=/data/model",
        "--volume=corpora",
        f"--config={input_directory / 'recipe.toml'}",
    ]

    failing_command = start_submit("/data/absent.txt", *options)
    assert failing_command.wait_for_exit() == 1
    assert failing_command.output.splitlines()[-1].startswith("Error: No corpus file was found at ")
    assert failing_command.output.count("No corpus file") == 1
    assert "Traceback" not in failing_command.output
    assert len(kubelet.containers[RUNNER_POD].logs) == 1
    wait_until(
        lambda: not control_plane.list_resources("daskclusters"), "the deletion of the Dask cluster"
    )

    assert start_submit(f"/data/{file_name}", *options).wait_for_exit() == 0
    assert_same_model(volume_directory / "model", input_directory / "model")


def test_submit_deletes_job_after_start_timeout(start_submit, control_plane, input_directory):
    command = start_submit(
        *create_s3_arguments(input_directory, "none"), "--start-timeout=10", image="absent:1"
    )
    assert command.wait_for_exit() == 1
    assert "within 10 s" in command.output.splitlines()[-1]
    wait_until(
        lambda: not control_plane.list_resources(ALL_KINDS, DTSM_SELECTOR),
        "the deletion of the job",
    )


def test_job_deletion_stops_submit_and_autoscaler(start_submit, control_plane, input_directory):
    command = start_submit(
        *create_s3_arguments(input_directory, "none"), "--max-workers=3", image="absent:1"
    )
    command.wait_until(lambda: "No image absent:1" in command.output, "the image pull error")
    (autoscaler,) = control_plane.list_resources("daskautoscalers")
    assert autoscaler["spec"] == {"cluster": "job", "minimum": 1, "maximum": 3}
    control_plane.run_kubectl("delete", "daskjob", "job")
    assert command.wait_for_exit() == 1
    assert "The job job was deleted" in command.output.splitlines()[-1]
    wait_until(
        lambda: not control_plane.list_resources(ALL_KINDS, DTSM_SELECTOR),
        "the deletion of the job",
    )


def test_network_policy_selects_all_job_pods(start_submit, control_plane, input_directory):
    start_submit(*create_s3_arguments(input_directory, "none"), image="absent:1")
    control_plane.run_kubectl("apply", "--filename", CLUSTER_DIRECTORY / "network-policy.yaml")
    (policy,) = control_plane.list_resources("networkpolicies")
    labels = policy["spec"]["podSelector"]["matchLabels"]
    selector = "--selector=" + ",".join(f"{name}={value}" for name, value in labels.items())
    wait_until(lambda: len(control_plane.list_resources("pods")) == 3, "the pods")
    assert len(control_plane.list_resources("pods", selector)) == 3


def test_submit_needs_only_documented_permissions(
    start_submit, control_plane, input_directory, tmp_path
):
    """The role omits `pods/log`, which is optional."""
    rules = {"daskjobs": "list,create,delete", "pods": "list", "configmaps": "create"}
    for resource, verbs in rules.items():
        control_plane.run_kubectl(
            "create", "role", resource, f"--resource={resource}", f"--verb={verbs}"
        )
        control_plane.run_kubectl(
            "create", "rolebinding", resource, f"--role={resource}", "--user=submitter"
        )
    kubeconfig = json.loads(control_plane.kubeconfig_path.read_text())
    kubeconfig["users"][0]["user"]["token"] = control_plane.tokens["submitter"]
    (kubeconfig_path := tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    _, *options = create_s3_arguments(input_directory, "none")
    command = start_submit("s3://dtsm/absent.txt", *options, KUBECONFIG=str(kubeconfig_path))
    assert command.wait_for_exit() == 1
    assert command.output.count('cannot get resource "pods/log"') == 1
    assert command.output.splitlines()[-1].startswith("Error: No corpus file was found at ")


def test_kubectl_applies_large_word_list(start_submit, control_plane, tmp_path):
    (tmp_path / "keep.txt").write_text("a<&>\n" * 60_000)
    command = start_submit(
        "s3://dtsm/a", "--out=s3://dtsm/b", f"--keep-words={tmp_path / 'keep.txt'}", "--dry-run"
    )
    assert command.wait_for_exit() == 0
    (tmp_path / "job.yaml").write_text(command.output)
    names = control_plane.run_kubectl(
        "apply", "--filename", tmp_path / "job.yaml", "--dry-run=server", "--output=name"
    )
    assert names.count("configmap/") > 1


def test_examples_pass_strict_validation(control_plane):
    validation_flags = ["--dry-run=server", "--validate=strict", "--output=name"]
    names = control_plane.run_kubectl(
        "create", "--filename", CLUSTER_DIRECTORY / "examples", *validation_flags
    )
    kinds = {name.partition("/")[0].partition(".")[0] for name in names.split()}
    assert kinds == {"daskjob", "daskautoscaler", "configmap"}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--namespace=absent", 'Kubernetes rejected the request: namespaces "absent" not found.'),
        ("--context=absent", "Cannot use the kubeconfig: No such context absent."),
    ],
)
def test_submit_reports_invalid_namespace_or_context(
    start_submit, input_directory, option, message
):
    command = start_submit(*create_s3_arguments(input_directory, "none"), option)
    assert command.wait_for_exit() == 1
    (line,) = command.output.splitlines()
    assert line.startswith(f"Error: {message}")

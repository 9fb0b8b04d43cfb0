import json
import shlex
import subprocess
import sys
from pathlib import Path

import dask.config
import httpx
import pytest
import yaml
from distributed import LocalCluster

from dtsm_dask.cli.main import main
from dtsm_dask.config.recipes import create_settings
from dtsm_dask.config.settings import Settings

ROOT = Path(__file__).parents[2]
EXAMPLE_DIRECTORY = ROOT / "cluster" / "examples"
S3_ARGUMENTS = ["s3://corpora/a", "--out=s3://models/a"]


@pytest.fixture
def dry_run(capsys):
    def run_submit(*arguments, exit_code=0):
        """Return the manifests by kind, or stderr if ``exit_code`` is not 0."""
        assert main(["submit", "--dry-run", "--image=dtsm:1", *map(str, arguments)]) == exit_code
        output = capsys.readouterr()
        if exit_code:
            return output.err
        return {manifest["kind"]: manifest for manifest in yaml.safe_load_all(output.out)}

    return run_submit


def get_pod_specs(manifests):
    spec = manifests["DaskJob"]["spec"]
    cluster = spec["cluster"]["spec"]
    return {"runner": spec["job"]["spec"]} | {role: cluster[role]["spec"] for role in cluster}


def get_container(manifests, role):
    (container,) = get_pod_specs(manifests)[role]["containers"]
    return container


def get_runner_settings(manifests):
    arguments = get_container(manifests, "runner")["args"]
    options = dict(argument.partition("=")[::2] for argument in arguments)
    return json.loads(options["--settings"])


@pytest.mark.parametrize("name", ["s3.yaml", "volume.yaml"])
def test_example_matches_its_command(name, monkeypatch, capsys):
    command, manifests = (EXAMPLE_DIRECTORY / name).read_text().split("\n", 1)
    monkeypatch.chdir(EXAMPLE_DIRECTORY)
    assert main(shlex.split(command.removeprefix("# dtsm "))) == 0
    assert capsys.readouterr().out == manifests


@pytest.mark.parametrize(
    "recipe", sorted(ROOT.glob("pipelines/*.toml")), ids=lambda path: path.stem
)
def test_runner_settings_merge_recipe_and_flags(dry_run, recipe):
    manifests = dry_run(*S3_ARGUMENTS, "--config", recipe, "--rank=7", "--tol=1e-7")
    expected = create_settings(recipe, {"rank": 7, "tol": 1e-7})
    assert Settings(**get_runner_settings(manifests)) == expected


def test_runner_settings_include_inline_list(dry_run, tmp_path):
    (recipe := tmp_path / "a.toml").write_text('keep_words = ["cat", "dog"]\n')
    assert get_runner_settings(dry_run(*S3_ARGUMENTS, "--config", recipe)) == {
        "keep_words": ["cat", "dog"]
    }


def test_submit_requires_accessible_gold_file(dry_run):
    error = dry_run(*S3_ARGUMENTS, "--evaluate=word-similarity:pairs.csv", exit_code=1)
    assert "The gold file at pairs.csv is not accessible from the pods" in error
    assert dry_run(*S3_ARGUMENTS, "--evaluate=word-similarity:s3://gold/pairs.csv")


def test_worker_arguments_match_resources(dry_run):
    manifests = dry_run(*S3_ARGUMENTS, "--workers=3", "--cpu=6", "--memory-limit=12GB")
    worker = get_container(manifests, "worker")
    assert manifests["DaskJob"]["spec"]["cluster"]["spec"]["worker"]["replicas"] == 3
    assert {"--nworkers=1", "--nthreads=6", "--memory-limit=12000000000"} <= set(worker["args"])
    expected = {"cpu": "6", "memory": "12G"}
    assert worker["resources"] == {
        "requests": expected | {"ephemeral-storage": "8Gi"},
        "limits": expected,
    }
    assert get_runner_settings(manifests) == {}


def test_storage_access_excludes_scheduler(dry_run):
    access_options = ["--s3-secret=keys", "--service-account=reader", "--volume=disk:/mnt/disk"]
    for role, pod in get_pod_specs(dry_run(*S3_ARGUMENTS, *access_options)).items():
        has_access = [name in json.dumps(pod) for name in ('"keys"', '"reader"', '"/mnt/disk"')]
        assert has_access == [role != "scheduler"] * 3


def test_manifests_set_namespace(dry_run):
    options = ["--max-workers=2", "--keep-words", EXAMPLE_DIRECTORY / "verbs.txt"]
    manifests = dry_run(*S3_ARGUMENTS, "--namespace=lab", "--name=a", *options)
    assert [manifest["metadata"]["namespace"] for manifest in manifests.values()] == ["lab"] * 3
    assert manifests["DaskAutoscaler"]["spec"] == {"cluster": "a", "minimum": 2, "maximum": 2}


def test_config_map_contains_only_local_word_lists(dry_run, tmp_path):
    (tmp_path / "stop.txt").write_text("für\n$(HOME)\n", "utf-8")
    (tmp_path / "recipe.toml").write_text('stop_words = "stop.txt"')
    for non_local_list in ("s3://lists/keep.txt", "/data/lists/keep.txt"):
        options = ["--config", tmp_path / "recipe.toml", "--keep-words", non_local_list]
        manifests = dry_run(*S3_ARGUMENTS, "--volume=disk", *options)
        assert manifests["ConfigMap"]["data"] == {"stop_words": "für\n$(HOME)\n"}
        mounts = get_container(manifests, "runner")["volumeMounts"]
        mount_paths = {mount["name"]: mount["mountPath"] for mount in mounts}
        assert get_runner_settings(manifests) == {
            "stop_words": f"{mount_paths['word-lists']}/stop_words",
            "keep_words": non_local_list,
        }


def test_submit_rejects_oversized_word_lists(dry_run, tmp_path):
    (tmp_path / "keep.txt").write_text(("w" * 1023 + "\n") * 1025)
    assert "1 MiB" in dry_run(*S3_ARGUMENTS, "--keep-words", tmp_path / "keep.txt", exit_code=1)


def test_config_map_keeps_table_suffix(dry_run, tmp_path):
    (tmp_path / "verbs.CSV").write_text("cut,1\n")
    manifests = dry_run(*S3_ARGUMENTS, "--keep-words", tmp_path / "verbs.CSV")
    assert manifests["ConfigMap"]["data"] == {"keep_words.csv": "cut,1\n"}
    assert get_runner_settings(manifests) == {"keep_words": "/dtsm/word-lists/keep_words.csv"}


@pytest.mark.parametrize(
    "corpus", ["zip://*.txt::s3://c/a.zip", "zip://*.txt::/data/a.zip", "http://[::1]/a.txt"]
)
def test_submit_accepts_accessible_archive_or_ipv6_url(dry_run, corpus):
    manifests = dry_run(corpus, "--out=s3://m", "--volume=v")
    assert get_container(manifests, "runner")["args"][-1] == corpus


def test_all_pods_request_ephemeral_storage(dry_run):
    manifests = dry_run(*S3_ARGUMENTS, "--scratch-size=20GB")
    actual = {
        role: get_container(manifests, role)["resources"]["requests"]["ephemeral-storage"]
        for role in get_pod_specs(manifests)
    }
    assert actual == {"runner": "20G", "scheduler": "1Gi", "worker": "20G"}


@pytest.mark.parametrize(("value", "expected"), [("auto", 1000), ("0", 0), ("none", None)])
def test_fs_group_option(dry_run, value, expected):
    pods = get_pod_specs(dry_run(*S3_ARGUMENTS, "--volume=v", f"--fs-group={value}"))
    for role in ("runner", "worker"):
        assert pods[role]["securityContext"].get("fsGroup") == expected


def test_scheduler_serves_operator_api_and_probe(dry_run):
    scheduler = get_container(dry_run(*S3_ARGUMENTS), "scheduler")
    variables = {variable["name"]: variable["value"] for variable in scheduler["env"]}
    routes = dask.config.collect_env(variables)["distributed"]["scheduler"]["http"]["routes"]
    options = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        dask.config.set({"distributed.scheduler.http.routes": routes}),
        LocalCluster(n_workers=0, host="127.0.0.1", **options) as cluster,
        httpx.Client(
            base_url=cluster.dashboard_link.removesuffix("/status"), trust_env=False
        ) as http,
    ):
        assert http.get("/api/v1/adaptive_target").json() == {"workers": 0}
        assert http.get(scheduler["readinessProbe"]["httpGet"]["path"]).is_success


def test_runner_arguments_escape_variables(dry_run):
    manifests = dry_run("s3://a/$(AWS_SECRET_ACCESS_KEY); `id` ?.txt", "--out=s3://b/$$")
    arguments = get_container(manifests, "runner")["args"]
    assert arguments[0] == "--out=s3://b/$$$$"
    assert arguments[-2:] == ["--", "s3://a/$$(AWS_SECRET_ACCESS_KEY); `id` ?.txt"]


def test_job_name_is_unique_per_model(dry_run):
    models = ["s3://a/m", "s3://a/m/", "s3://b/m", "s3://a/Модель", "s3://a/" + "Long_" * 30]
    names = [dry_run("s3://c", "--out", out)["DaskJob"]["metadata"]["name"] for out in models]
    assert names[0] == names[1]
    assert len(set(names)) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["corpus.txt", "--out=s3://m"],
            "The corpus at corpus.txt is not accessible from the pods",
        ),
        (["s3://c", "--out=/data/m"], "--volume CLAIM"),
        (["s3://c", "--out=file:///data/../m", "--volume=v"], "a path below /data"),
        (["s3://c", "--out=memory://m"], "not accessible from the pods"),
        (["zip://*.txt::corpus.zip", "--out=s3://m"], "not accessible from the pods"),
        (["tar://*::zip://a.tar::/mnt/c.zip", "--out=s3://m", "--volume=v"], "a path below /data"),
        ([*S3_ARGUMENTS, "--keep-words=zip://a.txt::lists.zip"], "not accessible from the pods"),
        ([*S3_ARGUMENTS, *[f"s3://c/{i:0100}" for i in range(1000)]], "exceed 100 KiB"),
        (["s3://key:hunter2@c/a", "--out=s3://m"], "credentials"),
        (["https://hunter2@host.example/a", "--out=s3://m"], "credentials"),
        ([*S3_ARGUMENTS, "--keep-words=https://host.example/a?signature=hunter2"], "credentials"),
        ([*S3_ARGUMENTS, "--keep-words=absent.txt"], "cannot read the word list absent.txt"),
        ([*S3_ARGUMENTS, "--scheduler=tcp://127.0.0.1:1"], "its own scheduler"),
        ([*S3_ARGUMENTS, "--name=Job_1"], "lower-case letters"),
        ([*S3_ARGUMENTS, "--name=" + "a" * 54], "at most 53"),
        ([*S3_ARGUMENTS, "--image="], "--image"),
        (
            [*S3_ARGUMENTS, "--workers=4", "--max-workers=2"],
            "--max-workers 2 is less than --workers 4",
        ),
        ([*S3_ARGUMENTS, "--volume=/mnt/disk"], "CLAIM:/PATH"),
        ([*S3_ARGUMENTS, "--volume=v:/"], "reserved for the job"),
        ([*S3_ARGUMENTS, "--volume=a", "--volume=b"], "same mount path"),
        ([*S3_ARGUMENTS, "--rank=0"], "rank"),
    ],
)
def test_submit_rejects_invalid_arguments(dry_run, arguments, message):
    (line,) = dry_run(*arguments, exit_code=1).splitlines()
    assert message in line
    assert "hunter2" not in line


@pytest.mark.parametrize("size", ["lots", "4"])
def test_submit_rejects_invalid_runner_memory(dry_run, size):
    assert "such as 4GB" in dry_run(*S3_ARGUMENTS, "--runner-memory", size, exit_code=2)


def test_submit_requires_extra_except_for_dry_run():
    script = "import sys; sys.modules['kr8s'] = None; import dtsm_dask.__main__"
    command = [sys.executable, "-c", script, "submit", *S3_ARGUMENTS, "--image=dtsm:1"]
    dry_result, submit_result = (
        subprocess.run([*command, *options], capture_output=True, text=True, cwd=ROOT)
        for options in (["--dry-run"], [])
    )
    assert (dry_result.returncode, submit_result.returncode) == (0, 1)
    assert yaml.safe_load(dry_result.stdout)["kind"] == "DaskJob"
    assert submit_result.stderr.startswith("Error: Submitting requires an extra")

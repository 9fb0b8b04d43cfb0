import csv
import io
import json
import os
import shutil
import subprocess
import sys

import pytest

import dtsm_dask
from dtsm_dask.cli.main import main
from dtsm_dask.store.files import Store
from dtsm_dask.store.status_file import write_status
from tests.support import PLAIN_SETTINGS, THESIS_CORPUS, collect_entries, read_build_status

TIMEOUT_SECONDS = 300


def run_python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
    )


@pytest.fixture(scope="module")
def base_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cli")


@pytest.fixture(scope="module")
def build_process(base_directory):
    """The completed ``dtsm build`` process that wrote ``model_directory``."""
    corpus_path, recipe_path = base_directory / "corpus.txt", base_directory / "recipe.toml"
    corpus_path.write_text(THESIS_CORPUS + "Peter threw the ball quickly. Paul threw Peter.\n")
    recipe_path.write_text("window = 1\nrank = 9\n")
    options = ["--out", base_directory / "model", "--config", recipe_path, "--rank", 4]
    return run_python("-m", "dtsm_dask", "build", corpus_path, *options)


@pytest.fixture(scope="module")
def model_directory(base_directory, build_process):
    return base_directory / "model"


@pytest.fixture
def cli(model_directory, capsys):
    """Runs a command on the model. Returns stdout (parsed for ``--json``), or stderr on failure."""

    def run_command(command, *arguments, exit_code=0):
        assert main([command, str(model_directory), *map(str, arguments)]) == exit_code
        captured = capsys.readouterr()
        if exit_code:
            assert not captured.out
            return captured.err
        return json.loads(captured.out) if "--json" in arguments else captured.out

    return run_command


def test_build_logs_plain_lines_to_stderr(build_process):
    assert (build_process.returncode, build_process.stdout) == (0, "")
    for expected in (
        "Dask dashboard: http://127.0.0.1:",
        "at iteration 1",
        "5 sentences, 25 tokens",
        "Dropped 4 numbers and punctuation marks, 3 stop words",
    ):
        assert expected in build_process.stderr
    assert "\x1b" not in build_process.stderr
    assert "Warning" not in build_process.stderr


def test_status_reports_finished_build(cli):
    status = cli("status", "--json")
    stages = status["stages"]
    assert (status["settings"]["window"], status["settings"]["rank"]) == (1, 4)
    assert list(stages) == ["tokens", "counts", "tensor", "factors", "roles"]
    for stage in stages.values():
        assert stage["done"]
        assert not stage["reused"]
        assert "seconds" in stage
    assert stages["counts"]["nnz"] == stages["tensor"]["nnz"] == 7
    assert 0 < stages["factors"]["fit"][-1] <= 1
    assert "finished" in cli("status")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
def test_full_stdout_is_reported_without_traceback(model_directory):
    command = [sys.executable, "-m", "dtsm_dask", "status", model_directory]
    with open("/dev/full", "w") as stdout:
        process = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    assert process.returncode == 1
    assert process.stderr == "Error: Cannot write the output: No space left on device.\n"


def test_status_reports_killed_build_as_silent(model_directory, tmp_path, capsys):
    directory = shutil.copytree(model_directory, tmp_path / "model")
    stale_status = read_build_status(directory) | {"state": "running", "updated": 0}
    write_status(Store.from_location(directory), stale_status)
    assert main(["status", str(directory), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["state"] == "silent"
    assert main(["status", str(directory)]) == 0
    assert capsys.readouterr().out.startswith("The latest build: silent. No heartbeat")


def test_main_escapes_unencodable_and_control_characters(build, tmp_path, monkeypatch):
    sentences = [["a", "ёж", "b"], ["a", "x\x1b[2J", "b"], ["a", "y", "b"]]
    build(sentences, tmp_path, **PLAIN_SETTINGS, weighting="count", method="none")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["fiber", str(tmp_path), "--left", "a", "--right", "b"]) == 0
    assert {rb"\u0451\u0436", rb"x\x1b[2j"} <= set(sys.stdout.buffer.getvalue().split())


def test_queries_match_python_api(cli, model_directory):
    model = dtsm_dask.load(model_directory)

    expected = model.most_similar("kick", 2)
    rows = cli("similar", "Kicked", "-n", 2, "--json")
    assert [tuple(row.values()) for row in rows] == expected
    assert cli("similar", "kick").split()[0] == expected[0][0] == "throw"

    expected = model.similarity("kick ball", "throw ball", compose="add", raw=True)
    actual = cli("similarity", "kick ball", "throw ball", "--compose", "add", "--raw", "--json")
    assert actual == {"similarity": expected}

    expected = model.slice("paul", "x", raw=True).top(20).to_dict("records")
    assert cli("slice", "paul", "--axis", "x", "--raw", "--json") == expected

    triple = ("paul", "kick", "peter")
    assert cli("value", *triple, "--json") == {"value": model.value(*triple)}
    assert cli("thematic-fit", *triple, "--json") == {"thematic_fit": model.thematic_fit(*triple)}
    assert cli("thematic-fit", "paul", "kick").split()[0] == model.fillers("paul", "kick")[0][0]
    assert cli("thematic-fit", "_", "ball", "slowly", "--raw").split()[0] == "kick"
    assert cli("fiber", "--left", "kick", "--right", "slowly", "--json")[0]["target"] == "ball"
    assert cli("components", "--json")[0]["target"] == model.components()["target"][0]


def test_export_writes_counts(cli, model_directory, tmp_path):
    path = tmp_path / "counts.tsv"
    cli("export", "counts", path)
    header, *rows = csv.reader(path.read_text().splitlines(), delimiter="\t")
    assert header == ["left", "target", "right", "count"]
    expected = collect_entries(dtsm_dask.load(model_directory).counts)
    assert {tuple(row[:3]): int(row[3]) for row in rows} == expected


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["similar", "kik"], 1, "Did you mean kick"),
        (["similar", "\x1b[2Jqq"], 1, "is not in the vocabulary"),
        (["similar", "kick", "--topn", "0"], 2, "--topn"),
        (["export", "counts", "c.xlsx"], 1, ".tsv"),
        (["build", "--out", "unused", "--window", "0"], 1, "window"),
        (["build", "--out", "unused", "--windw", "2"], 2, "--window"),
        (["build", "--out", "unused"], 1, "No corpus file was found"),
    ],
)
def test_main_reports_user_error_in_one_line(cli, arguments, exit_code, message):
    error = cli(*arguments, exit_code=exit_code)
    assert message in error
    assert error.count("\n") == 1
    assert "\x1b" not in error


def test_main_reports_task_error_in_one_line(tmp_path):
    corpus_path = tmp_path / "a.gz"
    corpus_path.write_text("no gzip")
    process = run_python("-m", "dtsm_dask", "build", corpus_path, "--out", tmp_path / "model", "-q")
    assert process.returncode == 1
    assert process.stderr.count("\n") == 1
    assert "a.gz" in process.stderr


def test_query_avoids_slow_imports(model_directory):
    script = (
        "import sys; from dtsm_dask.cli.main import main; main(['similar', sys.argv[1], 'kick']);"
        "print({'dask', 'numba', 'pandas', 'pydantic', 'rich', 'scipy'} & set(sys.modules))"
    )
    assert run_python("-c", script, model_directory).stdout.endswith("set()\n")


def test_similarity_reports_changed_and_dropped_words(model_directory, capsys):
    arguments = ["similarity", str(model_directory), "the Balls xyzzy", "ball"]
    main([*arguments, "--on-unknown", "skip"])
    assert capsys.readouterr() == (
        "1.0000\n",
        "Query words: the (stop word), Balls -> ball, xyzzy (unknown)\n",
    )
    main([*arguments, "--on-unknown", "nan", "--json"])
    assert json.loads(capsys.readouterr().out) == {"similarity": None}
    main(["similarity", str(model_directory), "ball", "=ball"])
    assert capsys.readouterr().err == ""

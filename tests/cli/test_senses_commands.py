import json
import subprocess
import sys

import pytest

from dtsm_dask import compare_models, compare_word
from dtsm_dask.cli.main import main
from tests.planted_senses import create_usage
from tests.support import PLAIN_SETTINGS


@pytest.fixture
def locations(planted_directory, planted_model, changed_model):
    return [str(planted_directory / name) for name in ("original", "changed")]


@pytest.fixture
def run_json(capsys):
    def run_command(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


def test_senses_matches_python(run_json, locations, planted_model):
    usage, senses = create_usage("bank", "river"), planted_model.get_senses("bank")
    rows = run_json("senses", locations[0], "bank")
    for column in ("sense", "probability", "words", "examples"):
        assert [row[column] for row in rows] == senses[column].tolist()
    prediction = run_json("senses", locations[0], "--usage", usage)
    assert prediction["sense"] == planted_model.predict_sense(usage)
    assert prediction["probability"] > 0.9
    substitutes = run_json("substitutes", locations[0], usage, "-n", "3")
    assert [tuple(row.values()) for row in substitutes] == planted_model.get_substitutes(usage, 3)


def test_compare_matches_python(run_json, locations):
    expected_words = compare_models(*locations)["word"][:3].tolist()
    assert [row["word"] for row in run_json("compare", *locations, "-n", "3")] == expected_words
    rows = run_json("compare", *locations, "--word", "bread")
    assert [row["word"] for row in rows] == compare_word(*locations, "bread")["word"].tolist()
    assert rows[-1]["score_a"] is None


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ([], 2, "either WORD or --usage"),
        (["bank", "--usage", "<b>bank</b>"], 2, "either WORD or --usage"),
        (["--usage", "bank"], 1, "between <b> and </b>"),
        (["xyzzy"], 1, "not in the vocabulary"),
    ],
)
def test_senses_reports_invalid_arguments(capsys, locations, arguments, exit_code, message):
    assert main(["senses", locations[0], *arguments]) == exit_code
    assert message in capsys.readouterr().err


def test_senses_escapes_corpus_text(build, tmp_path, capsys):
    sentences = [["dog", "bark", "\x1b[2Jloud"], ["cat", "bark", "\x1b[2Jloud"]] * 5
    build(sentences, tmp_path, **PLAIN_SETTINGS, rank=2, weighting="count")
    assert main(["senses", str(tmp_path), "bark"]) == 0
    output = capsys.readouterr().out
    assert "example: dog <b>bark</b>" in output
    assert "[2Jloud" in output
    assert "\x1b" not in output


def test_senses_imports_no_heavy_library(locations):
    script = (
        "import sys; from dtsm_dask.cli.main import main; main(sys.argv[1:]); "
        "print({'pandas', 'scipy', 'dask', 'numba', 'pydantic', 'rich'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "senses", locations[0], "bank"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.endswith("set()\n")

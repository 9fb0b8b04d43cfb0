import json

import pytest

from dtsm_dask.cli.main import main
from tests.support import generate_topical_sentences, join_sentences

EVALUATE_ARGUMENTS = ["evaluate", "model", "word-similarity", "pairs.csv"]


@pytest.fixture(scope="module")
def working_directory(build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("evaluate")
    (directory / "corpus.txt").write_text(join_sentences(generate_topical_sentences(200)))
    (directory / "pairs.csv").write_text("dog,cat,9\nchef,baker,8\ndog,soup,2\ndog,y\x1b[2Jak,1\n")
    (directory / "unknown.csv").write_text("yak,gnu,1\n")
    (directory / "grid.toml").write_text('term = "word"\n[grid]\nrank = [6]\n')
    model = build(directory / "corpus.txt", directory / "model", term="word", rank=6)
    model.export("vectors", directory / "vectors.txt")
    return directory


@pytest.fixture
def cli(working_directory, monkeypatch, capsys):
    monkeypatch.chdir(working_directory)

    def run_command(*arguments, exit_code=0):
        assert main(list(arguments)) == exit_code
        return capsys.readouterr()

    return run_command


def test_evaluate_prints_json(cli):
    result = json.loads(
        cli(*EVALUATE_ARGUMENTS, "--json", "--measure", "pearson", "--against", "vectors.txt").out
    )
    assert (result["coverage"], result["items"]) == (0.75, 4)
    assert result["score"] == pytest.approx(result["comparison"]["other_score"], abs=1e-4)
    assert result["score"] > 0.9


def test_evaluate_reports_unscored_items(cli, working_directory):
    report = cli(*EVALUATE_ARGUMENTS, "--items", "items.tsv", "--against", "vectors.txt").out
    for expected in ("75.0%  (3 of 4)", "1 not scored", r"Missing: y\x1b[2Jak", "both cover"):
        assert expected in report
    assert len((working_directory / "items.tsv").read_text("utf-8").splitlines()) == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*EVALUATE_ARGUMENTS[:3], "unknown.csv"], "No item could be scored"),
        ([*EVALUATE_ARGUMENTS[:3], "absent.csv"], "Cannot read absent.csv"),
        ([*EVALUATE_ARGUMENTS, "--items", "pairs.csv"], "is among the gold files"),
        (
            ["build", "corpus.txt", "--out", "model", "--config", "grid.toml"],
            "Run it with `dtsm sweep`",
        ),
    ],
)
def test_main_reports_evaluation_error_in_one_line(cli, arguments, message):
    error = cli(*arguments, exit_code=1).err
    assert message in error
    assert error.count("\n") == 1


def test_evaluate_help_lists_tasks(cli):
    assert "word1, word2, rating" in cli("evaluate", "--help").out


def test_sweep_prints_main_measure(cli):
    options = ["--config", "grid.toml", "--evaluate", "word-similarity:pairs.csv", "--quiet"]
    (row,) = cli("sweep", "corpus.txt", "--out", "sweep", *options).out.splitlines()
    assert row.split()[:5] == ["grid", "6", "word-similarity", "pairs.csv", "spearman"]

import csv
import io
import json

import pandas as pd
import pytest

from dtsm_dask.cli.main import main


@pytest.fixture
def run_score(english_model, tmp_path, capsys):
    """Runs ``dtsm score`` on a file's content. Returns stdout, or stderr on failure."""

    def run_command(content, *arguments, exit_code=0):
        (path := tmp_path / "stimuli.csv").write_bytes(content.encode())
        command = ["score", english_model._stored.store.root, path, *arguments]
        assert main(list(map(str, command))) == exit_code
        captured = capsys.readouterr()
        return captured.err if exit_code else captured.out

    return run_command


def test_score_command_keeps_cells_as_typed(run_score, english_model, tmp_path):
    rows = [
        ["id", "word1", "word2", "note", "note"],
        ["007", " Dogs ", "cat", "one, two\nthree", "-0.50"],
        ["", "", "", "", ""],
        ["1e3", "null", "NaN", 'a "b"', "# c"],
    ]
    csv.writer(stream := io.StringIO()).writerows(rows)
    run_score(stream.getvalue(), "--out", path := tmp_path / "scores.csv")
    output_rows = list(csv.reader(io.StringIO(path.read_text("utf-8"))))
    assert [row[:5] for row in output_rows] == rows
    assert output_rows[0][5:] == ["score", "frequency_word1", "frequency_word2", "problem"]
    assert float(output_rows[1][5]) == pytest.approx(english_model.similarity("dog", "cat"), 1e-5)
    assert [row[-1] for row in output_rows[1:]] == ["", "", "Unknown: null, NaN."]


def test_score_command_escapes_formulas_except_in_parquet(run_score, tmp_path):
    content = "word1,word2,@note\n=dog,cat,\x1b[0m\n"
    header, row = csv.reader(io.StringIO(run_score(content)))
    assert (header[2], row[0], row[2]) == ("'@note", "'=dog", "\\x1b[0m")
    run_score(content, "--out", path := tmp_path / "scores.parquet")
    assert pd.read_parquet(path).iloc[0, :3].tolist() == ["=dog", "cat", "\x1b[0m"]


@pytest.mark.parametrize(
    ("content", "arguments"),
    [
        ("\ufeffWORD1;WORD2;rating\r\ndog;cat;1,5\r\n", []),
        ("Study 1, list A\n\nprime\ttarget\ndog\tcat\n", []),
        ('sep=|\nword1| "word2"\ndog| "cat"', []),
        ("itemno,lhs,rhs\n1,dog,cat\n", []),
        ("x,y,z\nfox,dog,cat\n", ["--columns", "y,z"]),
        ("dog,cat,7\n", ["--no-header"]),
    ],
)
def test_score_command_reads_common_layouts(run_score, english_model, content, arguments):
    (record,) = json.loads(run_score(content, *arguments, "--json"))
    assert record["score"] == pytest.approx(english_model.similarity("dog", "cat"))


def test_score_command_keeps_title_and_decimal_comma(run_score):
    lines = run_score("Study\nword1;word2;rating\ndog;chef;1,5\n").splitlines()
    assert lines[0] == "Study"
    assert "," in lines[2].split(";")[3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("dog,cat\nfox,cat\n", "may be a header or data"),
        ("word1,word2\ndog,big, small cat\n", "line 2: expected 2 cells, found 3"),
        ('word1,word2\n"dog,cat\nfox,cat\n', "quotation mark is not closed"),
        ("dog\ncat\n", "has no columns"),
    ],
)
def test_score_command_rejects_ambiguous_files(run_score, content, message):
    assert message in run_score(content, exit_code=1)


def test_score_command_does_not_overwrite_input(run_score, tmp_path):
    content, path = "word1,word2\ndog,cat\n", tmp_path / "stimuli.csv"
    assert "is an input file" in run_score(content, "--out", path, exit_code=1)
    assert path.read_text() == content

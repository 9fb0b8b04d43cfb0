import json
import subprocess
import sys

import pytest

from dtsm_dask import load
from dtsm_dask.cli.main import main

_CORPUS = "The dogs chased the red cat \x1b[2J today.\nA fox chased the big bird.\n" * 5


@pytest.fixture(scope="module")
def directory(build, tmp_path_factory):
    build(_CORPUS, directory := tmp_path_factory.mktemp("lexicography") / "model", rank=3)
    return str(directory)


@pytest.mark.parametrize(
    ("arguments", "method", "options"),
    [
        ("concordance red cat -n 2", "get_concordance", {"query": "red cat", "max_rows": 2}),
        (
            "concordance chase --all --collocate cat",
            "get_concordance",
            {"query": "chase", "collocate": "cat"},
        ),
        (
            "concordance chase --frame fox bird",
            "get_concordance",
            {"query": "chase", "frame": ("fox", "bird")},
        ),
        (
            "sketch chase --relation object",
            "get_collocations",
            {"word": "chase", "relation": "object"},
        ),
        ("sketch cat --versus bird", "compare_collocations", {"a": "cat", "b": "bird"}),
        ("frames chase -n 3", "get_frames", {"word": "chase", "topn": 3}),
        ("phrases -q", "find_phrases", {"progress": False}),
    ],
)
def test_json_equals_python_table(directory, capsys, arguments, method, options):
    command, *arguments = arguments.split()
    assert main([command, directory, *arguments, "--json"]) == 0
    table = getattr(load(directory), method)(**options).astype(object)
    assert not table.empty
    assert json.loads(capsys.readouterr().out) == table.where(table.notna(), None).to_dict(
        "records"
    )


def test_frequency_reports_the_term(directory, capsys):
    assert main(["frequency", directory, "chased"]) == 0
    assert capsys.readouterr() == ("10\n", "Query words: chased -> chase\n")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_concordance_escapes_control_characters(directory, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    assert main(["concordance", directory, "cat", "-n", "1"]) == 0
    output = capsys.readouterr().out
    assert "The dogs chased the red" in output
    assert r"\x1b [ 2J today" in output


def test_empty_result_has_a_message(directory, capsys):
    assert main(["concordance", directory, "red", "fox", "--json"]) == 0
    assert capsys.readouterr() == ("[]\n", "No line matches 'red fox'.\n")


def test_word_queries_avoid_slow_imports(directory):
    script = (
        "import sys; from dtsm_dask.cli.main import main\n"
        "for command in 'concordance', 'sketch', 'frames': main([command, sys.argv[1], 'chase'])\n"
        "print({'dask', 'numba', 'pandas', 'pydantic', 'rich', 'scipy'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, directory], text=True)
    assert output.endswith("set()\n")

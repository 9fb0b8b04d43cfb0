import sys

from dtsm_dask.cli.output import print_table

COLUMN_NAMES = ["word", "score", "note"]
ROWS = [("a", 0.5, ["x", "y"]), ("longer", 0.001, "")]


def test_print_table_omits_header_in_pipe(capsys):
    print_table(COLUMN_NAMES, ROWS, as_json=False)
    assert capsys.readouterr().out == "a       0.5000     x y\nlonger  1.000e-03\n"


def test_print_table_prints_bold_header_on_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(COLUMN_NAMES, ROWS, as_json=False)
    header, *lines = capsys.readouterr().out.splitlines()
    assert header == "\x1b[1mword    score      note\x1b[0m"
    assert len(lines) == len(ROWS)


def test_print_table_accepts_no_rows(capsys):
    print_table(COLUMN_NAMES, [], as_json=False)
    assert capsys.readouterr().out == ""

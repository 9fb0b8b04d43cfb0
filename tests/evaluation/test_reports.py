import pytest

from dtsm_dask import evaluate
from dtsm_dask.errors import EvaluationError


def test_save_items_escapes_formulas_and_markup(model, write_file, tmp_path):
    result = evaluate(model, "word-similarity", write_file("=1+1,<b>|x,-2\ndog,cat,1\n"))
    for name in ("items.csv", "items.md"):
        result.save_items(tmp_path / name)
    assert "1,'=1+1 / <b>|x,,-2.0," in (tmp_path / "items.csv").read_text("utf-8-sig")
    assert r"| =1+1 / \<b\>\|x |" in (tmp_path / "items.md").read_text()


def test_save_items_escapes_semicolon_formulas_and_control_characters(model, write_file, tmp_path):
    result = evaluate(model, "word-similarity", write_file("a;=1+1\tb\x1b[2J\t2\ndog\tcat\t1\n"))
    result.save_items(tmp_path / "items.csv")
    assert r"a;'=1+1 / b\x1b[2J" in (tmp_path / "items.csv").read_text("utf-8-sig")


def test_save_items_rejects_input_paths(model, write_file, tmp_path):
    gold_path = write_file("dog,cat,1\n", "gold/pairs.csv")
    for source, report_path in [
        (gold_path, gold_path),
        (gold_path.parent, gold_path.with_name("items.csv")),
    ]:
        with pytest.raises(EvaluationError, match="among the gold files"):
            evaluate(model, "word-similarity", source).save_items(report_path)
    assert [file.read_text() for file in gold_path.parent.iterdir()] == ["dog,cat,1\n"]

import csv
import zipfile

import numpy as np
import pandas as pd
import pytest

import dtsm_dask
from dtsm_dask.pipeline.stages import counts as counts_stage
from tests.support import PLAIN_SETTINGS, THESIS_CORPUS, collect_entries, generate_random_sentences

SPECIAL_CHARACTER_SENTENCES = [
    ['say"what', "New York", "tab\there", "<b>", "null"],
    ["null", "new_york", "<b>"],
]


@pytest.fixture(scope="module")
def special_character_model(build):
    return build(SPECIAL_CHARACTER_SENTENCES, **PLAIN_SETTINGS, weighting="count", rank=12)


def test_export_preserves_special_characters(special_character_model, tmp_path):
    counts = collect_entries(special_character_model.counts)
    assert special_character_model.export("counts", tmp_path / "c.tsv") == len(counts)
    with (tmp_path / "c.tsv").open(newline="") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    assert {tuple(row[:3]): int(row[3]) for row in rows} == counts
    special_character_model.export("counts", tmp_path / "c.parquet")
    table = pd.read_parquet(tmp_path / "c.parquet")
    assert table.set_index(["left", "target", "right"])["count"].to_dict() == counts


def test_export_frostt_ids_index_vocabulary(models, tmp_path):
    model = models["ntf"]
    model.export("tensor", tmp_path / "t.tns")
    model.export("vocabulary", tmp_path / "v.tsv")
    words = [line.split("\t")[0] for line in (tmp_path / "v.tsv").read_text().splitlines()]
    rows = [line.split(" ") for line in (tmp_path / "t.tns").read_text().splitlines()]
    actual = {tuple(words[int(index)] for index in row[:3]): np.float32(row[3]) for row in rows}
    assert actual == collect_entries(model.tensor)


@pytest.mark.parametrize("what", ["vocabulary", "counts", "tensor"])
def test_export_escapes_tsv_and_keeps_parquet_exact(build, tmp_path, what):
    words = ["=sum(a1)", "red\x1b[31m", "@cmd", "a;+b"]
    model = build([words * 2], **PLAIN_SETTINGS, weighting="count", rank=8)
    column = "word" if what == "vocabulary" else "target"
    model.export(what, tmp_path / "table.tsv")
    model.export(what, tmp_path / "table.parquet")
    cells = pd.read_csv(tmp_path / "table.tsv", sep="\t")[column]
    assert set(cells) == {"'=sum(a1)", "red\\x1b[31m", "'@cmd", "a;'+b"}
    assert set(pd.read_parquet(tmp_path / "table.parquet")[column]) == set(words)
    model.export("vectors", tmp_path / "vectors.txt")
    assert "\x1b" not in (tmp_path / "vectors.txt").read_text() + repr(model.slice("@cmd"))


def test_export_failure_keeps_existing_file(models, tmp_path):
    (path := tmp_path / "v.txt").write_text("old")
    with pytest.raises(dtsm_dask.QueryError, match="no factors"):
        models["none"].export("vectors", path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_export_rejects_model_and_corpus_paths(build, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text(THESIS_CORPUS)
    model = build(corpus, tmp_path / "m", rank=2)
    for path in (corpus, next(tmp_path.glob("m/counts/*/part*.parquet"))):
        with pytest.raises(dtsm_dask.QueryError, match="part of the model or of its corpus"):
            model.export("vectors" if path == corpus else "counts", path)
    assert corpus.read_text() == THESIS_CORPUS


def test_export_rejects_source_bundle_path(models, tmp_path):
    models["ntf"].export("bundle", path := tmp_path / "shared")
    with pytest.raises(dtsm_dask.QueryError, match="part of the model"):
        dtsm_dask.load(path).export("vectors", path)
    assert zipfile.is_zipfile(path)


def test_export_skips_empty_parts(build, tmp_path, monkeypatch):
    monkeypatch.setattr(counts_stage, "compute_partition_capacity", lambda *_: 200)
    sentences = [*generate_random_sentences(0, word_count=4), ["x", "y", "z"]]
    model = build(sentences, **PLAIN_SETTINGS, weighting="ppmi", shift=50, method="none")
    assert any(not part.rows for part in model._stored.tensor.parts)
    entry_count = model.export("tensor", tmp_path / "t.tns")
    assert len((tmp_path / "t.tns").read_text().splitlines()) == entry_count


@pytest.mark.parametrize("space", ["document", "hal"])
def test_export_labels_name_frostt_ids(two_way_factory, tmp_path, space):
    model = two_way_factory(space=space, until="counts")
    model.export("counts", tmp_path / "c.tns")
    model.export("labels", tmp_path / "l.tsv")
    model.export("labels", tmp_path / "l.parquet")
    table = pd.read_parquet(tmp_path / "l.parquet")
    tsv_labels = pd.read_csv(tmp_path / "l.tsv", sep="\t")["label"]
    assert list(tsv_labels.str.removeprefix("'")) == list(table["label"])  # "-1:waa" is escaped.
    labels = table.set_index(["axis", "id"])["label"].to_dict()
    actual = {
        (labels["target", target], labels["context", context]): count
        for target, context, count in np.loadtxt(tmp_path / "c.tns", int).tolist()
    }
    assert actual == collect_entries(model.counts)

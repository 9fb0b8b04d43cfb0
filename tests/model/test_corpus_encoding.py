import csv
import gzip
import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import dtsm_dask
from dtsm_dask import DtsmError, QueryError, UnknownWordError
from dtsm_dask.cli.main import main
from dtsm_dask.corpus.shards import plan_shards
from dtsm_dask.model.encoding import job, rows
from tests.support import generate_topical_sentences

SENTENCES = [f"The {' '.join(words)}." for words in generate_topical_sentences(40)]
DOCUMENTS = {
    "animals": "The cat chased a mouse. A fox bit the rabbit.",
    "empty": "Of the and.",
    "kitchen": "The baker served soup and bread.",
    "travel": "A sailor steered the boat. The driver parked a truck.",
}


@pytest.fixture
def encode_files(english_model, tmp_path):
    """Encodes files in ``tmp_path``. Returns the table, and its vectors as a matrix."""

    def encode_corpus(corpus, **options):
        path = tmp_path / "vectors.parquet"
        row_count = dtsm_dask.encode_corpus(english_model, corpus, path, progress=False, **options)
        table = pd.read_parquet(path)
        assert len(table) == row_count
        return table, np.stack(table["vector"])

    return encode_corpus


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(job, "_BLOCK_BYTES", 300)
    monkeypatch.setattr(rows, "_MAX_TABLE_ROWS", 7)


@pytest.fixture(scope="module")
def records_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "documents.jsonl"
    path.write_text("\n".join(json.dumps({"id": i, "text": t}) for i, t in DOCUMENTS.items()))
    return path


@pytest.fixture(scope="module")
def document_model(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("documents") / "corpus.jsonl"
    texts = DOCUMENTS | {
        f"s{i}": " ".join(s) for i, s in enumerate(generate_topical_sentences(200))
    }
    records = ({"id": name, "type": name[0], "text": text} for name, text in texts.items())
    path.write_text("\n".join(map(json.dumps, records)))
    return build(path, space="window", method="svd", rank=8)


@pytest.mark.usefixtures("small_blocks")
def test_encode_corpus_has_row_per_line(english_model, encode_files, tmp_path):
    # The long line is split between blocks.
    lines = ["", *SENTENCES[:20], "", "", "Dogs chased rabbits! " * 2000, "xyzzy", "The cake", ""]
    (path := tmp_path / "a.txt").write_bytes("\r\n".join([*lines, ""]).encode("utf-8-sig"))
    (tmp_path / "b.txt").write_text("")
    (tmp_path / "c.txt.gz").write_bytes(gzip.compress(b"The chef"))
    (tmp_path / "d.txt").write_text("The pilot")
    table, vectors = encode_files(tmp_path / "*.txt*")
    lines += ["The chef", "The pilot"]
    assert table["text"].tolist() == lines
    assert table["document"].tolist() == [*range(1, len(lines) + 1)]
    assert table["file"][0] == path.as_posix()
    np.testing.assert_allclose(vectors, english_model.encode_texts(lines), atol=1e-6)


def test_encode_corpus_keeps_order_of_arguments(encode_files, tmp_path):
    names = ["b.txt", "c.txt", "a.txt"]
    for name in names:
        (tmp_path / name).write_text(f"The dog in {name}")
    table, _ = encode_files([tmp_path / name for name in names])
    assert table["text"].str[-5:].tolist() == names


def test_encode_corpus_has_row_per_record(english_model, encode_files, tmp_path):
    texts = ["The dog\n\nand a cat", "", "The cake"]
    with (path := tmp_path / "texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "body"), *enumerate(texts)])
    table, vectors = encode_files(path, text_column="body")
    assert [dict(attributes)["id"] for attributes in table["attributes"]] == ["0", "1", "2"]
    np.testing.assert_array_equal(vectors, english_model.encode_texts(texts))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("unit", ["sentence", "document"])
def test_encode_corpus_joins_split_documents(english_model, encode_files, tmp_path, unit):
    documents = [SENTENCES[:30], SENTENCES[30:31], SENTENCES[31:]]
    text = "".join(
        f'<doc id="{i}">\n<s>\n{"\n</s>\n<s>\n".join(d)}\n</s>\n</doc>\n'
        for i, d in enumerate(documents)
    )
    (path := tmp_path / "corpus.txt").write_text(text)
    table, vectors = encode_files(path, unit=unit, format="text")
    texts = SENTENCES if unit == "sentence" else list(map(" ".join, documents))
    numbers = [1] * 30 + [2] + [3] * 9 if unit == "sentence" else [1, 2, 3]
    assert table["document"].tolist() == numbers
    assert [int(dict(attributes)["id"]) + 1 for attributes in table["attributes"]] == numbers
    assert table["text"].tolist() == [text.replace(".", " .")[:200] for text in texts]
    np.testing.assert_allclose(vectors, english_model.encode_texts(texts), atol=1e-6)


def test_encode_corpus_on_worker_process(english_model, encode_files, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "plan_shards", partial(plan_shards, block_bytes=300))
    (path := tmp_path / "lines.txt").write_text("\n".join(SENTENCES))
    options = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    with Client(n_workers=1, threads_per_worker=2, **options) as client:
        table, vectors = encode_files(path, client=client)
    assert table["text"].tolist() == SENTENCES
    np.testing.assert_array_equal(vectors, english_model.encode_texts(SENTENCES))
    assert {path.name for path in tmp_path.iterdir()} == {"lines.txt", "vectors.parquet"}


def test_failed_job_leaves_output_unchanged(encode_files, tmp_path, client):
    (path := tmp_path / "texts.jsonl").write_text('{"text": "dog"}\n' * 3 + '{"text": 1}\n')
    (tmp_path / "vectors.parquet").write_text("previous")
    with pytest.raises(DtsmError, match=r"texts\.jsonl, line 4"):
        encode_files(path, client=client)
    assert {path.name for path in tmp_path.iterdir()} == {"texts.jsonl", "vectors.parquet"}
    assert (tmp_path / "vectors.parquet").read_text() == "previous"


@pytest.mark.parametrize(
    ("file_name", "options", "message"),
    [
        ("empty.txt", {}, "no text"),
        ("vectors.parquet", {}, "is an input file"),
        ("empty.txt", {"unit": "word"}, "`unit` must be"),
        ("empty.txt", {"rank": 3}, "not rank"),
    ],
)
def test_encode_corpus_rejects_invalid_requests(
    encode_files, tmp_path, file_name, options, message
):
    (path := tmp_path / file_name).write_text("")
    with pytest.raises(DtsmError, match=message):
        encode_files(path, **options)


def test_encode_command_writes_npy(english_model, records_path, tmp_path, capsys):
    arguments = [english_model._stored.store.root, records_path, "-o", path := tmp_path / "v.npy"]
    assert main(["encode", *map(str, arguments), "--json"]) == 0
    expected = english_model.encode_texts(DOCUMENTS.values())
    np.testing.assert_array_equal(np.load(path), expected, strict=True)
    assert json.loads(capsys.readouterr().out)["rows"] == len(DOCUMENTS)


def test_search_documents_matches_reference(document_model):
    query = "Waiters cook cakes"  # No document that passes the filter has one of these words.
    results = document_model.search_documents(query, documents="type!=s")
    query_vector, *vectors = document_model.encode_texts([query, *DOCUMENTS.values()])
    expected = {n: v @ query_vector for n, v in zip(DOCUMENTS, vectors, strict=True) if v.any()}
    assert results["document"].tolist() == sorted(expected, key=expected.get, reverse=True)
    assert results["score"].tolist() == pytest.approx(sorted(expected.values())[::-1], abs=1e-6)
    assert results["text"][0] == "The baker served soup and bread ."
    all_results = document_model.search_documents(query, 1000)
    assert len(all_results) == 203
    pd.testing.assert_frame_equal(document_model.search_documents(query, 5), all_results[:5])


def test_bundle_searches_vector_file(document_model, english_model, tmp_path, capsys):
    dtsm_dask.encode_corpus(document_model, None, path := tmp_path / "documents.parquet")
    document_model.export("bundle", bundle := tmp_path / "bundle.zip")
    assert main(["search", str(bundle), "a", "dog", "--vectors", str(path), "--json"]) == 0
    expected = document_model.search_documents("a dog").to_dict("records")
    assert json.loads(capsys.readouterr().out) == [pytest.approx(row) for row in expected]
    with pytest.raises(QueryError, match="bundle does not hold the corpus"):
        dtsm_dask.load(bundle).search_documents("dog")
    with pytest.raises(QueryError, match="not encoded with this model"):
        english_model.search_documents("dog", vectors=path)
    with pytest.raises(DtsmError, match="Cannot read"):
        english_model.search_documents("dog", vectors=bundle)


@pytest.mark.parametrize(
    ("query", "options", "error", "message"),
    [
        ("the xyzzy", {}, UnknownWordError, "xyzzy"),
        ("of the", {}, QueryError, "no word with a vector"),
        ("dog", {"documents": "type=z"}, QueryError, "matches no document"),
        ("dog", {"topn": 0}, QueryError, "1 or more"),
    ],
)
def test_search_documents_rejects_invalid_queries(document_model, query, options, error, message):
    with pytest.raises(error, match=message):
        document_model.search_documents(query, **options)

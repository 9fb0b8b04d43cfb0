"""JSON Lines, and the record handling that Parquet shares with it."""

import gzip
import json
import textwrap
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences

RECORDS = [
    {"id": 1, "title": "Of dogs", "text": "Dogs bark.\r\n\r\nCafés close"},
    {"id": 2, "title": "Empty", "text": None},
    {"id": 3, "title": "Of cats", "text": "  cats purr"},
]
SENTENCES = [["Dogs", "bark", "."], ["Cafés", "close"], ["cats", "purr"]]


@pytest.fixture(params=["jsonl", "jsonl.gz", "parquet"])
def record_writer(request, tmp_path):
    def write_records(records):
        path = tmp_path / f"a.{request.param}"
        data = "".join(json.dumps(record) + "\n" for record in records).encode()
        if request.param == "parquet":
            pq.write_table(pa.Table.from_pylist(records), path, row_group_size=2)
        else:
            path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        return path

    return write_records


@pytest.mark.parametrize("block_bytes", [100, 10**6])
def test_records_become_documents(record_writer, block_bytes):
    path = record_writer(RECORDS * 2)
    assert read_sentences(path, block_bytes=block_bytes) == SENTENCES * 2
    first, last = {"id": "1", "title": "Of dogs"}, {"id": "3", "title": "Of cats"}
    expected = [(0, first), (2, last), (3, first), (5, last)]
    assert read_documents(path, block_bytes=block_bytes) == expected


def test_records_infer_single_string_column(record_writer):
    assert read_sentences(record_writer([{"stars": 5, "review": "Dogs"}]), "lemma") == [["dog"]]


@pytest.mark.parametrize("title", ["Title", ["a", "list"]])
def test_records_require_text_column_if_ambiguous(record_writer, title):
    path = record_writer([{"title": title, "body": "Body"}])
    with pytest.raises(CorpusError, match=r"cannot infer.*text_column.*'title', 'body'"):
        read_sentences(path)
    with pytest.raises(CorpusError, match=r"no column 'bdy'.*'title', 'body'"):
        read_sentences(path, text_column="bdy")
    assert read_sentences(path, text_column="body") == [["Body"]]


def test_records_reject_numeric_text_column(record_writer):
    with pytest.raises(CorpusError, match="expected a string in column 'id'"):
        read_sentences(record_writer(RECORDS), text_column="id")


def test_records_may_exceed_sample_size(record_writer):
    assert read_sentences(record_writer([{"id": "a", "text": "x" * 70_000}])) == [["x" * 70_000]]


def test_records_detect_hard_wrapping(record_writer):
    paragraph = "The quick brown fox jumped over the lazy dog near the river bank. " * 6
    assert len(read_sentences(record_writer([{"text": textwrap.fill(paragraph, 50)}] * 2))) == 12


def test_records_are_read_from_archive(record_writer, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path := record_writer(RECORDS), path.name)
    assert read_sentences(tmp_path / "a.zip") == SENTENCES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "cut', "invalid JSON"),
        ("[" * 5000, "invalid JSON"),
        ("[1]", "expected a JSON object"),
        ('{"body": "b"}', "no column 'text', only 'body'"),
    ],
    ids=["truncated", "deeply nested", "array", "missing column"],
)
@pytest.mark.parametrize("line_index", [0, 3])
def test_jsonl_reports_invalid_line(tmp_path, line, message, line_index):
    lines = ['{"text": "a"}'] * 3
    lines.insert(line_index, line)
    (path := tmp_path / "a.jsonl").write_text("\n".join(lines))
    with pytest.raises(CorpusError, match=f"a.jsonl, line {line_index + 1}: .*{message}"):
        read_sentences(path, block_bytes=20)


def test_jsonl_replaces_lone_surrogates(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(r'{"text": "so \ud83d", "user": "\ud83d"}')
    assert read_documents(path) == [(0, {"user": "?"})]


def test_jsonl_ends_sentence_at_blank_line_of_wrapped_text(tmp_path):
    text = "A title\n\n" + "the dogs bark. And then all the cats of the\n" * 9
    (path := tmp_path / "a.jsonl").write_text(json.dumps({"text": text}))
    title, _, second_sentence, *_ = read_sentences(path)
    assert (title, len(second_sentence)) == (["A", "title"], 11)

import csv
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.corpus.formats import choose_reader
from dtsm_dask.corpus.formats.base import ReadOptions
from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences, read_tables

ROWS = [("id", "by", "Text"), ("1", "Ann", 'She said "go",\nand went'), ("2", "Bo", "It rains on")]
SENTENCES = [["She", "said", '"', "go", '"', ","], ["and", "went"], ["It", "rains", "on"]]


def format_table(rows, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(rows)
    return buffer.getvalue()


@pytest.fixture
def file_writer(tmp_path):
    def write_file(text, name="a.csv", encoding="utf-8"):
        (path := tmp_path / name).write_bytes(text.encode(encoding))
        return path

    return write_file


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.CSV", ";"), ("a.tsv", "\t")])
def test_delimited_reads_spreadsheet_dialects(file_writer, name, delimiter, line_ending, quoting):
    text = format_table(
        [*ROWS, ("", "", "")], delimiter=delimiter, lineterminator=line_ending, quoting=quoting
    )
    path = file_writer(text, name, "utf-8-sig")
    assert read_sentences(path) == SENTENCES
    assert read_documents(path) == [(0, {"id": "1", "by": "Ann"}), (2, {"id": "2", "by": "Bo"})]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("column_step", [1, -1])
@given(st.lists(st.text('ab ,;"\n', min_size=1).map("a b {} c".format), min_size=1, max_size=30))
def test_delimited_cells_match_plain_text(file_writer, delimiter, column_step, texts):
    rows = [row[::column_step] for row in [("id", "text"), *enumerate(texts)]]
    path = file_writer(format_table(rows, delimiter=delimiter))
    expected = [
        sentence
        for text in texts
        for sentence in read_sentences(file_writer(text, "b.txt"), format="text")
    ]
    assert read_sentences(path, block_bytes=40) == expected


def test_tsv_accepts_literal_quotes(file_writer):
    texts = ['"Go" she said', '"And so on', "It rains on", 'and on"', 'Say "no" now', '"The end']
    path = file_writer("id\ttext\n" + "".join(f"1\t{text}\n" for text in texts), "a.tsv")
    assert read_sentences(path) == read_sentences(file_writer("\n".join(texts), "b.txt"))


@pytest.mark.parametrize("preamble", ["sep=;\n", "My corpus;;\n;;\n", "# Exported today\n \n"])
def test_delimited_skips_preamble(file_writer, preamble):
    assert read_sentences(file_writer(preamble + format_table(ROWS, delimiter=";"))) == SENTENCES


def test_delimited_infers_delimiter_from_text_column(file_writer):
    path = file_writer('"Price,\nnet, in all";Text\n1,5;It rains, again\n')
    assert read_sentences(path) == [["It", "rains", ",", "again"]]


def test_delimited_accepts_trailing_delimiter(file_writer):
    assert read_sentences(file_writer("id,text,\n1,It rains\n2,Sun, \n")) == [
        ["It", "rains"],
        ["Sun"],
    ]


def test_delimited_detects_cjk_text_column(file_writer):
    path = file_writer("text\tlabel\n天气很好\tPOS\n他喜欢看书\tNEG\n", "a.tsv")
    assert read_sentences(path) == [["天气很好"], ["他喜欢看书"]]


def test_delimited_skips_repeated_header(file_writer):
    assert read_sentences(
        file_writer(format_table(ROWS) * 2, encoding="utf-16"), encoding="utf-16"
    ) == (SENTENCES * 2)


@pytest.mark.parametrize("cell", ["Rain, then sun", '"Rain, then sun"'])
def test_delimited_reads_single_column(file_writer, cell):
    assert read_sentences(file_writer(f"text\n{cell}\n")) == [["Rain", ",", "then", "sun"]]


def test_delimited_reads_cell_above_default_field_limit(file_writer):
    path = file_writer(format_table([("text", "id"), ("It rains.\n" * 40_000, "1"), ("Sun", "2")]))
    assert sum(len(table.sentence_ends) for table in read_tables(path)) == 40_001


def test_delimited_requires_text_column_for_other_names(file_writer, tmp_path):
    path = file_writer("id\treview\n1\tIt rains on\n", "a.tsv")
    with pytest.raises(CorpusError, match=r"first line is 'id.treview'.*text_column"):
        read_sentences(path)
    assert read_sentences(path, text_column="review") == [["It", "rains", "on"]]
    file_writer("Sun", "b.txt")
    assert read_sentences(tmp_path) == [["Sun"]]


@pytest.mark.parametrize("row", ["2,Rain, then sun", '2,"Rain" he said', '2,"Rain\n3,Sun', "2"])
def test_delimited_reports_malformed_row(file_writer, row):
    with pytest.raises(CorpusError, match=r"a\.csv: the row at line 4 is malformed"):
        read_sentences(file_writer(f'id,text\n1,"It rains\non us"\n{row}\n'))


def test_delimited_rejects_duplicate_text_columns(file_writer):
    with pytest.raises(CorpusError, match="duplicate columns named 'text'"):
        read_sentences(file_writer("text,text\nIt rains on,Es regnet nun\n"))


@pytest.mark.parametrize(
    "text",
    [
        "It rains, so we stay in.\nThey go out.\n",
        "text,author\na.txt,Ann B. Lee\nb.txt,Bo Wu\n",
        "1,image,A red car\n2,text,It rains on\n3,long text,It goes on\n",
    ],
    ids=["plain text", "file names", "no header"],
)
def test_delimited_rejects_missing_text_column(file_writer, text):
    with pytest.raises(CorpusError, match="no text column named 'text'"):
        read_sentences(file_writer(text))
    assert len(read_sentences(file_writer(text), format="text")) == text.count("\n")


def test_vertical_is_detected_despite_tsv_suffix(file_writer):
    tokens = "Dogs\tNNS\tdog\tNom Pl Masc\nbarked\tVBD\tbark\t3 Pl Past\n\n" * 9
    assert read_sentences(file_writer(tokens, "a.tsv"), "lemma") == [["dog", "bark"]] * 9


def test_delimited_reads_other_suffix_and_archive_member(file_writer, tmp_path):
    assert read_sentences(file_writer(format_table(ROWS), "a.txt"), format="csv") == SENTENCES
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", format_table(ROWS))
    assert read_sentences(f"zip://*.csv::{tmp_path}/a.zip") == SENTENCES


@pytest.mark.parametrize(("column", "location"), [("text", "line 2"), ("текст", "the file")])
def test_delimited_requires_explicit_encoding(file_writer, column, location):
    path = file_writer(f"id,{column}\n1,Ёж спит\n", encoding="cp1251")
    with pytest.raises(CorpusError, match=f"{location} is not UTF-8"):
        read_sentences(path, text_column=column)
    assert read_sentences(path, text_column=column, encoding="cp1251") == [["Ёж", "спит"]]


def test_delimited_restores_field_size_limit_between_chunks():
    original_limit = csv.field_size_limit()
    data = format_table([("text", "id"), *[("It rains. " * 30_000, "1")] * 2]).encode()
    reader = choose_reader(data[:1000], ReadOptions(), "csv")
    assert csv.field_size_limit() == original_limit < 300_000
    limits = [csv.field_size_limit() for chunk in reader.transform_chunks(iter([data])) if chunk]
    assert limits == [original_limit] * 2
    assert csv.field_size_limit() == original_limit


def test_delimited_trims_header_names(file_writer):
    path = file_writer("type , text \nnews,Dogs bark\ntype , text \nblog,Cats purr\n")
    assert read_documents(path) == [(0, {"type": "news"}), (1, {"type": "blog"})]

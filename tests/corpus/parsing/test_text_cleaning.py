import json

import pytest

from dtsm_dask.corpus.parsing.gutenberg import MAX_LICENCE_BYTES
from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences, read_tables

BOOK = """The Project Gutenberg eBook of A Tale

*** START OF THIS PROJECT GUTENBERG EBOOK A
LONG TITLE ***

Dogs like Project Gutenberg.

End of Project Gutenberg's A Tale

*** END OF THIS PROJECT GUTENBERG EBOOK A TALE ***

Donations are welcome.
"""


@pytest.fixture
def text_parser(tmp_path):
    def parse_text(text, **options):
        (path := tmp_path / "a.txt").write_bytes(text.encode())
        return [" ".join(words) for words in read_sentences(path, **options)]

    return parse_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the bar-\nley and govern- \n  ment", "the barley and government"),
        ("the zor-\nblax and far\xad\nmers", "the zorblax and farmers"),
        ("a cat-\nshaped Anglo-\nSaxon mother-\nin-law", "a cat-shaped Anglo-Saxon mother-in-law"),
        ("both pre-\nand post-war", "both pre - and post-war"),
    ],
)
def test_reader_joins_hyphenated_lines(text_parser, text, expected):
    assert text_parser(text) == text_parser(text.replace("\n", "\r\n")) == [expected]


def test_reader_ends_sentence_at_block_tag(text_parser):
    assert text_parser("good film<br /><br />bad <i>plot</i>") == ["good film", "bad plot"]


def test_reader_starts_no_document_at_removed_line(tmp_path):
    (path := tmp_path / "a.txt").write_text("One\nhttp://a.org\nTwo\n\nThree\n")
    assert read_documents(path) == [(0, {}), (2, {})]


def test_reader_keeps_record_bounds(tmp_path):
    texts = ['a <span class="very-long-name">b</span>', "<unk>", "c &amp; d"]
    lines = (json.dumps({"id": index, "text": text}) + "\n" for index, text in enumerate(texts))
    (path := tmp_path / "a.jsonl").write_text("".join(lines))
    assert read_sentences(path) == [["a", "b"], ["c", "&", "d"]]
    assert read_documents(path) == [(0, {"id": "0"}), (1, {"id": "2"})]


@pytest.mark.parametrize("prefix", ["{}\t", "doc.u{}\t", "{}\teng\t", "utt-00{} "])
@pytest.mark.parametrize("block_bytes", [20, 1000])
def test_reader_removes_id_columns(text_parser, prefix, block_bytes):
    text = "".join(f"{prefix.format(index)}Dogs chase cats.\n" for index in range(6))
    assert text_parser(text, block_bytes=block_bytes, format="text") == ["Dogs chase cats ."] * 6


def test_reader_removes_ids_below_title(text_parser):
    assert text_parser("A title\nu1 \tDogs bark\nu2\tCats purr\n", format="text") == [
        "A title",
        "Dogs bark",
        "Cats purr",
    ]


@pytest.mark.parametrize("line", ["\tDogs chase cats", "Dogs chase\tcats now", "B52s chase cats"])
def test_reader_keeps_first_word_that_is_no_id(text_parser, line):
    assert text_parser(f"{line}\n" * 6, format="text") == [" ".join(line.split())] * 6


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_reader_removes_gutenberg_licences(text_parser, newline):
    text = (BOOK * 2).replace("\n", newline)
    assert text_parser(text) == ["Dogs like Project Gutenberg ."] * 2


def test_reader_finds_gutenberg_marker_after_bom(text_parser):
    assert text_parser("\ufeff" + BOOK[BOOK.index("***") :]) == ["Dogs like Project Gutenberg ."]


def test_reader_keeps_book_after_unclosed_gutenberg_marker(text_parser):
    text = "*** START OF THE PROJECT GUTENBERG EBOOK A\nDogs\n*** END OF THE PROJECT GUTENBERG\nB\n"
    assert text_parser(text) == ["Dogs"]


def test_reader_rejects_long_text_after_gutenberg_licence(text_parser):
    with pytest.raises(CorpusError, match="outside the START and END lines"):
        text_parser(BOOK + "Cats purr.\n" * (MAX_LICENCE_BYTES // 10))


def test_reader_counts_removed_items(tmp_path):
    (path := tmp_path / "a.txt").write_text(BOOK.replace("Dogs", "<b>Dogs</b> <unk> &amp;"))
    (table,) = read_tables(path)
    assert table.removal_counts == {
        "HTML tags": 2,
        "character entities": 1,
        "lines of Project Gutenberg's licence": 6,
        "placeholders": 1,
    }

import pytest

from dtsm_dask.corpus.parsing.delimited_text import (
    create_csv_reader,
    decode_utf8_text,
    has_unclosed_quote,
    unquote_cell,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_decode_utf8_text_accepts_optional_byte_order_mark(encoding):
    assert decode_utf8_text("café".encode(encoding)) == "café"


@pytest.mark.parametrize(
    "content", ["café".encode("cp1252"), "dog".encode("utf-16"), "dog".encode("utf-16-le")]
)
def test_decode_utf8_text_rejects_other_encodings(content):
    assert decode_utf8_text(content) is None


def test_create_csv_reader_skips_space_before_quote():
    assert list(create_csv_reader(['a; "b;c"\n'], ";", strict=True)) == [["a", "b;c"]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [('"a ""b"""', 'a "b"'), ('""', ""), ("a", "default"), ('"a', "default"), ('"a" b', "default")],
)
def test_unquote_cell_requires_balanced_quotes(cell, expected):
    assert unquote_cell(cell, default="default") == expected


@pytest.mark.parametrize(
    ("cell", "expected"), [('"a', True), ('"a""', True), ('"a"', False), ('a"', False)]
)
def test_has_unclosed_quote_detects_incomplete_cell(cell, expected):
    assert has_unclosed_quote(cell) is expected

"""Decoding and quoting rules that the readers of corpus tables, word lists and gold files share."""

import csv
import re
from collections.abc import Iterable
lazy from _csv import Reader  # Only for the annotation: `csv` does not export this type.

_QUOTED_CELL = re.compile(r'"(?P<text>(?:[^"]++|"")*+)(?P<closing_quote>")?')


def decode_utf8_text(content: bytes) -> str | None:
    """Decode ``content`` without its byte order mark. Return None if it is not UTF-8 text."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    # UTF-16 without a byte order mark can decode as UTF-8 with NUL characters.
    return None if "\0" in text else text


def create_csv_reader(lines: Iterable[str], delimiter: str, *, strict: bool) -> Reader:
    """Return a ``csv.reader`` that also accepts spaces between a delimiter and an opening quote."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def unquote_cell(cell: str, default: str) -> str:
    """Return the content of ``cell`` if it is quoted as in CSV, and otherwise ``default``.

    Unlike ``csv.reader``, this treats an unbalanced quotation mark as text, as TSV files require.
    """
    match = _QUOTED_CELL.fullmatch(cell)
    return match["text"].replace('""', '"') if match and match["closing_quote"] else default


def has_unclosed_quote(cell: str) -> bool:
    """Return whether ``cell`` is the beginning of a quoted cell, without the closing quote."""
    match = _QUOTED_CELL.fullmatch(cell)
    return match is not None and not match["closing_quote"]

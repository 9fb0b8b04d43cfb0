"""Read a delimited text file into rows of cells, detecting its compression and its delimiter."""

import csv
import io
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from dtsm_dask.corpus.archives import iterate_zip_members
from dtsm_dask.corpus.decompression import open_decompressed
from dtsm_dask.corpus.file_types import get_container_type, is_hidden
from dtsm_dask.corpus.parsing.delimited_text import (
    create_csv_reader,
    decode_utf8_text,
    unquote_cell,
)
from dtsm_dask.errors import EvaluationError, describe_io_error
from dtsm_dask.utils.urls import resolve_location

_DELIMITERS = "\t;,|"  # In order of precedence.
_SAMPLE_LINE_COUNT = 200
# The space after "#" is required, because "#word" is a hashtag or a column header.
_COMMENT_LINE = re.compile(r" *#+( |$)")
# Its quotation marks are tokens, which the token indices in other columns count.
_TOKENISED_QUOTATION = re.compile(r'" \S+( \S+){2,} "')


@dataclass(frozen=True)
class Row:
    """The cells of a row, and the number of its first line."""

    line_number: int
    cells: list[str]


def read_bytes(path: str) -> bytes:
    """Return the decompressed content of ``path``. A zip archive must contain exactly one file."""
    # fsspec.open would interpret square brackets in the path as a glob pattern.
    filesystem, file_path = resolve_location(path, EvaluationError)
    try:
        with filesystem.open(file_path, "rb") as file:
            stream = open_decompressed(file, file_path)
            if get_container_type(file_path) == "zip":
                return _read_single_member(stream)
            return bytes(stream.read())
    except Exception as error:  # Decompressors and object stores have no common exception class.
        reason = describe_io_error(error)
        raise EvaluationError(f"Cannot read {path}: {reason}.") from None


def _read_single_member(stream: IO[bytes]) -> bytes:
    """Return the content of the only non-hidden file in the zip archive ``stream``."""
    members = (
        (name, member)
        for name, member in iterate_zip_members(stream, 0, sys.maxsize)
        if not is_hidden(name)
    )
    name, member = next(members, ("", None))
    if member is None:
        raise ValueError("the archive contains no file")
    content = bytes(open_decompressed(member, name).read())
    if next(members, None):
        raise ValueError(
            f"the archive contains several files; select one with zip://{name}::ARCHIVE"
        )
    return content


def read_rows(path: str) -> list[Row]:
    """Return the rows of ``path``, without comments, blank rows and leading empty columns.

    Whitespace is collapsed, and a row has no trailing empty cells.
    """
    text_stream = io.StringIO(read_text(path), newline=None)
    lines = ["\n" if _COMMENT_LINE.match(line) else line for line in text_stream]
    raw_rows = iterate_raw_rows(path, lines, detect_delimiter(lines))
    rows = [row for row in map(_trim_row, raw_rows) if row.cells]
    first_column = min(
        (next(index for index, cell in enumerate(row.cells) if cell) for row in rows), default=0
    )
    return [Row(row.line_number, row.cells[first_column:]) for row in rows]


def read_text(path: str) -> str:
    """Return the decompressed and decoded content of ``path``."""
    if path.lower().endswith((".rda", ".rdata")):
        raise EvaluationError(
            f"{path} is an R data file. Convert it to CSV in R with load() and write.csv()."
        )
    if path.endswith(".preprocessed"):  # The SemEval 2007 test set has a stray Latin-1 byte.
        return read_bytes(path).decode("utf-8-sig", "replace")
    return decode_table_text(path, read_bytes(path))


def decode_table_text(path: str, content: bytes) -> str:
    text = decode_utf8_text(content)
    if text is None:
        raise EvaluationError(f"{path} is not UTF-8 text. Save it as CSV or TSV in UTF-8.")
    return text


def detect_delimiter(lines: list[str]) -> str | None:
    """Return the first delimiter that most sampled lines contain, or None for whitespace."""
    sample = [line.strip(" \n") for line in lines if line.strip()][:_SAMPLE_LINE_COUNT]
    for delimiter in _DELIMITERS:
        if 2 * sum(delimiter in line for line in sample) > len(sample):
            return delimiter
    return None


def iterate_raw_rows(path: str, lines: list[str], delimiter: str | None) -> Iterator[Row]:
    """Yield every row of ``lines``, with its cells unquoted but otherwise unchanged."""
    if delimiter in (None, "\t"):
        # csv.reader would merge rows here, because sentences in TSV contain unbalanced quotes.
        for line_number, line in enumerate(lines, 1):
            cells = line.removesuffix("\n").split(delimiter)
            yield Row(line_number, [*map(_unquote_tsv_cell, cells)])
        return
    reader = create_csv_reader(lines, delimiter, strict=False)
    line_number = 1
    try:
        for cells in reader:
            row_lines = lines[line_number - 1 : reader.line_num]
            if any("\n" in cell for cell in cells):
                _require_closed_quotes(row_lines, delimiter)
            # `reader` drops leading spaces, so that it can find an opening quote after them.
            raw_cells = next(csv.reader(row_lines, delimiter=delimiter))
            is_equivalent = [c.lstrip(" ") for c in raw_cells] == [c.lstrip(" ") for c in cells]
            yield Row(line_number, raw_cells if is_equivalent else cells)
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise EvaluationError(f"{path}, line {line_number}: {error}.") from None


def _require_closed_quotes(row_lines: list[str], delimiter: str) -> None:
    """Raise ``csv.Error`` if a row has several lines only because of a stray quotation mark."""
    try:
        next(create_csv_reader(row_lines, delimiter, strict=True))
    except csv.Error:
        raise csv.Error("a quotation mark is not closed") from None


def _unquote_tsv_cell(cell: str) -> str:
    if _TOKENISED_QUOTATION.fullmatch(cell.strip()):
        return cell
    return unquote_cell(cell.strip(), default=cell)


def _trim_row(row: Row) -> Row:
    cells = [" ".join(cell.split()) for cell in row.cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(row.line_number, cells)

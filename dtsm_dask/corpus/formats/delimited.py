"""CSV and TSV with a header and a text column. Rows are converted to JSON Lines for parsing."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, product, starmap
from typing import Self

from dtsm_dask.corpus.formats.base import (
    MAX_SENTENCE_BYTES,
    NOT_UTF8_MESSAGE,
    ParseError,
    ReadOptions,
    UnsupportedFormatError,
)
from dtsm_dask.corpus.formats.jsonl import JsonLinesReader, choose_text_column
from dtsm_dask.corpus.formats.vertical import VerticalReader
from dtsm_dask.corpus.parsing.csv_field_limit import raise_field_size_limit
from dtsm_dask.corpus.parsing.delimited_text import (
    create_csv_reader,
    has_unclosed_quote,
    unquote_cell,
)

_SUFFIXES = ("csv", "tsv")
_DELIMITERS = "\t,;|"
_MAX_SAMPLE_ROWS = 20
_CHUNK_BYTES = 1 << 18
# Two words, or four CJK characters, because Chinese and Japanese do not use spaces.
_MULTIPLE_WORDS = re.compile(r"\S\s+\S|[\u3000-\u9fff]{4}")


@dataclass(frozen=True)
class _Header:
    """A header row. The ``line_index`` lines before it, such as a title, are skipped."""

    line_index: int
    delimiter: str
    column_names: tuple[str, ...]

    @classmethod
    def from_sample(cls, sample: str, text_column: str) -> Self | None:
        """Return the first header that contains ``text_column`` (ignoring case), or None."""
        lines = _split_lines(sample)
        for line_index, delimiter in product(range(_MAX_SAMPLE_ROWS), _DELIMITERS):
            names = _strip_cells(_read_csv_row(lines[line_index:], delimiter, strict=False))
            if text_column.lower() in map(str.lower, names):
                # If an earlier line has as many cells, this line is a data row.
                preceding_counts = (
                    _count_non_empty_cells(line.split(delimiter)) for line in lines[:line_index]
                )
                if max(preceding_counts, default=0) < _count_non_empty_cells(names):
                    return cls(line_index, delimiter, names)
        return None

    def parse_records(self, lines: Iterable[str]) -> Iterator[dict[str, str]]:
        """Yield each data row by column name. ``lines`` starts at the first line of the file."""
        line_pairs = islice(enumerate(pairwise(chain(lines, [""])), 1), self.line_index, None)
        column_count = len(self.column_names)
        for line_number, (line, next_line) in line_pairs:
            try:
                # A multi-line row consumes its continuation lines from `line_pairs`.
                row = self._split_tsv_line(line, next_line) or _read_csv_row(
                    chain([line], (continuation for _, (continuation, _) in line_pairs)),
                    self.delimiter,
                )
                # Concatenated files repeat the header.
                if not _count_non_empty_cells(row) or _strip_cells(row) == self.column_names:
                    continue
                missing_names, surplus_cells = self.column_names[len(row) :], row[column_count:]
                if _count_non_empty_cells(missing_names) or _count_non_empty_cells(surplus_cells):
                    raise csv.Error(f"expected {column_count} cells, found {len(row)}")
            except csv.Error as error:
                raise ParseError(
                    f"the row at line {line_number} is malformed ({error}). Check its quoting, "
                    "and that the header names every column."
                ) from None
            yield dict(zip(self.column_names, row, strict=False))

    def _split_tsv_line(self, line: str, next_line: str) -> list[str] | None:
        """Return the cells of ``line`` if it is a complete TSV row, and None otherwise.

        Some TSV files quote cells as CSV does; in others, quotation marks are literal text. A line
        with the header's tab count is therefore a complete row, unless its last cell has an
        unclosed quote and ``next_line`` does not have that tab count.
        """
        if self.delimiter != "\t":
            return None
        cells = line.rstrip("\r\n").split("\t")
        tab_count = len(self.column_names) - 1
        if len(cells) != tab_count + 1:
            return None
        if (
            has_unclosed_quote(cells[-1])
            and next_line
            and not 0 < next_line.count("\t") == tab_count
        ):
            return None
        return [unquote_cell(cell, default=cell.lstrip(" ")) for cell in cells]


@dataclass(frozen=True)
class DelimitedReader(JsonLinesReader):
    header: _Header = _Header(0, ",", ())

    is_splittable = False  # A newline may be inside a quoted cell.
    has_line_numbers = False

    @classmethod
    def can_read_file(cls, sample: str, suffix: str, options: ReadOptions) -> bool:
        """Accept every non-vertical CSV or TSV file, so that none is read as plain text."""
        if suffix not in _SUFFIXES or not sample.strip():
            return False
        return not VerticalReader.detect_format(sample) or bool(cls._infer_reader(sample, options))

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        if reader := cls._infer_reader(sample, options):
            return reader
        if "\ufffd" in sample[:-1]:  # The sample may end inside a character.
            raise UnsupportedFormatError(f"the file {NOT_UTF8_MESSAGE}")
        first_line = sample.lstrip().partition("\n")[0]
        raise UnsupportedFormatError(
            f"the table has no text column named {options.text_column or 'text'!r}. Its first "
            f"line is {first_line[:200]!r}. Set `text_column` (--text-column) to a name in the "
            "header, add a header, or read the file as plain text with `--format text`."
        )

    @classmethod
    def _infer_reader(cls, sample: str, options: ReadOptions) -> Self | None:
        """Return a reader for ``sample``, or None if it has no header with a text column."""
        records: list[dict[str, str]] = []
        with raise_field_size_limit(MAX_SENTENCE_BYTES):
            header = _Header.from_sample(sample, (options.text_column or "text").strip())
            if header is None:
                return None
            text_column = choose_text_column(header.column_names, [], options.text_column)
            # The sample may end inside a row. `transform_chunks` reports actual errors.
            with suppress(ParseError):
                records.extend(islice(header.parse_records(_split_lines(sample)), _MAX_SAMPLE_ROWS))
        # A column named `text` may instead contain file names, or one token per row.
        texts = [text for record in records if (text := record[text_column])]
        multiword_count = sum(bool(_MULTIPLE_WORDS.search(text)) for text in texts)
        if not options.text_column and 2 * multiword_count < len(texts):
            return None
        if header.column_names.count(text_column) > 1:
            raise ParseError(f"the header has duplicate columns named {text_column!r}. Rename one.")
        return replace(cls.from_records(records, text_column, options.language), header=header)

    def transform_chunks(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Convert the rows to chunks of JSON Lines. The last chunk may be empty."""
        lines = (line for chunk in chunks for line in chunk.splitlines(keepends=True))
        records = self.header.parse_records(starmap(_decode_line, enumerate(lines, 1)))
        while True:
            json_chunk = _encode_next_chunk(records)
            yield json_chunk
            if len(json_chunk) <= _CHUNK_BYTES:
                return


def _encode_next_chunk(records: Iterator[dict[str, str]]) -> bytes:
    """Encode ``records`` as JSON Lines until they are exhausted or exceed ``_CHUNK_BYTES``."""
    buffer = bytearray()
    # The limit is raised per chunk, so that it is restored while the caller is suspended.
    with raise_field_size_limit(MAX_SENTENCE_BYTES):
        for record in records:
            buffer += json.dumps(record).encode() + b"\n"
            if len(buffer) > _CHUNK_BYTES:
                break
    return bytes(buffer)


def _read_csv_row(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> list[str]:
    """Parse one row, consuming only the lines that it spans."""
    return next(create_csv_reader(lines, delimiter, strict=strict), [])


def _strip_cells(cells: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(str.strip, cells))


def _decode_line(line_number: int, line: bytes) -> str:
    try:
        return line.decode().removeprefix("\ufeff").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise ParseError(f"line {line_number} {NOT_UTF8_MESSAGE}") from None


def _split_lines(sample: str) -> list[str]:
    return [line + "\n" for line in sample.split("\n")]


def _count_non_empty_cells(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)

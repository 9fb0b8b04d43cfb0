"""Read a user's CSV or TSV file of stimuli, and write it again with more columns."""

import codecs
import csv
import io
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.datasets.delimited import (
    Row,
    decode_table_text,
    detect_delimiter,
    iterate_raw_rows,
    read_bytes,
)
from dtsm_dask.model.stimulus_columns import is_number, match_column_names, select_columns
from dtsm_dask.utils.spreadsheets import escape_multiline_cell

OUTPUT_SUFFIXES = (".csv", ".tsv", ".parquet")

_MAX_TITLE_ROWS = 20
_DECIMAL_COMMA = re.compile(r"\s*-?\d+,\d+\s*")
_DELIMITER_DECLARATION = re.compile(r"sep=(.)\n")  # Excel's convention.


@dataclass(frozen=True)
class StimulusFile:
    """The cells of a file, as strings.

    Attributes
    ----------
    table
        The rows after the header, including empty ones.
    columns
        The names of the columns to score.
    title_rows
        The rows before the header.
    has_header
        If False, the columns of ``table`` are named by their numbers, from 1.
    """

    table: pd.DataFrame
    columns: list[str | None]
    title_rows: list[list[str]]
    delimiter: str
    has_header: bool
    has_byte_order_mark: bool

    @classmethod
    def from_path(
        cls,
        path: str,
        columns: Sequence[str | None] | None,
        vocabulary: Container[str],
        *,
        has_header: bool,
    ) -> Self:
        """Read ``path``. ``vocabulary`` is used to detect a first row that may be data."""
        content = read_bytes(path)
        lines = list(io.StringIO(decode_table_text(path, content), newline=None))
        declaration = _DELIMITER_DECLARATION.fullmatch(lines[0]) if lines else None
        if declaration:
            lines[0] = "\n"
        delimiter = declaration[1] if declaration else _choose_delimiter(path, lines, columns)
        rows = list(iterate_raw_rows(path, lines, delimiter))[bool(declaration) :]
        if not any(map(_count_filled_cells, rows)):
            raise EvaluationError(f"{path} is empty.")
        if has_header:
            header_index = _find_header_index(rows, columns)
            title_rows, (header, *rows) = rows[:header_index], rows[header_index:]
            names = header.cells
        else:
            column_count = max(len(row.cells) for row in rows)
            title_rows, names = [], [str(number + 1) for number in range(column_count)]
        records = [_pad_cells(path, row, len(names)) for row in rows]
        cells_by_column = [[record[i] for record in records] for i in range(len(names))]
        indices = select_columns(names, cells_by_column, columns)
        scored_names = [None if index is None else names[index] for index in indices]
        is_inferred = has_header and not match_column_names(names, columns)
        if is_inferred and (
            any(map(is_number, names)) or any(str(name) in vocabulary for name in scored_names)
        ):
            raise EvaluationError(
                f"{path}: the first row ({', '.join(names):.200}) may be a header or data. Pass "
                f"--columns {','.join(map(str, scored_names)):.200} or --no-header."
            )
        return cls(
            pd.DataFrame(records, columns=names, dtype=object),
            scored_names,
            [row.cells for row in title_rows],
            delimiter,
            has_header,
            content.startswith(codecs.BOM_UTF8),
        )

    def serialise_scores(self, scores: pd.DataFrame, suffix: str) -> bytes:
        """Return ``scores``, which extends ``table``, as a file with one of ``OUTPUT_SUFFIXES``."""
        if suffix == ".parquet":
            return bytes(rename_duplicate_columns(scores).to_parquet(index=False))
        delimiter = "," if self.delimiter == "\t" else self.delimiter
        text = self.format_scores(scores, "\t" if suffix == ".tsv" else delimiter)
        return text.encode("utf-8-sig" if self.has_byte_order_mark else "utf-8")

    def format_scores(self, scores: pd.DataFrame, delimiter: str) -> str:
        """Return ``scores`` as delimited text, with the decimal separator of the input."""
        has_decimal_comma = self.delimiter != "," and any(
            _DECIMAL_COMMA.fullmatch(cell) for cell in self.table.to_numpy().flat
        )

        def format_cell(value: Any) -> str:
            if isinstance(value, str):
                return value if is_number(value) else escape_multiline_cell(value)
            if pd.isna(value):
                return ""
            text = f"{value:.6g}" if isinstance(value, float) else str(value)
            return text.replace(".", ",") if has_decimal_comma else text

        rows = scores.to_numpy(object).tolist()
        column_count = self.table.shape[1]
        for row in rows:
            if not any(map(str.strip, row[:column_count])):  # A separator, not a stimulus.
                row[-1] = ""
        header = [list(scores.columns)] if self.has_header else []
        stream = io.StringIO()
        writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
        writer.writerows(map(format_cell, row) for row in [*self.title_rows, *header, *rows])
        return stream.getvalue()


def rename_duplicate_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Append its number to each repeated column name, as Parquet and JSON objects require."""
    names = [
        f"{name}_{number}" if is_repeated else name
        for number, (name, is_repeated) in enumerate(
            zip(table.columns, table.columns.duplicated(), strict=True), 1
        )
    ]
    return table.set_axis(names, axis="columns")


def _choose_delimiter(path: str, lines: list[str], columns: Sequence[str | None] | None) -> str:
    """Return the delimiter at which a leading line splits into known names, or else the usual."""
    for line in lines[:_MAX_TITLE_ROWS]:
        for delimiter in "\t;,|":
            if match_column_names(line.split(delimiter), columns):
                return delimiter
    if (detected_delimiter := detect_delimiter(lines)) is None and any(map(str.strip, lines)):
        raise EvaluationError(f"{path} has no columns. Separate them by commas or tabs.")
    return detected_delimiter or ","


def _count_filled_cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _find_header_index(rows: Sequence[Row], columns: Sequence[str | None] | None) -> int:
    """Return the first row with known names, or else the first that is not a title."""
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if match_column_names(row.cells, columns):
            return index
    return next((index for index, row in enumerate(rows) if _count_filled_cells(row) > 1), 0)


def _pad_cells(path: str, row: Row, column_count: int) -> list[str]:
    if any(map(str.strip, row.cells[column_count:])):
        raise EvaluationError(
            f"{path}, line {row.line_number}: expected {column_count} cells, found "
            f"{len(row.cells)}. Quote the cells that contain the delimiter, or name every column."
        )
    return row.cells[:column_count] + [""] * (column_count - len(row.cells))

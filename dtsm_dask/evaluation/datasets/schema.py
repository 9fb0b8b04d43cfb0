"""Declarative schemas of gold files, matched to a file by column header or by column order."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.datasets.cell_parsers import normalise_name, parse_label, parse_text
from dtsm_dask.evaluation.datasets.delimited import Row, read_rows
from dtsm_dask.evaluation.datasets.items import Item
from dtsm_dask.utils.urls import get_file_name

type Record = dict[str, Any]
"""A row's parsed cells by key, plus ``path``, ``file``, ``line``, ``section``, ``extra_cells``."""

type RecordsConverter = Callable[[list[Record]], list[Item]]

_MISSING_VALUE_MARKERS = ("na", "nan", "inf", "null", "none")
_FREE_TEXT_PARSERS = (parse_text, parse_label, str)
_NUMBERED_NAME = re.compile(r"[^\W\d]+ ?\d+")
_MAX_TITLE_ROWS = 3
_HEADER_CANDIDATE_COUNT = 3  # Rows after the titles that are searched for a header.
_SAMPLE_ROW_COUNT = 20


@dataclass(frozen=True)
class Column:
    """A column of a gold file.

    Attributes
    ----------
    headers
        The accepted headers, separated by spaces, in order of precedence.
    parse
        The cell parser; see ``cell_parsers``.
    is_optional
        Whether the column may be absent, and its cells empty.
    is_repeated
        Whether numbered repetitions may follow, which become a record's ``extra_cells``.
    """

    headers: str
    parse: Callable[[str], Any] = parse_text
    is_optional: bool = False
    is_repeated: bool = False

    @property
    def name(self) -> str:
        """The canonical header, which messages use."""
        return self.headers.split()[0]

    def find_index(self, header: Sequence[str]) -> int | None:
        """Return the index of this column in ``header``, or None if it is absent."""
        cells = [normalise_name(cell) for cell in header]
        accepted_names = map(normalise_name, self.headers.split())
        return next((cells.index(name) for name in accepted_names if name in cells), None)


@dataclass(frozen=True, eq=False)
class DatasetSchema:
    """The format of a gold file.

    Attributes
    ----------
    columns
        The columns by record key, in the order of a file without a header.
    convert_records
        Converts all records of a file to items.
    dataset_name
        The public data set that has this format, which messages name instead of the columns.
    requires_header
        Whether the schema is matched only by header, never by column order.
    has_extra_columns
        Whether a row may have more cells than the header or ``columns``.
    section_prefix
        The character that starts a section heading. Each section becomes an item group.
    """

    columns: Mapping[str, Column]
    convert_records: RecordsConverter
    dataset_name: str = ""
    requires_header: bool = False
    has_extra_columns: bool = False
    section_prefix: str | None = None

    def __str__(self) -> str:
        """Return a phrase that completes "the columns", for error messages and ``--help``."""
        if self.dataset_name:
            return f"of {self.dataset_name}"
        names = [
            f"[{column.name}]" if column.is_optional else column.name
            for column in self.columns.values()
        ]
        columns = f"`{', '.join(names)}{', ...' if self.has_extra_columns else ''}`"
        return f"{columns} with a header" if self.requires_header else columns


@dataclass(frozen=True)
class GoldSet:
    """The items of a gold file or directory. ``notes`` report skipped rows and columns."""

    schema: DatasetSchema
    items: list[Item]
    notes: list[str]


@dataclass(frozen=True)
class _SchemaMatch:
    """The position of a schema's columns in one file. ``header`` is empty if matched by order."""

    schema: DatasetSchema
    column_indices: Mapping[str, int]
    column_count: int
    first_data_row: int
    header: Sequence[str] = ()

    @cached_property
    def ignored_columns(self) -> dict[int, str]:
        """By index, the extra headers that are not repetitions of the schema's repeated column."""
        return {
            index: name
            for column in self.schema.columns.values()
            if column.is_repeated
            for index, name in enumerate(self.header)
            if index not in self.column_indices.values()
            and column.find_index([re.sub(r"\d", "", name)]) is None
        }

    def parse_row(self, row: Row) -> Record:
        """Return the record of ``row``, or raise ``ValueError`` that describes the invalid cell."""
        if len(row.cells) > self.column_count and not self.schema.has_extra_columns:
            raise ValueError(f"it has {len(row.cells)} columns, not {self.column_count}")
        assigned_indices = {*self.column_indices.values(), *self.ignored_columns}
        extra_cells = [
            cell for index, cell in enumerate(row.cells) if cell and index not in assigned_indices
        ]
        record: Record = {"line": row.line_number, "extra_cells": extra_cells}
        for key, column in self.schema.columns.items():
            index = self.column_indices.get(key, len(row.cells))
            cell = row.cells[index] if index < len(row.cells) else ""
            try:
                record[key] = column.parse(cell) if cell or not column.is_optional else ""
            except ValueError as error:
                description = f"{cell[:40]!r}, not {error}" if cell else "missing"
                raise ValueError(f"{column.name} is {description}") from None
        return record

    def is_valid_row(self, row: Row) -> bool:
        try:
            self.parse_row(row)
        except ValueError:
            return False
        return True

    def has_typed_value(self, row: Row) -> bool:
        """Return whether a numeric or categorical column has a value or a missing-value marker.

        Such a row is data rather than a header, even if it is otherwise invalid.
        """
        for column, cell in zip(self.schema.columns.values(), row.cells, strict=False):
            if column.parse not in _FREE_TEXT_PARSERS:
                with suppress(ValueError):
                    is_missing = normalise_name(cell) in _MISSING_VALUE_MARKERS
                    return is_missing or column.parse(cell) is not None
        return False


def read_gold_file(
    path: str, schemas: Sequence[DatasetSchema], gold_column: str | None = None
) -> GoldSet:
    """Read the gold file ``path`` with the best match of ``schemas``, preferring earlier ones.

    ``gold_column`` is the header of a column that replaces the schema's gold column. Raise
    ``EvaluationError`` if the file is unreadable, has no items or has an invalid row.
    """
    hint = f"Expected the columns {', or '.join(map(str, schemas))}."
    rows, sections_by_line = _extract_sections(read_rows(path), schemas)
    if not rows:
        raise EvaluationError(f"{path} has no items. {hint}")
    match = _match_by_header(rows, schemas, gold_column)
    if match is None:
        if gold_column:
            raise EvaluationError(f"{path} has no header with a column {gold_column!r}. {hint}")
        match = _match_by_order(rows, [schema for schema in schemas if not schema.requires_header])
    records, file_name = [], get_file_name(path)
    for row in rows[match.first_data_row :]:
        location = {"path": path, "file": file_name, "section": sections_by_line[row.line_number]}
        try:
            records.append(match.parse_row(row) | location)
        except ValueError as error:
            raise EvaluationError(f"{path}, line {row.line_number}: {error}. {hint}") from None
    try:
        items = match.schema.convert_records(records)
    except EvaluationError as error:
        raise EvaluationError(f"{path}, {error}. {hint}") from None
    if not items:
        raise EvaluationError(f"{path} has no items. {hint}")
    return GoldSet(match.schema, items, _describe_skipped_input(rows, match))


def _describe_skipped_input(rows: list[Row], match: _SchemaMatch) -> list[str]:
    """Return a note for each title, unrecognised header and ignored column."""
    skipped_row_count = match.first_data_row - 1 if match.header else match.first_data_row
    row_notes = [
        f"Line {row.line_number} was skipped as a heading: {' '.join(row.cells)[:60]}"
        for row in rows[:skipped_row_count]
    ]
    column_notes = [
        f"The column {name!r} was ignored." for name in match.ignored_columns.values() if name
    ]
    return row_notes + column_notes


def _extract_sections(
    rows: list[Row], schemas: Sequence[DatasetSchema]
) -> tuple[list[Row], dict[int, str]]:
    """Return ``rows`` without section headings, and each row's section name by line number."""
    prefixes = tuple(schema.section_prefix for schema in schemas if schema.section_prefix)
    section, sections_by_line = "", {}
    for row in rows:
        if row.cells[0].startswith(prefixes):
            section = " ".join(row.cells)[1:].strip()
        else:
            sections_by_line[row.line_number] = section
    return [row for row in rows if row.line_number in sections_by_line], sections_by_line


def _count_title_rows(rows: list[Row]) -> int:
    """Return the number of leading single-cell rows, or 0 if it exceeds ``_MAX_TITLE_ROWS``."""
    for index, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        if sum(map(bool, row.cells)) > 1:
            return index
    return 0


def _find_column_indices(columns: Mapping[str, Column], header: Sequence[str]) -> dict[str, int]:
    """Return the index of each of ``columns`` that ``header`` contains, by key."""
    return {
        key: index
        for key, column in columns.items()
        if (index := column.find_index(header)) is not None
    }


def _match_by_header(
    rows: list[Row], schemas: Sequence[DatasetSchema], gold_column: str | None
) -> _SchemaMatch | None:
    """Match the first schema whose required columns are all named in one of the leading rows."""
    overrides = {}
    if gold_column:
        overrides["gold"] = Column(normalise_name(gold_column))
        schemas = [schema for schema in schemas if "gold" in schema.columns]
    for row_index, row in enumerate(rows[: _count_title_rows(rows) + _HEADER_CANDIDATE_COUNT]):
        for schema in schemas:
            columns = {**schema.columns, **overrides}
            indices = _find_column_indices(columns, row.cells)
            if all(key in indices or column.is_optional for key, column in columns.items()):
                match = _SchemaMatch(schema, indices, len(row.cells), row_index + 1, row.cells)
                # A row that follows valid data is data too, even if its words equal the headers.
                if not any(map(match.is_valid_row, rows[:row_index])):
                    return match
    return None


def _match_by_order(rows: list[Row], schemas: Sequence[DatasetSchema]) -> _SchemaMatch:
    """Match the schema that parses the most sampled rows, and skip an unrecognised header."""
    title_count = _count_title_rows(rows)
    sample = rows[title_count : title_count + _SAMPLE_ROW_COUNT]
    candidates = [
        _SchemaMatch(
            schema,
            column_indices={key: index for index, key in enumerate(schema.columns)},
            column_count=len(schema.columns),
            first_data_row=title_count,
        )
        for schema in schemas
    ]
    match = max(candidates, key=lambda candidate: sum(map(candidate.is_valid_row, sample)))
    if not _has_unrecognised_header(sample, match) and not _has_column_names(sample, match):
        return match
    # Recognised headers take precedence; the other columns fill the remaining indices in order.
    named_indices = _find_column_indices(match.schema.columns, sample[0].cells)
    free_indices = (index for index in count() if index not in named_indices.values())
    indices = {
        key: named_indices[key] if key in named_indices else next(free_indices)
        for key in match.schema.columns
    }
    return _SchemaMatch(match.schema, indices, match.column_count, title_count + 1)


def _has_unrecognised_header(rows: list[Row], match: _SchemaMatch) -> bool:
    """Return whether the first of ``rows`` is a header rather than valid or invalid data."""
    first_row = rows[0]
    names = [first_row.cells[0].lstrip("#"), *first_row.cells[1:]]
    return (
        len(rows) > 1
        and not match.is_valid_row(first_row)
        and not match.has_typed_value(first_row)
        and len(first_row.cells) >= len(rows[1].cells)
        and all(name[:1].isalpha() for name in names)
    )


def _has_column_names(rows: list[Row], match: _SchemaMatch) -> bool:
    """Return whether the first of ``rows`` is a header, although it is valid as a row of words.

    It is if two of its cells name a column or are numbered alike, as ``d1`` and ``d2`` are.
    """

    def count_names(row: Row) -> int:
        stems = [re.sub(r"\d+$", "", cell) for cell in row.cells if _NUMBERED_NAME.fullmatch(cell)]
        named_indices = _find_column_indices(match.schema.columns, row.cells).values()
        return len(set(named_indices)) + sum(stems.count(stem) > 1 for stem in stems)

    is_header = [count_names(row) >= 2 for row in rows]
    return (
        len(rows) > 1
        and is_header[0]
        and not any(is_header[1:])
        and (not match.has_typed_value(rows[0]))
    )

"""Recognise the column layout of a file in the CoNLL family."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from dtsm_dask.corpus.formats.base import get_leading_lines
from dtsm_dask.corpus.formats.vertical_columns import (
    ColumnNames,
    has_tagged_columns,
    parse_declared_columns,
    resolve_column_names,
)

type _Rows = Sequence[Sequence[str]]

_CONLLU_COLUMNS = ("index", "form", "lemma", "pos", "tag", "_", "head", "relation", "_", "_")
_CONLL_2008_COLUMNS = ("index", "form", "lemma", "tag", "_", "_", "_", "_", "head", "relation")
# CoNLL-2009 has a gold column and then a predicted column for each of these fields.
_CONLL_2009_FIELDS = frozendict(lemma=2, tag=4, head=8, relation=10)
_CONLL_2009_MIN_COLUMNS = 12
_CONLL_2012_COLUMNS = ("_", "_", "_", "form", "tag")
_TOKEN_ID = re.compile(r"\d[-.\d]*")
_NON_TOKEN_LINE = re.compile(r"\n(#|-DOCSTART-).*")
_MAX_WIDTH_LINES = 12
_MAX_SAMPLE_CHARACTERS = 1 << 15


@dataclass(frozen=True)
class ConllLayout:
    """The columns of a file.

    Attributes
    ----------
    column_names
        The columns that every token line has.
    is_space_separated
        Whether any run of whitespace separates columns, rather than each tab.
    has_further_columns
        Whether lines may have more columns, such as one per predicate of the sentence.
    first_index
        The ID of a sentence's first token.
    """

    column_names: ColumnNames
    is_space_separated: bool = False
    has_further_columns: bool = False
    first_index: int = 1

    @property
    def has_index(self) -> bool:
        return self.column_names[0] == "index"

    def describe_line(self) -> str:
        """Describe a valid token line, for error messages."""
        return (
            f"a CoNLL line with {'at least ' * self.has_further_columns}{len(self.column_names)} "
            f"{'space' if self.is_space_separated else 'tab'}-separated columns"
            f"{' and a numeric ID' * self.has_index}"
        )


def has_conll_layout(sample: str) -> bool:
    """Return whether ``sample`` is in the CoNLL family, rather than vertical or plain text."""
    lines = _get_token_lines(sample)
    # A fast exit for prose, whose consecutive lines differ in their number of words.
    widths = [len(line.split()) for line in lines[:_MAX_WIDTH_LINES]]
    equal_count = sum(first == second for first, second in pairwise(widths))
    if "\t" not in sample and 3 * equal_count < len(widths) - 1:
        return False
    # A file with CoNLL columns and structural tags is vertical text.
    if any(re.fullmatch(r"<[/!\w][^\t]*>", line) for line in lines):
        return False
    if re.search(r"(?m)^#\s*global\.columns\s*=", sample[:_MAX_SAMPLE_CHARACTERS]):
        return True
    rows, is_space_separated = _split_rows(lines)
    if _is_conll_2012(rows) or _is_dependency_table(rows, is_space_separated):
        return True
    has_blank_line = bool(re.search(r"\S *\n *\n", sample))
    return is_space_separated and has_blank_line and has_tagged_columns(lines, None)


def infer_layout(sample: str, columns_setting: str | None) -> ConllLayout:
    """Return the layout of ``sample``. ``columns_setting`` applies unless it is a standard one."""
    rows, is_space_separated = _split_rows(_get_token_lines(sample))
    column_names, has_further_columns = parse_declared_columns(sample), False
    if column_names is None:
        column_names = _find_standard_columns(rows, is_space_separated)
        has_further_columns = column_names is not None and (
            column_names != _CONLLU_COLUMNS or sum(any(row[10:]) for row in rows) > len(rows) / 10
        )
    if column_names is None:
        column_names = resolve_column_names(rows, columns_setting)
        if _is_dependency_table(rows, is_space_separated) and column_names[0] == "_":
            column_names = ("index", *column_names[1:])
        has_further_columns = len(set(map(len, rows))) > 1 and column_names[0] == "index"
        if has_further_columns:
            last_index = max(index for index, name in enumerate(column_names) if name != "_")
            column_names = column_names[: last_index + 1]
    first_index = 0 if rows and rows[0][0] == "0" else 1
    return ConllLayout(column_names, is_space_separated, has_further_columns, first_index)


def _get_token_lines(sample: str) -> list[str]:
    if len(sample) > _MAX_SAMPLE_CHARACTERS:
        sample = sample[:_MAX_SAMPLE_CHARACTERS].rpartition("\n")[0]
    return get_leading_lines(_NON_TOKEN_LINE.sub("", "\n" + sample))


def _split_rows(lines: Sequence[str]) -> tuple[_Rows, bool]:
    """Return the cells of ``lines``, and whether they are separated by spaces."""
    is_space_separated = 2 * sum("\t" in line for line in lines) < len(lines)
    separator = None if is_space_separated else "\t"
    return [line.split(separator) for line in lines if line.strip()], is_space_separated


def _is_dependency_table(rows: _Rows, is_space_separated: bool) -> bool:
    """Return whether most ``rows`` have an ID and at least the ten columns of CoNLL-U."""
    token_rows = [row for row in rows if len(row) >= 10 and _TOKEN_ID.fullmatch(row[0])]
    if not 2 * len(token_rows) >= len(rows) > 0:
        return False
    # Numbered sentences have such rows too, as have tables of records.
    if is_space_separated:
        return sum("_" in row for row in token_rows) > 0.8 * len(token_rows)
    word_rows = [row for row in token_rows if all(cell.count(" ") < 3 for cell in row[:9])]
    return 2 * len(word_rows) >= len(rows)


def _is_conll_2012(rows: _Rows) -> bool:
    """Return whether ``rows`` are from OntoNotes, with a document, a part and a word number."""
    match_count = sum(
        len(row) > 5 and (row[1] + row[2]).isdigit() and "*" in row[5] for row in rows
    )
    return 2 * match_count > len(rows)


def _find_standard_columns(rows: _Rows, is_space_separated: bool) -> ColumnNames | None:
    """Return the columns of the shared task whose layout ``rows`` have, or None."""
    if not rows:
        return _CONLLU_COLUMNS
    if _is_conll_2012(rows):
        return _CONLL_2012_COLUMNS
    if not _is_dependency_table(rows, is_space_separated):
        return None
    word_rows = [row for row in rows if len(row) >= 10 and row[0].isdigit()]
    column_count = Counter(map(len, word_rows)).most_common(1)[0][0] if word_rows else 10

    def has_heads(column: int) -> bool:
        return 2 * sum(row[column].isdigit() for row in word_rows) > len(word_rows)

    if column_count == 10 or (has_heads(6) and not has_heads(1)):
        return _CONLLU_COLUMNS
    if has_heads(8) and all(row[9] != "_" and not row[9].isdigit() for row in word_rows):
        return _CONLL_2008_COLUMNS
    if column_count >= _CONLL_2009_MIN_COLUMNS and (has_heads(8) or has_heads(9)):
        names = ["index", "form"] + ["_"] * (_CONLL_2009_MIN_COLUMNS - 2)
        for name, column in _CONLL_2009_FIELDS.items():
            is_predicted = all(row[column : column + 1] == ["_"] for row in word_rows)
            names[column + is_predicted] = name
        return tuple(names)
    return None

"""Extract the entries of a word list, or of a table with a column of words."""

import re

_COMMENT_PATTERN = re.compile(r"^\s*[#|].*|\s[#|](\s.*|$)")  # Snowball's stop lists use "|".
_CELL_PATTERN = re.compile(r'(?:^|[,;\t])((?:"[^"]*"|[^,;\t])*)')
_NUMBER_PATTERN = re.compile(r"[-+]?\d[\d\s.,]*([eE][-+]?\d+)?")
_INTEGER_PATTERN = re.compile(r"\d{1,18}")
_WORD_HEADER_PATTERN = re.compile(r"(stop[ _-]?)?words?|lemmas?|terms?|phrases?", re.IGNORECASE)
_MAX_HEADER_SEARCH_ROWS = 10


def parse_word_list(text: str, *, is_table: bool) -> list[str]:
    """Split at newlines, commas, semicolons and tabs. ``#`` starts a comment."""
    lines = (_COMMENT_PATTERN.sub("", line) for line in text.replace("\ufeff", "").splitlines())
    rows = [row for row in map(_split_cells, lines) if any(row)]
    cells = _extract_word_cells(_drop_total_row(rows), is_table)
    return [
        entry for cell in cells if not _NUMBER_PATTERN.fullmatch(cell) for entry in cell.split(",")
    ]


def _split_cells(line: str) -> list[str]:
    return [_strip_quotes(cell) for cell in _CELL_PATTERN.findall(line)]


def _strip_quotes(cell: str) -> str:
    """Strip CSV quotes, and the quotes and brackets of a Python or JSON list literal."""
    return re.sub(r"^'(.+)'$", r"\1", cell.strip().strip('[]"').strip())


def _drop_total_row(rows: list[list[str]]) -> list[list[str]]:
    """Drop a last row labelled "total" or "sum", but only if it holds the sum of a column."""
    if not rows or rows[-1][0].lower().rstrip(":") not in ("total", "sum"):
        return rows
    *body_integers, last_integers = (
        {column: int(cell) for column, cell in enumerate(row) if _INTEGER_PATTERN.fullmatch(cell)}
        for row in rows
    )
    has_column_sum = any(
        value == sum(integers.get(column, 0) for integers in body_integers)
        for column, value in last_integers.items()
    )
    numeric_row_count = sum(map(bool, body_integers))
    return rows[:-1] if has_column_sum and numeric_row_count > 1 else rows


def _extract_word_cells(rows: list[list[str]], is_table: bool) -> list[str]:
    """Return the cells of the word column if a header row names one, and otherwise all cells.

    A header is the first row of a CSV or TSV file (``is_table``), or a row without numbers above
    rows that mostly have numbers. The second kind may follow a title.
    """
    has_number = [any(map(_NUMBER_PATTERN.fullmatch, row)) for row in rows]
    for i, row in enumerate(rows[:_MAX_HEADER_SEARCH_ROWS]):
        word_columns = [j for j, cell in enumerate(row) if _WORD_HEADER_PATTERN.fullmatch(cell)]
        is_above_numbers = len(row) > 1 and sum(has_number[i:]) > (len(rows) - i - 1) / 2
        if word_columns and not has_number[i] and (is_above_numbers or (is_table and i == 0)):
            column = word_columns[0]
            return [body_row[column] for body_row in rows[i + 1 :] if len(body_row) > column]
    return [cell for row in rows for cell in row]

"""Print results on stdout, as aligned columns or as JSON."""

import json
import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from dtsm_dask.model.parsed_query import QueryToken
from dtsm_dask.utils.formatting import escape_control_characters


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1))


def print_number(name: str, number: float, as_json: bool) -> None:
    if as_json:
        print_json({name: None if math.isnan(number) else number})
    else:
        click.echo(_format_cell(number))


def print_table(column_names: Sequence[str], rows: Sequence[Sequence[Any]], as_json: bool) -> None:
    """Print ``rows``. The header is printed only on a terminal, so a pipe receives only data."""
    if as_json:
        print_json([dict(zip(column_names, row, strict=True)) for row in rows])
        return
    cells = [[_format_cell(value) for value in row] for row in rows]
    has_header = sys.stdout.isatty()
    lines = align_columns([column_names, *cells] if has_header else cells)
    if has_header:
        click.secho(next(lines), bold=True)
    for line in lines:
        click.secho(line)


def print_query_notice(tokens: Sequence[QueryToken]) -> None:
    """Print on stderr the words of a query that were changed or dropped, if there are any."""
    changes = [
        f"{token} -> {term}" if status == "used" else f"{token} ({status})"
        for token, term, status in tokens
        if term != token.removeprefix("=") and any(map(str.isalnum, token))
    ]
    if changes:
        notice = f"Query words: {', '.join(dict.fromkeys(changes))}"
        click.echo(escape_control_characters(notice), err=True)


def align_columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield a line per row, with left-aligned columns that are separated by two spaces."""
    # Not `rich.table`, whose import would slow down the start of every query command.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths, strict=True)).rstrip()


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 0.01 <= abs(value) < 1e5 else f"{value:.3e}"
    return escape_control_characters(" ".join(value) if isinstance(value, list) else str(value))

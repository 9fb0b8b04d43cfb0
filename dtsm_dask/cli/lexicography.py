"""The commands that show corpus evidence."""

import shutil
import sys
from collections.abc import Sequence
from typing import Any

import click

from dtsm_dask.api import load
from dtsm_dask.cli.options import create_topn_option, json_option, model_argument, quiet_option
from dtsm_dask.cli.output import print_number, print_query_notice, print_table
from dtsm_dask.model.lexicography.corpus import ConcordanceLine
from dtsm_dask.model.lexicography.frames import Frame
from dtsm_dask.model.lexicography.phrases import Expression
from dtsm_dask.model.lexicography.sketches import RELATIONS, Collocation, CollocationContrast
from dtsm_dask.model.model import Model
from dtsm_dask.model.parsed_query import QueryToken
from dtsm_dask.progress import show_progress
from dtsm_dask.utils.formatting import escape_control_characters

_MIN_CONTEXT_WIDTH = 20

_documents_option = click.option(
    "--documents", metavar="FILTER", help="Search only some documents, such as type=NEWS."
)
_relation_option = click.option(
    "--relation", help="One relation, such as subject, object, modifier, prep_with or left."
)


@click.command()
@model_argument
@click.argument("query", nargs=-1, required=True)
@click.option(
    "--max-rows",
    "-n",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="The number of lines.",
)
@click.option("--all", "shows_all", is_flag=True, help="Show all lines.")
@click.option("--collocate", metavar="WORD", help="Show a collocation of the word's sketch.")
@_relation_option
@click.option("--frame", nargs=2, metavar="LEFT RIGHT", help="Show a frame of the word.")
@_documents_option
@json_option
def concordance(
    model: str,
    query: tuple[str, ...],
    max_rows: int,
    shows_all: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Show the corpus lines of a word, a phrase, a collocation or a frame."""
    loaded_model, text = load(model), " ".join(query)
    lines = loaded_model.lexicography.list_lines(text, None if shows_all else max_rows, **options)
    _print_notice(loaded_model, text, options["collocate"], *options["frame"] or ())
    if lines and not as_json and sys.stdout.isatty():
        _print_centred_lines(lines)
    else:
        _print_rows(ConcordanceLine._fields, lines, as_json, f"No line matches {text!r}.")


@click.command()
@model_argument
@click.argument("query", nargs=-1, required=True)
@_documents_option
@json_option
def frequency(model: str, query: tuple[str, ...], documents: str | None, as_json: bool) -> None:
    """Show how often a word or a phrase occurs in the corpus."""
    loaded_model, text = load(model), " ".join(query)
    count = loaded_model.get_frequency(text, documents=documents)
    _print_notice(loaded_model, text)
    print_number("frequency", count, as_json)


@click.command()
@model_argument
@click.argument("word")
@click.option("--versus", metavar="WORD", help="Show the difference from this word's sketch.")
@_relation_option
@create_topn_option(10)
@json_option
def sketch(
    model: str, word: str, versus: str | None, relation: str | None, topn: int, as_json: bool
) -> None:
    """Show a word's typical collocates in each grammatical relation."""
    loaded_model = load(model)
    queries = loaded_model.lexicography
    columns: Sequence[str]
    rows: Sequence[Collocation | CollocationContrast]
    if versus is None:
        columns, rows = Collocation._fields, queries.list_collocations(word, relation, topn)
    else:
        columns, rows = (
            CollocationContrast._fields,
            queries.list_contrasts(word, versus, relation, topn),
        )
    _print_notice(loaded_model, word, versus)
    if not as_json:
        ranks = {name: rank for rank, name in enumerate(RELATIONS)}
        rows = sorted(rows, key=lambda row: (ranks.get(row.relation, len(ranks)), row.relation))
    scope = f" in the relation {relation}" if relation else ""
    _print_rows(columns, rows, as_json, f"{word!r} has no collocate{scope}.")


@click.command()
@model_argument
@click.argument("word")
@create_topn_option(10)
@json_option
def frames(model: str, word: str, topn: int, as_json: bool) -> None:
    """Show a word's typical observed triples."""
    loaded_model = load(model)
    rows = loaded_model.lexicography.list_frames(word, topn)
    _print_notice(loaded_model, word)
    message = f"{word!r} is in no triple that reaches `min_count`. See `dtsm concordance`."
    _print_rows(Frame._fields, rows, as_json, message)


@click.command()
@model_argument
@create_topn_option(100)
@click.option("--min-count", type=click.IntRange(1), help="The minimum number of occurrences.")
@click.option("--names", is_flag=True, help="Rank capitalised phrases among the others.")
@quiet_option
@json_option
def phrases(
    model: str, topn: int, min_count: int | None, names: bool, quiet: bool, as_json: bool
) -> None:
    """Discover multiword expressions, ranked by association and compositionality."""
    with show_progress(not quiet):
        rows = load(model).lexicography.list_expressions(topn, min_count, names)
    _print_rows(
        Expression._fields, rows, as_json, "No phrase is frequent enough. Lower --min-count."
    )


def _print_rows(
    column_names: Sequence[str], rows: Sequence[Sequence[Any]], as_json: bool, empty_message: str
) -> None:
    if as_json:
        print_table(column_names, rows, as_json)
    elif rows:
        print_table(column_names, [["-" if x is None else x for x in row] for row in rows], as_json)
    if not rows:
        click.echo(escape_control_characters(empty_message), err=True)


def _print_centred_lines(lines: Sequence[ConcordanceLine]) -> None:
    """Align the matches in the middle of the terminal, and cut the contexts to its width."""
    cells = [ConcordanceLine(*map(escape_control_characters, line)) for line in lines]
    match_width = max(len(line.match) for line in cells)
    free_width = shutil.get_terminal_size().columns - match_width - 6
    name_width = min(max(len(line.document) for line in cells), max(free_width // 4, 1))
    width = max((free_width - name_width) // 2, _MIN_CONTEXT_WIDTH)
    for left, match, right, document in cells:
        styled_match = click.style(match.center(match_width), bold=True)
        name = click.style(document[-name_width:], dim=True)
        click.echo(f"{left[-width:]:>{width}}  {styled_match}  {right[:width]:<{width}}  {name}")


def _print_notice(model: Model, *queries: str | None) -> None:
    """Report the queries that resolved to a term with another spelling."""
    terms = {query: model.lexicography.find_term(query) for query in queries if query}
    print_query_notice([QueryToken(query, term, "used") for query, term in terms.items() if term])

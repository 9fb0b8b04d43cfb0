"""The ``dtsm evaluate`` command."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, override

import click

from dtsm_dask import api
from dtsm_dask.cli.options import (
    add_composition_options,
    drop_unset_options,
    json_option,
    model_argument,
)
from dtsm_dask.cli.output import align_columns, print_json
from dtsm_dask.errors import EvaluationError
from dtsm_dask.utils.formatting import sanitise_message
lazy from dtsm_dask.evaluation.reports import check_report_path
lazy from dtsm_dask.evaluation.request import EvaluationRequest
lazy from dtsm_dask.evaluation.result import Comparison, Result
lazy from dtsm_dask.evaluation.tasks import TASKS

_MAX_LISTED_WORDS = 20
_MAX_LISTED_PROBLEMS = 5


class _EvaluateCommand(click.Command):
    """Builds its epilog on demand: ``TASKS`` is slow to import for every ``dtsm --help``."""

    @override
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Tasks, and the columns of their files"):
            formatter.write_dl(
                [(name, "; ".join(map(str, task.protocols))) for name, task in TASKS.items()]
            )


@click.command(cls=_EvaluateCommand)
@model_argument
@click.argument("task")
@click.argument("file")
@add_composition_options
@click.option("--measure", help="The measure to report as the score, such as pearson.")
@click.option("--column", metavar="HEADER", help="The column that has the gold answers.")
@click.option("--train", metavar="FILE", multiple=True, help="Training items; may be repeated.")
@click.option("--thresholds", metavar="fitted|equal|growing", help="For free-association.")
@click.option("--unrelated", metavar="FILE", help="For priming: each target's unrelated prime.")
@click.option("--per-item", metavar="RECIPE", help="Build a small model for each item.")
@click.option("--seed", metavar="N", help="The seed of the bootstrap and of k-means.")
@click.option("--against", metavar="MODEL", help="Compare with MODEL on the items that both cover.")
@click.option(
    "--items",
    "items_path",
    metavar="FILE",
    help="Write a row per item: .csv, .tsv, .md, .parquet.",
)
@json_option
def evaluate(
    model: str, against: str | None, items_path: str | None, as_json: bool, **options: Any
) -> None:
    """Score a model, or word vectors in word2vec format, on a file of human judgements."""
    options = drop_unset_options(options)
    if items_path:  # Validate the path first, because scoring can take hours.
        check_report_path(items_path, EvaluationRequest.from_options(options).files)
    result = api.evaluate(model, **options)
    comparison = result.compare(api.evaluate(against, **options)) if against else None
    if items_path:
        result.save_items(items_path)
    if as_json:
        print_json(result.to_json() | ({"comparison": comparison.to_json()} if comparison else {}))
    else:
        for line in _format_report(result, comparison):
            click.echo(sanitise_message(line))
    if not result.scored:
        raise EvaluationError(f"No item could be scored. {next(iter(result.problems))}")


def _format_report(result: Result, comparison: Comparison | None) -> Iterator[str]:
    """Yield the lines of the text report."""
    other_measures = {
        name: value for name, value in result.measures.items() if name != result.measure
    }
    statistics = other_measures | result.figures
    summary_rows = [
        (result.measure, f"{_format_number(result.score)}  {_format_interval(result.interval)}"),
        ("coverage", f"{result.coverage:.1%}  ({result.scored:,} of {len(result.items):,})"),
        *((name, _format_number(value)) for name, value in statistics.items()),
    ]
    yield from align_columns(summary_rows)
    groups = result.groups.assign(interval=result.groups["interval"].map(_format_interval))
    for table in (groups, *result.tables.values()):
        if len(table):
            rows = [list(table.columns), *table.to_dict("split")["data"]]
            yield ""
            yield from align_columns([_format_row(row) for row in rows])
    if comparison:
        yield ""
        yield _format_comparison(comparison)
    if notes := list(_format_notes(result)):
        yield ""
        yield from notes


def _format_comparison(comparison: Comparison) -> str:
    return (
        f"On the {comparison.items:,} items that both cover: {_format_number(comparison.score)} "
        f"against {_format_number(comparison.other_score)}, a difference of "
        f"{_format_number(comparison.difference)} {_format_interval(comparison.interval)}, "
        f"p = {_format_number(comparison.p)}."
    )


def _format_notes(result: Result) -> Iterator[str]:
    """Yield lines about unscored items and missing words, followed by ``result.notes``."""
    problem_counts = list(result.problems.items())
    for problem, item_count in problem_counts[:_MAX_LISTED_PROBLEMS]:
        yield f"{item_count:,} not scored: {problem}"
    if unlisted_item_count := sum(count for _, count in problem_counts[_MAX_LISTED_PROBLEMS:]):
        yield f"{unlisted_item_count:,} not scored for other reasons, which --items lists."
    if words := result.missing_words:
        unlisted_word_count = len(words) - _MAX_LISTED_WORDS
        suffix = f" and {unlisted_word_count:,} more" if unlisted_word_count > 0 else ""
        yield f"Missing: {', '.join(words[:_MAX_LISTED_WORDS])}{suffix}"
    if result.scored and math.isnan(result.score):
        yield "The score is undefined: the items that were scored are too few, or all alike."
    yield from result.notes


def _format_row(row: Sequence[Any]) -> list[str]:
    return [_format_number(value) if isinstance(value, float) else str(value) for value in row]


def _format_number(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"


def _format_interval(interval: tuple[float, float]) -> str:
    lower, upper = interval
    return "" if math.isnan(lower) else f"(95%: {lower:.3f} to {upper:.3f})"

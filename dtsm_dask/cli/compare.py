"""The command that compares two models."""

import click

from dtsm_dask.api import load
from dtsm_dask.cli.options import json_option
from dtsm_dask.cli.output import print_query_notice, print_table
from dtsm_dask.model.comparison.change import WordChange, list_changes
from dtsm_dask.model.comparison.profiles import ProfileEntry, list_profile_entries
from dtsm_dask.progress import show_progress


@click.command("compare")
@click.argument("locations", nargs=2, metavar="A B")
@click.option("--word", metavar="WORD", help="Show this word's neighbours and collocates in each.")
@click.option(
    "--topn",
    "--top",
    "-n",
    type=click.IntRange(1),
    help="The number of words.  [default: 20, or 10 per list with --word]",
)
@click.option(
    "--min-frequency",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="The occurrences that a ranked word needs in each corpus.",
)
@json_option
def compare_models(
    locations: tuple[str, str],
    word: str | None,
    topn: int | None,
    min_frequency: int,
    as_json: bool,
) -> None:
    """Show the words whose meaning differs most between two models."""
    models = [*map(load, locations)]
    if word is None:
        print_table(WordChange._fields, list_changes(models, min_frequency)[: topn or 20], as_json)
        return
    with show_progress(True):
        entries = list_profile_entries(models, word, topn or 10)
    print_query_notice([token for model in models for token in model.list_query_tokens([word])])
    rows = entries if as_json else [["-" if c is None else c for c in row] for row in entries]
    print_table(ProfileEntry._fields, rows, as_json)

"""The ``dtsm sweep`` command."""

import json

import click

from dtsm_dask import api
from dtsm_dask.cli.options import (
    add_settings_options,
    drop_unset_options,
    json_option,
    quiet_option,
)
from dtsm_dask.cli.output import print_json, print_table
lazy from dtsm_dask.experiment.results import select_main_measures


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option("--out", "-o", required=True, metavar="MODEL", help="The directory for all models.")
@click.option("--data", metavar="DIRECTORY", help="The base directory of the paths in the recipes.")
@click.option("--rescore", is_flag=True, help="Recompute the saved scores.")
@add_settings_options
@quiet_option
@json_option
def sweep(
    corpus: tuple[str, ...],
    out: str,
    rescore: bool,
    quiet: bool,
    as_json: bool,
    **options: str | None,
) -> None:
    """Build and evaluate a grid of settings. Rerun to resume.

    --config is a recipe with [grid] and [[evaluate]] tables, or a directory of such recipes.
    """
    if not options["config"]:
        raise click.UsageError("Missing option '--config'.", click.get_current_context())
    scores = api.sweep(
        corpus, out, rescore=rescore, progress=not quiet, **drop_unset_options(options)
    )
    if as_json:
        print_json(json.loads(scores.to_json(orient="records")))
        return
    overall_scores = scores[scores["group"] == "all"].drop(columns="notes")
    summary = select_main_measures(overall_scores).drop(columns="group")
    rows = summary.astype(object).where(summary.notna(), "-").to_dict("split")["data"]
    print_table(list(summary.columns), rows, as_json=False)

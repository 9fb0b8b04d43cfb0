"""The ``dtsm status`` command."""

import click

from dtsm_dask import api
from dtsm_dask.cli.options import json_option, model_argument
from dtsm_dask.cli.output import print_json, print_table
from dtsm_dask.utils.formatting import sanitise_message


@click.command()
@model_argument
@json_option
def status(model: str, as_json: bool) -> None:
    """Show the state, the stages and the summary of a model's latest build."""
    build_status = api.status(model)
    if as_json:
        print_json(build_status.to_json())
        return
    headline = f"The latest build: {build_status.state}. {build_status.message}"
    click.echo(sanitise_message(headline.rstrip()))
    if build_status.state != "finished" and build_status.has_model:
        click.echo("Queries use the model of the last build that finished.")
    rows = [
        (name, "reused" if stage["reused"] else "done", f"{stage['seconds']:.1f} s")
        if stage["done"]
        else (name, "skipped" if "skipped" in stage else "not done", "")
        for name, stage in build_status.stages.items()
    ]
    print_table(["stage", "state", "time"], rows, as_json=False)
    for line in build_status.summary:
        click.echo(sanitise_message(line))

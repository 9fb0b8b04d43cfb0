"""The ``dtsm build`` command."""

import click

from dtsm_dask import api
from dtsm_dask.cli.options import (
    add_settings_options,
    drop_unset_options,
    json_option,
    quiet_option,
)
from dtsm_dask.cli.output import print_json


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option("--out", "-o", required=True, metavar="MODEL", help="The model directory.")
@add_settings_options
@quiet_option
@json_option
def build(
    corpus: tuple[str, ...], out: str, quiet: bool, as_json: bool, **options: str | None
) -> None:
    """Build a model from files, directories, globs or URLs. Rerun to resume."""
    api.build(corpus, out, progress=not quiet, **drop_unset_options(options))
    if as_json:
        print_json(api.status(out).to_json())

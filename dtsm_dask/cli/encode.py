"""The ``dtsm encode`` command."""

from typing import Any

import click

from dtsm_dask import api
from dtsm_dask.cli.options import (
    create_setting_option,
    drop_unset_options,
    json_option,
    model_argument,
    quiet_option,
)
from dtsm_dask.cli.output import print_json
from dtsm_dask.model.encoding.job_settings import JOB_SETTINGS
from dtsm_dask.utils.formatting import sanitise_message


def _add_job_options(command: Any) -> Any:
    for name in reversed(JOB_SETTINGS):
        command = create_setting_option(name)(command)
    return command


@click.command()
@model_argument
@click.argument("files", nargs=-1)
@click.option("--out", "-o", required=True, metavar="FILE", help="A .parquet or .npy file.")
@click.option(
    "--unit",
    type=click.Choice(["line", "sentence", "document"]),
    help="What a row stands for. A line of CSV, JSON Lines or Parquet is a record. [default: line]",
)
@_add_job_options
@quiet_option
@json_option
def encode(
    model: str, files: tuple[str, ...], out: str, quiet: bool, as_json: bool, **options: Any
) -> None:
    """Write a vector for each line, sentence or document.

    FILES are files, directories, globs or URLs. Without them, the documents of the model's own
    corpus are encoded, for `dtsm search --vectors`.
    """
    loaded_model = api.load(model)
    row_count = api.encode_corpus(
        loaded_model, files or None, out, progress=not quiet, **drop_unset_options(options)
    )
    if as_json:
        shape = {"rows": row_count, "dimensions": loaded_model.vector_size}
        print_json({"file": sanitise_message(out), **shape})
    elif not quiet:
        click.echo(sanitise_message(f"Wrote {row_count:,} vectors to {out}."), err=True)

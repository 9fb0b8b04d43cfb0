"""The ``dtsm clean`` command."""

from contextlib import nullcontext

import click

from dtsm_dask.cli.options import json_option, model_argument
from dtsm_dask.cli.output import print_table
from dtsm_dask.store.files import Store
from dtsm_dask.store.garbage_collection import find_unused_files, remove_files
from dtsm_dask.store.lock import lock_model_directory
from dtsm_dask.store.model_index import ModelIndex


@click.command()
@model_argument
@click.option("--remove", is_flag=True, help="Remove the listed files.")
@json_option
def clean(model: str, remove: bool, as_json: bool) -> None:
    """List the files in a model directory that no model uses, such as outdated stage results."""
    store = Store.from_location(model)
    ModelIndex.load(store)  # Raises an error unless this is a model directory.
    with lock_model_directory(store) if remove else nullcontext(store) as store:
        unused_files = find_unused_files(store)
        if remove:
            remove_files(store, unused_files)
    sizes = {artifact: sum(file_sizes.values()) for artifact, file_sizes in unused_files.items()}
    print_table(["path", "bytes"], list(sizes.items()), as_json)
    total_size = f"{sum(sizes.values()) / 1e6:,.1f} MB"
    if not unused_files:
        summary = "No unused files."
    elif remove:
        summary = f"Removed {total_size}."
    else:
        summary = f"{total_size} is unused. Add --remove to remove it."
    click.echo(summary, err=True)

"""The command ``dtsm dashboard``."""

import click

from dtsm_dask.cli.options import model_argument

# Lazy, because it requires the extra `dashboard`.
lazy from dtsm_dask.dashboard.server import serve_dashboard


@click.command()
@model_argument
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=5006,
    show_default=True,
    help="0 selects an available port.",
)
@click.option(
    "--data",
    "data_directory",
    type=click.Path(exists=True, file_okay=False),
    default=".",
    metavar="DIRECTORY",
    help="The directory that contains a sweep's gold files.",
)
def dashboard(model: str, port: int, data_directory: str) -> None:
    """Watch a build, explore a model and compare sweeps, in a browser on this machine."""
    serve_dashboard(model, port, data_directory, on_start=_print_url)


def _print_url(url: str) -> None:
    click.echo(f"Serving the dashboard at {url} (press Ctrl-C to stop).")

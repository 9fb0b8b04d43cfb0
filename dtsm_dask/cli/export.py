"""The ``dtsm export`` command."""

import click

from dtsm_dask.api import load
from dtsm_dask.cli.options import model_argument
from dtsm_dask.model.export import EXPORTS
from dtsm_dask.utils.formatting import sanitise_message

_UNITS_BY_PART = frozendict(counts="entries", tensor="entries", labels="labels", bundle="files")


@click.command()
@model_argument
@click.argument("part", type=click.Choice(list(EXPORTS)))
@click.argument("file")
@click.option(
    "--include-counts",
    is_flag=True,
    help="Add the counts and weights to a bundle. The corpus can be largely recovered from them.",
)
def export(model: str, part: str, file: str, include_counts: bool) -> None:
    """Write part of a model for other tools.

    \b
    counts, tensor  FILE.tsv, FILE.parquet, or FILE.tns (FROSTT, with ids from 1)
    vocabulary      FILE.tsv or FILE.parquet, a word per row in the order of ids
    labels          FILE.tsv or FILE.parquet, the label of each FROSTT id on each axis
    vectors         word2vec format: binary for FILE.bin, otherwise text
    bundle          a zip archive that loads as a model: the vocabulary and the factors
    """
    item_count = load(model).export(part, file, include_counts=include_counts)
    unit = _UNITS_BY_PART.get(part, "words")
    click.echo(sanitise_message(f"Wrote {item_count:,} {unit} to {file}."), err=True)

"""The ``dtsm search`` command."""

from typing import Any

import click

from dtsm_dask.api import load
from dtsm_dask.cli.options import create_topn_option, json_option, model_argument, quiet_option
from dtsm_dask.cli.output import print_query_notice, print_table


@click.command()
@model_argument
@click.argument("query", nargs=-1, required=True)
@create_topn_option(10)
@click.option("--vectors", metavar="FILE", help="Search a Parquet file that `dtsm encode` wrote.")
@click.option("--documents", metavar="FILTER", help="Search only these, such as type=NEWS.")
@quiet_option
@json_option
def search(model: str, query: tuple[str, ...], quiet: bool, as_json: bool, **options: Any) -> None:
    """Show the documents that are nearest in meaning to a text."""
    loaded_model, text = load(model), " ".join(query)
    results = loaded_model.search_documents(text, progress=not quiet, **options)
    print_query_notice([t for t in loaded_model.list_query_tokens(text) if t.status == "unknown"])
    results = results if as_json else results.drop(columns="file")
    print_table(list(results.columns), results.to_dict("split")["data"], as_json)

"""The ``dtsm score`` command."""

import json
import posixpath
from typing import Any

import click

from dtsm_dask.api import load
from dtsm_dask.cli.options import (
    add_composition_options,
    create_on_unknown_option,
    drop_unset_options,
    json_option,
    model_argument,
    quiet_option,
)
from dtsm_dask.cli.output import print_json
from dtsm_dask.progress import log_message, show_progress
lazy from dtsm_dask.evaluation.stimulus_files import (
    OUTPUT_SUFFIXES,
    StimulusFile,
    rename_duplicate_columns,
)


@click.command()
@model_argument
@click.argument("file")
@click.option("--out", "-o", metavar="FILE", help="A .csv, .tsv or .parquet file.")
@click.option(
    "--columns",
    metavar="A,B|S,V,O",
    help="The columns of a pair, or of an event with _ for an absent argument.",
)
@click.option("--no-header", is_flag=True, help="The first row is data; columns are numbered.")
@add_composition_options
@create_on_unknown_option("nan")
@quiet_option
@json_option
def score(
    model: str,
    file: str,
    out: str | None,
    columns: str | None,
    no_header: bool,
    quiet: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Add scores and frequencies to a CSV or TSV file of pairs or events."""
    loaded_model = load(model)
    destination = loaded_model.open_output_file(out, OUTPUT_SUFFIXES, [file]) if out else None
    names = [None if name == "_" else name for name in columns.split(",")] if columns else None
    stimuli = StimulusFile.from_path(file, names, loaded_model, has_header=not no_header)
    with show_progress(not quiet):
        scores = loaded_model.score_table(
            stimuli.table, stimuli.columns, **drop_unset_options(options)
        )
        if destination:
            suffix = posixpath.splitext(destination.name)[1].lower()
            content = stimuli.serialise_scores(scores, suffix)
            destination.write_atomically(lambda stream: stream.write(content))
        if as_json:
            records = rename_duplicate_columns(scores).to_json(orient="records")
            print_json(json.loads(records))
        elif not destination:
            click.echo(stimuli.format_scores(scores, stimuli.delimiter), nl=False)
        score_name = scores.columns[stimuli.table.shape[1]]
        log_message(
            f"Scored {scores[score_name].count():,} of {len(scores):,} rows on "
            f"{', '.join(filter(None, stimuli.columns))}. See the column {score_name}."
        )

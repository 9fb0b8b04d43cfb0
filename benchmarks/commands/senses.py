"""The ``senses`` subcommand."""

import resource
import subprocess

import click

import dtsm_dask as dtsm
from benchmarks.command_line import create_dtsm_command
from benchmarks.timing import measure_median_seconds

_WORDS = ("bank", "bass", "mouse", "plant", "run", "cell", "take", "star", "field")


@click.command("senses")
@click.argument("model_location", metavar="MODEL")
def time_senses(model_location: str) -> None:
    """Time the queries on senses, and the comparison of models.

    MODEL is the directory of a default model of English.
    """

    def run_command(word: str) -> None:
        command = create_dtsm_command("senses", model_location, word)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    seconds = measure_median_seconds(run_command, _WORDS)
    peak_mebibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    click.echo(f"dtsm senses, as a process: {seconds:.2f} s, {peak_mebibytes:.0f} MiB")

    model = dtsm.load(model_location)
    model.get_substitutes("They read the <b>book</b>.")  # Reads the factors and the tagger.
    click.echo(f"get_senses: {measure_median_seconds(model.get_senses, _WORDS):.3f} s")
    usages = [f"They wrote about the <b>{word}</b> in a long report." for word in _WORDS]
    for query in (model.predict_sense, model.get_substitutes):
        click.echo(f"{query.__name__}: {measure_median_seconds(query, usages) * 1e3:.1f} ms")
    seconds = measure_median_seconds(lambda other: dtsm.compare_models(model, other), [model] * 3)
    click.echo(f"compare_models: {seconds:.2f} s")

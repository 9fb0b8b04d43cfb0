"""The ``lexicography`` subcommand."""

import subprocess
from functools import partial

import click

import dtsm_dask as dtsm
from benchmarks.command_line import create_dtsm_command
from benchmarks.timing import measure_median_seconds, time_call
from dtsm_dask.store.files import Store
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.postings import POSTINGS_STAGE

_WORD_COUNT = 5
_COMMANDS = frozendict(
    concordance="get_concordance", sketch="get_collocations", frames="get_frames"
)


@click.command("lexicography")
@click.argument("model_location", metavar="MODEL")
def time_lexicography(model_location: str) -> None:
    """Time concordances, sketches, frames and phrases on MODEL, a complete model's directory."""
    store = Store.from_location(model_location)
    seconds = ModelIndex.load(store).load_manifest(store, POSTINGS_STAGE).metadata["seconds"]
    click.echo(f"the postings stage of its build: {seconds:.1f} s")
    model = dtsm.load(model_location)
    words = [word for word in model.words if word.isalpha()]
    for band, band_words in ("frequent", words[:_WORD_COUNT]), ("rare", words[-_WORD_COUNT:]):
        for command, method in _COMMANDS.items():
            seconds = measure_median_seconds(getattr(model, method), band_words)
            run_command = partial(_run_command, command, model_location)
            click.echo(
                f"{command} of a {band} word: {seconds * 1e3:.0f} ms; "
                f"as a process {measure_median_seconds(run_command, band_words):.2f} s"
            )
    timing = time_call(partial(model.find_phrases, progress=False))
    click.echo(f"find_phrases: {timing.seconds:.1f} s")
    phrases = timing.result["phrase"][:_WORD_COUNT]
    for method in model.get_concordance, model.compositionality:
        seconds = measure_median_seconds(method, phrases)
        click.echo(f"{method.__name__} of a phrase: {seconds * 1e3:.0f} ms")


def _run_command(*arguments: str) -> None:
    subprocess.run(create_dtsm_command(*arguments), check=True, capture_output=True)

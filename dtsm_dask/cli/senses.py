"""The commands on a word's senses, and on its meaning in a sentence."""

from contextlib import nullcontext

import click

from dtsm_dask.api import load
from dtsm_dask.cli.options import create_topn_option, json_option, model_argument
from dtsm_dask.cli.output import print_json, print_query_notice, print_table
from dtsm_dask.model.senses.descriptions import Sense
from dtsm_dask.progress import show_progress
from dtsm_dask.utils.formatting import escape_control_characters


@click.command("senses")
@model_argument
@click.argument("word", required=False)
@click.option("--usage", metavar="TEXT", help="Predict the sense of the <b>word</b> in this text.")
@json_option
def show_senses(model: str, word: str | None, usage: str | None, as_json: bool) -> None:
    """Show a word's senses, or the sense of one usage."""
    if word is not None and usage is None:
        _print_senses(model, word, as_json)
    elif usage is not None and word is None:
        _print_prediction(model, usage, as_json)
    else:
        raise click.UsageError("Pass either WORD or --usage.", click.get_current_context())


@click.command("substitutes")
@model_argument
@click.argument("usage")
@create_topn_option(10)
@json_option
def show_substitutes(model: str, usage: str, topn: int, as_json: bool) -> None:
    """Show the words that can replace the <b>word</b> in a quoted text."""
    loaded_model = load(model)
    substitutes = loaded_model.get_substitutes(usage, topn)
    print_query_notice(loaded_model.parse_usage(usage).tokens)
    if not substitutes:
        click.echo("The marked word has no similar word outside its context.", err=True)
    print_table(["word", "score"], substitutes, as_json)


def _print_senses(location: str, word: str, as_json: bool) -> None:
    model = load(location)
    space = model.disambiguator.space
    # The display is slow to import, and only a model that has to index its corpus needs it.
    with nullcontext() if space.has_index or not space.has_corpus else show_progress(True):
        senses = model.list_senses(word)
    print_query_notice(model.list_query_tokens([word]))
    if not space.has_corpus:
        click.echo("A bundle has no corpus: no examples, and shares from the factors.", err=True)
    if as_json:
        print_table(Sense._fields, senses, as_json)
        return
    term = model.term(word)
    for sense in senses:
        frames = (f"{left} {term} {right}" for left, right in sense.frames)
        lines = [f"words: {', '.join(sense.words)}"]
        lines += [f"frames: {', '.join(frames)}"] if sense.frames else []
        lines += [f"example: {example}" for example in sense.examples]
        click.secho(
            escape_control_characters(f"{sense.sense} ({sense.probability:.0%})"), bold=True
        )
        for line in lines:
            click.echo(f"  {escape_control_characters(line)}")


def _print_prediction(location: str, text: str, as_json: bool) -> None:
    model = load(location)
    usage = model.parse_usage(text)
    sense, probability = model.disambiguator.rank_senses(usage)[0]
    inventory = model.disambiguator.get_inventory(usage.word_id)
    words = inventory.words[inventory.labels.index(sense)]
    row = {"sense": sense, "probability": probability, "words": words}
    print_query_notice(usage.tokens)
    if as_json:
        print_json(row)
    else:
        print_table([*row], [[*row.values()]], as_json)

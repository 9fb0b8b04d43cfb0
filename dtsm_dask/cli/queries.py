"""The commands that query a model."""

from collections.abc import Iterable
from typing import Any

import click
lazy import pandas as pd

from dtsm_dask.api import load
from dtsm_dask.cli.options import (
    add_composition_options,
    create_topn_option,
    drop_unset_options,
    json_option,
    model_argument,
    on_unknown_option,
    raw_option,
)
from dtsm_dask.cli.output import print_number, print_query_notice, print_table
from dtsm_dask.model.lexicon import Phrase
from dtsm_dask.model.model import Model
from dtsm_dask.model.unknown_policy import UnknownPolicy
from dtsm_dask.model.vector_arithmetic import SIGNS, list_summands

_OPEN_SLOT_MARKERS = ("_", "?")


@click.command()
@model_argument
@click.argument("phrase", nargs=-1)
@click.option("--plus", multiple=True, metavar="WORD", help="A word to add. Repeatable.")
@click.option("--minus", multiple=True, metavar="WORD", help="A word to subtract. Repeatable.")
@create_topn_option(10)
@add_composition_options
@on_unknown_option
@json_option
def similar(
    model: str,
    phrase: tuple[str, ...],
    plus: tuple[str, ...],
    minus: tuple[str, ...],
    topn: int,
    on_unknown: UnknownPolicy,
    as_json: bool,
    **options: Any,
) -> None:
    """Show the nearest words to a word, a phrase, or a sum such as: king - man + woman."""
    if not (phrase or plus or minus):
        raise click.UsageError("Missing argument 'PHRASE...'.", click.get_current_context())
    loaded_model, text, options = load(model), " ".join(phrase), drop_unset_options(options)
    summands = loaded_model.parse_summands(phrase)
    if summands or plus or minus:
        summands = summands or list_summands(text or None, 1)
        summands += list_summands(plus, 1) + list_summands(minus, -1)
        texts = [str(key) for key, _ in summands]
        neighbours = loaded_model.most_similar(summands, topn, on_unknown=on_unknown, **options)
    else:
        texts = [text]
        neighbours = loaded_model.most_similar(text, topn, on_unknown=on_unknown, **options)
    _print_notice(loaded_model, texts, **options)
    print_table(["word", "score"], neighbours, as_json)


@click.command()
@model_argument
@click.argument("first_phrase", metavar="A")
@click.argument("second_phrase", metavar="B")
@add_composition_options
@on_unknown_option
@json_option
def similarity(
    model: str,
    first_phrase: str,
    second_phrase: str,
    on_unknown: UnknownPolicy,
    as_json: bool,
    **options: Any,
) -> None:
    """Show the similarity of two words, or quoted phrases or sentences."""
    loaded_model, options = load(model), drop_unset_options(options)
    score = loaded_model.similarity(first_phrase, second_phrase, on_unknown=on_unknown, **options)
    _print_notice(loaded_model, [first_phrase, second_phrase], **options)
    print_number("similarity", score, as_json)


@click.command()
@model_argument
@click.argument("phrase", nargs=-1, required=True)
@add_composition_options
@json_option
def compositionality(model: str, phrase: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show the cosine between a phrase's composed and observed forms."""
    loaded_model, text = load(model), " ".join(phrase)
    score = loaded_model.compositionality(text, **drop_unset_options(options))
    _print_notice(loaded_model, text.split())
    print_number("compositionality", score, as_json)


@click.command("slice")
@model_argument
@click.argument("word")
@click.option("--axis", default="y", show_default=True, help="x (left), y (target) or z (right).")
@create_topn_option(20)
@raw_option
@json_option
def slice_(model: str, word: str, axis: str, topn: int, raw: bool, as_json: bool) -> None:
    """Show the largest entries of a word's matrix."""
    loaded_model = load(model)
    entries = loaded_model.slice(word, axis, raw=raw).top(topn)
    _print_notice(loaded_model, [[word]], raw=raw)
    _print_frame(entries, as_json)


@click.command()
@model_argument
@click.option("--left", metavar="WORD")
@click.option("--target", metavar="WORD")
@click.option("--right", metavar="WORD")
@create_topn_option(10)
@raw_option
@json_option
def fiber(model: str, topn: int, raw: bool, as_json: bool, **slots: str | None) -> None:
    """Given two words, show the largest entries along the third axis."""
    loaded_model = load(model)
    entries = loaded_model.fiber(**slots, raw=raw)
    _print_notice(loaded_model, [[word] for word in slots.values() if word], raw=raw)
    _print_frame(entries.nlargest(topn).reset_index(), as_json)


@click.command()
@model_argument
@click.argument("left")
@click.argument("target")
@click.argument("right")
@raw_option
@json_option
def value(model: str, raw: bool, as_json: bool, **slots: str) -> None:
    """Show one entry of the tensor."""
    loaded_model = load(model)
    entry = loaded_model.value(**slots, raw=raw)
    _print_notice(loaded_model, [[word] for word in slots.values()], raw=raw)
    print_number("value", entry, as_json)


@click.command("thematic-fit")
@model_argument
@click.argument("subject")
@click.argument("verb")
@click.argument("object", default="_")
@create_topn_option(10)
@raw_option
@json_option
def thematic_fit(model: str, topn: int, raw: bool, as_json: bool, **slots: str) -> None:
    """Show an event's plausibility, or an open slot's top fillers.

    To leave a slot open, omit OBJECT, or pass _ for one of SUBJECT, VERB and OBJECT.
    """
    filled_slots = {slot: word for slot, word in slots.items() if word not in _OPEN_SLOT_MARKERS}
    loaded_model = load(model)
    if len(filled_slots) == len(slots):
        print_number("thematic_fit", loaded_model.thematic_fit(**filled_slots, raw=raw), as_json)
    else:
        fillers = loaded_model.fillers(**filled_slots, topn=topn, raw=raw)
        print_table(["word", "score"], fillers, as_json)
    _print_notice(loaded_model, filled_slots.values(), raw=raw)


@click.command()
@model_argument
@create_topn_option(5)
@json_option
def components(model: str, topn: int, as_json: bool) -> None:
    """Show the top words of each latent component, on each axis."""
    _print_frame(load(model).components(topn).reset_index(), as_json)


def _print_notice(model: Model, phrases: Iterable[Phrase], **options: Any) -> None:
    token_lists = (model.list_query_tokens(phrase, **options) for phrase in phrases)
    tokens = [token for tokens in token_lists for token in tokens]
    print_query_notice(tokens)
    if signs := [token for token, term, _ in tokens if token in SIGNS and term is None]:
        hint = "For arithmetic, use `dtsm similar` with --plus and --minus."
        click.echo(f"Read {signs[0]} as punctuation. {hint}", err=True)


def _print_frame(frame: pd.DataFrame, as_json: bool) -> None:
    print_table(list(frame.columns), frame.to_dict("split")["data"], as_json)

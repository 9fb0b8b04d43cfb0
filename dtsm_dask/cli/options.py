"""Arguments and options that several commands share."""

from collections.abc import Callable
from typing import Any, Literal, get_args, get_origin

import click

from dtsm_dask.model.composition.registry import COMPOSITIONS, RELATIONS
from dtsm_dask.model.metrics import METRICS
from dtsm_dask.model.unknown_policy import UNKNOWN_POLICIES
lazy from dtsm_dask.config.settings import FILE_SETTINGS, Settings  # Queries need no pydantic.

model_argument = click.argument("model")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
quiet_option = click.option("--quiet", "-q", is_flag=True, help="Do not report progress.")
raw_option = click.option("--raw", is_flag=True, help="Use the weighted tensor, not its factors.")


def create_on_unknown_option(default: str) -> Callable[[Any], Any]:
    return click.option(
        "--on-unknown",
        type=click.Choice(UNKNOWN_POLICIES),
        default=default,
        show_default=True,
        help="For an unknown word: fail, skip the word, or give no score.",
    )


on_unknown_option = create_on_unknown_option("raise")


def create_topn_option(default: int) -> Callable[[Any], Any]:
    return click.option(
        "--topn",
        "--top",
        "-n",
        type=click.IntRange(1),
        default=default,
        show_default=True,
        help="The number of results.",
    )


def add_composition_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add the options that select how phrases are composed and compared."""
    options = [
        click.option("--compose", help=f"The composition of phrases: {', '.join(COMPOSITIONS)}."),
        click.option("--metric", help=f"The similarity metric: {', '.join(METRICS)}."),
        click.option("--axes", help="A slice axis per word, such as yz; or `relation`."),
        click.option("--relation", type=click.Choice(list(RELATIONS)), help="The phrase type."),
        raw_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def add_settings_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add ``--config`` and an option per setting. Values stay strings for ``Settings`` to parse."""
    for name in reversed(Settings.model_fields):
        command = create_setting_option(name)(command)
    option = click.option("--config", metavar="FILE", help="A TOML recipe. Flags override it.")
    return option(command)


def create_setting_option(name: str) -> Callable[[Any], Any]:
    field = Settings.model_fields[name]
    default_text = "" if field.default is None else f" [default: {field.default}]"
    return click.option(
        f"--{name.replace('_', '-')}",
        metavar=_choose_metavar(name, field.annotation),
        help=f"{field.description}{default_text}",
    )


def _choose_metavar(setting_name: str, annotation: Any) -> str:
    while get_origin(annotation) not in (None, Literal):  # Unwrap `X | None` and `Annotated`.
        annotation = get_args(annotation)[0]
    if get_origin(annotation) is Literal:
        return "|".join(get_args(annotation))
    if setting_name in FILE_SETTINGS:
        return "FILE"
    return "N" if annotation in (int, float) and setting_name != "context_band" else "VALUE"


def drop_unset_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return ``options`` without the unset ones, so that the API's defaults apply."""
    return {name: value for name, value in options.items() if value is not None}

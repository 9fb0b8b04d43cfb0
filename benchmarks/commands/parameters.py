"""The click arguments that several subcommands share."""

from pathlib import Path

import click

_EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)

corpus_argument = click.argument("corpus_directory", metavar="TEXTS", type=_EXISTING_DIRECTORY)
gold_argument = click.argument("gold_directory", metavar="GOLD", type=_EXISTING_DIRECTORY)
scratch_argument = click.argument(
    "scratch_directory", metavar="SCRATCH", type=click.Path(path_type=Path, resolve_path=True)
)

"""Construct ``dtsm`` command lines."""

import sys
from collections.abc import Mapping


def create_dtsm_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "dtsm_dask", *map(str, arguments)]


def format_flags(options: Mapping[str, object]) -> list[str]:
    """Convert keyword arguments to ``--name=value``, or to ``--name`` if the value is True."""
    flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]

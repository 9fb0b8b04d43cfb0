"""The entry point: dispatches to a command, and prints expected errors without a traceback."""

import errno
import gc
import importlib
import io
import os
import sys
from typing import override

import click

from dtsm_dask.errors import DtsmError
from dtsm_dask.tracebacks import redact_exceptions
from dtsm_dask.utils.formatting import sanitise_message
from dtsm_dask.version import __version__

# The module in `dtsm_dask.cli` that defines each command, in the order of `dtsm --help`.
_COMMAND_MODULES = frozendict(
    {
        "build": "build",
        "submit": "submit",
        "status": "status",
        "similar": "queries",
        "similarity": "queries",
        "compositionality": "queries",
        "slice": "queries",
        "fiber": "queries",
        "value": "queries",
        "thematic-fit": "queries",
        "components": "queries",
        "concordance": "lexicography",
        "frequency": "lexicography",
        "sketch": "lexicography",
        "frames": "lexicography",
        "phrases": "lexicography",
        "senses": "senses",
        "substitutes": "senses",
        "compare": "compare",
        "score": "score",
        "encode": "encode",
        "search": "search",
        "evaluate": "evaluate",
        "sweep": "sweep",
        "dashboard": "dashboard",
        "export": "export",
        "clean": "clean",
    }
)

_GC_THRESHOLD = 50_000
_OUTPUT_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_EXIT_CODE_ERROR = 1
_EXIT_CODE_USAGE = 2
_EXIT_CODE_INTERRUPTED = 130  # 128 + SIGINT


class _LazyGroup(click.Group):
    """Imports a command's module only when that command is requested."""

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMAND_MODULES)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMAND_MODULES:
            return None
        module = importlib.import_module(f"dtsm_dask.cli.{_COMMAND_MODULES[cmd_name]}")
        commands = (item for item in vars(module).values() if isinstance(item, click.Command))
        return next(command for command in commands if command.name == cmd_name)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="dtsm")
def dtsm() -> None:
    """Build and query Distributional Tensor Space Models."""


def run_program() -> int:
    """Run ``main`` as the process's entry point, with the garbage collector tuned for that."""
    # Imports create many long-lived objects, and scanning them for cycles takes over a second.
    gc.set_threshold(_GC_THRESHOLD)
    try:
        exit_code = main()
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        # Writes to files raise `StoreError`, so this error is from a redirected stdout.
        if error.errno not in _OUTPUT_ERRNOS or error.filename:
            raise
        sys.stdout = None  # Otherwise the flush at interpreter shutdown would fail again.
        exit_code = _report_error(f"Cannot write the output: {error.strerror}.", _EXIT_CODE_ERROR)
    gc.freeze()  # Excludes all objects from the collections at interpreter shutdown.
    return exit_code


@redact_exceptions
def main(arguments: list[str] | None = None) -> int:
    """Run ``dtsm`` with ``arguments`` (default: ``sys.argv[1:]``), and return the exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, a pipe uses a legacy code page that cannot encode most non-Latin scripts.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(dtsm.main(arguments, "dtsm", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "dtsm"
        return _report_error(f"{error.format_message()} See `{command} --help`.", _EXIT_CODE_USAGE)
    except DtsmError as error:
        return _report_error(str(error), _EXIT_CODE_ERROR)
    except click.Abort:
        click.echo("Stopped. Completed work is cached; rerun the command to resume.", err=True)
        sys.stderr.flush()
        # `sys.exit` would wait for the worker threads to finish their running tasks.
        os._exit(_EXIT_CODE_INTERRUPTED)


def _report_error(message: str, exit_code: int) -> int:
    click.echo(f"Error: {sanitise_message(message)}", err=True)
    return exit_code

"""The ``suite`` subcommand. To add a row, write its generator and list it in ``ROWS``."""

from pathlib import Path
from typing import Any

import click
import psutil

from benchmarks.commands.parameters import corpus_argument, scratch_argument
from benchmarks.suite import counting, default_build, factorisation, kernels, reading, startup
from benchmarks.suite.context import SuiteContext
from benchmarks.suite.table import TABLE_HEADER
from benchmarks.workspace import list_files

ROWS = frozendict(
    {
        "vertical": reading.compare_with_line_loop,
        "bnc": reading.compare_with_nltk,
        "counting": counting.compare_with_duckdb,
        "counting-cores": counting.compare_with_one_core,
        "ntf": factorisation.compare_with_splatt,
        "libraries": factorisation.compare_with_libraries,
        "ntf-streamed": factorisation.compare_with_streaming,
        "ntf-cores": factorisation.compare_with_one_core,
        "build": default_build.compare_with_gensim,
        "build-cores": default_build.compare_with_one_core,
        "kernels": kernels.compare_with_hardware_limits,
        "startup": startup.measure_fixed_costs,
    }
)


@click.command("suite")
@corpus_argument
@scratch_argument
@click.option("--row", "row_names", type=click.Choice(ROWS), multiple=True, help="Default: all.")
@click.option("--seed", "seeds", type=int, multiple=True, default=(0, 1, 2), show_default=True)
@click.option(
    "--cores",
    "core_count",
    type=click.IntRange(1, psutil.cpu_count()),
    default=2,
    show_default=True,
)
@click.option(
    "--splatt",
    "splatt_executable",
    type=click.Path(exists=True, dir_okay=False, path_type=Path, resolve_path=True),
    help="The SPLATT executable.",
)
@click.option(
    "--duckdb-share",
    "duckdb_fraction",
    type=click.FloatRange(0, 1),
    default=0.2,
    show_default=True,
    help="The fraction of the files that DuckDB counts. It needs about 60 bytes per triple.",
)
def run_suite(
    corpus_directory: Path, scratch_directory: Path, row_names: tuple[str, ...], **options: Any
) -> None:
    """Time the build stages against peers.

    Both get the same input and cores, and the run stops if their results differ. TEXTS is a
    directory of English plain text. SCRATCH caches the derived input for later runs.
    """
    context = SuiteContext(list_files(corpus_directory), scratch_directory, **options)
    click.echo(TABLE_HEADER)
    for name in row_names or ROWS:
        for row in ROWS[name](context):
            click.echo(row.to_markdown())

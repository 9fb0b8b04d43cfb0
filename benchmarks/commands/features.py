"""The ``features`` subcommand."""

import subprocess
from functools import partial
from pathlib import Path

import click

from benchmarks import feature_catalogue
from benchmarks.command_line import create_dtsm_command
from benchmarks.commands.parameters import corpus_argument, gold_argument, scratch_argument
from benchmarks.feature_catalogue import Feature
from benchmarks.timing import time_call
from benchmarks.workspace import Workspace, list_files

GROUPS = frozendict(
    formats=feature_catalogue.iterate_format_features,
    spaces=feature_catalogue.iterate_space_features,
    weightings=feature_catalogue.iterate_weighting_features,
    solvers=feature_catalogue.iterate_solver_features,
    queries=feature_catalogue.iterate_query_features,
    exports=feature_catalogue.iterate_export_features,
    tasks=feature_catalogue.iterate_task_features,
)


@click.command("features")
@corpus_argument
@gold_argument
@scratch_argument
@click.option(
    "--group", "group_names", type=click.Choice(GROUPS), multiple=True, help="Default: all."
)
@click.option(
    "--commands/--no-commands",
    "should_time_commands",
    default=True,
    help="Whether to also time each feature as a command.",
)
def time_features(
    corpus_directory: Path,
    gold_directory: Path,
    scratch_directory: Path,
    group_names: tuple[str, ...],
    should_time_commands: bool,
) -> None:
    """Time every feature, from Python and as a command.

    Each runs on 1,000 sentences and on all of TEXTS, a directory of English plain text. GOLD has a
    directory for each set in docs/gold-sets.md. The Python call is timed after a warm-up call in
    the same process. A command starts a new process.
    """
    large_workspace = Workspace(list_files(corpus_directory), scratch_directory / "large")
    sample_files = list_files(large_workspace.prepare_sample_corpus())
    workspaces = Workspace(sample_files, scratch_directory / "small"), large_workspace
    groups = GROUPS | {"tasks": partial(GROUPS["tasks"], gold_directory=gold_directory)}
    timers = {"Python": _time_python_call}
    if should_time_commands:
        timers["command"] = _time_command

    columns = [f"{size}, {interface}" for interface in timers for size in ("Small", "Large")]
    click.echo(f"| Feature | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for group_name in group_names or GROUPS:
        for features in zip(*map(groups[group_name], workspaces), strict=True):
            _time_python_call(features[0])  # Warm-up.
            durations = (timer(feature) for timer in timers.values() for feature in features)
            cells = " | ".join(f"{seconds:.2f} s" for seconds in durations)
            click.echo(f"| {group_name}: {features[0].name} | {cells} |")


def _time_python_call(feature: Feature) -> float:
    feature.prepare()
    return time_call(feature.call).seconds


def _time_command(feature: Feature) -> float:
    feature.prepare()
    command = create_dtsm_command(*feature.command_arguments)
    timing = time_call(partial(subprocess.run, command, capture_output=True, text=True))
    # The vocabulary of the sample corpus may cover no item of a gold set.
    if timing.result.returncode and "No item could be scored" not in timing.result.stderr:
        raise SystemExit(timing.result.stderr)
    return timing.seconds

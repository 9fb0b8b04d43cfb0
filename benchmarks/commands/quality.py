"""The ``quality`` subcommand."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

import dtsm_dask as dtsm
from benchmarks.commands.parameters import gold_argument, scratch_argument
from benchmarks.inputs.terms import write_term_lines
from benchmarks.peers import word2vec
from benchmarks.peers.environment import call_in_peer_environment, require_peer_environment
from benchmarks.timing import time_call
from dtsm_dask.evaluation.result import Result

_RECIPE_DIRECTORY = Path(__file__).parents[2] / "pipelines"
_RECIPE_NAMES = ("ppmi-svd", "thesis-bnc")
# For each gold set: its task, its path within GOLD, and the measure to report.
_GOLD_SETS = frozendict(
    {
        "MEN": ("word-similarity", "men/MEN_dataset_lemma_form_full", "spearman"),
        "WordSim-353": ("word-similarity", "wordsim353/combined.csv", "spearman"),
        "RG65": ("word-similarity", "rg65/EN-RG-65.txt", "pearson"),
        "SimLex-999": ("word-similarity", "simlex999/SimLex-999.txt", "spearman"),
        "ML2010": ("phrase-similarity", "ml2010/ml2010.txt", "spearman"),
        "GS2011": ("transitive-sentences", "gs2011/GS2011data.txt", "spearman"),
        "Bicknell": ("thematic-fit", "bicknell/bicknell.txt", "accuracy"),
        "Padó": ("thematic-fit", "pado-thematic-fit/pado.csv", "spearman"),
        "SP-10K nsubj": ("selectional-preference", "sp10k/nsubj_annotation.txt", "spearman"),
        "SP-10K dobj": ("selectional-preference", "sp10k/dobj_annotation.txt", "spearman"),
        "EventsAdapt": (
            "role-reversal",
            "events-adapt/clean_EventsAdapt_SentenceSet.csv",
            "accuracy",
        ),
        "RELPRON": ("relative-clauses", "relpron-dev/relpron.dev", "map"),
        "SimVerb": ("word-similarity", "simverb/SimVerb-3000-test.txt", "spearman"),
        "BiRD": ("phrase-similarity", "bird/BiRD.txt", "pearson"),
        "SICK": ("sentence-relatedness", "sick/SICK_test_annotated.txt", "pearson"),
        "STS-B": ("sentence-relatedness", "stsb-dev/stsb-en-dev.csv", "pearson"),
    }
)
# The sets whose score is the mean over their groups (types or contrasts), not over all items.
_GROUP_MEAN_SETS = ("ML2010", "Bicknell")


class TimedModel(NamedTuple):
    path: Path
    build_seconds: float


@click.command("quality")
@click.argument("corpus", metavar="TEXTS")
@gold_argument
@scratch_argument
@click.option(
    "--seeds",
    "seed_count",
    type=click.IntRange(1),
    default=3,
    show_default=True,
    help="The number of seeds for the default model.",
)
def compare_quality(
    corpus: str, gold_directory: Path, scratch_directory: Path, seed_count: int
) -> None:
    """Score the default model against baselines.

    The baselines are skip-gram, PPMI with SVD, and the thesis's settings. GOLD has a directory for
    each set in docs/gold-sets.md. Models in SCRATCH are reused, with their recorded build times.
    """
    require_peer_environment()
    scratch_directory.mkdir(parents=True, exist_ok=True)
    for name, models in _prepare_models(corpus, scratch_directory, seed_count).items():
        durations = ", ".join(f"{model.build_seconds:.0f}" for model in models)
        click.echo(f"{name}: built in {durations} s")
        for label, (task, gold_file, measure) in _GOLD_SETS.items():
            results = [
                dtsm.evaluate(model.path, task, gold_directory / gold_file, measure=measure)
                for model in models
            ]
            click.echo(f"  {label:12} {_format_results(results, label in _GROUP_MEAN_SETS)}")


def _prepare_models(
    corpus: str, scratch_directory: Path, seed_count: int
) -> dict[str, list[TimedModel]]:
    """Return one model per seed for ``default``, and a single model for each baseline."""

    def prepare_model(name: str, time_build: Callable[[Path], float]) -> TimedModel:
        model_path = scratch_directory / name
        timing_path = model_path.with_suffix(".seconds.json")
        if not timing_path.exists():
            timing_path.write_text(json.dumps(time_build(model_path)))
        return TimedModel(model_path, json.loads(timing_path.read_text()))

    default_models = [
        prepare_model(f"default-{seed}", partial(_time_build, corpus, seed=seed))
        for seed in range(seed_count)
    ]
    skip_gram = prepare_model("skip-gram.bin", partial(_time_skip_gram, default_models[0].path))
    models = {"default": default_models, "skip-gram": [skip_gram]}
    for name in _RECIPE_NAMES:
        recipe_path = _RECIPE_DIRECTORY / f"{name}.toml"
        models[name] = [prepare_model(name, partial(_time_build, corpus, config=recipe_path))]
    return models


def _time_build(corpus: str, output_directory: Path, **options: Any) -> float:
    """Return the seconds to build from raw text, including the start of the cluster."""
    build = partial(dtsm.build, corpus, output_directory, progress=False, **options)
    return time_call(build).seconds


def _time_skip_gram(model_directory: Path, vectors_path: Path) -> float:
    """Return the seconds to train on a model's terms, excluding reading and lemmatisation."""
    terms_path = vectors_path.with_suffix(".txt")
    write_term_lines(model_directory, terms_path)
    target_count = dtsm.load(model_directory).settings["targets"]
    return call_in_peer_environment(
        word2vec.train_skip_gram, terms_path, vectors_path, target_count
    )


def _format_results(results: Sequence[Result], use_group_mean: bool) -> str:
    """Format the means of score, interval and coverage, then the scores by seed and by group."""
    scores = [
        float(result.groups["score"].mean()) if use_group_mean else result.score
        for result in results
    ]
    low, high = np.mean([result.interval for result in results], axis=0)
    coverage = mean(result.coverage for result in results)
    group_scores = pd.concat(result.groups for result in results).groupby("group")["score"].mean()
    return (
        f"{mean(scores):.3f} ({low:.2f} to {high:.2f}) on {coverage:.1%}; "
        f"by seed {' '.join(f'{score:.3f}' for score in scores)} "
        f"{group_scores.round(3).to_dict() or ''}"
    )

"""Every feature of dtsm-dask, as a Python call and as a command."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import dtsm_dask as dtsm
from benchmarks.command_line import format_flags
from benchmarks.inputs.formats import WRITERS, convert_corpus
from benchmarks.inputs.gold_sets import write_synthetic_gold_sets
from benchmarks.model_files import remove_stage_results
from benchmarks.workspace import Workspace
from dtsm_dask.config.methods import METHODS
from dtsm_dask.contexts import SPACES
from dtsm_dask.evaluation.tasks import TASKS
from dtsm_dask.store.paths import STAGE_GROUPS
from dtsm_dask.weighting import WEIGHTINGS

_QUERY_PHRASES = ("people live city", "city have people")
_EXPORT_FILES = (
    "counts.tsv",
    "counts.tsv.gz",
    "tensor.tns",
    "tensor.parquet",
    "vocabulary.tsv",
    "vectors.txt",
    "vectors.bin",
    "bundle.zip",
)
_GOLD_FILES = frozendict(
    {
        "word-similarity": "men/MEN_dataset_lemma_form_full",
        "phrase-similarity": "ml2010/ml2010.txt",
        "transitive-sentences": "gs2011/GS2011data.txt",
        "transitive-heads": "gs2011/GS2011data.txt",
        "sentence-relatedness": "sick/SICK_train.txt",
        "thematic-fit": "pado-thematic-fit/pado.csv",
        "selectional-preference": "sp10k/dobj_annotation.txt",
        "role-reversal": "events-adapt/clean_EventsAdapt_SentenceSet.csv",
        "relative-clauses": "relpron-dev/relpron.dev",
        "figurative-unseen": "semeval2013-5b/subtask5b_en_allwords_train.txt",
        "figurative-known": "semeval2013-5b/subtask5b_en_lexsample_dev.txt",
        "word-in-context": "wic/dev.data.txt",
        "lexical-substitution": "lexsub07/lst_trial.preprocessed",
        "categorisation": "battig/battig.csv",
        "analogies": "google-analogies/questions-words.txt",
        "relations": "bless/BLESS.txt",
        "priming": "spp/spp_assoc-related_181205.csv",
    }
)
_TRAINING_FILES = frozendict(
    {"figurative-known": "semeval2013-5b/subtask5b_en_lexsample_train.txt"}
)


@dataclass(frozen=True)
class Feature:
    """One operation in both interfaces. ``prepare`` runs before each timing, and is not timed."""

    name: str
    call: Callable[[], object]
    command_arguments: list[object]
    prepare: Callable[[], object] = lambda: None


def iterate_format_features(workspace: Workspace) -> Iterator[Feature]:
    make_feature = partial(_create_build_feature, workspace.scratch_directory / "read", "tokens")
    yield make_feature(workspace.corpus_files, "text")
    for format_name in WRITERS:
        directory = _prepare_converted_corpus(workspace, format_name)
        # A directory listing skips CSV files, so they need a glob.
        corpus_path = directory / "*.csv" if format_name == "csv" else directory
        yield make_feature([corpus_path], format_name)


def iterate_space_features(workspace: Workspace) -> Iterator[Feature]:
    corpus = [_prepare_converted_corpus(workspace, "conllu")]
    model_directory = workspace.scratch_directory / "spaces"
    make_feature = partial(_create_build_feature, model_directory, "counts", corpus)
    for space in SPACES:
        yield make_feature(space, space=space)
    yield make_feature("triples, window 10", window=10)
    yield make_feature("triples, 200,000 words", targets=200_000, contexts=200_000)
    yield make_feature("window, window 10", space="window", window=10)
    yield make_feature("triples of stems", term="stem")
    yield make_feature("triples with phrases", phrases=str(_prepare_phrase_list(workspace)))


def iterate_weighting_features(workspace: Workspace) -> Iterator[Feature]:
    model_directory = workspace.scratch_directory / "solvers"
    make_feature = partial(_create_build_feature, model_directory, "tensor", workspace.corpus_files)
    for weighting in WEIGHTINGS:
        yield make_feature(weighting, space="window", weighting=weighting)


def iterate_solver_features(workspace: Workspace) -> Iterator[Feature]:
    model_directory = workspace.scratch_directory / "solvers"
    make_feature = partial(
        _create_build_feature,
        model_directory,
        "factors",
        workspace.corpus_files,
        max_iter=5,
        rank=64,
    )
    for name, method in METHODS.items():
        if method.has_factors:
            space_settings = {} if 3 in method.axis_counts else {"space": "window"}
            yield make_feature(name, method=name, **space_settings)
    for rank in (10, 200, 1000):
        yield make_feature(f"ntf, rank {rank}", method="ntf", rank=rank)


def iterate_query_features(workspace: Workspace) -> Iterator[Feature]:
    model_directory = _prepare_default_model(workspace)
    make_feature = partial(_create_query_feature, model_directory)
    words = _QUERY_PHRASES[0].split()
    for options in ({}, {"compose": "mult"}, {"compose": "dilation"}, {"raw": True}):
        yield make_feature("similar", "most_similar", _QUERY_PHRASES[0], **options)
        yield make_feature("similarity", "similarity", *_QUERY_PHRASES, **options)
    yield make_feature("similar", "most_similar", words[0], metric="manhattan")
    for options in ({}, {"raw": True}, {"raw": True, "axis": "z"}):
        yield make_feature("slice", "slice", words[0], **options)
    yield make_feature("fiber", "fiber", left=words[0], target=words[1])
    yield make_feature("value", "value", *words)
    yield make_feature("thematic-fit", "fillers", *words[:2])
    yield make_feature("components", "components")
    yield Feature("status", lambda: repr(dtsm.status(model_directory)), ["status", model_directory])


def iterate_export_features(workspace: Workspace) -> Iterator[Feature]:
    model_directory = _prepare_default_model(workspace)
    for file_name in _EXPORT_FILES:
        export_kind = file_name.partition(".")[0]
        arguments = model_directory, export_kind, workspace.scratch_directory / file_name
        yield Feature(file_name, partial(_export_model, *arguments), ["export", *arguments])


def iterate_task_features(workspace: Workspace, gold_directory: Path) -> Iterator[Feature]:
    phrase_model_directory = _prepare_phrase_model(workspace)
    synthetic_directory = workspace.prepare_directory(
        "sets", partial(write_synthetic_gold_sets, dtsm.load(phrase_model_directory).words)
    )
    for task in TASKS:
        if task in _GOLD_FILES:
            arguments = _prepare_default_model(workspace), task, gold_directory / _GOLD_FILES[task]
        else:
            arguments = phrase_model_directory, task, synthetic_directory / f"{task}.tsv"
        options = {}
        if task in _TRAINING_FILES:
            options["train"] = str(gold_directory / _TRAINING_FILES[task])
        call = partial(_evaluate_model, *arguments, **options)
        yield Feature(task, call, ["evaluate", *arguments, *format_flags(options)])


def _create_build_feature(
    model_directory: Path, group: str, corpus: Sequence[Path], name: str, **settings: Any
) -> Feature:
    """Return a build that computes the stage group ``group``, and reuses the earlier ones."""
    build = partial(dtsm.build, corpus, model_directory, progress=False, **settings)
    group_index = STAGE_GROUPS.index(group)

    def prepare_inputs() -> None:
        if "method" in settings and "pair_tensor" in METHODS[settings["method"]].tables:
            # The pair tables are computed on demand for the factors, but stored in the earlier
            # groups. Without this, only the first of several timings would include them.
            remove_stage_results(model_directory, "counts")
        if group_index > 0:
            build(until=STAGE_GROUPS[group_index - 1])
        remove_stage_results(model_directory, group)

    flags = format_flags(settings | {"until": group})
    command_arguments = ["build", *corpus, "--out", model_directory, "--quiet", *flags]
    return Feature(name, partial(build, until=group), command_arguments, prepare_inputs)


def _create_query_feature(
    model_directory: Path, subcommand: str, method_name: str, *arguments: str, **options: Any
) -> Feature:
    """Return a query whose time includes loading the model and the tables that it needs."""

    def run_query() -> None:
        result = getattr(dtsm.load(model_directory), method_name)(*arguments, **options)
        if method_name == "slice":  # A slice is evaluated lazily.
            result.top(20)

    flags = format_flags(options)
    command_arguments = [subcommand, model_directory, *arguments, *flags]
    return Feature(" ".join([subcommand, *flags]), run_query, command_arguments)


def _export_model(model_directory: Path, export_kind: str, output_path: Path) -> None:
    dtsm.load(model_directory).export(export_kind, output_path)


def _evaluate_model(model_directory: Path, task: str, gold_path: Path, **options: str) -> None:
    dtsm.evaluate(model_directory, task, gold_path, **options).to_json()


def _prepare_converted_corpus(workspace: Workspace, format_name: str) -> Path:
    write_files = partial(convert_corpus, format_name, workspace.corpus_files)
    return workspace.prepare_directory(format_name, write_files)


def _prepare_default_model(workspace: Workspace) -> Path:
    query_words = _QUERY_PHRASES[0].split()
    build = partial(dtsm.build, workspace.corpus_files, progress=False, keep_words=query_words)
    return workspace.prepare_directory("default", build)


def _prepare_phrase_model(workspace: Workspace) -> Path:
    phrase_list = str(_prepare_phrase_list(workspace))
    build = partial(dtsm.build, workspace.corpus_files, progress=False, phrases=phrase_list)
    return workspace.prepare_directory("with-phrases", build)


def _prepare_phrase_list(workspace: Workspace) -> Path:
    """Return a file with all ordered pairs of the 100 most frequent words."""

    def write_phrase_list(output_directory: Path) -> None:
        words = dtsm.load(_prepare_default_model(workspace)).words[:100]
        lines = (f"{first} {second}\n" for first, second in product(words, repeat=2))
        (output_directory / "phrases.txt").write_text("".join(lines), "utf-8")

    return workspace.prepare_directory("phrases", write_phrase_list) / "phrases.txt"

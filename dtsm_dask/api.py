"""The top-level functions: build, load and evaluate a model, or sweep a grid of settings."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from distributed import Client

from dtsm_dask.errors import StoreError
from dtsm_dask.model.model import Model
from dtsm_dask.progress import show_progress
from dtsm_dask.store.files import Store
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import split_named_model_location
from dtsm_dask.store.status import BuildStatus
from dtsm_dask.tracebacks import redact_exceptions

# Queries must not wait for Dask, Numba, pandas or pydantic.
lazy from dtsm_dask.config.recipes import create_settings
lazy from dtsm_dask.evaluation.keyed_vectors import VectorScorer, is_vector_file
lazy from dtsm_dask.evaluation.request import EvaluationRequest
lazy from dtsm_dask.evaluation.result import Result
lazy from dtsm_dask.evaluation.tasks import Benchmark
lazy from dtsm_dask.experiment.gold_vocabulary import add_gold_vocabulary
lazy from dtsm_dask.experiment.grid import read_grids
lazy from dtsm_dask.experiment.results import SweepResults
lazy from dtsm_dask.experiment.scoring import score_model
lazy from dtsm_dask.experiment.sweep import SweepRunner
lazy from dtsm_dask.model.comparison.change import WordChange, list_changes
lazy from dtsm_dask.model.comparison.profiles import ProfileEntry, list_profile_entries
lazy from dtsm_dask.model.encoding.job import run_encode_job
lazy from dtsm_dask.model.encoding.rows import Unit
lazy from dtsm_dask.pipeline.build import run_build

type Location = str | os.PathLike[str]
type Corpus = Location | Iterable[Location] | Iterable[Iterable[Any]]


@redact_exceptions
def build(
    corpus: Corpus,
    out: Location,
    *,
    config: Location | None = None,
    client: Client | None = None,
    progress: bool = True,
    **settings: Any,
) -> Model:
    """Build a model, or resume the build in ``out``.

    Parameters
    ----------
    corpus : path, list of paths, or iterable of sentences
        Files, directories, globs or fsspec URLs. Or the sentences themselves: an NLTK corpus
        reader, or lists of tokens, each a word, ``(word, tag)`` or ``(word, tag, lemma)``.
    out : path or URL
        The model directory: new, empty, or a model whose stages may be reused.
    config : path, optional
        A TOML recipe. ``settings`` override it.
    client : distributed.Client, optional
        The cluster to run on. By default, a local cluster is started and closed again.
    progress : bool, default True
        Whether to report on stderr. Messages also go to the ``dtsm_dask`` logger, at level INFO.
    **settings
        Such as ``window=5`` or ``rank=100``; see docs/settings.md.

    Returns
    -------
    Model
        The model in ``out``.

    Raises
    ------
    DtsmError
        If a setting is invalid, the corpus is unreadable or yields no entry, ``out`` is locked or
        is not a model directory, or the cluster cannot run the build.

    Examples
    --------
    >>> model = build("ukwac/*.xml.gz", out="models/wide", window=5, rank=16)
    """
    parsed_settings = create_settings(config, settings)
    if parsed_settings.evaluate:
        parsed_settings = add_gold_vocabulary(parsed_settings)
    with show_progress(progress):
        run_build(corpus, os.fspath(out), parsed_settings, client)
    return load(out)


@redact_exceptions
def load(model: Location) -> Model:
    """Open a stored model. No cluster is needed, and tables are read on demand.

    Parameters
    ----------
    model : path or URL
        A model directory, a bundle, or a sweep's ``DIRECTORY/models/NAME.json``.

    Returns
    -------
    Model

    Raises
    ------
    DtsmError
        If there is no finished model at that location, or its format version is newer.
    """
    return Model(*_open_store(model))


@redact_exceptions
def status(model: Location) -> BuildStatus:
    """Return the status of the latest build in a directory, wherever that build runs.

    Parameters
    ----------
    model : path or URL
        As for ``load``.

    Returns
    -------
    BuildStatus
        A snapshot; see docs/dashboards.md.

    Raises
    ------
    DtsmError
        If the location is not a model directory.
    """
    store, _ = _open_store(model)
    return BuildStatus(store)


@redact_exceptions
def evaluate(
    model: Model | Location,
    task: str,
    file: Location,
    *,
    client: Client | None = None,
    **options: Any,
) -> Result:
    """Score a model on a file of human judgements. The model is not modified.

    Parameters
    ----------
    model : Model, path or URL
        A model, its location, or a file of word vectors in word2vec format.
    task : str
        Such as ``word-similarity``; see docs/evaluation.md.
    file : path or URL
        A public gold set, or a CSV or TSV file with the task's columns.
    client : distributed.Client, optional
        The cluster for the option ``per_item``.
    **options
        Such as ``compose``, ``raw``, ``measure`` or ``train``.

    Returns
    -------
    Result
        The score, its confidence interval, the coverage and a row per item.

    Raises
    ------
    DtsmError
        If the task or an option is unknown, a file is malformed, or the model lacks what the task
        needs. An item that cannot be scored is reported in the result instead.

    Examples
    --------
    >>> result = evaluate("models/bnc", "word-similarity", "gold/rg65/EN-RG-65.txt")
    >>> baseline = evaluate("skipgram.bin", "word-similarity", "gold/rg65/EN-RG-65.txt")
    >>> p_value = result.compare(baseline).p
    """
    request = EvaluationRequest.from_options({"task": task, "file": file, **options})
    benchmark = Benchmark.from_request(request)
    if not isinstance(model, Model) and is_vector_file(os.fspath(model)):
        return benchmark.run_protocol(VectorScorer(os.fspath(model), benchmark.request))
    return score_model(model if isinstance(model, Model) else load(model), benchmark, client)


@redact_exceptions
def encode_corpus(
    model: Model | Location,
    corpus: Location | Iterable[Location] | None,
    out: Location,
    *,
    unit: Unit | None = None,
    client: Client | None = None,
    progress: bool = True,
    **settings: Any,
) -> int:
    """Write the vectors of ``Model.encode_texts`` for corpus files, in parallel and atomically.

    Parameters
    ----------
    model : Model, path or URL
        A model with factors, or its location.
    corpus : path, list of paths, or None
        Files, directories, globs or URLs. None stands for the model's own documents.
    out : path or URL
        A ``.parquet`` file with labels, or a ``.npy`` matrix; see docs/embeddings.md.
    unit : {"line", "sentence", "document"}, optional
        What a row stands for. By default, a line of plain text, a record of CSV, JSON Lines or
        Parquet, or a sentence of any other format.
    client : distributed.Client, optional
        As for ``build``. The workers must have access to the model and the directory of ``out``.
    progress : bool, default True
        As for ``build``.
    **settings
        Those that describe the files, such as ``text_column``, or the cluster, such as ``workers``.

    Returns
    -------
    int
        The number of rows.

    Raises
    ------
    DtsmError
        If a setting is invalid, the corpus is unreadable or empty, the model has no factors, or
        ``out`` is an input or cannot be written.

    Examples
    --------
    >>> row_count = encode_corpus("models/demo", "ukwac/*.xml.gz", "sentences.parquet")
    """
    sources = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    locations = None if sources is None else [os.fspath(source) for source in sources]
    loaded_model = model if isinstance(model, Model) else load(model)
    with show_progress(progress):
        return run_encode_job(loaded_model, locations, os.fspath(out), unit, client, settings)


@redact_exceptions
def sweep(
    corpus: Corpus,
    out: Location,
    *,
    config: Location,
    data: Location | None = None,
    rescore: bool = False,
    client: Client | None = None,
    progress: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """Build and evaluate each point of a recipe's grid, or resume; see docs/sweeps.md.

    Parameters
    ----------
    corpus : path, list of paths, or iterable of sentences
        As for ``build``.
    out : path or URL
        The directory of all points, which share the stages that they have in common.
    config : path
        A recipe with ``[grid]`` and ``[[evaluate]]`` tables, or a directory of such recipes.
    data : path, optional
        The base directory of the files that recipes name. By default, each recipe's directory.
    rescore : bool, default False
        Whether to evaluate again where scores are cached.
    client : distributed.Client, optional
        As for ``build``.
    progress : bool, default True
        As for ``build``.
    **settings
        These override the recipes, including their grids.

    Returns
    -------
    pandas.DataFrame
        The tidy table of results, which is also written to ``out/sweeps``.

    Raises
    ------
    DtsmError
        If a recipe is invalid, no gold file exists, no point yields a model, or a build fails.
    """
    grids = read_grids(Path(config), Path(data) if data else None, settings)
    with show_progress(progress):
        return SweepRunner(corpus, os.fspath(out), client, rescore).run_grids(grids, config)


@redact_exceptions
def sweep_results(model: Location, data: Location = ".") -> SweepResults:
    """Return the scores that the sweeps in a directory have recorded so far.

    Parameters
    ----------
    model : path or URL
        The ``out`` of the sweeps.
    data : path, default "."
        The directory in which ``SweepResults.items`` searches for gold files.

    Returns
    -------
    SweepResults

    Raises
    ------
    DtsmError
        If no sweep has recorded results there.
    """
    store, _ = _open_store(model)
    return SweepResults(store, data)


@redact_exceptions
def compare_models(
    a: Model | Location, b: Model | Location, *, min_frequency: int = 20
) -> pd.DataFrame:
    """Rank the words of two corpora, periods or registers by how much their meaning differs.

    Parameters
    ----------
    a, b : Model, path or URL
        Models with factors and the same ``term`` and ``language``. Rank, method and corpus size
        may differ.
    min_frequency : int, default 20
        The number of occurrences that a word needs in each corpus.

    Returns
    -------
    pandas.DataFrame
        A row per shared ``word``, by descending ``change``: the robust z-score of its distance
        among words of similar frequency. ``similarity`` is the cosine of its aligned vectors, and
        ``frequency_a`` and ``frequency_b`` are its counts.

    Raises
    ------
    DtsmError
        If a model cannot be opened or has no factors, their terms are of different kinds, or they
        share too few words.

    Examples
    --------
    >>> changes = compare_models("models/bnc", "models/ukwac").head(20)
    """
    return pd.DataFrame(list_changes(_open_models(a, b), min_frequency), columns=WordChange._fields)


@redact_exceptions
def compare_word(
    a: Model | Location, b: Model | Location, word: str, topn: int = 10
) -> pd.DataFrame:
    """Return a word's nearest neighbours and top collocates in each of two models.

    Parameters
    ----------
    a, b : Model, path or URL
        As for ``compare_models``. A bundle has no collocates.
    word : str
        A word of both models.
    topn : int, default 10
        The maximum number of words of each kind and side, at least 1.

    Returns
    -------
    pandas.DataFrame
        A row per ``word`` of each ``kind`` (``neighbour`` or ``collocate``) and ``side`` (``a`` or
        ``b``). ``score_a`` and ``score_b`` are its cosine or logDice in each model, or NaN.

    Raises
    ------
    DtsmError
        As for ``compare_models``, or if a model does not know ``word``.
    """
    entries = list_profile_entries(_open_models(a, b), word, topn)
    table = pd.DataFrame(entries, columns=ProfileEntry._fields)
    return table.astype({"score_a": float, "score_b": float})


def _open_models(*models: Model | Location) -> list[Model]:
    return [model if isinstance(model, Model) else load(model) for model in models]


def _open_store(location: Location) -> tuple[Store, ModelIndex | None]:
    """Return the store, and the index if ``location`` names one other than the default."""
    named_model = split_named_model_location(os.fspath(location))
    if named_model is None:
        return Store.from_directory_or_bundle(location), None
    root, index_path = named_model
    store = Store.from_location(root)
    if store.read_json(index_path) is None:
        raise StoreError(
            f"There is no {store.resolve_path(index_path)}. A sweep's table lists its models."
        )
    return store, ModelIndex.load(store, index_path)

"""One small model per item, from sampled sentences with its words (thesis, 6.1.1 and 7.3.1)."""

import tempfile
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from distributed import Client

from dtsm_dask.config.recipes import create_settings
from dtsm_dask.config.settings import STOP_LISTS, Settings
from dtsm_dask.errors import CorpusError, QueryError, UnknownWordError
from dtsm_dask.evaluation.datasets.items import Item, split_words, strip_tags
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.evaluation.result import Result
from dtsm_dask.evaluation.scorers import ModelScorer, Scorer
from dtsm_dask.evaluation.tasks import Benchmark
from dtsm_dask.execution.connection import connect_cluster
from dtsm_dask.language.normaliser import fold_case
from dtsm_dask.model.model import Model
from dtsm_dask.pipeline.build import run_build
from dtsm_dask.pipeline.context import BuildContext
from dtsm_dask.pipeline.corpus_partitions import (
    CorpusPartition,
    compute_read_concurrency,
    list_partitions,
)
from dtsm_dask.pipeline.plan import BuildPlan
from dtsm_dask.pipeline.stages.selection import (
    apply_document_filter,
    apply_sample,
    sample_sentences,
)
from dtsm_dask.progress import show_progress
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import TokensMetadata
from dtsm_dask.store.token_tables import read_token_table

type Sentence = list[tuple[str, str | None, str | None]]
"""The form, tag and lemma of each token."""
type Sentences = dict[tuple[int, int], Sentence]
"""Sentences by the index of their partition and their index within it."""


@show_progress(False)
def score_per_item(model: Model, benchmark: Benchmark, client: Client | None) -> Result:
    """Sample the sentences of all items in one pass over the token tables, then score each."""
    request, (store, tokens) = benchmark.request, model.token_tables
    settings = _create_item_settings(model, request)
    stop_words = BuildPlan.from_settings(settings).term_rules.stop_words
    items = [
        item for dataset in (benchmark.gold_set, *benchmark.training_sets) for item in dataset.items
    ]
    all_words = {
        word for item in strip_tags(items) for word in _get_content_words(item, stop_words)
    }
    # The token tables may have no tags, and a word is sampled in all of its parts of speech.
    term = "lemma" if settings.term == "lemma-pos" else settings.term
    plan = BuildPlan.from_settings(
        settings.replace_values(sample_words=all_words, term=term, context_pos=None, parser="none")
    )
    with connect_cluster(settings, client) as cluster:
        samples = _read_samples(BuildContext(plan, store, cluster), tokens)

    # The temporary directory exists only on this machine, so these builds run locally.
    local_settings = settings.replace_values(scheduler=None, documents=None)
    with connect_cluster(local_settings) as cluster, tempfile.TemporaryDirectory() as directory:

        @lru_cache(maxsize=1)
        def build_scorer(words: tuple[str, ...]) -> Scorer:
            sentences: Sentences = {}
            for word in words:
                if not (terms := plan.normaliser.find_terms(word, samples)):
                    raise UnknownWordError(word, (), "is not in the corpus")
                for term in terms:
                    sentences |= samples[term]
            corpus = [sentences[position] for position in sorted(sentences)]
            item_settings = local_settings.replace_values(keep_words=words)
            Store.from_location(directory).remove_path("model")
            model_directory = str(Path(directory, "model"))
            try:
                run_build(corpus, model_directory, item_settings, cluster.client)
            except CorpusError:
                raise QueryError("The sampled sentences give an empty tensor.") from None
            return ModelScorer(Model(Store.from_location(model_directory)), request)

        scorer = _PerItemScorer(
            model, request, lambda item: build_scorer(_get_content_words(item, stop_words))
        )
        scorer.notes = [
            f"Each item has its own model, from up to {settings.sample_sentences} sentences a word."
        ]
        return benchmark.run_protocol(scorer)


class _PerItemScorer(ModelScorer):
    def __init__(
        self, model: Model, request: EvaluationRequest, build_scorer: Callable[[Item], Scorer]
    ) -> None:
        super().__init__(model, request)
        self._build_scorer = build_scorer
        self.has_tags = False  # A listed word is sampled in all of its parts of speech.

    def get_item_scorer(self, item: Item) -> Scorer:
        return self._build_scorer(item)


def _create_item_settings(model: Model, request: EvaluationRequest) -> Settings:
    """Inherit the term settings of ``model``, unless the ``per_item`` recipe overrides them."""
    inherited = {name: model.settings[name] for name in ("term", "language", "documents")}
    inherited["parser"] = model.settings.get("parser", "none")
    if model.settings["stop_words"] in STOP_LISTS:
        inherited["stop_words"] = model.settings["stop_words"]
    return create_settings(None, inherited | {"method": "ntf"} | request.get_item_settings())


def _get_content_words(item: Item, stop_words: frozenset[str]) -> tuple[str, ...]:
    """Return the words of ``item``, except the stop words of its running text."""
    text_words = {
        word for text in item.texts if isinstance(text, str) for word in split_words(text)
    }
    dropped_words = {word for word in text_words if fold_case(word) in stop_words}
    return tuple(sorted(set(item.words) - dropped_words))


def _read_samples(context: BuildContext, tokens: Manifest[TokensMetadata]) -> dict[str, Sentences]:
    """Return the sampled sentences of each term."""
    partitions = apply_document_filter(context, list_partitions(tokens))
    sample = sample_sentences(context, partitions)
    partitions = [p for p in apply_sample(partitions, sample) if p.sentence_indices]
    task = partial(_read_sentences, context.store)
    max_concurrency = compute_read_concurrency(context.cluster, partitions)
    sentences: Sentences = {}
    for partition_sentences in context.cluster.map_tasks(task, partitions, None, max_concurrency):
        sentences |= partition_sentences
    samples: dict[str, Sentences] = {}
    for row in sample.to_pylist():
        position = row["part"], row["sentence"]
        samples.setdefault(row["term"], {})[position] = sentences[position]
    return samples


def _read_sentences(store: Store, partition: CorpusPartition) -> Sentences:
    table = read_token_table(store, partition.manifest)
    columns = (table.types[name].to_pylist() for name in ("form", "tag", "lemma"))
    types, type_ids = list(zip(*columns, strict=True)), table.tokens["type"].to_numpy()
    offsets = np.append(0, table.sentence_ends)
    return {
        (partition.index, i): [types[t] for t in type_ids[offsets[i] : offsets[i + 1]].tolist()]
        for i in partition.sentence_indices or ()
    }

"""The selection stage: the sub-corpus that ``documents`` and ``sample_words`` define."""

import importlib.metadata
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtsm_dask.errors import CorpusError
from dtsm_dask.execution.cluster import report_progress
from dtsm_dask.pipeline.context import BuildContext
from dtsm_dask.pipeline.corpus_partitions import (
    CorpusPartition,
    compute_read_concurrency,
    count_tokens,
    list_attributes,
    list_partitions,
)
from dtsm_dask.pipeline.plan import BuildPlan
from dtsm_dask.pipeline.stage import Stage, StageContext
from dtsm_dask.progress import track_progress
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest, compute_fingerprint, load_or_compute
from dtsm_dask.store.metadata import EmptyMetadata, SelectionMetadata
from dtsm_dask.store.paths import get_step_paths
from dtsm_dask.store.token_tables import read_token_table
from dtsm_dask.vocabulary.document_filter import DocumentFilter
from dtsm_dask.vocabulary.sampling import hash_sentences, select_bottom_k
from dtsm_dask.vocabulary.selection import find_listed_terms
from dtsm_dask.vocabulary.terms import TermRules

VERSION = 2
"""Covers the document filter, sampling, and the mapping from tokens to terms."""

_MAX_EXAMPLE_ATTRIBUTES = 12


def declare_stage(plan: BuildPlan) -> Stage:
    stemmer_version = importlib.metadata.version("nltk") if plan.settings.term == "stem" else None
    return Stage(
        name="selection",
        group="counts",
        version=VERSION,
        inputs={"tokens": "tokens"},
        settings=("term", "stop_words", "phrases", "documents", "sample_words", "sample_sentences"),
        run=measure_selection,
        external_inputs=[stemmer_version, plan.term_rules.uses_syntax],
    )


def measure_selection(context: StageContext) -> Manifest[SelectionMetadata]:
    partitions = load_partitions(context)
    token_count = count_tokens(partitions)
    if context.plan.document_filter or context.plan.sample_words:
        task = partial(_count_selected_tokens, context.store)
        max_concurrency = compute_read_concurrency(context.cluster, partitions)
        token_count = sum(context.cluster.map_tasks(task, partitions, None, max_concurrency))
    return Manifest({}, SelectionMetadata(tokens=token_count))


def load_partitions(context: StageContext) -> list[CorpusPartition]:
    """Return the filtered partitions, for the selection stage or one that has it as an input."""
    partitions = apply_document_filter(context, list_partitions(context.inputs["tokens"]))
    if not context.plan.sample_words:
        return partitions

    # Sentence indices depend on how the corpus was divided into tables, which varies with memory.
    tables_key = compute_fingerprint([partition.files["tokens"].path for partition in partitions])
    directory = context.key.input_directories.get("selection", context.directory)
    step_paths = get_step_paths(directory, f"sample-{tables_key}")

    def write_sample() -> Manifest[EmptyMetadata]:
        table = sample_sentences(context, partitions)
        return Manifest({"sample": context.store.write_table(step_paths.table, table)}, {})

    manifest = load_or_compute(context.store, step_paths.manifest, write_sample)
    return apply_sample(partitions, context.store.read_table(manifest.files["sample"]))


def apply_document_filter(
    context: BuildContext, partitions: list[CorpusPartition]
) -> list[CorpusPartition]:
    document_filter = context.plan.document_filter
    if document_filter is None:
        return partitions
    task = partial(_match_documents, context.store, document_filter)
    matches = context.cluster.map_tasks(task, partitions)
    examples = {name: value for m in reversed(matches) for name, value in m.examples.items()}
    if not any(m.has_match for m in matches) or document_filter.attribute_names - examples.keys():
        first_examples = list(examples.items())[:_MAX_EXAMPLE_ATTRIBUTES]
        attributes = ", ".join(f"{name}={value[-40:]}" for name, value in first_examples)
        raise CorpusError(
            f"documents = {document_filter.text!r} matches no document. "
            f"The corpus has attributes such as {attributes}."
        )
    filtered_partitions, is_selected = [], False
    for partition, match in zip(partitions, matches, strict=True):
        filtered_partitions.append(
            replace(partition, document_filter=document_filter, starts_selected=is_selected)
        )
        if match.is_last_matched is not None:
            is_selected = match.is_last_matched
    return filtered_partitions


def sample_sentences(context: BuildContext, partitions: list[CorpusPartition]) -> pa.Table:
    """Return the ``term``, ``part`` and ``sentence`` of each sentence sampled for a listed word."""
    plan, per_term = context.plan, context.plan.settings.sample_sentences
    candidates = {
        term for word in plan.sample_words for term in plan.normaliser.list_candidate_terms(word)
    }
    task = partial(
        _sample_partition, context.store, plan.term_rules, candidates, plan.settings.seed, per_term
    )
    with track_progress("selection: sampling", count_tokens(partitions), "tokens") as progress:
        sample = context.cluster.reduce_tasks(
            task,
            partitions,
            partial(select_bottom_k, per_term=per_term),
            progress.advance,
            compute_read_concurrency(context.cluster, partitions),
        )
    terms, _ = find_listed_terms(plan.sample_words, sample["term"], plan.normaliser)
    if not terms:
        raise CorpusError("No word of `sample_words` is in the corpus, so the sample is empty.")
    return sample.filter(pa.array([term in terms for term in sample["term"].to_pylist()]))


def apply_sample(partitions: Sequence[CorpusPartition], sample: pa.Table) -> list[CorpusPartition]:
    """Restrict ``partitions`` to the sentences in ``sample``, a result of ``sample_sentences``."""
    sentences: dict[int, set[int]] = {partition.index: set() for partition in partitions}
    for row in sample.to_pylist():
        sentences[row["part"]].add(row["sentence"])
    return [
        replace(partition, sentence_indices=tuple(sorted(sentences[partition.index])))
        for partition in partitions
    ]


class _DocumentMatches(NamedTuple):
    has_match: bool
    is_last_matched: bool | None
    """None if no document starts in the partition."""
    examples: dict[str, str]
    """The first value of each attribute."""


def _match_documents(
    store: Store, document_filter: DocumentFilter, partition: CorpusPartition
) -> _DocumentMatches:
    documents = list_attributes(store.read_table(partition.files["documents"]))
    is_matched = [document_filter.accepts_document(attributes) for attributes in documents]
    examples = {name: value for document in reversed(documents) for name, value in document.items()}
    return _DocumentMatches(any(is_matched), is_matched[-1] if is_matched else None, examples)


def _sample_partition(
    store: Store,
    rules: TermRules,
    terms: Collection[str],
    seed: int,
    per_term: int,
    partition: CorpusPartition,
) -> pa.Table:
    hashes = hash_sentences(*partition.read_terms(store, rules), terms, seed, partition.index)
    report_progress(partition.token_count)
    return select_bottom_k([hashes], per_term)


def _count_selected_tokens(store: Store, partition: CorpusPartition) -> int:
    table = read_token_table(store, partition.manifest)
    return int(np.diff(table.sentence_ends, prepend=0)[partition.select_sentences(table)].sum())

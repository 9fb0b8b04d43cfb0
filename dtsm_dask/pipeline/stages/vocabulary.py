"""The vocabulary stage: count terms on the workers, and select the targets and contexts."""

from functools import partial

import pyarrow as pa

from dtsm_dask.errors import EmptyTensorError
from dtsm_dask.execution.cluster import report_progress
from dtsm_dask.pipeline.corpus_partitions import (
    CorpusPartition,
    compute_read_concurrency,
    count_tokens,
)
from dtsm_dask.pipeline.stage import Stage, StageContext
from dtsm_dask.pipeline.stages.selection import load_partitions
from dtsm_dask.progress import track_progress
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import TokensMetadata, VocabularyMetadata
from dtsm_dask.store.paths import get_step_paths
from dtsm_dask.vocabulary.selection import (
    VocabularyRules,
    VocabularySelection,
    count_terms,
    merge_term_counts,
    select_vocabulary,
)
from dtsm_dask.vocabulary.terms import TermRules, TokenRole


def build_vocabulary(context: StageContext) -> Manifest[VocabularyMetadata]:
    """Count the terms of the selected text, and write the targets and contexts."""
    plan, store, settings = context.plan, context.store, context.get_settings()
    partitions = load_partitions(context)
    with track_progress(f"{context.label}: terms", count_tokens(partitions), "tokens") as progress:
        term_counts = context.cluster.reduce_tasks(
            partial(_count_terms, store, plan.term_rules),
            partitions,
            merge_term_counts,
            progress.advance,
            compute_read_concurrency(context.cluster, partitions),
        )
    rules = VocabularyRules(
        settings.targets,
        settings.contexts,
        settings.min_word_count,
        plan.keep_words,
        settings.context_band,
        settings.context_pos,
        plan.context_words,
        plan.term_rules.uses_syntax,
    )
    selection = select_vocabulary(term_counts, rules, plan.normaliser)
    _reject_empty_vocabulary(selection, settings.min_word_count)
    tables = {
        "words": selection.vocabulary.to_table(),
        "stop-words": pa.table({"word": pa.array(sorted(plan.term_rules.stop_words), pa.string())}),
    }
    files = {
        role: store.write_table(get_step_paths(context.directory, role).table, table)
        for role, table in tables.items()
    }
    return Manifest(files, _create_metadata(selection, context.inputs["tokens"].metadata))


STAGE = Stage(
    name="vocabulary",
    group="counts",
    version=2,
    inputs={"tokens": "tokens", "selection": "selection"},
    settings=(
        "targets",
        "contexts",
        "min_word_count",
        "keep_words",
        "context_band",
        "context_pos",
        "context_words",
    ),
    run=build_vocabulary,
)


def _count_terms(store: Store, rules: TermRules, partition: CorpusPartition) -> pa.Table:
    _, sequence = partition.read_terms(store, rules)
    term_counts = count_terms(sequence)
    report_progress(partition.token_count)
    return term_counts


def _create_metadata(selection: VocabularySelection, tokens: TokensMetadata) -> VocabularyMetadata:
    vocabulary, term_count = selection.vocabulary, selection.token_counts[TokenRole.TERM]
    selected_fraction = 1 - selection.token_counts[TokenRole.NOT_SELECTED] / tokens["tokens"]
    return VocabularyMetadata(
        tokens={role.name.lower(): count for role, count in selection.token_counts.items()},
        distinct_terms=selection.distinct_term_count,
        targets=int(vocabulary.is_target.sum()),
        contexts=int(vocabulary.is_context.sum()),
        vocabulary_share=int(vocabulary.frequency.sum()) / term_count,
        context_share=int(vocabulary.frequency[vocabulary.is_context].sum()) / term_count,
        not_in_corpus=selection.missing_words,
        occurrences=int(vocabulary.frequency[vocabulary.is_target].sum()),
        terms_per_sentence=term_count / (tokens["sentences"] * selected_fraction),
    )


def _reject_empty_vocabulary(selection: VocabularySelection, min_word_count: int) -> None:
    if not selection.vocabulary.is_target.any():
        raise EmptyTensorError(
            f"No word is left of the {sum(selection.token_counts.values()):,} tokens: "
            f"{selection.token_counts[TokenRole.STOP_WORD]:,} are stop words, and no other occurs "
            f"{min_word_count} times. Lower `min_word_count`, change `stop_words`, or add text."
        )
    if not selection.vocabulary.is_context.any():
        raise EmptyTensorError(
            f"None of the {selection.distinct_term_count:,} words qualifies as a context, so the "
            "tensor would be empty. Widen `contexts`, `context_band`, `context_pos` or "
            "`context_words`."
        )

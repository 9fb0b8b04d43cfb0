"""The axes of the counts, and the label tables other than the vocabulary."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dtsm_dask.contexts import SPACES
from dtsm_dask.contexts.axis_layout import AxisLayout
from dtsm_dask.pipeline.corpus_partitions import CorpusPartition, compute_read_concurrency
from dtsm_dask.pipeline.stage import StageContext
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest, load_or_compute
from dtsm_dask.store.metadata import SlotsMetadata
from dtsm_dask.store.paths import get_step_paths
from dtsm_dask.store.sparse_table import Axis
from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.vocabulary.terms import TermRules
from dtsm_dask.vocabulary.vocabulary import Vocabulary

COOCCURRENCE_BYTES_PER_TOKEN = 100
"""The memory of a task that enumerates co-occurrences."""


def find_slot_names(context: StageContext, partitions: list[CorpusPartition]) -> list[str]:
    """Return the names of the relations, links or offsets that occur in the corpus."""
    settings = context.get_settings()
    space = SPACES[settings.space]
    if space.slot_names or space.slot_kind not in ("label", "links"):
        return list(space.slot_names)

    def scan_corpus() -> Manifest[SlotsMetadata]:
        task = partial(
            _collect_slot_names,
            context.store,
            context.plan.term_rules,
            context.inputs["vocabulary"].files["words"],
            settings.space,
            settings.window,
        )
        task_bytes = COOCCURRENCE_BYTES_PER_TOKEN * max(p.token_count for p in partitions)
        max_concurrency = compute_read_concurrency(context.cluster, partitions, task_bytes)
        names = context.cluster.reduce_tasks(task, partitions, _merge_sets, None, max_concurrency)
        return Manifest({}, SlotsMetadata(slots=sorted(names)))

    manifest_path = get_step_paths(context.directory, "slots").manifest
    return load_or_compute(context.store, manifest_path, scan_corpus).metadata["slots"]


def create_axes(layout: AxisLayout, marginals: Sequence[IntArray]) -> dict[str, Axis]:
    """Return the axes, given the marginals by left index, word id and right index."""
    left_marginal, target_marginal, right_marginal = marginals
    left_ids, right_ids = layout.get_label_ids(right_marginal)
    axes = {}
    for name, labels in layout.axes.items():
        if name == "target":
            axes[name] = Axis(labels, np.flatnonzero(layout.vocabulary.is_target), target_marginal)
            continue
        ids, counts = (left_ids, left_marginal) if name == "left" else (right_ids, right_marginal)
        if labels == "features":  # Features that never occur have no label.
            ids, counts = ids[counts > 0], counts[counts > 0]
        marginal = np.zeros(len(target_marginal) if labels == "words" else len(ids), np.int64)
        marginal[ids] = counts
        axes[name] = Axis(labels, ids, marginal)
    return axes


def create_label_tables(
    store: Store, layout: AxisLayout, partitions: list[CorpusPartition], right_marginal: IntArray
) -> dict[str, pa.Table]:
    """Return the table of links, features or documents, if the space has one."""
    if layout.space.slot_kind == "links":
        return {"links": pa.table({"label": layout.slot_names})}
    if layout.space.slot_kind == "label":
        return {"features": layout.create_feature_table(right_marginal)}
    if not layout.space.has_document_contexts:
        return {}
    tables = (store.read_table(p.files["documents"], ["attributes"]) for p in partitions)
    names = (dict(pairs).get("id") for table in tables for pairs in table["attributes"].to_pylist())
    labels = [f"{number}:{name}" if name else str(number) for number, name in enumerate(names, 1)]
    return {"documents": pa.table({"label": labels})}


def _collect_slot_names(
    store: Store,
    rules: TermRules,
    words_file: StoredFile,
    space: str,
    window: int,
    partition: CorpusPartition,
) -> set[str]:
    layout = AxisLayout(space, window, Vocabulary.from_table(store.read_table(words_file)))
    block = partition.read_text_block(store, rules, layout)
    return {str(cooccurrences.slot) for cooccurrences in layout.iterate_cooccurrences(block)}


def _merge_sets(sets: Iterable[set[str]]) -> set[str]:
    return set().union(*sets)

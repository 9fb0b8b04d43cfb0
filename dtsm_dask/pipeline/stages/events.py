"""The events stage: parsed token tables to counts of (subject, verb, object), partitioned by verb.

Each token table's occurrences are spilled in the order of their verbs. A part then reads only the
row groups that overlap its range of verbs.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dtsm_dask.execution.cluster import report_progress
from dtsm_dask.pipeline.corpus_partitions import (
    CorpusPartition,
    compute_read_concurrency,
    count_tokens,
)
from dtsm_dask.pipeline.stage import Stage, StageContext
from dtsm_dask.pipeline.stages.event_encoding import decode_arguments, encode_events, find_names
from dtsm_dask.pipeline.stages.selection import load_partitions
from dtsm_dask.progress import track_progress
from dtsm_dask.store.events import OTHER_ID, EventPart, write_event_part, write_name_mask
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest, compute_fingerprint, load_or_compute
from dtsm_dask.store.metadata import EmptyMetadata, EventsMetadata, EventSpillMetadata
from dtsm_dask.store.paths import get_part_paths, get_spill_directory, get_step_paths
from dtsm_dask.store.sparse_table import PART_PREFIX
from dtsm_dask.store.token_tables import read_token_table, split_parts
from dtsm_dask.syntax.annotation import has_heads
from dtsm_dask.syntax.events import extract_events
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.vocabulary.terms import TermRules, create_term_sequence
from dtsm_dask.vocabulary.vocabulary import Vocabulary

VERSION = 2
"""Covers ``extract_events`` and ``event_encoding``."""

MAX_PART_OCCURRENCES = 1 << 20
_SPILL_ROW_GROUP_SIZE = 1 << 14
_EXTRACTION_BYTES_PER_TOKEN = 50
_COUNTING_BYTES_PER_OCCURRENCE = 100


class _PartPlan(NamedTuple):
    part_index: int
    verbs: range
    occurrence_count: int


def declare_stage(token_stage: str) -> Stage:
    """``token_stage`` is the stage from whose tables the vocabulary was counted."""
    return Stage(
        name="events",
        group="roles",
        version=VERSION,
        inputs={
            "tokens": token_stage,
            "syntax": "syntax",
            "selection": "selection",
            "vocabulary": "vocabulary",
        },
        settings=(),
        run=build_events,
    )


def build_events(context: StageContext) -> Manifest[EventsMetadata]:
    store, cluster = context.store, context.cluster
    parsed_token_count = context.inputs["syntax"].metadata["parsed_tokens"]
    spills = _spill_corpus(context) if parsed_token_count else []
    word_count = context.inputs["vocabulary"].files["words"].rows
    verb_counts = _sum_spill_counts(store, spills, "verbs", word_count)
    is_name = find_names(_sum_spill_counts(store, spills, "arguments", 2 * word_count))
    max_verb_span = np.iinfo(np.int64).max // (word_count - OTHER_ID) ** 2
    plans = _plan_parts(verb_counts, max_verb_span)
    parts = []
    if plans:
        task_bytes = _COUNTING_BYTES_PER_OCCURRENCE * max(plan.occurrence_count for plan in plans)
        max_concurrency = cluster.get_memory_budget().compute_max_concurrency(
            task_bytes, operation="Counting events"
        )
        task = partial(_count_part, store, context.directory, spills, is_name)
        with track_progress(f"{context.label}: counting", len(plans), "parts") as progress:
            parts = cluster.map_tasks(task, plans, progress.advance, max_concurrency)
    store.remove_path(get_spill_directory(context.directory))
    metadata = EventsMetadata(
        parsed_tokens=parsed_token_count,
        events=int(verb_counts.sum()),
        distinct_events=sum(part.rows for part in parts),
        verbs=int(np.count_nonzero(verb_counts)),
    )
    files = {f"{PART_PREFIX}{index}": part for index, part in enumerate(parts)}
    return Manifest(files | write_name_mask(store, context.directory, is_name), metadata)


def _spill_corpus(context: StageContext) -> list[Manifest[EventSpillMetadata]]:
    """Return the spill of each token table that has parses."""
    store, partitions = context.store, load_partitions(context)
    task = partial(
        _spill_partition,
        store,
        context.directory,
        context.plan.term_rules,
        context.inputs["vocabulary"].files["words"],
    )
    blocks = list(zip(partitions, split_parts(context.inputs["syntax"]), strict=True))
    task_bytes = _EXTRACTION_BYTES_PER_TOKEN * max(p.token_count for p in partitions)
    max_concurrency = compute_read_concurrency(context.cluster, partitions, task_bytes)
    label = f"{context.label}: extracting"
    with track_progress(label, count_tokens(partitions), "tokens") as progress:
        manifests = context.cluster.map_tasks(task, blocks, progress.advance, max_concurrency)
    return [manifest for manifest in manifests if manifest.files]


def _sum_spill_counts(
    store: Store, spills: Sequence[Manifest[EventSpillMetadata]], file_name: str, id_count: int
) -> IntArray:
    """Return the number of occurrences of each id, from the file ``file_name`` of each spill."""
    totals = np.zeros(id_count, np.int64)
    for spill in spills:
        ids, counts = (column.to_numpy() for column in store.read_table(spill.files[file_name]))
        totals[ids] += counts
    return totals


def _spill_partition(
    store: Store,
    directory: str,
    rules: TermRules,
    words_file: StoredFile,
    block: tuple[CorpusPartition, Manifest[EmptyMetadata]],
) -> Manifest[EventSpillMetadata]:
    partition, parsed_block = block
    key = compute_fingerprint(partition.files["tokens"].path, partition.index)
    paths = get_step_paths(get_spill_directory(directory), key)

    def spill_events() -> Manifest[EventSpillMetadata]:
        table = read_token_table(store, parsed_block, with_syntax=True)
        if not has_heads(table):
            return Manifest({}, EventSpillMetadata(first_verbs=[]))
        events = extract_events(table, rules.language)
        if parsed_block != partition.manifest:
            table = read_token_table(store, partition.manifest)
        sequence = create_term_sequence(table, rules, partition.select_sentences(table))
        vocabulary = Vocabulary.from_table(store.read_table(words_file))
        rows = encode_events(events, sequence, vocabulary, rules.language)
        subjects, verbs, objects = (column.to_numpy() for column in rows.columns)
        files = {
            "events": store.write_batches(
                paths.table, [rows], rows.schema, row_group_size=_SPILL_ROW_GROUP_SIZE
            ),
        }
        for name, ids in (("verbs", verbs), ("arguments", np.append(subjects, objects))):
            counts = pa.table(np.unique_counts(ids[ids >= 0]), names=["id", "count"])
            files[name] = store.write_table(f"{paths.stem}.{name}.parquet", counts)
        first_verbs = verbs[::_SPILL_ROW_GROUP_SIZE].tolist()
        return Manifest(files, EventSpillMetadata(first_verbs=first_verbs))

    manifest = load_or_compute(store, paths.manifest, spill_events)
    report_progress(partition.token_count)
    return manifest


def _plan_parts(verb_counts: IntArray, max_verb_span: int) -> list[_PartPlan]:
    """Pack consecutive verbs by occurrences, which do not depend on the division into tables."""
    plans: list[_PartPlan] = []
    for verb in np.flatnonzero(verb_counts).tolist():
        count = int(verb_counts[verb])
        if (
            plans
            and plans[-1].occurrence_count + count <= MAX_PART_OCCURRENCES
            and verb - plans[-1].verbs.start < max_verb_span
        ):
            index, verbs, occurrence_count = plans[-1]
            plans[-1] = _PartPlan(index, range(verbs.start, verb + 1), occurrence_count + count)
        else:
            plans.append(_PartPlan(len(plans), range(verb, verb + 1), count))
    return plans


def _count_part(
    store: Store,
    directory: str,
    spills: Sequence[Manifest[EventSpillMetadata]],
    is_name: BoolArray,
    plan: _PartPlan,
) -> StoredFile:
    paths, first_verb = get_part_paths(directory, plan.part_index), plan.verbs.start

    def count_events() -> Manifest[EmptyMetadata]:
        # One integer per event, whose order is that of (verb, subject, object).
        id_count = len(is_name) - OTHER_ID
        shape = (len(plan.verbs), id_count, id_count)
        keys = []
        for spill in spills:
            subjects, verbs, objects = _read_spill(store, spill, plan.verbs)
            subjects, objects = (decode_arguments(ids, is_name) for ids in (subjects, objects))
            indices = (verbs - first_verb, subjects - OTHER_ID, objects - OTHER_ID)
            keys.append(np.ravel_multi_index(indices, shape))
        distinct_keys, counts = np.unique(np.concatenate(keys), return_counts=True)
        verbs, subjects, objects = np.unravel_index(distinct_keys, shape)
        part = EventPart(subjects + OTHER_ID, verbs + first_verb, objects + OTHER_ID, counts)
        return Manifest({"events": write_event_part(store, paths.table, part)}, {})

    manifest = load_or_compute(store, paths.manifest, count_events)
    report_progress(1)
    return manifest.files["events"]


def _read_spill(store: Store, spill: Manifest[EventSpillMetadata], verbs: range) -> list[IntArray]:
    """Return the subjects, verbs and objects of the occurrences of ``verbs``."""
    first_verbs = spill.metadata["first_verbs"]
    first_group = max(bisect_left(first_verbs, verbs.start) - 1, 0)
    groups = range(first_group, bisect_left(first_verbs, verbs.stop))
    with store.open_file(spill.files["events"].path) as file:
        table = pq.ParquetFile(file).read_row_groups(groups, use_threads=False)
    start, stop = np.searchsorted(table["verb"].to_numpy(), [verbs.start, verbs.stop])
    return [column.to_numpy()[start:stop] for column in table.columns]

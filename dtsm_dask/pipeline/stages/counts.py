"""The counts stage: token tables to a partitioned table of co-occurrence counts."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from dtsm_dask.config.defaults import ResolvedSettings
from dtsm_dask.contexts import SPACES
from dtsm_dask.counting.partitions import compute_partition_capacity
from dtsm_dask.counting.triples import BATCH_ENTRY_COUNT
from dtsm_dask.errors import EmptyTensorError
from dtsm_dask.pipeline.corpus_partitions import (
    CorpusPartition,
    compute_read_concurrency,
    count_tokens,
)
from dtsm_dask.pipeline.estimates import check_resource_estimate
from dtsm_dask.pipeline.stage import Stage, StageContext
from dtsm_dask.pipeline.stages.count_axes import (
    COOCCURRENCE_BYTES_PER_TOKEN,
    create_axes,
    create_label_tables,
    find_slot_names,
)
from dtsm_dask.pipeline.stages.count_tasks import (
    CountingSpec,
    Marginals,
    count_part,
    read_marginals,
    spill_windows,
    sum_marginals,
    write_marginals,
)
from dtsm_dask.pipeline.stages.selection import load_partitions
from dtsm_dask.progress import track_progress
from dtsm_dask.store.files import StoredFile
from dtsm_dask.store.manifest import Manifest, load_or_compute, load_verified_manifest
from dtsm_dask.store.metadata import CountsMetadata, EmptyMetadata, PartMetadata
from dtsm_dask.store.paths import get_part_paths, get_spill_directory, get_step_paths
from dtsm_dask.store.sparse_writer import assemble_table

_MAX_BATCH_TOKENS = 1 << 24
_MIN_BATCH_COUNT = 16
_MIN_BUFFER_BYTES, _MAX_BUFFER_BYTES = 1 << 20, 128 << 20
_WINDOW_BYTES_PER_TOKEN = 12
_COUNTING_BYTES_PER_ENTRY = 64
# Rare words are estimated mostly from their pairs, so pairs are pruned far less than triples.
_PAIR_MIN_COUNT_FRACTION = 0.25

type _Spill = tuple[list[str], Marginals]
"""The paths of the spill files, and the sum of their marginals."""


def build_counts(context: StageContext) -> Manifest[CountsMetadata]:
    """Spill the windows of each corpus partition, and then count each range of targets."""
    store, settings = context.store, context.get_settings()
    vocabulary, partitions = context.inputs["vocabulary"], load_partitions(context)
    terms_per_side = min(settings.window, vocabulary.metadata["terms_per_sentence"])
    spec = CountingSpec(
        store,
        context.directory,
        settings,
        vocabulary.files["words"],
        find_slot_names(context, partitions),
        context.inputs["tokens"].metadata["documents"],
        compute_partition_capacity(vocabulary.metadata["occurrences"], terms_per_side),
    )
    layout = spec.load_layout()

    # The spill is written only if the marginals or a part are missing.
    ensure_spill = cache(partial(_spill_corpus, context, spec, partitions))
    marginals_file = _ensure_marginals(context, ensure_spill)
    part_count = len(spec.partition_targets(layout))
    parts = _count_parts(context, spec, part_count, marginals_file, ensure_spill)
    store.remove_path(get_spill_directory(context.directory))

    _, target_marginal, right_marginal = marginals = read_marginals(store, marginals_file)
    marginal_unit = 1 / layout.space.get_weight_scale(settings.window)
    cooccurrence_count = round(target_marginal.sum() * marginal_unit)
    noun = "triple" if len(layout.axes) == 3 else "pair"
    coverage = f"The contexts are {vocabulary.metadata['context_share']:.1%} of the terms"
    if not target_marginal.any():
        raise EmptyTensorError(
            f"No {noun} was counted: no target has the required context words within its sentence. "
            f"{coverage}. Use more text, more contexts, a wider `window` or fewer `stop_words`."
        )
    label_files = {
        name: store.write_table(get_step_paths(context.directory, name).table, table)
        for name, table in create_label_tables(store, layout, partitions, right_marginal).items()
    }
    label_files["words"] = vocabulary.files["words"]
    axes = create_axes(layout, marginals)
    table = assemble_table(store, context.directory, parts, "count", axes, label_files)
    if not table.metadata["nnz"]:
        raise EmptyTensorError(
            f"None of the {cooccurrence_count:,} {noun}s occurs {settings.min_count} times, so the "
            f"tensor is empty. {coverage}. Lower `min_count`, or use more text or more frequent "
            "contexts."
        )
    metadata: CountsMetadata = {
        **table.metadata,
        **vocabulary.metadata,
        "slots": spec.slot_names,
        "partition_capacity": spec.partition_capacity,
        "triples": cooccurrence_count,
        "marginal_unit": marginal_unit,
    }
    return Manifest({**table.files, "stop-words": vocabulary.files["stop-words"]}, metadata)


def _get_pair_settings(settings: ResolvedSettings) -> dict[str, Any]:
    """Pairs are a matrix over the same vocabulary. No solver runs on them alone."""
    min_count = math.ceil(settings.min_count * _PAIR_MIN_COUNT_FRACTION)
    return {"space": "pairs", "min_count": min_count, "method": "none"}


STAGE = Stage(
    name="counts",
    group="counts",
    version=1,
    inputs={"tokens": "tokens", "selection": "selection", "vocabulary": "vocabulary"},
    settings=("space", "window", "min_count"),
    run=build_counts,
)
PAIR_STAGE = replace(STAGE, name="pair_counts", override_settings=_get_pair_settings)


def _build_arc_counts(context: StageContext) -> Manifest[Any]:
    """Return the counts, or a manifest without files if the corpus has no dependency arcs."""
    try:
        return build_counts(context)
    except EmptyTensorError:
        return Manifest({}, {})


ARC_STAGE = replace(
    STAGE,
    name="arc_counts",
    version=2,
    settings=("space", "min_count"),
    run=_build_arc_counts,
    override_settings=lambda settings: _get_pair_settings(settings) | {"space": "arcs"},
)


def _ensure_marginals(context: StageContext, ensure_spill: Callable[[], _Spill]) -> StoredFile:
    paths = get_step_paths(context.directory, "marginals")

    def compute_marginals() -> Manifest[EmptyMetadata]:
        _, marginals = ensure_spill()
        return Manifest({"marginals": write_marginals(context.store, paths, marginals)}, {})

    return load_or_compute(context.store, paths.manifest, compute_marginals).files["marginals"]


def _count_parts(
    context: StageContext,
    spec: CountingSpec,
    part_count: int,
    marginals_file: StoredFile,
    ensure_spill: Callable[[], _Spill],
) -> list[Manifest[PartMetadata]]:
    store, cluster = context.store, context.cluster
    paths = [get_part_paths(context.directory, index).manifest for index in range(part_count)]
    stored_paths = sorted(set(paths).intersection(store.list_paths(context.directory)))
    stored_parts = cluster.map_tasks(partial(load_verified_manifest, store), stored_paths)
    parts = {path: part for path, part in zip(stored_paths, stored_parts, strict=True) if part}
    if missing_indices := [index for index, path in enumerate(paths) if path not in parts]:
        spill_paths, (left_marginal, *_) = ensure_spill()
        input_bytes = _measure_spill(context) // part_count
        output_bytes = min(BATCH_ENTRY_COUNT, int(left_marginal.sum())) * _COUNTING_BYTES_PER_ENTRY
        max_concurrency = cluster.get_memory_budget().compute_max_concurrency(
            5 * input_bytes + output_bytes, operation="Counting"
        )
        label = f"{context.label}: counting"
        with track_progress(label, part_count, "parts", len(parts)) as progress:
            task = partial(count_part, spec, spill_paths, marginals_file)
            new_parts = cluster.map_tasks(task, missing_indices, progress.advance, max_concurrency)
        parts |= {paths[i]: part for i, part in zip(missing_indices, new_parts, strict=True)}
        cluster.map_tasks(store.remove_path, spill_paths)  # Deleting gigabytes serially is slow.
    return [parts[path] for path in paths]


def _spill_corpus(
    context: StageContext, spec: CountingSpec, partitions: list[CorpusPartition]
) -> _Spill:
    check_resource_estimate(context, _measure_spill(context))
    budget_bytes = context.cluster.get_memory_budget().per_thread // 4
    is_enumerated = SPACES[spec.settings.space].find_cooccurrences is not None
    token_bytes = COOCCURRENCE_BYTES_PER_TOKEN if is_enumerated else _WINDOW_BYTES_PER_TOKEN
    batches = _batch_partitions(partitions, budget_bytes // token_bytes)
    max_token_count = max(map(count_tokens, batches))
    buffer_bytes = min(_MAX_BUFFER_BYTES, max(budget_bytes, _MIN_BUFFER_BYTES))
    window_bytes = min(buffer_bytes, max_token_count * (14 + 4 * spec.settings.window))
    task_bytes = max_token_count * token_bytes + (0 if is_enumerated else window_bytes)
    max_concurrency = compute_read_concurrency(context.cluster, partitions, task_bytes)
    task = partial(spill_windows, spec, context.plan.term_rules, buffer_bytes)
    with track_progress(
        f"{context.label}: windows", count_tokens(partitions), "tokens"
    ) as progress:
        marginals = context.cluster.reduce_tasks(
            task, batches, sum_marginals, progress.advance, max_concurrency
        )
    return [spec.get_spill_paths(batch).spill for batch in batches], marginals


def _measure_spill(context: StageContext) -> int:
    """Return the size of the spill files in bytes."""
    return sum(context.store.list_sizes(get_spill_directory(context.directory)).values())


def _batch_partitions(
    partitions: list[CorpusPartition], max_token_count: int
) -> list[list[CorpusPartition]]:
    """Group consecutive partitions into few batches, since every part reads every spill file."""
    capacity = min(_MAX_BATCH_TOKENS, max_token_count, count_tokens(partitions) // _MIN_BATCH_COUNT)
    batches: list[list[CorpusPartition]] = []
    remaining_capacity = -1
    for partition in partitions:
        if partition.token_count > remaining_capacity:
            batches.append([])
            remaining_capacity = capacity
        batches[-1].append(partition)
        remaining_capacity -= partition.token_count
    return batches

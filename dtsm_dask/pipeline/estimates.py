"""Estimate the disk space and memory of a build before counting starts."""

import shutil
import sys
from typing import NamedTuple

from dask.utils import format_bytes

from dtsm_dask.config.defaults import ResolvedSettings
from dtsm_dask.errors import StoreError
from dtsm_dask.execution.slab_planning import MAX_SLAB_COST
from dtsm_dask.execution.solver_memory import SolverMemory
from dtsm_dask.pipeline.stage import StageContext
from dtsm_dask.progress import abbreviate_number, log_message
from dtsm_dask.store.metadata import VocabularyMetadata

# Measured on text: the Parquet size of an entry's count plus that of its weight.
_STORED_BYTES_PER_ENTRY = 11
# Measured on text: the co-occurrences per distinct pair, and the sizes in spill files.
_COOCCURRENCES_PER_PAIR = 4
_SPILL_BYTES_PER_PAIR = 12
_SPILL_BYTES_PER_WINDOW = 10
_SPILL_BYTES_PER_CONTEXT = 4


class _CountEstimate(NamedTuple):
    cooccurrence_count: float
    entry_count: float
    spill_bytes: float


def check_resource_estimate(context: StageContext, existing_spill_bytes: int) -> None:
    """Log the estimate, and raise if it exceeds the free disk space or the memory limit."""
    settings, vocabulary = context.get_settings(), context.inputs["vocabulary"].metadata
    cooccurrence_count, entry_count, spill_bytes = _estimate_counts(settings, vocabulary)
    disk_bytes = int(spill_bytes) + int(entry_count * _STORED_BYTES_PER_ENTRY)
    unit = "triples" if settings.space == "triples" else "co-occurrences"
    message = (
        f"{context.label}: expecting roughly {abbreviate_number(cooccurrence_count)} {unit}, "
        f"{format_bytes(disk_bytes)} of disk"
    )
    if settings.until in ("factors", "roles") and settings.method_spec.has_factors:
        solver_memory = SolverMemory.estimate(
            settings,
            vocabulary["targets"],
            vocabulary["contexts"],
            int(min(entry_count, MAX_SLAB_COST)),
            group_count=1,
        )
        budget = context.cluster.get_memory_budget()
        # More workers may still be queued or starting, and they would share the solver's state.
        max_worker_count = 1 if context.cluster.is_local else sys.maxsize
        solver_memory.count_max_tasks(budget, max_worker_count)  # May raise.
        factor_bytes = solver_memory.get_shared_bytes(budget.worker_count)
        message += f" and {format_bytes(factor_bytes)} of memory per worker for the factors"
    log_message(message)

    if context.store.is_local:
        free_bytes = shutil.disk_usage(context.store.root).free
        # The estimate may be up to 2 times too high, so only a certain failure is rejected.
        if free_bytes + existing_spill_bytes < disk_bytes / 2:
            raise StoreError(
                f"Counting needs roughly {format_bytes(disk_bytes)} in {context.store.root}, but "
                f"only {format_bytes(free_bytes)} is free. Free disk space, raise `min_count`, or "
                "lower `window`."
            )


def _estimate_counts(settings: ResolvedSettings, vocabulary: VocabularyMetadata) -> _CountEstimate:
    # Sentence lengths are modelled as geometric.
    continuation_probability = max(0.0, 1 - 1 / vocabulary["terms_per_sentence"])
    contexts_per_side = vocabulary["context_share"] * sum(
        continuation_probability**distance for distance in range(1, settings.window + 1)
    )
    occurrence_count = vocabulary["occurrences"]
    pair_capacity = vocabulary["targets"] * vocabulary["contexts"]
    if settings.space != "triples":  # These are aggregated before they are spilled.
        cooccurrence_count = occurrence_count * 2 * contexts_per_side
        entry_count = min(cooccurrence_count / _COOCCURRENCES_PER_PAIR, pair_capacity)
        return _CountEstimate(cooccurrence_count, entry_count, _SPILL_BYTES_PER_PAIR * entry_count)
    triple_count = occurrence_count * contexts_per_side**2
    entry_count = min(triple_count / settings.min_count**2, pair_capacity * vocabulary["contexts"])
    window_bytes = (
        _SPILL_BYTES_PER_WINDOW * min(contexts_per_side, 1) ** 2
        + _SPILL_BYTES_PER_CONTEXT * contexts_per_side
    )
    return _CountEstimate(triple_count, entry_count, occurrence_count * window_bytes)

"""Divide the targets into partitions of similar workload, estimated from word frequencies."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dtsm_dask.utils.arrays import BoolArray, IntArray, divide_rounding_up

_MAX_PARTITION_BYTES = 48 << 20
_MIN_PARTITION_OCCURRENCES = 100_000
_PREFERRED_PARTITION_COUNT = 16


@dataclass(frozen=True)
class Partitions:
    """An assignment of targets to partitions, which are ordered by target and left context.

    A target that exceeds the capacity of one partition is split by left context over several
    consecutive partitions, which contain no other target.

    Attributes
    ----------
    first_partitions, partition_counts
        Shape (word_count,). Word ``t`` is counted in the ``partition_counts[t]`` partitions that
        start at ``first_partitions[t]``. The count is 0 if the word is not a target.
    left_starts, left_stops
        Shape (partition_count,). Partition ``p`` covers the left context indices in
        ``range(left_starts[p], left_stops[p])``.
    """

    first_partitions: IntArray
    partition_counts: IntArray
    left_starts: IntArray
    left_stops: IntArray

    def __len__(self) -> int:
        return len(self.left_starts)


def compute_partition_capacity(occurrence_count: int, contexts_per_side: float) -> int:
    """Return the number of target occurrences per partition, out of ``occurrence_count``."""
    bytes_per_window = 10 + 4 * contexts_per_side
    max_capacity = int(_MAX_PARTITION_BYTES / bytes_per_window)
    preferred_capacity = divide_rounding_up(occurrence_count, _PREFERRED_PARTITION_COUNT)
    return min(max_capacity, max(_MIN_PARTITION_OCCURRENCES, preferred_capacity))


def plan_partitions(
    frequency: IntArray,
    is_target: BoolArray,
    is_context: BoolArray,
    capacity: int,
    can_split_targets: bool = True,
) -> Partitions:
    """Pack consecutive targets into partitions of about ``capacity`` occurrences.

    The arrays are indexed by word id. If ``can_split_targets`` is false, a target that exceeds
    ``capacity`` gets a single, oversized partition.
    """
    first_partitions = np.zeros(len(frequency), np.int32)
    partition_counts = is_target.astype(np.int32)
    cumulative_context_frequency = np.cumsum(frequency[is_context])
    context_count = len(cumulative_context_frequency)
    left_ranges: list[tuple[int, int]] = []
    target_ids = np.flatnonzero(is_target)
    occurrence_offsets = np.concatenate([[0], np.cumsum(frequency[target_ids])])
    start = 0
    while start < len(target_ids):
        max_offset = occurrence_offsets[start] + capacity
        stop = max(start + 1, int(np.searchsorted(occurrence_offsets, max_offset, "right")) - 1)
        occurrence_count = int(occurrence_offsets[stop] - occurrence_offsets[start])
        split_count = 1
        if can_split_targets:
            split_count = max(1, divide_rounding_up(occurrence_count, capacity))
        # Split the left contexts into ranges of similar total frequency.
        quantiles = np.linspace(0, cumulative_context_frequency[-1], split_count + 1)[1:-1]
        split_indices = np.searchsorted(cumulative_context_frequency, quantiles) + 1
        boundaries = sorted({0, *split_indices.tolist(), context_count})
        first_partitions[target_ids[start:stop]] = len(left_ranges)
        partition_counts[target_ids[start:stop]] = len(boundaries) - 1
        left_ranges += pairwise(boundaries)
        start = stop
    left_starts, left_stops = np.array(left_ranges, np.int32).reshape(-1, 2).T.copy()
    return Partitions(first_partitions, partition_counts, left_starts, left_stops)

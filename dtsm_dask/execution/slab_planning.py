"""Partition the targets of stored tables into slabs of similar cost.

The plan depends only on the tables, and not on the workers or their memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import IntArray, convert_to_numpy

# The unit of cost is the time to process one tensor entry.
_FIBER_COST = 2
_TARGET_ROW_COST = 64
MAX_SLAB_COST = 1 << 22  # Approximate, because a target is never split between slabs.
_MIN_GROUP_COST = 1 << 17
_MAX_GROUP_COUNT = 256
_MAX_RANGES_PER_SLAB = 4
_COST_RESOLUTION = 1 << 20

# Each group zeroes and adds its own accumulators, but a group is also the least work of a worker.
# Up to `_PREFERRED_GROUP_COUNT` groups, a lower cost per accumulator row is therefore accepted.
_PREFERRED_GROUP_COUNT = 16
_MIN_COST_PER_ACCUMULATOR_ROW = 50
_PREFERRED_COST_PER_ACCUMULATOR_ROW = 200


@dataclass(frozen=True)
class SlabPlan:
    """2**k ``slabs``, each some ranges of target positions, in ``group_count`` equal runs."""

    slabs: list[list[range]]
    group_count: int


def plan_slabs(tables: Sequence[SparseTable], accumulator_rows: int) -> SlabPlan:
    """Give each slab a similar number of targets, and a similar cost in each of ``tables``."""
    target_count = tables[0].shape[1]
    costs = np.column_stack(
        [np.full(target_count, _TARGET_ROW_COST), *map(_compute_entry_costs, tables)]
    )
    cumulative_costs = np.vstack([np.zeros_like(costs[:1]), costs.cumsum(axis=0)])
    totals = cumulative_costs[-1].clip(1)
    pass_cost = int(totals[0] + totals[1:].max())
    group_count = _choose_group_count(pass_cost, accumulator_rows)
    slab_count = max(group_count, 1 << ((pass_cost - 1) // MAX_SLAB_COST).bit_length())

    # Frequent words have most entries, so a slab has ranges of both frequent and rare words.
    shares = (cumulative_costs * _COST_RESOLUTION // totals).astype(np.int64)
    range_count = slab_count * min(slab_count, _MAX_RANGES_PER_SLAB)
    positions = shares.sum(axis=1)
    splits = positions.searchsorted(positions[-1] * np.arange(1, range_count) // range_count)
    bounds = [0, *splits.tolist(), target_count]
    range_costs = np.diff(shares[bounds], axis=0)
    slabs = [list(range(range_count))]
    while len(slabs) < slab_count:
        slabs = [half for slab in slabs for half in _split_ranges(slab, range_costs)]
    ranges = [[range(bounds[i], bounds[i + 1]) for i in sorted(slab)] for slab in slabs]
    return SlabPlan([list(filter(len, slab)) for slab in ranges], group_count)


def _compute_entry_costs(table: SparseTable) -> IntArray:
    return np.diff(table.offsets) + _FIBER_COST * convert_to_numpy(table.index["fibers"])


def _choose_group_count(pass_cost: int, accumulator_rows: int) -> int:
    """Return a power of two such that each group's cost amortises its accumulators."""
    cost_per_row = pass_cost // accumulator_rows
    amortised_count = max(
        cost_per_row // _PREFERRED_COST_PER_ACCUMULATOR_ROW,
        min(cost_per_row // _MIN_COST_PER_ACCUMULATOR_ROW, _PREFERRED_GROUP_COUNT),
    )
    group_count = max(1, min(amortised_count, pass_cost // _MIN_GROUP_COST, _MAX_GROUP_COUNT))
    return 1 << (group_count.bit_length() - 1)


def _split_ranges(indices: list[int], range_costs: IntArray) -> tuple[list[int], list[int]]:
    """Split ``indices`` into two halves whose sums of ``range_costs`` are similar in each column.

    Adjacent ranges have similar costs, so they are paired and assigned to different halves,
    greedily from the pair that differs most.
    """
    pairs = np.sort(indices).reshape(-1, 2)
    differences = range_costs[pairs[:, 0]] - range_costs[pairs[:, 1]]
    imbalance = np.zeros(range_costs.shape[1], np.int64)
    for pair in np.argsort(-np.square(differences).sum(axis=1), kind="stable"):
        is_swapped = imbalance @ differences[pair] > 0
        imbalance += -differences[pair] if is_swapped else differences[pair]
        if is_swapped:
            pairs[pair] = pairs[pair, ::-1]
    return pairs[:, 0].tolist(), pairs[:, 1].tolist()

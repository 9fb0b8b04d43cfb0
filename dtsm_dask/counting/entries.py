"""Sum explicitly enumerated co-occurrences, and group the sums by partition."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtsm_dask.counting.partitions import Partitions
from dtsm_dask.counting.windows import Windows, get_context_dtype
from dtsm_dask.errors import SettingsError
from dtsm_dask.utils.arrays import IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import compile_kernel_no_refcount, to_unsigned


class Entries(NamedTuple):
    """A batch of tensor coordinates, each with the same ``weight``. ``left`` may be a scalar."""

    left: IntArray | int
    target: IntArray
    right: IntArray
    weight: int


class _SortedRun(NamedTuple):
    """Distinct ascending ``keys``, and the sum of ``weights`` for each.

    ``key = fibre * right_size + right``, where ``fibre = target * left_size + left``.
    """

    keys: IntArray
    weights: IntArray

    def get_slice(self, start: int, stop: int) -> _SortedRun:
        return _SortedRun(self.keys[start:stop], self.weights[start:stop])


class EntrySorter:
    """The counterpart of ``WindowExtractor`` for spaces that enumerate their co-occurrences.

    Each fibre of the summed entries becomes one weighted window with a single left context.

    Parameters
    ----------
    batches
        The entries to sum.
    sizes
        The sizes of the left, target and right axes.
    partitions
        A plan in which no target is split.

    Attributes
    ----------
    marginals
        The total weight of each left index, word id and right index.
    """

    def __init__(
        self, batches: Iterable[Entries], sizes: tuple[int, int, int], partitions: Partitions
    ) -> None:
        left_size, target_size, right_size = self._sizes = sizes
        if left_size * target_size * right_size >= 2**63:
            raise SettingsError(
                f"This space has too many cells: its shape {left_size:,} x {target_size:,} x "
                f"{right_size:,} exceeds the range of a 64-bit index. "
                "Lower `targets` or `contexts`."
            )
        self._partitions = partitions
        # Merging runs of similar length copies each entry only a logarithmic number of times.
        run_stack = [_allocate_run(0)]
        for left, target, right, weight in batches:
            keys = target * np.int64(left_size * right_size)
            keys += left * np.int64(right_size)
            keys += right
            keys.sort()
            run = _SortedRun(keys, np.empty_like(keys))
            run = run.get_slice(0, _sum_duplicate_keys(run, weight))
            while run_stack and 2 * len(run_stack[-1].keys) < 3 * len(run.keys):
                run = _merge_runs(run_stack.pop(), run)
            run_stack.append(run)
        self._run = run_stack.pop()
        while run_stack:
            self._run = _merge_runs(run_stack.pop(), self._run)
        self.marginals: list[IntArray] = [np.zeros(size, np.int64) for size in sizes]
        _accumulate_marginals(self._run, *self.marginals)

    def iterate_partitions(self) -> Iterator[Windows]:
        """Yield the windows of each partition, in partition order."""
        left_size, target_size, right_size = self._sizes
        target_ids = np.flatnonzero(self._partitions.partition_counts)
        partition_indices = self._partitions.first_partitions[target_ids]
        first_targets = target_ids[np.searchsorted(partition_indices, range(len(self._partitions)))]
        boundary_keys = np.append(first_targets, target_size) * left_size * right_size
        for start, stop in pairwise(np.searchsorted(self._run.keys, boundary_keys)):
            # Allocate for one fibre per entry. Pages that are never written use no memory.
            entry_count = stop - start
            targets = np.empty(entry_count, np.int32)
            offsets = np.empty(entry_count + 1, np.int64)
            contexts = np.empty(2 * entry_count, get_context_dtype(max(left_size, right_size)))
            weights = np.empty(2 * entry_count, np.int64)
            run = self._run.get_slice(start, stop)
            fibre_count = _fill_windows(
                run, left_size, right_size, targets, offsets, contexts, weights
            )
            yield Windows(
                target=targets[:fibre_count],
                left_counts=np.ones(fibre_count, np.uint16),
                offsets=offsets[: fibre_count + 1],
                contexts=contexts[: entry_count + fibre_count],
                weights=weights[: entry_count + fibre_count],
            )


def _allocate_run(length: int) -> _SortedRun:
    return _SortedRun(*allocate_pooled_array((2, length), np.int64))


def _merge_runs(first: _SortedRun, second: _SortedRun) -> _SortedRun:
    output = _allocate_run(len(first.keys) + len(second.keys))
    return output.get_slice(0, _merge_runs_into(first, second, output))


@compile_kernel_no_refcount
def _sum_duplicate_keys(run: _SortedRun, weight: int) -> int:
    """Deduplicate the sorted ``run.keys`` in place, and return the number of distinct keys.

    ``run.weights`` receives ``weight`` times the multiplicity of each key.
    """
    keys, weights = run
    length, previous_key, total = 0, -1, 0
    for i in range(len(keys)):
        is_new = keys[i] != previous_key
        length, previous_key, total = length + is_new, keys[i], total * (not is_new) + weight
        keys[to_unsigned(length - 1)], weights[to_unsigned(length - 1)] = previous_key, total
    return length


@compile_kernel_no_refcount
def _merge_runs_into(first: _SortedRun, second: _SortedRun, output: _SortedRun) -> int:
    """Merge two runs into ``output``, summing the weights of equal keys. Return its length."""
    i = j = length = 0
    # The loop is branchless, because the result of the key comparison is unpredictable.
    while i < len(first.keys) and j < len(second.keys):
        first_key, second_key = first.keys[to_unsigned(i)], second.keys[to_unsigned(j)]
        is_in_first, is_in_second = first_key <= second_key, second_key <= first_key
        weight = (
            first.weights[to_unsigned(i)] * is_in_first
            + second.weights[to_unsigned(j)] * is_in_second
        )
        output.keys[to_unsigned(length)] = min(first_key, second_key)
        output.weights[to_unsigned(length)] = weight
        i, j, length = i + is_in_first, j + is_in_second, length + 1
    for run, start in ((first, i), (second, j)):
        for k in range(start, len(run.keys)):
            output.keys[length], output.weights[length] = run.keys[k], run.weights[k]
            length += 1
    return length


@compile_kernel_no_refcount
def _accumulate_marginals(
    run: _SortedRun, left_marginal: IntArray, target_marginal: IntArray, right_marginal: IntArray
) -> None:
    i, right_size = 0, len(right_marginal)
    while i < len(run.keys):
        fibre, fibre_total = run.keys[i] // right_size, 0
        while i < len(run.keys) and run.keys[i] < (fibre + 1) * right_size:
            right_marginal[run.keys[i] - fibre * right_size] += run.weights[i]
            fibre_total += run.weights[i]
            i += 1
        left_marginal[fibre % len(left_marginal)] += fibre_total
        target_marginal[fibre // len(left_marginal)] += fibre_total


@compile_kernel_no_refcount
def _fill_windows(
    run: _SortedRun,
    left_size: int,
    right_size: int,
    targets: IntArray,
    offsets: IntArray,
    contexts: IntArray,
    weights: IntArray,
) -> int:
    """Write one window per fibre of ``run`` to the four arrays, and return the fibre count."""
    fibre_count = cursor = fibre_start_key = fibre_stop_key = 0
    for i in range(len(run.keys)):
        if run.keys[i] >= fibre_stop_key:
            fibre = run.keys[i] // right_size
            fibre_start_key, fibre_stop_key = fibre * right_size, (fibre + 1) * right_size
            targets[fibre_count], offsets[fibre_count] = fibre // left_size, cursor
            contexts[cursor], weights[cursor] = fibre % left_size, 0
            fibre_count, cursor = fibre_count + 1, cursor + 1
        contexts[cursor], weights[cursor] = run.keys[i] - fibre_start_key, run.weights[i]
        cursor += 1
    offsets[fibre_count] = cursor
    return fibre_count

"""Count the triples in a partition's windows.

A target's slice is the sparse product ``L^T R``, where ``L`` and ``R`` have one row per window and
hold its left and right contexts. The product is computed row by row in a dense accumulator
(Gustavson's algorithm), so individual triples are never sorted, hashed or stored.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtsm_dask.counting.block_copy import copy_range
from dtsm_dask.counting.windows import Windows
from dtsm_dask.utils.arrays import IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import (
    compile_inline_no_refcount,
    compile_kernel_no_refcount,
    to_signed,
    to_unsigned,
)
from dtsm_dask.utils.simd import COPY_BLOCK_LENGTH, count_trailing_zeros

BATCH_ENTRY_COUNT = 1 << 20
# Window sides are concatenated up to this many contexts, and then processed in one loop.
_CONTEXT_BUFFER_LENGTH = 2048


class _InvertedIndex(NamedTuple):
    """One target's windows, indexed by left context.

    Attributes
    ----------
    left_indices
        The distinct left contexts in ascending order.
    posting_ends
        For each left context, the end offset of its postings. They start at the end of the postings
        of its predecessor in ``left_indices``.
    postings
        Shape (capacity, 2). The start and stop, in ``Windows.contexts``, of a window's right side.
    """

    left_indices: IntArray
    posting_ends: IntArray
    postings: IntArray


class _RowWorkspace(NamedTuple):
    """Scratch arrays for one row of a slice.

    Attributes
    ----------
    context_buffer, weight_buffer
        Concatenated window sides and their weights.
    accumulator
        The count of each right context, plus a baseline.
    frequent_indices
        The right contexts whose count has reached ``min_count``.
    """

    context_buffer: IntArray
    weight_buffer: IntArray
    accumulator: IntArray
    frequent_indices: IntArray


def count_triples(
    windows: Windows,
    context_ids: tuple[IntArray, IntArray],
    min_count: int,
    batch_entry_count: int = BATCH_ENTRY_COUNT,
) -> Iterator[tuple[IntArray, IntArray, IntArray, IntArray]]:
    """Yield batches of ``(left, target, right, count)`` columns, sorted by target, left and right.

    ``context_ids`` holds the output id of each left index and of each right index. Triples with a
    count below ``min_count`` are omitted. A batch ends at the first row boundary at which it has
    at least ``batch_entry_count`` entries.
    """
    if not len(windows.target):
        return
    min_target = int(windows.target.min())
    local_targets = windows.target - np.int32(min_target)
    target_offsets = np.concatenate([[0], np.cumsum(np.bincount(local_targets))])
    spans = allocate_pooled_array((len(local_targets), 3), np.uint32)
    posting_counts = np.zeros(len(target_offsets), np.int64)
    cursors = target_offsets[:-1].copy()
    max_window_length = _group_by_target(
        local_targets, windows.left_counts, windows.offsets, cursors, spans, posting_counts
    )
    postings = allocate_pooled_array((int(posting_counts.max()), 2), np.uint32)

    left_ids, right_ids = context_ids
    context_count = max(len(left_ids), len(right_ids))
    buffer_capacity = _CONTEXT_BUFFER_LENGTH + max_window_length + COPY_BLOCK_LENGTH
    weight_dtype = np.int64 if windows.weights is None else windows.weights.dtype
    # A batch ends between rows, and a row has at most one entry per context.
    batch_capacity = batch_entry_count + context_count
    resume_position = np.zeros(2, np.int64)
    while resume_position[0] < len(target_offsets) - 1:
        coordinates = allocate_pooled_array((3, batch_capacity), np.int32)
        counts = allocate_pooled_array((batch_capacity,), np.int64)
        index = _InvertedIndex(
            left_indices=np.empty(context_count + 1, np.uint32),
            posting_ends=np.zeros(context_count, np.uint32),
            postings=postings,
        )
        workspace = _RowWorkspace(
            context_buffer=np.empty(buffer_capacity, windows.contexts.dtype),
            weight_buffer=np.empty(buffer_capacity, weight_dtype),
            accumulator=np.zeros(context_count, np.int64),
            frequent_indices=np.empty(context_count + 1, np.uint32),
        )
        bitmap = np.zeros(context_count // 64 + 1, np.int64)
        entry_count = _count_batch(
            spans,
            target_offsets,
            windows.contexts,
            windows.weights,
            min_count,
            resume_position,
            batch_entry_count,
            index,
            workspace,
            bitmap,
            left_ids.astype(np.int32),
            right_ids.astype(np.int32),
            coordinates,
            counts,
        )
        if entry_count:
            left, local_target, right = coordinates[:, :entry_count]
            yield left, local_target + np.int32(min_target), right, counts[:entry_count]


@compile_kernel_no_refcount
def _group_by_target(
    targets: IntArray,
    left_counts: IntArray,
    offsets: IntArray,
    cursors: IntArray,
    spans: IntArray,
    posting_counts: IntArray,
) -> int:
    """Sort the windows by target with a counting sort, and return the maximum window length.

    ``cursors`` holds each target's next row in ``spans``. A row receives three context offsets: the
    window's start, the start of its right side, and its end. ``posting_counts`` receives each
    target's total number of left contexts.
    """
    max_window_length = 0
    for i in range(len(targets)):
        row = cursors[targets[i]]
        cursors[targets[i]] += 1
        posting_counts[targets[i]] += left_counts[i]
        spans[row, 0] = offsets[i]
        spans[row, 1] = offsets[i] + left_counts[i]
        spans[row, 2] = offsets[i + 1]
        max_window_length = max(max_window_length, offsets[i + 1] - offsets[i])
    return max_window_length


@compile_inline_no_refcount
def _sort_distinct(values: IntArray, length: int, bitmap: IntArray) -> None:
    """Sort the distinct ``values[:length]`` in place. ``bitmap`` is zero on entry and on return."""
    # Insertion sort for few values, whose cost must not depend on the number of contexts.
    if length * length < 4 * len(bitmap):
        for i in range(1, length):
            value, position = values[i], i
            while position and values[position - 1] > value:
                values[position] = values[position - 1]
                position -= 1
            values[position] = value
        return
    for i in range(length):
        bitmap[values[i] >> 6] |= 1 << (values[i] & 63)
    position = bitmap_index = 0
    while position < length:
        bits, bitmap[bitmap_index] = bitmap[bitmap_index], 0
        while bits:
            values[position] = bitmap_index * 64 + count_trailing_zeros(bits)
            bits &= bits - 1
            position += 1
        bitmap_index += 1


@compile_inline_no_refcount
def _build_inverted_index(
    spans: IntArray,
    contexts: IntArray,
    index: _InvertedIndex,
    context_buffer: IntArray,
    bitmap: IntArray,
) -> int:
    """Fill ``index`` from one target's ``spans``, and return the number of distinct left contexts.

    ``index.posting_ends`` must be zero on entry. The three passes of a counting sort use it for
    the counts, the start offsets and finally the end offsets.
    """
    left_indices, posting_ends, postings = index
    distinct_count = window_index = 0
    while window_index < len(spans):
        buffer_length = 0
        while window_index < len(spans) and buffer_length < _CONTEXT_BUFFER_LENGTH:
            start, stop = to_signed(spans[window_index, 0]), to_signed(spans[window_index, 1])
            buffer_length = copy_range(contexts, start, stop, context_buffer, buffer_length)
            window_index += 1
        for i in range(buffer_length):
            left = context_buffer[i]
            left_indices[to_unsigned(distinct_count)] = left
            distinct_count += posting_ends[left] == 0
            posting_ends[left] += 1
    _sort_distinct(left_indices, distinct_count, bitmap)
    offset = 0
    for i in range(distinct_count):
        posting_count, posting_ends[left_indices[i]] = posting_ends[left_indices[i]], offset
        offset += posting_count
    for window_index in range(len(spans)):
        right_start, right_stop = spans[window_index, 1], spans[window_index, 2]
        for j in range(spans[window_index, 0], right_start):
            cursor = posting_ends[contexts[j]]
            postings[cursor, 0], postings[cursor, 1] = right_start, right_stop
            posting_ends[contexts[j]] = cursor + 1
    return distinct_count


@compile_kernel_no_refcount
def _count_batch(
    spans: IntArray,
    target_offsets: IntArray,
    contexts: IntArray,
    weights: IntArray | None,
    min_count: int,
    resume_position: IntArray,
    batch_entry_count: int,
    index: _InvertedIndex,
    workspace: _RowWorkspace,
    bitmap: IntArray,
    left_ids: IntArray,
    right_ids: IntArray,
    coordinates: IntArray,
    counts: IntArray,
) -> int:
    """Write one batch to ``coordinates`` and ``counts``, and return its entry count.

    ``resume_position`` holds the target and the row at which to start, and receives those of the
    next batch.
    """
    left_indices, posting_ends, postings = index
    context_buffer, weight_buffer, accumulator, frequent_indices = workspace
    entry_count = 0
    # Accumulator values up to the baseline are from earlier rows, so it never needs clearing.
    baseline = 0
    for target in range(resume_position[0], len(target_offsets) - 1):
        target_spans = spans[target_offsets[target] : target_offsets[target + 1]]
        row_count = _build_inverted_index(target_spans, contexts, index, context_buffer, bitmap)
        row_end = 0
        for row in range(row_count):
            left = left_indices[row]
            cursor, row_end, posting_ends[left] = row_end, to_signed(posting_ends[left]), 0
            if row < resume_position[1]:
                continue
            if entry_count >= batch_entry_count:
                resume_position[0], resume_position[1] = target, row
                return entry_count
            threshold, frequent_count, row_total = baseline + min_count, 0, 0
            while cursor < row_end:
                buffer_length = 0
                while cursor < row_end and buffer_length < _CONTEXT_BUFFER_LENGTH:
                    start = to_signed(postings[to_unsigned(cursor), 0])
                    stop = to_signed(postings[to_unsigned(cursor), 1])
                    if weights is not None:
                        copy_range(weights, start, stop, weight_buffer, buffer_length)
                    buffer_length = copy_range(contexts, start, stop, context_buffer, buffer_length)
                    cursor += 1
                for i in range(buffer_length):
                    right = context_buffer[i]
                    weight = 1 if weights is None else weight_buffer[i]
                    old_value = max(accumulator[right], baseline)
                    accumulator[right] = old_value + weight
                    # Branchless append if old_value < threshold <= old_value + weight.
                    frequent_indices[to_unsigned(frequent_count)] = right
                    frequent_count += to_unsigned(threshold - 1 - old_value) < to_unsigned(weight)
                    row_total += weight
            if frequent_count > 1:
                _sort_distinct(frequent_indices, frequent_count, bitmap)
            for i in range(frequent_count):
                right_index = frequent_indices[i]
                coordinates[0, entry_count] = left_ids[left]
                coordinates[1, entry_count] = target
                coordinates[2, entry_count] = right_ids[right_index]
                counts[entry_count] = accumulator[right_index] - baseline
                entry_count += 1
            baseline += row_total
        resume_position[1] = 0
    resume_position[0] = len(target_offsets) - 1
    return entry_count

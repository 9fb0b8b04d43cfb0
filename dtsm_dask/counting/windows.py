"""Extract context windows from text, and group them by the partition that counts them.

A window is one occurrence of a target with its ``m`` left and ``n`` right contexts. It encodes
``m * n`` triples in ``m + n`` integers, so workers exchange windows instead of triples.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from dtsm_dask.counting.block_copy import copy_range
from dtsm_dask.counting.partitions import Partitions
from dtsm_dask.utils.arrays import BoolArray, IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import (
    compile_inline_no_refcount,
    compile_kernel_no_refcount,
    to_signed,
    to_unsigned,
)
from dtsm_dask.utils.simd import COPY_BLOCK_LENGTH

_WINDOW_HEADER_BYTES = 14  # An int32 target, a uint16 left count and an int64 offset.


@dataclass(frozen=True)
class Windows:
    """The windows of one partition, in compressed sparse row layout.

    Attributes
    ----------
    target, left_counts
        Shape (window_count,). Each window's target word id and number of left contexts.
    offsets
        Shape (window_count + 1,). Window ``i`` has ``contexts[offsets[i] : offsets[i + 1]]``, with
        the left contexts first.
    contexts
        Context indices. Unlike word ids they are consecutive, so they usually fit in 16 bits.
    weights
        The multiplicity of each right context, aligned with ``contexts``. None means 1 for all.
    """

    target: IntArray
    left_counts: IntArray
    offsets: IntArray
    contexts: IntArray
    weights: IntArray | None = None


def get_context_dtype(context_count: int) -> type[np.unsignedinteger[Any]]:
    return np.uint16 if context_count <= 1 << 16 else np.uint32


class WindowExtractor:
    """Extracts the windows of a sequence of sentences in two passes: measuring, then filling.

    Parameters
    ----------
    word_ids
        Shape (token_count,). Each token's word id, or -1 if it is out of vocabulary.
    sentence_ends
        Each sentence's exclusive end offset in ``word_ids``.
    is_context
        Shape (word_count,). Whether each word is a context.
    partitions
        The assignment of targets to partitions.
    window
        The maximum distance, in tokens, between a target and a context.

    Attributes
    ----------
    marginals
        The triple count of each left index, word id and right index.
    """

    def __init__(
        self,
        word_ids: IntArray,
        sentence_ends: IntArray,
        is_context: BoolArray,
        partitions: Partitions,
        window: int,
    ) -> None:
        context_ids = np.flatnonzero(is_context)
        context_count = len(context_ids)
        # The extra element maps the word id -1.
        context_indices = np.full(len(is_context) + 1, -1, np.int32)
        context_indices[context_ids] = np.arange(context_count)
        shape = (len(word_ids) + 1,)
        contexts: IntArray = allocate_pooled_array(shape, get_context_dtype(context_count))
        context_offsets = allocate_pooled_array(shape, np.uint32)
        _gather_contexts(word_ids, context_indices, contexts, context_offsets)
        self._context_dtype = contexts.dtype
        # The leading arguments of both _measure_windows and _fill_windows.
        self._kernel_arguments = (
            word_ids,
            sentence_ends,
            contexts,
            context_offsets,
            window,
            partitions.first_partitions,
            partitions.partition_counts,
            partitions.left_starts,
            partitions.left_stops,
        )

        self._partition_sizes = np.zeros((len(partitions), 2), np.int64)
        axis_sizes = context_count, len(is_context), context_count
        self.marginals: list[IntArray] = [np.zeros(size, np.int64) for size in axis_sizes]
        max_sentence_length = np.diff(sentence_ends, prepend=0).max(initial=0)
        deltas = np.zeros((max_sentence_length + 1, 2), np.int32)
        _measure_windows(*self._kernel_arguments, deltas, self._partition_sizes, *self.marginals)

    def iterate_partitions(self, max_buffer_bytes: int) -> Iterator[Windows]:
        """Yield the windows of each partition, in partition order.

        Each pass over the text extracts as many partitions as fit in ``max_buffer_bytes``, and at
        least one.
        """
        item_bytes = [_WINDOW_HEADER_BYTES, self._context_dtype.itemsize]
        cumulative_bytes = np.cumsum(self._partition_sizes @ item_bytes)
        start = 0
        while start < len(cumulative_bytes):
            byte_limit = (cumulative_bytes[start - 1] if start else 0) + max_buffer_bytes
            stop = max(start + 1, int(np.searchsorted(cumulative_bytes, byte_limit, "right")))
            yield from self._extract_partitions(start, stop)
            start = stop

    def _extract_partitions(self, start: int, stop: int) -> Iterator[Windows]:
        """Yield partitions ``start`` to ``stop - 1``, extracted in one pass over the text."""
        # The padding keeps copy_range from overwriting the next partition's contexts.
        padded_sizes = self._partition_sizes[start:stop] + np.array([0, COPY_BLOCK_LENGTH])
        boundaries = np.concatenate([[[0, 0]], np.cumsum(padded_sizes, axis=0)])
        window_count, context_capacity = boundaries[-1]
        targets = allocate_pooled_array((window_count,), np.int32)
        left_counts = allocate_pooled_array((window_count,), np.uint16)
        offsets = allocate_pooled_array((window_count + 1,), np.int64)
        contexts = allocate_pooled_array((context_capacity,), self._context_dtype)
        cursors = boundaries[:-1].copy()
        _fill_windows(
            *self._kernel_arguments, start, cursors, targets, left_counts, offsets, contexts
        )
        for (row_start, context_start), (row_stop, context_stop) in pairwise(boundaries):
            offsets[row_start] = context_start
            yield Windows(
                target=targets[row_start:row_stop],
                left_counts=left_counts[row_start:row_stop],
                offsets=offsets[row_start : row_stop + 1] - context_start,
                contexts=contexts[context_start : context_stop - COPY_BLOCK_LENGTH],
            )


@compile_kernel_no_refcount
def _gather_contexts(
    word_ids: IntArray, context_indices: IntArray, contexts: IntArray, context_offsets: IntArray
) -> None:
    """Write the context tokens to ``contexts``, so that each side of a window is a slice of it.

    ``context_offsets[i]`` receives the number of context tokens before token ``i``.
    """
    offset = 0
    for i in range(len(word_ids)):
        context_offsets[i] = offset
        contexts[offset] = context_indices[word_ids[i]]
        offset += context_indices[word_ids[i]] >= 0
    context_offsets[len(word_ids)] = offset


@compile_inline_no_refcount
def _get_window_bounds(
    context_offsets: IntArray, position: int, sentence_start: int, sentence_end: int, window: int
) -> tuple[int, int, int, int]:
    """Return the start and stop context offsets of the left and right sides of ``position``."""
    window_start = to_unsigned(max(sentence_start, position - window))
    window_end = to_unsigned(min(sentence_end, position + window + 1))
    return (
        to_signed(context_offsets[window_start]),
        to_signed(context_offsets[to_unsigned(position)]),
        to_signed(context_offsets[to_unsigned(position + 1)]),
        to_signed(context_offsets[window_end]),
    )


@compile_kernel_no_refcount
def _measure_windows(
    word_ids: IntArray,
    sentence_ends: IntArray,
    contexts: IntArray,
    context_offsets: IntArray,
    window: int,
    first_partitions: IntArray,
    partition_counts: IntArray,
    left_starts: IntArray,
    left_stops: IntArray,
    deltas: IntArray,
    partition_sizes: IntArray,
    left_marginal: IntArray,
    target_marginal: IntArray,
    right_marginal: IntArray,
) -> None:
    """Accumulate the marginals, and each partition's window and context counts.

    A window adds the same amount to the marginal of every context on one side. ``deltas`` is a
    difference array for these range updates within a sentence, with one column per side.
    """
    sentence_start = 0
    for sentence_end in sentence_ends:
        sentence_offset = to_signed(context_offsets[sentence_start])
        for position in range(sentence_start + 1, sentence_end - 1):
            target = to_unsigned(word_ids[position])
            if word_ids[position] < 0 or partition_counts[target] == 0:
                continue
            left_start, left_stop, right_start, right_stop = _get_window_bounds(
                context_offsets, position, sentence_start, sentence_end, window
            )
            left_count, right_count = left_stop - left_start, right_stop - right_start
            if left_count == 0 or right_count == 0:
                continue
            target_marginal[target] += left_count * right_count
            deltas[to_unsigned(left_start - sentence_offset), 0] += right_count
            deltas[to_unsigned(left_stop - sentence_offset), 0] -= right_count
            deltas[to_unsigned(right_start - sentence_offset), 1] += left_count
            deltas[to_unsigned(right_stop - sentence_offset), 1] -= left_count
            first_partition = first_partitions[target]
            for partition in range(first_partition, first_partition + partition_counts[target]):
                if partition_counts[target] > 1:
                    left_count = 0
                    for i in range(left_start, left_stop):
                        left_count += left_starts[partition] <= contexts[i] < left_stops[partition]
                if left_count:
                    partition_sizes[to_unsigned(partition), 0] += 1
                    partition_sizes[to_unsigned(partition), 1] += left_count + right_count
        left_sum = right_sum = 0
        context_count = to_signed(context_offsets[sentence_end]) - sentence_offset
        for i in range(context_count):
            left_sum, right_sum = left_sum + deltas[i, 0], right_sum + deltas[i, 1]
            left_marginal[contexts[to_unsigned(sentence_offset + i)]] += left_sum
            right_marginal[contexts[to_unsigned(sentence_offset + i)]] += right_sum
            deltas[i, 0] = deltas[i, 1] = 0
        deltas[context_count, 0] = deltas[context_count, 1] = 0
        sentence_start = sentence_end


@compile_kernel_no_refcount
def _fill_windows(
    word_ids: IntArray,
    sentence_ends: IntArray,
    contexts: IntArray,
    context_offsets: IntArray,
    window: int,
    first_partitions: IntArray,
    partition_counts: IntArray,
    left_starts: IntArray,
    left_stops: IntArray,
    base_partition: int,
    cursors: IntArray,
    output_targets: IntArray,
    output_left_counts: IntArray,
    output_offsets: IntArray,
    output_contexts: IntArray,
) -> None:
    """Write the windows of the ``len(cursors)`` partitions that start at ``base_partition``.

    ``cursors`` has a row per partition: its next window index and its next context offset.
    """
    sentence_start = 0
    for sentence_end in sentence_ends:
        for position in range(sentence_start + 1, sentence_end - 1):
            if word_ids[position] < 0:
                continue
            target = to_unsigned(word_ids[position])
            stop_partition = min(
                first_partitions[target] + partition_counts[target], base_partition + len(cursors)
            )
            for partition in range(max(first_partitions[target], base_partition), stop_partition):
                left_start, left_stop, right_start, right_stop = _get_window_bounds(
                    context_offsets, position, sentence_start, sentence_end, window
                )
                if right_start == right_stop:
                    break
                cursor_index = to_unsigned(partition - base_partition)
                row, row_offset = cursors[cursor_index, 0], cursors[cursor_index, 1]
                if partition_counts[target] == 1:
                    offset = copy_range(
                        contexts, left_start, left_stop, output_contexts, row_offset
                    )
                else:
                    offset = row_offset
                    for i in range(left_start, left_stop):
                        output_contexts[offset] = contexts[i]
                        offset += left_starts[partition] <= contexts[i] < left_stops[partition]
                if offset == row_offset:
                    continue
                output_targets[to_unsigned(row)] = target
                output_left_counts[to_unsigned(row)] = offset - row_offset
                offset = copy_range(contexts, right_start, right_stop, output_contexts, offset)
                output_offsets[to_unsigned(row + 1)] = offset
                cursors[cursor_index, 0], cursors[cursor_index, 1] = row + 1, offset
        sentence_start = sentence_end

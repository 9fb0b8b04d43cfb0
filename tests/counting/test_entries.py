from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.counting.entries import Entries, EntrySorter
from dtsm_dask.counting.partitions import plan_partitions
from dtsm_dask.counting.triples import count_triples


@given(
    seed=st.integers(0, 10**6),
    sizes=st.tuples(st.integers(1, 4), st.integers(1, 9), st.sampled_from([1, 5, 70_000])),
    batch_lengths=st.lists(st.sampled_from([0, 1, 30, 3000]), max_size=7),
    min_count=st.integers(1, 6),
)
def test_entry_sorter_matches_reference(seed, sizes, batch_lengths, min_count):
    rng = np.random.default_rng(seed)
    batches = [
        Entries(
            *(rng.integers(size, size=length, dtype=np.int32) for size in sizes),
            weight=1 + length % 4,
        )
        for length in batch_lengths
    ]
    reference_counts = Counter()
    for left, target, right, weight in batches:
        for key in np.column_stack([target, left, right]).tolist():
            reference_counts[tuple(key)] += weight

    left_size, target_size, right_size = sizes
    frequency, mask = np.ones(target_size, int), np.ones(target_size, bool)
    partitions = plan_partitions(frequency, mask, mask, capacity=2, can_split_targets=False)
    sorter = EntrySorter(batches, sizes, partitions)
    context_ids = np.arange(left_size), np.arange(right_size)
    actual = [
        ((target, left, right), count)
        for windows in sorter.iterate_partitions()
        for columns in count_triples(windows, context_ids, min_count)
        for left, target, right, count in np.column_stack(columns).tolist()
    ]
    expected = [(key, count) for key, count in reference_counts.items() if count >= min_count]
    assert actual == sorted(expected)
    for key_index, marginal in zip((1, 0, 2), sorter.marginals, strict=True):
        expected_marginal = np.zeros_like(marginal)
        indices = [key[key_index] for key in reference_counts]
        np.add.at(expected_marginal, indices, list(reference_counts.values()))
        np.testing.assert_array_equal(marginal, expected_marginal)

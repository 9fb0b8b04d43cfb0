from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dtsm_dask.counting.partitions import plan_partitions
from dtsm_dask.counting.triples import count_triples
from dtsm_dask.counting.windows import WindowExtractor
from tests.support import count_triples_reference


def count_sentence_triples(
    sentences,
    is_target,
    is_context,
    window,
    min_count,
    capacity,
    batch_entry_count=100,
    max_buffer_bytes=999,
):
    """Return the ``[left, target, right, count]`` rows of all partitions, and the marginals."""
    word_ids = np.array([word for sentence in sentences for word in sentence], np.int32)
    sentence_ends = np.cumsum([len(sentence) for sentence in sentences])
    frequency = np.bincount(word_ids[word_ids >= 0], minlength=len(is_target))
    partitions = plan_partitions(frequency, is_target, is_context, capacity)
    extractor = WindowExtractor(word_ids, sentence_ends, is_context, partitions, window)
    context_ids = (np.flatnonzero(is_context),) * 2
    rows = [
        row
        for windows in extractor.iterate_partitions(max_buffer_bytes)
        for columns in count_triples(windows, context_ids, min_count, batch_entry_count)
        for row in np.column_stack(columns).tolist()
    ]
    return rows, extractor.marginals


def create_expected_rows(counts, min_count):
    rows = ([*triple, count] for triple, count in counts.items() if count >= min_count)
    return sorted(rows, key=lambda row: (row[1], row[0], row[2]))


@settings(max_examples=200)
@given(
    seed=st.integers(0, 10**6),
    word_count=st.sampled_from([1, 3, 10, 700]),
    window=st.integers(1, 15),
    min_count=st.integers(1, 4),
    capacity=st.sampled_from([3, 20, 100, 10**6]),
    batch_entry_count=st.sampled_from([1, 7, 10**4]),
    max_buffer_bytes=st.sampled_from([1, 500, 10**6]),
)
def test_count_triples_matches_reference(
    seed, word_count, window, min_count, capacity, batch_entry_count, max_buffer_bytes
):
    rng = np.random.default_rng(seed)
    sentences = [
        (rng.zipf(1.3, rng.integers(0, 20)) % (word_count + 1) - 1).tolist() for _ in range(20)
    ]
    is_target, is_context = rng.random((2, word_count)) < 0.8
    is_target[0] = is_context[0] = True
    reference_counts = count_triples_reference(
        sentences,
        window,
        lambda word: word >= 0 and is_target[word],
        lambda word: word >= 0 and is_context[word],
    )
    rows, marginals = count_sentence_triples(
        sentences,
        is_target,
        is_context,
        window,
        min_count,
        capacity,
        batch_entry_count,
        max_buffer_bytes,
    )
    assert rows == create_expected_rows(reference_counts, min_count)
    for axis, marginal in enumerate(marginals):
        totals = Counter()
        for triple, count in reference_counts.items():
            totals[triple[axis]] += count
        expected = [totals[word] for word in range(word_count) if axis == 1 or is_context[word]]
        assert marginal.tolist() == expected


def test_count_triples_supports_32_bit_contexts():
    sentences = [[69_999, 0, 65_536, 1, 65_535, 69_999]] * 2
    mask = np.ones(70_000, bool)
    rows, _ = count_sentence_triples(sentences, mask, mask, window=3, min_count=1, capacity=100)
    assert rows == create_expected_rows(count_triples_reference(sentences, 3), min_count=1)


def test_count_triples_supports_wide_windows():
    sentences = [np.random.default_rng(0).integers(3, size=150).tolist()]
    mask = np.ones(3, bool)
    rows, _ = count_sentence_triples(sentences, mask, mask, window=40, min_count=2, capacity=1000)
    assert rows == create_expected_rows(count_triples_reference(sentences, 40), min_count=2)

from collections import Counter

import numpy as np
import pytest

from dtsm_dask.decompose.roles import verbs
from dtsm_dask.decompose.roles.assembly import assemble_factors
from dtsm_dask.decompose.roles.verbs import VerbSummaries, summarise_verbs
from tests.decompose.roles.random_events import NO_NAMES, WORD_COUNT, generate_events


@pytest.mark.parametrize("seed", range(3))
def test_summarise_verbs_matches_reference_fillers(monkeypatch, seed):
    monkeypatch.setattr(verbs, "MAX_FILLERS_PER_SLOT", 7)
    verb_ids, arguments, is_person, counts, vectors = generate_events(seed)
    pair_counts = Counter()
    for verb_id, word_ids, count in zip(verb_ids, arguments, counts, strict=True):
        pair_counts.update({(2 * verb_id + r, i): count for r, i in enumerate(word_ids) if i >= 0})
    expected_totals, expected_fillers, slot_sizes = np.zeros((2, WORD_COUNT)), {}, Counter()
    for slot, word_id in sorted(pair_counts, key=lambda pair: (-pair_counts[pair], pair)):
        weight = pair_counts[slot, word_id] ** 0.8
        expected_totals[slot % 2, word_id] += weight
        slot_sizes[slot] += 1
        if slot_sizes[slot] <= 7:
            expected_fillers[slot, word_id] = weight

    actual = summarise_verbs(verb_ids, arguments, is_person, counts, vectors, seed)
    pairs = zip(actual.filler_slots, actual.filler_ids, strict=True)
    assert dict(zip(pairs, actual.filler_weights, strict=True)) == pytest.approx(expected_fillers)
    np.testing.assert_allclose(actual.role_totals, expected_totals)


def test_summarise_verbs_separates_planted_frames():
    groups = np.arange(40).reshape(4, 10)
    arguments = np.array([(s, o) for i in (0, 2) for s in groups[i] for o in groups[i + 1]])
    ones, vectors = np.ones(len(arguments), int), np.eye(4, dtype=np.float32).repeat(10, axis=0)
    actual = summarise_verbs(ones, arguments, arguments < 0, ones, vectors, 0)
    assert sorted(actual.frame_centroids.argmax(axis=2).tolist()) == [[0, 1], [2, 3]]
    assert actual.frame_weights == pytest.approx([0.5, 0.5])


def test_summarise_verbs_omits_frames_of_few_events():
    arguments = np.array([*((s, o) for s in range(10) for o in range(10, 20)), (20, 21)])
    ones, vectors = np.ones(len(arguments), int), np.eye(3, dtype=np.float32).repeat(10, axis=0)
    for seed in range(60):  # With some seeds, the single outlier initialises a cluster.
        assert (
            summarise_verbs(ones, arguments, arguments < 0, ones, vectors, seed).frame_weights.min()
            > 0.04
        )


def test_assemble_factors_is_independent_of_partitioning():
    *columns, vectors = generate_events(0)
    split = columns[0].searchsorted(2)
    parts = [
        summarise_verbs(*(column[rows] for column in columns), vectors, 0)
        for rows in (slice(split, None), slice(split))
    ]
    actual = assemble_factors(VerbSummaries.concatenate(parts), vectors, NO_NAMES, 0)
    expected = assemble_factors(summarise_verbs(*columns, vectors, 0), vectors, NO_NAMES, 0)
    for name in vars(expected).keys() - {"name_ids"}:
        np.testing.assert_allclose(
            vars(actual)[name], vars(expected)[name], rtol=1e-6, err_msg=name
        )

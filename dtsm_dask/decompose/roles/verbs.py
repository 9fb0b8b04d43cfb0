"""Reduce each verb's events to its fillers and its frames."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np

from dtsm_dask.decompose.roles.factors import ROLES
from dtsm_dask.utils.arrays import BoolArray, FloatArray, IntArray, normalise_rows

# Damping limits the influence of boilerplate, in which one event recurs many times.
_FILLER_COUNT_EXPONENT, _EVENT_COUNT_EXPONENT = 0.8, 0.5
# Bounds the size of the factors and the time of a query, whatever the size of the corpus.
MAX_FILLERS_PER_SLOT = 1000
_MAX_FRAMES_PER_VERB = 24
_EVENTS_PER_FRAME = 20
# A bundle holds the centroids, and that of a smaller frame could reveal its events.
MIN_FRAME_EVENTS = 5
_MAX_CLUSTERED_EVENTS = 1500
_CLUSTERING_ITERATIONS = 3


@dataclass(frozen=True)
class VerbSummaries:
    """The fillers and frames of some verbs. The other fields are as in ``RoleFactors``.

    Attributes
    ----------
    filler_slots
        The slot of each filler.
    slot_counts
        The numbers of personal pronouns and of words in each slot, of shape (2, slot_count).
    frame_verbs
        The verb of each frame.
    """

    filler_slots: IntArray
    filler_ids: IntArray
    filler_weights: FloatArray
    role_totals: FloatArray
    slot_counts: FloatArray
    frame_verbs: IntArray
    frame_weights: FloatArray
    frame_centroids: FloatArray

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Combine the summaries of disjoint sets of verbs."""
        columns = {field.name: [vars(part)[field.name] for part in parts] for field in fields(cls)}
        sums = {name: np.sum(columns.pop(name), axis=0) for name in ("role_totals", "slot_counts")}
        arrays = {name: np.concatenate(column) for name, column in columns.items()}
        return cls(**sums, **arrays)


def summarise_verbs(
    verbs: IntArray,
    arguments: IntArray,
    is_person: BoolArray,
    counts: IntArray,
    word_vectors: FloatArray,
    seed: int,
) -> VerbSummaries:
    """Summarise distinct events, which are sorted by verb and include all events of their verbs.

    ``arguments`` has a subject and an object id per event. A negative id means no known word.
    ``is_person`` has the same shape, and masks the personal pronouns.
    """
    word_count, dimension_count = word_vectors.shape
    slots, filler_ids, weights = _count_fillers(verbs, arguments, counts, word_count)
    role_totals = np.bincount(slots % 2 * word_count + filler_ids, weights, 2 * word_count)
    order = np.lexsort((-weights, slots))
    is_kept = np.zeros(len(slots), bool)
    is_kept[order] = np.arange(len(slots)) - slots.searchsorted(slots) < MAX_FILLERS_PER_SLOT
    argument_slots = (2 * verbs[:, None] + ROLES).ravel()
    slot_counts = [
        np.bincount(argument_slots, (counts[:, None] * mask).ravel(), 2 * word_count)
        for mask in (is_person, arguments >= 0)
    ]

    is_complete = (arguments >= 0).all(axis=1)
    verbs, arguments, counts = verbs[is_complete], arguments[is_complete], counts[is_complete]
    frame_verbs: list[int] = []
    frame_weights = [np.empty(0, np.float32)]
    frame_centroids = [np.empty((0, 2, dimension_count), np.float16)]
    verb_ids, starts = np.unique(verbs, return_index=True)
    for verb_id, (start, stop) in zip(verb_ids, pairwise([*starts, len(verbs)]), strict=True):
        if stop - start >= 2 * _EVENTS_PER_FRAME:  # One frame would make the roles independent.
            rng = np.random.default_rng([seed, verb_id])
            rows = start + rng.permutation(stop - start)[:_MAX_CLUSTERED_EVENTS]
            probabilities, centroids = _cluster_events(word_vectors[arguments[rows]], counts[rows])
            frame_verbs += [verb_id] * len(probabilities)
            frame_weights.append(probabilities)
            frame_centroids.append(centroids.astype(np.float16))
    return VerbSummaries(
        slots[is_kept].astype(np.int32),
        filler_ids[is_kept].astype(np.int32),
        weights[is_kept].astype(np.float32),
        role_totals.reshape(2, word_count).astype(np.float64),
        np.array(slot_counts),
        np.array(frame_verbs, np.int32),
        np.concatenate(frame_weights),
        np.concatenate(frame_centroids),
    )


def _count_fillers(
    verbs: IntArray, arguments: IntArray, counts: IntArray, word_count: int
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the distinct (slot, filler) pairs in ascending order, and their damped counts."""
    rows, roles = np.nonzero(arguments >= 0)
    keys = (2 * verbs[rows].astype(np.int64) + roles) * word_count + arguments[rows, roles]
    distinct_keys, key_indices = np.unique(keys, return_inverse=True)
    slots, filler_ids = np.divmod(distinct_keys, word_count)
    return slots, filler_ids, np.bincount(key_indices, counts[rows]) ** _FILLER_COUNT_EXPONENT


def _cluster_events(vectors: FloatArray, counts: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return the probabilities and centroids of weighted spherical k-means.

    ``vectors`` has the shape (event_count, 2, dimension_count), and its events are in random order.
    """
    points = vectors.reshape(len(vectors), -1)
    weights = counts.astype(np.float32) ** _EVENT_COUNT_EXPONENT
    sums = points[: min(len(points) // _EVENTS_PER_FRAME, _MAX_FRAMES_PER_VERB)]
    for _ in range(_CLUSTERING_ITERATIONS):
        assignments = (points @ normalise_rows(sums).T).argmax(axis=1)
        memberships = (assignments == np.arange(len(sums))[:, None]) * weights
        sums = memberships @ points
    is_kept = np.count_nonzero(memberships, axis=1) >= MIN_FRAME_EVENTS
    totals = memberships[is_kept].sum(axis=1)
    centroids = sums[is_kept] / (totals[:, None] + 1)  # The + 1 shrinks small frames.
    return totals / totals.sum(), centroids.reshape(len(totals), *vectors.shape[1:])

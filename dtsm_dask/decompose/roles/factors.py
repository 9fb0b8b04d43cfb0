"""The factors of the role tensor, and the kernel that builds and queries share."""

from dataclasses import dataclass

import numpy as np

from dtsm_dask.utils.arrays import FloatArray, IntArray

SUBJECT, OBJECT = ROLES = (0, 1)

# The share of a cosine in the kernel that is due to the role vectors, not the word vectors.
_ROLE_VECTOR_SHARE = 0.35
_KERNEL_TEMPERATURE = 0.115
# Without a bound, a word's own occurrences would outweigh those of all similar words.
_MAX_KERNEL_COSINE = 0.8


@dataclass(frozen=True)
class RoleFactors:
    """The stored form of the role tensor. The field names are part of the storage format.

    A *slot* is a role of a verb, and has the index ``2 * verb_id + role``. A *frame* is a cluster
    of one verb's events that have both arguments.

    Attributes
    ----------
    filler_offsets
        The start of each slot in ``filler_ids`` and ``filler_weights``, and then their length.
    filler_ids, filler_weights
        The most frequent fillers of each slot, and their damped counts.
    role_totals
        The sum of each word's weights in each role, of shape (2, word_count).
    role_vectors
        A unit row per word. Words that fill the same slots have similar rows.
    normalisers
        The mean of each word's kernel under each role's prior, of shape (2, word_count).
    frame_offsets
        The start of each verb in ``frame_weights`` and ``frame_centroids``, and then their length.
    frame_weights
        The probability of each frame, given its verb.
    frame_centroids
        The mean word vector of each frame's arguments, of shape (frame_count, 2, dimension_count).
    person_lifts, animacies
        For each verb, the share of personal pronouns among its subjects, relative to that of all
        verbs. For each word, from 0 to 1, how far it fills the slots of personal pronouns. None if
        the corpus has no such pronouns.
    name_ids
        The words that are nearly always proper nouns, or None if there are none.
    """

    filler_offsets: IntArray
    filler_ids: IntArray
    filler_weights: FloatArray
    role_totals: FloatArray
    role_vectors: FloatArray
    normalisers: FloatArray
    frame_offsets: IntArray
    frame_weights: FloatArray
    frame_centroids: FloatArray
    person_lifts: FloatArray | None = None
    animacies: FloatArray | None = None
    name_ids: IntArray | None = None


def compute_priors(role_totals: FloatArray) -> FloatArray:
    """Return P(word | role) with additive smoothing, of shape (2, word_count)."""
    smoothed_totals = role_totals + 0.5
    return np.asarray(smoothed_totals / smoothed_totals.sum(axis=1, keepdims=True))


def concatenate_features(role_vectors: FloatArray, word_vectors: FloatArray) -> FloatArray:
    """Return the rows whose dot products are the cosines of ``compute_kernel``."""
    role_scale, word_scale = _ROLE_VECTOR_SHARE**0.5, (1 - _ROLE_VECTOR_SHARE) ** 0.5
    return np.hstack([role_scale * role_vectors, word_scale * word_vectors])


def compute_kernel(
    first_features: FloatArray,
    second_features: FloatArray,
    temperature: float = _KERNEL_TEMPERATURE,
) -> FloatArray:
    """Return ``exp(cosine / temperature)`` for each row of the first with each of the second."""
    kernel = first_features @ second_features.T
    np.minimum(kernel, _MAX_KERNEL_COSINE, out=kernel)
    kernel /= temperature
    return np.exp(kernel, out=kernel)

"""Induce a word's senses by clustering its latent components."""

from typing import NamedTuple

import numpy as np

from dtsm_dask.model.senses.space import LoadingsFunction, SenseSpace
from dtsm_dask.utils.arrays import FloatArray, IntArray, normalise_rows

_MAX_COMPONENTS = 48
_MAX_NEIGHBOURS = 3000
_MEMBER_COUNT = 15  # The neighbours whose mean represents a component.
_FAMILIARITY_EXPONENT = 0.15
_MIN_MERGE_COSINE = 0.22
_RIDGE_PENALTY = 0.1
_RESIDUAL_COSINE_SCALE = 1.3
_MIN_SHARE, _MIN_OCCURRENCES = 0.01, 8
_MAX_SENSES = 10
# The cosine of two random vectors has the standard deviation 1 / sqrt(dimension_count).
_MIN_Z_SCORE, _SUFFICIENT_COEFFICIENT = 2.5, 0.25


class InducedSenses(NamedTuple):
    """A row per sense, by descending share.

    Attributes
    ----------
    vectors
        The unit vector of the sense's topic.
    word_vectors
        The word's unit vector without the parts that its other senses explain.
    shares
        The sense's fraction of the strengths of all senses' components.
    """

    vectors: FloatArray
    word_vectors: FloatArray
    shares: FloatArray


class _Components(NamedTuple):
    """For each component of a word, its strength and the direction of its members."""

    strengths: FloatArray
    centroids: FloatArray

    def select_rows(self, indices: IntArray) -> _Components:
        return _Components(self.strengths[indices], self.centroids[indices])


def induce_senses(space: SenseSpace, word_id: int) -> InducedSenses:
    """Return at least one sense of a word that has a vector."""
    vector = space.vectors[word_id]
    get_loadings = space.select_components(word_id, _MAX_COMPONENTS)
    cosines = space.compute_cosines(vector, word_id)
    components = _describe_components(space, word_id, get_loadings, cosines)
    if not components.strengths.any():
        return InducedSenses(vector[None], vector[None], np.ones(1))

    # The dominant sense hides the neighbours of the others, so those are searched again without it.
    dominant = _cluster_components(components)[0]
    residual = _remove_components(vector, components.select_rows(dominant))
    residual_cosines = _RESIDUAL_COSINE_SCALE * space.compute_cosines(residual, word_id)
    cosines = np.maximum(cosines, residual_cosines)
    revised = _describe_components(space, word_id, get_loadings, cosines)
    revised.strengths[dominant], revised.centroids[dominant] = components.select_rows(dominant)

    min_share = max(_MIN_SHARE, _MIN_OCCURRENCES / (space.frequencies[word_id] + 1))
    return _create_senses(vector, revised, float(min_share))


def _create_senses(vector: FloatArray, components: _Components, min_share: float) -> InducedSenses:
    """Keep the clusters that are strong, and explain a part of ``vector`` that no other does."""
    min_total = min_share * components.strengths.sum()
    dominant, *others = _cluster_components(components)[:_MAX_SENSES]
    clusters = [
        dominant,
        *(rows for rows in others if components.strengths[rows].sum() > min_total),
    ]
    centroids, residuals, totals = [], [], []
    for cluster in clusters:
        strengths, member_centroids = components.select_rows(cluster)
        other_components = components.select_rows(np.setdiff1d(np.concatenate(clusters), cluster))
        centroids.append(normalise_rows(np.sqrt(strengths) @ member_centroids))
        residuals.append(_remove_components(vector, other_components))
        totals.append(float(strengths.sum()))
    min_coefficient = min(_MIN_Z_SCORE / len(vector) ** 0.5, _SUFFICIENT_COEFFICIENT)
    is_kept = np.vecdot(centroids, residuals) >= min_coefficient
    is_kept[0] = True
    word_vectors = normalise_rows(np.array(residuals, np.float32)[is_kept])
    vectors = normalise_rows(np.array(centroids, np.float32)[is_kept] + word_vectors)
    shares = np.array(totals)[is_kept]
    return InducedSenses(vectors, word_vectors, shares / shares.sum())


def _describe_components(
    space: SenseSpace, word_id: int, get_loadings: LoadingsFunction, cosines: FloatArray
) -> _Components:
    """Represent each component by the words that load on it and have high ``cosines``.

    A component is a topic of the whole vocabulary; this selects its part that concerns one word.
    """
    neighbour_count = min(_MAX_NEIGHBOURS, len(cosines))
    neighbour_ids = np.sort(np.argpartition(-cosines, neighbour_count - 1)[:neighbour_count])
    familiarities = space.familiarities[neighbour_ids] ** _FAMILIARITY_EXPONENT
    scores = get_loadings(neighbour_ids).T * (cosines[neighbour_ids].clip(0) * familiarities)
    member_count = min(_MEMBER_COUNT, neighbour_count)
    members = np.argpartition(-scores, member_count - 1)[:, :member_count]
    weights = np.take_along_axis(scores, members, axis=1)
    centroids = np.einsum("cm,cmd->cd", weights, space.vectors[neighbour_ids[members]])
    strengths = get_loadings(np.array([word_id]))[0] * weights.mean(axis=1)
    return _Components(strengths, normalise_rows(centroids))


def _cluster_components(components: _Components) -> list[IntArray]:
    """Return the clusters of weighted average linkage, by descending total strength."""
    indices = np.flatnonzero(components.strengths)
    weights = np.sqrt(components.strengths[indices])
    sums = components.centroids[indices] * weights[:, None]
    clusters = [[index] for index in indices.tolist()]
    while len(clusters) > 1:
        means = sums / weights[:, None]
        mean_cosines = np.triu(means @ means.T, 1)
        first, second = np.unravel_index(mean_cosines.argmax(), mean_cosines.shape)
        if mean_cosines[first, second] < _MIN_MERGE_COSINE:
            break
        clusters[first] += clusters.pop(second)
        sums[first] += sums[second]
        weights[first] += weights[second]
        sums, weights = np.delete(sums, second, axis=0), np.delete(weights, second)
    return sorted(map(np.array, clusters), key=lambda rows: -components.strengths[rows].sum())


def _remove_components(vector: FloatArray, components: _Components) -> FloatArray:
    """Return the residual of a ridge regression of ``vector`` on the weighted centroids."""
    weights = np.sqrt(components.strengths / components.strengths.max(initial=0))
    basis = components.centroids * weights[:, None]
    gram = basis @ basis.T + _RIDGE_PENALTY * np.eye(len(basis))
    return np.asarray(vector - np.linalg.solve(gram, basis @ vector) @ basis)

"""Combine the summaries of all verbs into the factors of the role tensor."""

import numpy as np
import scipy.sparse

from dtsm_dask.decompose.roles.animacy import compute_animacy_factors
from dtsm_dask.decompose.roles.factors import (
    SUBJECT,
    RoleFactors,
    compute_kernel,
    compute_priors,
    concatenate_features,
)
from dtsm_dask.decompose.roles.verbs import VerbSummaries
from dtsm_dask.utils.arrays import BoolArray, FloatArray, IntArray, normalise_rows

_ROLE_DIMENSIONS = 64
_OVERSAMPLING, _POWER_ITERATIONS = 10, 3
_WEIGHT_EXPONENT = 0.875
# A slot with a lower total would be a dimension of its own in the correspondence analysis.
_MIN_SLOT_TOTAL = 20
# The total at which a word's observed and predicted role vectors have equal weights.
_HALF_CONFIDENCE_TOTAL = 50
_PRIOR_SAMPLE_SIZE = 600
_ROWS_PER_CHUNK = 4096


def assemble_factors(
    summaries: VerbSummaries, word_vectors: FloatArray, is_name: BoolArray, seed: int
) -> RoleFactors:
    """Return the factors, given unit ``word_vectors`` with a row per word."""
    word_count = len(word_vectors)
    filler_order, filler_offsets = _group_rows(summaries.filler_slots, 2 * word_count)
    frame_order, frame_offsets = _group_rows(summaries.frame_verbs, word_count)
    filler_ids = summaries.filler_ids[filler_order]
    filler_weights = summaries.filler_weights[filler_order]
    slot_table = scipy.sparse.csr_array(
        (filler_weights**_WEIGHT_EXPONENT, filler_ids, filler_offsets), (2 * word_count, word_count)
    )
    role_vectors = _compute_role_vectors(slot_table, word_vectors, np.random.default_rng(seed))
    features = concatenate_features(role_vectors, word_vectors)
    priors = compute_priors(summaries.role_totals)
    person_lifts = animacies = None
    if summaries.slot_counts[0, SUBJECT::2].any():
        person_lifts, animacies = compute_animacy_factors(summaries, role_vectors)
    return RoleFactors(
        filler_offsets,
        filler_ids,
        filler_weights,
        summaries.role_totals.astype(np.float32),
        role_vectors,
        np.array([_compute_normalisers(features, prior) for prior in priors]),
        frame_offsets,
        summaries.frame_weights[frame_order],
        summaries.frame_centroids[frame_order],
        person_lifts,
        animacies,
        np.flatnonzero(is_name) if is_name.any() else None,
    )


def _group_rows(keys: IntArray, key_count: int) -> tuple[IntArray, IntArray]:
    """Return the stable order that sorts ``keys``, and the offset of each key in it."""
    order = np.argsort(keys, kind="stable")
    return order, keys[order].searchsorted(np.arange(key_count + 1))


def _compute_role_vectors(
    slot_table: scipy.sparse.csr_array, word_vectors: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return unit rows, in which a rare filler is predicted from its word vector."""
    word_totals = slot_table.sum(axis=0)
    coordinates = normalise_rows(_compute_correspondence_coordinates(slot_table, rng))
    confidences = (word_totals / (word_totals + _HALF_CONFIDENCE_TOTAL))[:, None]
    regression_weights = confidences**4  # Nearly all weight is on the frequent fillers.
    coordinates -= (regression_weights * coordinates).sum(axis=0) / (regression_weights.sum() + 1)
    weighted_vectors = (regression_weights * word_vectors).T
    ridge_gram = weighted_vectors @ word_vectors + np.eye(word_vectors.shape[1], dtype=np.float32)
    predictions = word_vectors @ np.linalg.solve(ridge_gram, weighted_vectors @ coordinates)
    return normalise_rows(confidences * coordinates + (1 - confidences) * predictions)


def _compute_correspondence_coordinates(
    slot_table: scipy.sparse.csr_array, rng: np.random.Generator
) -> FloatArray:
    """Return the words' principal coordinates, up to a scale per word, by a randomised SVD."""
    slot_totals = slot_table.sum(axis=1)
    is_frequent = slot_totals >= _MIN_SLOT_TOTAL
    slot_scales = scipy.sparse.diags_array(slot_totals[is_frequent] ** -0.5)
    word_scales = scipy.sparse.diags_array(slot_table.sum(axis=0).clip(1) ** -0.5)
    matrix = slot_scales @ slot_table[is_frequent] @ word_scales
    shape = (matrix.shape[0], 1 + _ROLE_DIMENSIONS + _OVERSAMPLING)
    basis = rng.standard_normal(shape, np.float32)
    for _ in range(_POWER_ITERATIONS + 1):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis)).Q
    projections = matrix.T @ basis
    rotation = np.linalg.eigh(projections.T @ projections).eigenvectors[:, ::-1]
    # The first axis only encodes frequency.
    return np.asarray(projections @ rotation[:, 1 : 1 + _ROLE_DIMENSIONS], np.float32)


def _compute_normalisers(features: FloatArray, prior: FloatArray) -> FloatArray:
    """Estimate each word's mean kernel from a systematic sample of ``prior``."""
    quantiles = (np.arange(_PRIOR_SAMPLE_SIZE) + 0.5) / _PRIOR_SAMPLE_SIZE
    sample = features[prior.cumsum().searchsorted(quantiles)]
    chunks = np.split(features, range(_ROWS_PER_CHUNK, len(features), _ROWS_PER_CHUNK))
    return np.concatenate([compute_kernel(chunk, sample).mean(axis=1) for chunk in chunks])

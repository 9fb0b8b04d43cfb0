"""Learn from personal pronouns which verbs take animate subjects, and which words are animate.

People are mostly referred to by pronouns, so the nouns of a slot understate its animacy.
"""

import numpy as np

from dtsm_dask.decompose.roles.factors import SUBJECT
from dtsm_dask.decompose.roles.verbs import VerbSummaries
from dtsm_dask.utils.arrays import FloatArray

_SLOT_PSEUDO_COUNT, _WORD_PSEUDO_COUNT = 5, 3
# A word with this total has the full weight in the regression.
_FULL_WEIGHT_TOTAL = 200
_RIDGE = 1e-3


def compute_animacy_factors(
    summaries: VerbSummaries, role_vectors: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return ``person_lifts`` and ``animacies`` of ``RoleFactors``."""
    word_count = len(role_vectors)
    person_counts, noun_counts = summaries.slot_counts.reshape(2, word_count, 2)
    counts = person_counts + noun_counts
    role_shares = (person_counts.sum(axis=0) + 1) / (counts.sum(axis=0) + 2)
    shares = (person_counts + _SLOT_PSEUDO_COUNT * role_shares) / (counts + _SLOT_PSEUDO_COUNT)
    log_odds_ratios = np.log(shares / (1 - shares) * (1 - role_shares) / role_shares).ravel()

    word_ids, weights = summaries.filler_ids, summaries.filler_weights
    totals = np.bincount(word_ids, weights, word_count)
    sums = np.bincount(word_ids, weights * log_odds_ratios[summaries.filler_slots], word_count)
    # A regression on the role vectors extends the words' mean log odds ratios to rare words.
    features = np.column_stack([role_vectors, np.ones(word_count)])
    weighted_features = features.T * np.minimum(totals / _FULL_WEIGHT_TOTAL, 1)
    gram = weighted_features @ features + _RIDGE * np.eye(features.shape[1])
    means = sums / (totals + _WORD_PSEUDO_COUNT)
    scores = features @ np.linalg.solve(gram, weighted_features @ means)

    # The clipping at the mean subject makes all words for people equally animate.
    subject_weights = summaries.role_totals[SUBJECT] + _RIDGE
    scores -= np.average(scores, weights=subject_weights)
    deviation = np.sqrt(np.average(scores**2, weights=subject_weights)) + _RIDGE
    animacies = (1 + scores / deviation).clip(0, 1)
    person_lifts = shares[:, SUBJECT] / role_shares[SUBJECT]
    return person_lifts.astype(np.float32), animacies.astype(np.float32)

"""Score events with the factors of the role tensor. docs/roles.md has the formulas."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtsm_dask.decompose.roles.factors import (
    OBJECT,
    ROLES,
    SUBJECT,
    RoleFactors,
    compute_kernel,
    compute_priors,
    concatenate_features,
)
from dtsm_dask.model.event_slots import ResolvedPhrase
from dtsm_dask.model.parsed_query import Event
from dtsm_dask.utils.arrays import FloatArray, IntArray, normalise_rows

# The pseudo-count with which a slot's fillers are shrunk toward the role's prior.
_PRIOR_WEIGHT = 2
# The share of P(word | slot) that is the word's unsmoothed relative frequency.
_UNSMOOTHED_SHARE = 0.03
# A slot with a lower total weight borrows from the same role of the most similar verbs.
_MIN_SLOT_TOTAL = 10
_BORROWED_VERB_COUNT, _VERB_TEMPERATURE = 10, 0.1
# The coefficients of the terms of the log-fit.
_ROLE_AFFINITY_WEIGHT, _FREQUENCY_WEIGHT = 0.25, 0.12
_RELATEDNESS_WEIGHT, _SAME_CLASS_WEIGHT, _FRAME_WEIGHT = 6.0, 14.0, 3.0
# The cosine at which relatedness is neutral, and the distance at which it begins to saturate.
_NEUTRAL_COSINE, _RELATEDNESS_SCALE = 0.04, 0.1
_GATE_LOG_LIFT = 1  # At this mean log lift, half of the class term applies.
_GATE_WEIGHTS = (0.25, 0.75)  # Of the subject and the object in that mean.
_FRAME_TEMPERATURE = 0.07
_MIN_FRAME_PMI = (
    -0.3
)  # The frames omit many plausible events, so they are weak evidence against one.
_ANIMACY_WEIGHT, _MAX_PERSON_LIFT = 1.5, 2
_MODIFIER_WEIGHT = 0.5
_LOGISTIC_SCALE = 3
# `score_fillers` ranks the words that are most frequent in the role. Rarer ones are mostly names.
_MAX_CANDIDATES = 10_000
_MIN_CANDIDATE_RATIO = 1e-3  # Relative to the total of the most frequent word.
# All names of a class have similar fits, so a name is ranked only if it is frequent in the slot.
_MIN_NAME_WEIGHT, _MIN_NAME_SHARE = 2, 0.01
# The width of the neighbourhood of an argument in which two verbs' fillers are compared.
_SENSE_TEMPERATURE = 0.2

type OptionalPhrase = ResolvedPhrase | None


@dataclass(frozen=True)
class _Arguments:
    """Candidates for one role: the ids of their heads, and a unit word vector for each."""

    head_ids: IntArray
    word_vectors: FloatArray


class RoleTensor:
    """``factors`` with the vocabulary's unit ``word_vectors`` and ``relative_frequencies``."""

    def __init__(
        self, factors: RoleFactors, word_vectors: FloatArray, relative_frequencies: FloatArray
    ) -> None:
        self._factors, self._word_vectors = factors, word_vectors
        self._priors = compute_priors(factors.role_totals)
        log_priors = np.log(self._priors)
        role_affinities = log_priors - np.log(relative_frequencies)
        entropies = -(self._priors * log_priors).sum(axis=1, keepdims=True)
        self._biases = _ROLE_AFFINITY_WEIGHT * role_affinities
        self._biases += _FREQUENCY_WEIGHT * (log_priors + entropies)
        cumulative_weights = np.append(0, factors.filler_weights.cumsum(dtype=np.float64))
        self._slot_totals = np.diff(cumulative_weights[factors.filler_offsets]).reshape(-1, 2)

    def compute_fit(
        self, subject: OptionalPhrase, verb: OptionalPhrase, object: OptionalPhrase
    ) -> float:
        """Return the fit of an event, from 0 to 1. ``verb`` is required."""
        assert verb is not None
        subjects, objects = self._create_arguments(subject), self._create_arguments(object)
        return float(self._compute_fits(subjects, [verb.head_id], objects)[0])

    def score_fillers(
        self, subject: OptionalPhrase, verb: OptionalPhrase, object: OptionalPhrase
    ) -> FloatArray:
        """Return each word's fit in the slot that is None, or 0 if it is too rare in that role."""
        subjects, objects = self._create_arguments(subject), self._create_arguments(object)
        scores = np.zeros(len(self._word_vectors))
        if verb is None:
            verb_ids = _select_candidates(self._slot_totals.min(axis=1))
            scores[verb_ids] = self._compute_fits(subjects, verb_ids.tolist(), objects)
            return scores
        word_ids = self._select_arguments(verb.head_id, OBJECT if subject else SUBJECT)
        candidates = _Arguments(word_ids, self._word_vectors[word_ids])
        scores[word_ids] = self._compute_fits(
            subjects or candidates, [verb.head_id], objects or candidates
        )
        return scores

    def compute_verb_agreement(self, first: Event, second: Event) -> float | None:
        """Return how well two events' verbs mean the same, from 0 to 1. Events hold word ids.

        They agree if each accepts the arguments of both events, and has similar fillers near them.
        The result is None if neither event has an argument.
        """
        verb_ids = first.verb, second.verb
        role_ids = [(first.subject, second.subject), (first.object, second.object)]
        log_lifts, cosines = np.zeros(2), []
        for role, word_ids in zip(ROLES, role_ids, strict=True):
            if head_ids := sorted({word_id for word_id in word_ids if word_id is not None}):
                arguments = _Arguments(np.array(head_ids), self._word_vectors[head_ids])
                log_lifts += np.log(self._compute_lifts(verb_ids, role, arguments)).mean(axis=1)
                expectations = (self._compute_expected_filler(v, role, head_ids) for v in verb_ids)
                cosines.append(max(float(np.vdot(*expectations)), 0))
        return float(np.mean(cosines) * _apply_logistic(log_lifts.min())) if cosines else None

    def _select_arguments(self, verb_id: int, role: int) -> IntArray:
        """Return the ids of the words that ``score_fillers`` ranks in a slot."""
        word_ids = _select_candidates(self._factors.role_totals[role])
        if self._factors.name_ids is None:
            return word_ids
        filler_ids, weights = self._get_fillers(verb_id, role)
        is_frequent = weights >= max(_MIN_NAME_WEIGHT, _MIN_NAME_SHARE * float(weights.sum()))
        is_name = np.isin(word_ids, self._factors.name_ids)
        return word_ids[~is_name | np.isin(word_ids, filler_ids[is_frequent])]

    def _create_arguments(self, phrase: OptionalPhrase) -> _Arguments | None:
        """Return ``phrase`` as one candidate. Its modifiers change its topic, but not its class."""
        if phrase is None:
            return None
        modifier_sum = self._word_vectors[list(phrase.modifier_ids)].sum(axis=0)
        vector = self._word_vectors[[phrase.head_id]] + _MODIFIER_WEIGHT * modifier_sum
        return _Arguments(np.array([phrase.head_id]), normalise_rows(vector))

    def _compute_fits(
        self, subject: _Arguments | None, verb_ids: Sequence[int], object: _Arguments | None
    ) -> FloatArray:
        """Return a fit per candidate. At most one of the three slots may have several."""
        log_fit, log_lifts = np.zeros((len(verb_ids), 1)), []
        for role, arguments in zip(ROLES, (subject, object), strict=True):
            if arguments is not None:
                log_lifts.append(np.log(self._compute_lifts(verb_ids, role, arguments)))
                log_fit = log_fit + log_lifts[-1] + self._biases[role, arguments.head_ids]
        person_lifts, animacies = self._factors.person_lifts, self._factors.animacies
        if subject is not None and person_lifts is not None and animacies is not None:
            verb_weights = _ANIMACY_WEIGHT * person_lifts.take(verb_ids).clip(max=_MAX_PERSON_LIFT)
            log_fit += np.outer(verb_weights, animacies[subject.head_ids] - 0.5)
        if subject is not None and object is not None:
            log_fit += self._compute_relatedness(subject, object, log_lifts)
            frame_pmi = self._compute_frame_pmi(subject, verb_ids, object)
            log_fit += _FRAME_WEIGHT * frame_pmi.clip(_MIN_FRAME_PMI)
        return _apply_logistic(log_fit.ravel() / _LOGISTIC_SCALE)

    def _compute_expected_filler(self, verb_id: int, role: int, head_ids: list[int]) -> FloatArray:
        """Return the direction of the slot's fillers, weighted by similarity to ``head_ids``."""
        filler_ids, weights = self._get_fillers(verb_id, role)
        features = self._features[filler_ids]
        kernel = compute_kernel(self._features[head_ids], features, _SENSE_TEMPERATURE)
        return normalise_rows((kernel.sum(axis=0) * weights) @ features)

    def _compute_lifts(
        self, verb_ids: Sequence[int], role: int, arguments: _Arguments
    ) -> FloatArray:
        """Return P(word | slot) / P(word | role), of shape (verb_count, candidate_count)."""
        slots = [self._get_fillers(verb_id, role) for verb_id in verb_ids]
        # The kernel is computed once for each word that fills any of the slots.
        is_filler = np.zeros(len(self._word_vectors), bool)
        for filler_ids, _ in slots:
            is_filler[filler_ids] = True
        word_ids, head_ids = np.flatnonzero(is_filler), arguments.head_ids
        rows = np.empty(len(is_filler), int)
        rows[word_ids] = np.arange(len(word_ids))
        terms = compute_kernel(
            self._features[word_ids],
            concatenate_features(self._factors.role_vectors[head_ids], arguments.word_vectors),
        )
        terms *= (1 - _UNSMOOTHED_SHARE) / self._factors.normalisers[role, word_ids, None]
        columns = np.flatnonzero(is_filler[head_ids])
        observed_ids = head_ids[columns]
        terms[rows[observed_ids], columns] += _UNSMOOTHED_SHARE / self._priors[role, observed_ids]
        lifts = np.empty((len(slots), len(head_ids)))
        for row, (filler_ids, weights) in zip(lifts, slots, strict=True):
            row[:] = (weights @ terms[rows[filler_ids]] + _PRIOR_WEIGHT) / (
                weights.sum() + _PRIOR_WEIGHT
            )
        return lifts

    def _get_fillers(self, verb_id: int, role: int) -> tuple[IntArray, FloatArray]:
        """Return the slot's fillers and weights, with borrowed ones up to ``_MIN_SLOT_TOTAL``."""
        totals, scales = self._slot_totals[:, role], [(verb_id, 1.0)]
        if (shortfall := _MIN_SLOT_TOTAL - totals[verb_id]) > 0:
            lender_ids = np.flatnonzero(totals >= _MIN_SLOT_TOTAL)
            cosines = self._word_vectors[lender_ids] @ self._word_vectors[verb_id]
            nearest = np.argsort(-cosines, kind="stable")[:_BORROWED_VERB_COUNT]
            shares, lender_ids = np.exp(cosines[nearest] / _VERB_TEMPERATURE), lender_ids[nearest]
            lender_scales = shortfall * shares / (shares.sum() * totals[lender_ids])
            scales += zip(lender_ids.tolist(), lender_scales.tolist(), strict=True)
        offsets, filler_ids, weights = self._factors.filler_offsets, [], []
        for source_id, scale in scales:
            rows = slice(*offsets[2 * source_id + role :][:2])
            filler_ids.append(self._factors.filler_ids[rows])
            weights.append(scale * self._factors.filler_weights[rows])
        return np.concatenate(filler_ids), np.concatenate(weights)

    def _compute_relatedness(
        self, subject: _Arguments, object: _Arguments, log_lifts: Sequence[FloatArray]
    ) -> FloatArray:
        """Reward a shared topic, unless it is due to a shared class that the verb does not select.

        So "doctor drink nurse" gains nothing, but "teacher teach student" does.
        """
        role_vectors = self._factors.role_vectors
        topic_cosines = np.vecdot(subject.word_vectors, object.word_vectors)
        class_cosines = np.vecdot(role_vectors[subject.head_ids], role_vectors[object.head_ids])
        relatedness = _RELATEDNESS_WEIGHT * np.tanh(
            (topic_cosines - _NEUTRAL_COSINE) / _RELATEDNESS_SCALE
        )
        mean_log_lifts = sum(_GATE_WEIGHTS[role] * log_lifts[role] for role in ROLES)
        gates = _apply_logistic(_GATE_LOG_LIFT - mean_log_lifts)
        return np.asarray(relatedness - _SAME_CLASS_WEIGHT * gates * class_cosines.clip(0))

    def _compute_frame_pmi(
        self, subject: _Arguments, verb_ids: Sequence[int], object: _Arguments
    ) -> FloatArray:
        """Return log P(s, o | v) / (P(s | v) P(o | v)) under each verb's mixture of frames."""
        offsets = self._factors.frame_offsets
        starts, lengths = (
            offsets.take(verb_ids),
            offsets[1:].take(verb_ids) - offsets.take(verb_ids),
        )
        row_offsets = lengths.cumsum() - lengths
        rows = np.arange(lengths.sum()) + (starts - row_offsets).repeat(lengths)
        weights = self._factors.frame_weights[rows, None]
        centroids = self._factors.frame_centroids[rows].astype(np.float32)
        subject_factors, object_factors = (
            np.exp(centroids[:, role] @ arguments.word_vectors.T / _FRAME_TEMPERATURE)
            for role, arguments in zip(ROLES, (subject, object), strict=True)
        )
        joint, subject_marginal, object_marginal = (
            np.add.reduceat(weights * factors, row_offsets[lengths > 0])
            for factors in (subject_factors * object_factors, subject_factors, object_factors)
        )
        pmi = np.zeros((len(verb_ids), joint.shape[1]))
        pmi[lengths > 0] = np.log(joint / subject_marginal / object_marginal)
        return pmi

    @cached_property
    def _features(self) -> FloatArray:
        return concatenate_features(self._factors.role_vectors, self._word_vectors)


def _apply_logistic(values: FloatArray | float) -> FloatArray:
    return np.asarray(1 / (1 + np.exp(-values)))


def _select_candidates(totals: FloatArray) -> IntArray:
    """Return the ids of the words with the highest positive ``totals``."""
    word_ids = np.argsort(-totals, kind="stable")[:_MAX_CANDIDATES]
    return word_ids[totals[word_ids] > totals.max() * _MIN_CANDIDATE_RATIO]

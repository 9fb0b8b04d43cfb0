import math

import numpy as np
import pytest

from dtsm_dask.decompose.roles.assembly import assemble_factors
from dtsm_dask.decompose.roles.verbs import summarise_verbs
from dtsm_dask.model.event_slots import ResolvedPhrase
from dtsm_dask.model.parsed_query import Event
from dtsm_dask.model.roles.role_tensor import RoleTensor
from tests.decompose.roles.random_events import NO_NAMES, VERB_COUNT, WORD_COUNT, generate_events


def create_tensor(seed, is_name=NO_NAMES):
    *columns, vectors = generate_events(seed)
    factors = assemble_factors(summarise_verbs(*columns, vectors, seed), vectors, is_name, seed)
    return RoleTensor(factors, vectors, np.full(WORD_COUNT, 1 / WORD_COUNT)), factors, vectors


def compute_reference_fit(factors, vectors, subject, verb, object):
    """Evaluate the formulas of docs/roles.md, one scalar at a time."""
    role_vectors, log_fit, lifts = factors.role_vectors, 0, []
    for role, word in enumerate((subject, object)):
        prior = (factors.role_totals[role] + 0.5) / (factors.role_totals[role] + 0.5).sum()
        lift_sum = weight_sum = 2
        for row in range(*factors.filler_offsets[2 * verb + role :][:2]):
            filler, weight = factors.filler_ids[row], factors.filler_weights[row]
            cosine = 0.35 * role_vectors[word] @ role_vectors[filler]
            cosine += 0.65 * vectors[word] @ vectors[filler]
            kernel = math.exp(min(cosine, 0.8) / 0.115) / factors.normalisers[role, filler]
            lift_sum += weight * (0.97 * kernel + 0.03 * (filler == word) / prior[word])
            weight_sum += weight
        lifts.append(lift_sum / weight_sum)
        log_fit += math.log(lifts[-1]) + 0.25 * math.log(prior[word] * WORD_COUNT)
        log_fit += 0.12 * (math.log(prior[word]) - prior @ np.log(prior))
    log_fit += 6 * math.tanh((vectors[subject] @ vectors[object] - 0.04) / 0.1)
    log_fit -= (
        14
        * max(role_vectors[subject] @ role_vectors[object], 0)
        / (1 + lifts[0] ** 0.25 * lifts[1] ** 0.75 / math.e)
    )
    joint = subject_marginal = object_marginal = 0
    for frame in range(*factors.frame_offsets[verb : verb + 2]):
        centroids, weight = factors.frame_centroids[frame], factors.frame_weights[frame]
        a, b = (math.exp(vectors[w] @ centroids[r] / 0.07) for r, w in enumerate((subject, object)))
        joint += weight * a * b
        subject_marginal += weight * a
        object_marginal += weight * b
    log_fit += 3 * max(math.log(joint / subject_marginal / object_marginal), -0.3)
    log_fit += 1.5 * min(factors.person_lifts[verb], 2) * (factors.animacies[subject] - 0.5)
    return 1 / (1 + math.exp(-log_fit / 3))


@pytest.mark.parametrize("seed", range(3))
def test_compute_fit_matches_reference(seed):
    tensor, factors, vectors = create_tensor(seed)
    for event in np.random.default_rng(seed).integers(
        [WORD_COUNT, VERB_COUNT, WORD_COUNT], size=(20, 3)
    ):
        expected = compute_reference_fit(factors, vectors, *event)
        assert tensor.compute_fit(*map(ResolvedPhrase, event)) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("slot", "count"), [(0, WORD_COUNT), (1, VERB_COUNT), (2, WORD_COUNT)])
def test_score_fillers_matches_compute_fit(slot, count):
    tensor, *_ = create_tensor(0)
    event = [ResolvedPhrase(7, (8,)), ResolvedPhrase(1), ResolvedPhrase(9)]
    expected = [
        tensor.compute_fit(*event[:slot], ResolvedPhrase(word_id), *event[slot + 1 :])
        for word_id in range(count)
    ]
    event[slot] = None
    assert tensor.score_fillers(*event)[:count] == pytest.approx(expected, rel=1e-3)


def test_score_fillers_omits_names_that_are_rare_in_slot():
    is_name = np.arange(WORD_COUNT) % 2 == 1
    tensor, factors, _ = create_tensor(0, is_name)
    rows, weights = slice(*factors.filler_offsets[2:4]), np.zeros(WORD_COUNT)
    weights[factors.filler_ids[rows]] = factors.filler_weights[rows]
    is_omitted = is_name & (weights < max(2, 0.01 * weights.sum()))
    assert 0 < is_omitted.sum() < is_name.sum()
    scores = tensor.score_fillers(None, ResolvedPhrase(1), ResolvedPhrase(9))
    assert (scores == 0).tolist() == is_omitted.tolist()


def test_compute_fit_borrows_fillers_for_unobserved_verb():
    _, factors, vectors = create_tensor(0)
    vectors[20] = vectors[1]
    tensor = RoleTensor(factors, vectors, np.full(WORD_COUNT, 1 / WORD_COUNT))
    observed, borrowed = (
        [
            tensor.compute_fit(None, ResolvedPhrase(verb), ResolvedPhrase(i))
            for i in range(WORD_COUNT)
        ]
        for verb in (1, 20)
    )
    assert np.corrcoef(observed, borrowed)[0, 1] > 0.95


def test_verb_agreement_is_symmetric_and_bounded():
    tensor, *_ = create_tensor(0)
    first, second = Event(7, 1, 9), Event(8, 2, None)
    agreement = tensor.compute_verb_agreement(first, second)
    assert 0 < agreement < 1
    assert tensor.compute_verb_agreement(second, first) == pytest.approx(agreement)


def test_verb_agreement_is_none_without_arguments():
    tensor, *_ = create_tensor(0)
    assert tensor.compute_verb_agreement(Event(None, 1, None), Event(None, 2, None)) is None

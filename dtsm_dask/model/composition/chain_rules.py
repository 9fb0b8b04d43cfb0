"""The default composition of ``ntf-pairs``: weighted word vectors, with their roles and negation.

docs/queries.md has the formulas.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dtsm_dask.model.composition.base import Composition, PhraseComparator
from dtsm_dask.model.composition.reversal import compute_reversal_discount
from dtsm_dask.model.parsed_query import Event, ParsedQuery
from dtsm_dask.model.representations.coupled import CoupledRepresentation
from dtsm_dask.model.validation import clip_cosine
from dtsm_dask.utils.arrays import FloatArray

# The relative frequency at which a word's weight is 1/2.
_HALF_WEIGHT_FREQUENCY = 1e-3
# The fraction of the content score that comes from the coverage instead of the cosine.
_COVERAGE_FRACTION = 0.3
# Applied to the cosine of two words whose markers differ, as in "take off" and "take on".
_MARKER_DISCOUNT = 0.6
# Applied to the score if exactly one phrase has a negation.
_NEGATION_DISCOUNT = 0.7
# Applied to a match in the coverage if exactly one of the two words is negated.
_POLARITY_DISCOUNT = 0.5
# The fraction of the agreement of two verbs that comes from their arguments, not their cosine.
_CONTEXT_FRACTION = 0.9
# k in the soft minimum -log(mean(exp(-k * x))) / k.
_SOFT_MINIMUM_SHARPNESS = 4
_BLOCK_SIZE = 64  # The number of words that are compared with the vocabulary at once.
_MIN_SQUARED_NORM = 1e-12


def compute_word_weights(relative_frequencies: FloatArray) -> FloatArray:
    """Return the smooth inverse frequencies ``a / (a + p)``."""
    return _HALF_WEIGHT_FREQUENCY / (_HALF_WEIGHT_FREQUENCY + relative_frequencies)


class _Chain(NamedTuple):
    """A query's words as arrays. ``cosines`` has shape (word_count, word_count)."""

    query: ParsedQuery
    vectors: FloatArray
    weights: FloatArray
    cosines: FloatArray

    def compute_norm(self) -> float:
        """Return the norm of the weighted sum of the words."""
        return math.sqrt(max(float(self.weights @ self.cosines @ self.weights), _MIN_SQUARED_NORM))

    def remove_weight(self, index: int) -> _Chain:
        weights = self.weights.copy()
        weights[index] = 0
        return self._replace(weights=weights)


class ChainComparator(PhraseComparator[CoupledRepresentation]):
    """Compares the content of two phrases, and discounts reversed roles and negation."""

    uses_syntax = True

    def compare_phrases(
        self, first: ParsedQuery, second: ParsedQuery, second_composition: Composition | None = None
    ) -> float:
        if _is_plain_word(first) and _is_plain_word(second):  # The hot path of evaluations.
            vectors = self._representation.dense_vectors.matrix
            first_id = self._representation.require_vector(first.words[0].word_id)
            second_id = self._representation.require_vector(second.words[0].word_id)
            return clip_cosine(float(vectors[first_id] @ vectors[second_id]))
        first_chain, second_chain = self._compose_chain(first), self._compose_chain(second)
        cosines = _discount_markers(first_chain.vectors @ second_chain.vectors.T, first, second)
        if second_composition is not None and not second_composition.spec.is_observed:
            # A context is a bag of words, which the phrase is not expected to cover.
            return clip_cosine(_compute_sum_cosine(first_chain, second_chain, cosines))
        score = self._compare_content(first_chain, second_chain, cosines)
        score *= compute_reversal_discount(
            first, second, cosines, first_chain.cosines, second_chain.cosines
        )
        if first.has_negation != second.has_negation:
            score *= _NEGATION_DISCOUNT
        return clip_cosine(score)

    def score_vocabulary(self, phrases: Sequence[ParsedQuery]) -> Iterable[FloatArray]:
        dense_vectors = self._representation.dense_vectors
        word_ids = [phrase.words[0].word_id for phrase in phrases if _is_plain_word(phrase)]
        rows = list(map(self._representation.require_vector, word_ids))
        word_scores = iter(dense_vectors.multiply_unit_rows(dense_vectors.matrix[rows]))
        for phrase in phrases:
            yield next(word_scores) if _is_plain_word(phrase) else self._score_phrase(phrase)

    def _score_phrase(self, phrase: ParsedQuery) -> FloatArray:
        """Return ``compare_phrases`` of ``phrase`` and every word."""
        chain = self._compose_chain(phrase)
        multiply_unit_rows = self._representation.dense_vectors.multiply_unit_rows
        marker_factors = [[_MARKER_DISCOUNT if word.marker else 1] for word in phrase.words]
        vectors = chain.vectors * marker_factors
        if _is_conjunction(phrase):
            blocks = np.split(vectors, range(_BLOCK_SIZE, len(vectors), _BLOCK_SIZE))
            scores = _compute_conjunction_scores(chain, map(multiply_unit_rows, blocks))
        else:
            # A word is covered at least as well as the phrase is, so only the phrase's coverage
            # counts, and that is linear in the word's vector.
            polarities = [_POLARITY_DISCOUNT if word.is_negated else 1 for word in phrase.words]
            coefficients = _COVERAGE_FRACTION * np.array(polarities) / chain.weights.sum()
            coefficients += (1 - _COVERAGE_FRACTION) / chain.compute_norm()
            scores = multiply_unit_rows((coefficients * chain.weights) @ vectors)
        return np.clip(scores * (_NEGATION_DISCOUNT if phrase.has_negation else 1), -1, 1)

    def _compose_chain(self, query: ParsedQuery) -> _Chain:
        representation = self._representation
        word_ids = list(map(representation.require_vector, query.word_ids))
        vectors = representation.dense_vectors.matrix.take(word_ids, axis=0).astype(np.float64)
        frequencies = representation.relative_frequencies.take(word_ids)
        weights = self._composition.apply_rule("chain", frequencies)
        return _Chain(query, vectors, weights, _discount_markers(vectors @ vectors.T, query, query))

    def _compare_content(self, first: _Chain, second: _Chain, cosines: FloatArray) -> float:
        """Compare the words. Two single events have their verbs compared in context."""
        if len(second.weights) == 1 and _is_conjunction(first.query):
            return float(_compute_conjunction_scores(first, [cosines])[0])
        if len(first.weights) == 1 and _is_conjunction(second.query):
            return float(_compute_conjunction_scores(second, [cosines.T])[0])
        first_event, second_event = first.query.get_single_event(), second.query.get_single_event()
        word_counts, word_score = cosines.shape, _compare_words(first, second, cosines)
        if (
            first_event is None
            or second_event is None
            or first_event.verb == second_event.verb
            or min(word_counts) == 1
        ):
            return word_score
        first_verb, second_verb = first.query.events[0].verb, second.query.events[0].verb
        agreement = self._compute_verb_agreement(first_event, second_event)
        if first.query.words[first_verb].marker != second.query.words[second_verb].marker:
            agreement *= _MARKER_DISCOUNT
        argument_score = _compare_words(
            first.remove_weight(first_verb), second.remove_weight(second_verb), cosines
        )
        verb_fraction = 2 / sum(word_counts)
        event_score = verb_fraction * agreement + (1 - verb_fraction) * argument_score
        # The agreement selects between senses, which presupposes similar arguments.
        gate = max(argument_score, 0) ** 2
        return gate * event_score + (1 - gate) * word_score

    def _compute_verb_agreement(self, first: Event, second: Event) -> float:
        """Return how well two verbs agree given their arguments, from 0 to 1. Events hold ids."""
        vectors = self._representation.dense_vectors.matrix
        cosine = max(float(vectors[first.verb] @ vectors[second.verb]), 0)
        if roles := self._representation.roles:
            agreement = roles.compute_verb_agreement(first, second)
        else:
            agreement = self._representation.pair_factors.compute_link_agreement(
                *([i for i in event if i is not None] for event in (first, second))
            )
        if agreement is None:
            return cosine
        return _CONTEXT_FRACTION * agreement + (1 - _CONTEXT_FRACTION) * cosine


def _is_plain_word(query: ParsedQuery) -> bool:
    words = query.words
    return len(words) == 1 and not words[0].marker and not words[0].is_negated


def _is_conjunction(query: ParsedQuery) -> bool:
    """Return whether the words are separate conditions, as in "device that astronomers use"."""
    return len(query.words) > 2 or (len(query.words) == 2 and query.has_relative_clause)


def _discount_markers(cosines: FloatArray, first: ParsedQuery, second: ParsedQuery) -> FloatArray:
    first_markers = [word.marker for word in first.words]
    second_markers = [word.marker for word in second.words]
    if not any(first_markers) and not any(second_markers):
        return cosines
    is_equal = np.array(first_markers)[:, None] == np.array(second_markers)
    return np.where(is_equal, cosines, _MARKER_DISCOUNT * cosines)


def _compute_sum_cosine(first: _Chain, second: _Chain, cosines: FloatArray) -> float:
    inner_product = float(first.weights @ cosines @ second.weights)
    return inner_product / (first.compute_norm() * second.compute_norm())


def _compute_conjunction_scores(chain: _Chain, blocks: Iterable[FloatArray]) -> FloatArray:
    """Return the similarity of ``chain`` and of single words, which must resemble all its words.

    The ``blocks``, stacked, are the cosines of the chain's words (rows) with the single words. The
    cosine with the chain's sum is ``mean(cosines) * sum(weights) / norm``. This replaces that mean
    by a soft minimum.
    """
    total_weight = chain.weights.sum()
    start, sums = 0, np.zeros(1)
    for block in blocks:
        weights = chain.weights[start : start + len(block)]
        sums = sums + weights @ np.exp(-_SOFT_MINIMUM_SHARPNESS * block)
        start += len(block)
    soft_minima = -np.log(sums / total_weight) / _SOFT_MINIMUM_SHARPNESS
    return np.asarray(soft_minima * total_weight / chain.compute_norm())


def _compare_words(first: _Chain, second: _Chain, cosines: FloatArray) -> float:
    """Mix the cosine of the sums with the lower of the two phrases' coverages by each other."""
    matches = cosines
    if first.query.has_negation or second.query.has_negation:
        first_flags = np.array([word.is_negated for word in first.query.words])
        is_equal = first_flags[:, None] == [word.is_negated for word in second.query.words]
        matches = np.where(is_equal, cosines, _POLARITY_DISCOUNT * cosines)
    coverage = min(
        first.weights @ matches.max(axis=1) / first.weights.sum(),
        second.weights @ matches.max(axis=0) / second.weights.sum(),
    )
    sum_cosine = _compute_sum_cosine(first, second, cosines)
    return float((1 - _COVERAGE_FRACTION) * sum_cosine + _COVERAGE_FRACTION * coverage)

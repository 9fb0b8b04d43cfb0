"""Links and thematic fit of a model that was fitted to pairs as well as triples.

The *link* of an ordered pair ``x y`` is ``(A[x] * B[y] + B[x] * C[y]) / 2``: one entry per
component, which indicates the senses of the two words. Its sum ``P(x, y)`` is the pair's weight.
The two terms take ``x`` or ``y`` as the context. A term exists only if that word is on the context
axes, so a link is the mean of the existing terms, and two non-context words have no link.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dtsm_dask.utils.arrays import BoolArray, FloatArray, normalise_rows

# Added to weights, so that their ratios and logarithms are finite.
WEIGHT_SMOOTHING = 1e-3
# A verb allows many arguments, so the other argument constrains a slot more than the verb does.
_VERB_EXPONENT, _ARGUMENT_EXPONENT = 0.2, 0.6
# The pair weight at which a link's strength is 1/2.
_HALF_SATURATION_WEIGHT = 0.2

type WordIndex = int | slice
ALL_WORDS = slice(None)


class PairFactors:
    """Non-negative ``factors`` A, B and C at the scale of the pairs, and unit word ``vectors``."""

    def __init__(
        self, factors: Sequence[FloatArray], vectors: FloatArray, is_context: BoolArray
    ) -> None:
        self._factors, self._vectors = factors, vectors
        self._term_counts = is_context.astype(np.float32)

    def compute_links(self, word_ids: Sequence[int]) -> FloatArray:
        """Return the links of the adjacent words that have one, of shape (link_count, rank)."""
        left, target, right = self._factors
        first_ids, second_ids = list(word_ids[:-1]), list(word_ids[1:])
        term_counts = self._term_counts[first_ids] + self._term_counts[second_ids]
        sums = left[first_ids] * target[second_ids] + target[first_ids] * right[second_ids]
        return np.asarray(sums[term_counts > 0] / term_counts[term_counts > 0, None])

    def compute_link_agreement(
        self, first_ids: Sequence[int], second_ids: Sequence[int]
    ) -> float | None:
        """Return up to 1 for strong links in the same components, or None without links."""
        first_links, second_links = self.compute_links(first_ids), self.compute_links(second_ids)
        if not len(first_links) or not len(second_links):
            return None
        agreement = _compute_sense_vector(first_links) @ _compute_sense_vector(second_links)
        return float(np.sqrt(agreement))

    def compute_thematic_fit(
        self, subject: WordIndex | None, verb: WordIndex | None, object: WordIndex | None
    ) -> FloatArray:
        """Return a weighted geometric mean over the pairs of words that are not None.

        It is NaN where the verb has no link with an argument. One slot may be ``ALL_WORDS``.
        """
        pairs = [
            (subject, verb, self._compute_ordered_strength, _VERB_EXPONENT),
            (verb, object, self._compute_ordered_strength, _VERB_EXPONENT),
            (subject, object, self._compute_relatedness, _ARGUMENT_EXPONENT),
        ]
        terms = [
            (np.log(score_pair(first, second)), exponent)
            for first, second, score_pair, exponent in pairs
            if first is not None and second is not None
        ]
        weighted_sum = sum(log_score * exponent for log_score, exponent in terms)
        return np.asarray(np.exp(weighted_sum / sum(exponent for _, exponent in terms)))

    def _compute_ordered_strength(self, first: WordIndex, second: WordIndex) -> FloatArray:
        """Return ``P(first, second)^2 / P(second, first)``."""
        term_counts = self._term_counts[first] + self._term_counts[second]
        divisors = np.where(term_counts > 0, term_counts, np.nan)
        forward_weight, backward_weight = (
            np.add(*self._compute_weight_terms(*pair)) / divisors + WEIGHT_SMOOTHING
            for pair in ((first, second), (second, first))
        )
        return np.asarray(forward_weight**2 / backward_weight)

    def _compute_relatedness(self, first: WordIndex, second: WordIndex) -> FloatArray:
        """Return the mean of the link cosine and the vector cosine.

        Cosines replace weights here, because a rare word has small weights however well it fits.
        """
        left_norms, target_norms, right_norms = self._row_norms
        left_term, right_term = self._compute_weight_terms(first, second)
        left_cosine = left_term / (left_norms[first] * target_norms[second])
        right_cosine = right_term / (target_norms[first] * right_norms[second])
        vector_cosine = (self._vectors[first] @ self._vectors[second].T).clip(0)
        term_counts = self._term_counts[first] + self._term_counts[second]
        link_cosine = np.where(
            term_counts > 0,
            (left_cosine + right_cosine) / np.maximum(term_counts, 1),
            vector_cosine,
        )
        return np.asarray((link_cosine + vector_cosine) / 2 + WEIGHT_SMOOTHING)

    def _compute_weight_terms(
        self, first: WordIndex, second: WordIndex
    ) -> tuple[FloatArray, FloatArray]:
        """Return the weights with ``first`` as left context, and ``second`` as right context."""
        left, target, right = self._factors
        return left[first] @ target[second].T, target[first] @ right[second].T

    @cached_property
    def _row_norms(self) -> list[FloatArray]:
        """The norms of the rows of each factor, with 1 for a zero row."""
        squared_norms = (np.einsum("wr,wr->w", factor, factor) for factor in self._factors)
        return [np.sqrt(np.where(squares > 0, squares, 1)) for squares in squared_norms]


def _compute_sense_vector(links: FloatArray) -> FloatArray:
    """Return the direction of ``sqrt(sum(links))``, with a norm from 0 to 1 for their strength."""
    weights = links.sum(axis=1, dtype=np.float64) + WEIGHT_SMOOTHING
    strength = np.exp(np.log(weights / (weights + _HALF_SATURATION_WEIGHT)).mean() / 2)
    return np.asarray(strength * normalise_rows(np.sqrt(links.sum(axis=0))))

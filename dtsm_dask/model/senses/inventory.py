"""A word's senses: their descriptions, and their probabilities in a context."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dtsm_dask.model.ranking import select_top_k
from dtsm_dask.model.senses.induction import induce_senses
from dtsm_dask.model.senses.space import SenseSpace
from dtsm_dask.utils.arrays import FloatArray

CONTEXT_WINDOW = 10
"""The number of vocabulary words on each side of an occurrence that form its context."""

_WORD_COUNT = 10
_FAMILIARITY_EXPONENT = 0.1
_COSINE_WEIGHT, _PRIOR_EXPONENT = 8, 0.5
_TYPICALITY_SHRINKAGE = 3


class SenseInventory:
    """The senses of the word ``word_id``, which depend on the factors but not on the corpus.

    Attributes
    ----------
    vectors, word_vectors, shares
        As in ``InducedSenses``.
    """

    def __init__(self, space: SenseSpace, word_id: int) -> None:
        self.space, self.word_id = space, space.representation.require_vector(word_id)
        self.vectors, self.word_vectors, self.shares = induce_senses(space, word_id)

    @cached_property
    def words(self) -> list[list[str]]:
        """The nearest words of each sense. A word is listed only under the sense nearest to it."""
        space = self.space
        cosines = space.compute_cosines(self.vectors, self.word_id)
        is_listed = (cosines > 0) & (cosines.argmax(axis=0) == np.arange(len(cosines))[:, None])
        scores = np.where(is_listed, cosines * space.familiarities**_FAMILIARITY_EXPONENT, np.nan)
        return [
            [word for word, _ in select_top_k(row, space.lexicon.words, _WORD_COUNT)]
            for row in scores
        ]

    @cached_property
    def labels(self) -> list[str]:
        """A distinct name per sense: its first word or, if it has none, a numbered headword."""
        headword = self.space.lexicon.words[self.word_id]
        return [
            words[0] if words else f"{headword} {number}"
            for number, words in enumerate(self.words, 1)
        ]

    def compute_posteriors(self, contexts: Sequence[Sequence[int]]) -> FloatArray:
        """Return P(sense | context), with a row per context. A context is a list of word ids."""
        cosine_sums, _ = self._sum_cosines(contexts)
        scores = _COSINE_WEIGHT * cosine_sums + _PRIOR_EXPONENT * np.log(self.shares)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def compute_typicalities(self, contexts: Sequence[Sequence[int]]) -> FloatArray:
        """Return each context's mean cosine with each sense, shrunk if it is short."""
        cosine_sums, weight_sums = self._sum_cosines(contexts)
        return cosine_sums / (weight_sums + _TYPICALITY_SHRINKAGE)

    def _sum_cosines(self, contexts: Sequence[Sequence[int]]) -> tuple[FloatArray, FloatArray]:
        """Return each context's weighted cosines with the senses, and a column of its weights."""
        word_ids = np.array([word_id for context in contexts for word_id in context], int)
        weights = self.space.context_weights[word_ids] * (word_ids != self.word_id)
        terms = np.column_stack(
            [self.space.vectors[word_ids] @ self.vectors.T, np.ones(len(weights))]
        )
        sums = np.zeros((len(contexts), terms.shape[1]))
        rows = np.arange(len(contexts)).repeat(np.array([*map(len, contexts)], int))
        np.add.at(sums, rows, weights[:, None] * terms)
        return sums[:, :-1], sums[:, -1:]

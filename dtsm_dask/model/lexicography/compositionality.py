"""The compositionality of any phrase, from the contexts in which the corpus has it."""

import math
from collections.abc import Sequence

import numpy as np

from dtsm_dask.model.algebra.word_vectors import DenseWordVectors
from dtsm_dask.model.lexicography.corpus import Corpus, Matches, join_samples
from dtsm_dask.model.lexicography.matchers import create_word_matcher
from dtsm_dask.model.validation import clip_cosine
from dtsm_dask.utils.arrays import FloatArray, IntArray, normalise_rows

MIN_OCCURRENCES = 3
"""With fewer occurrences, the score is mostly sampling noise."""
SAMPLE_SIZE = 300

_CONTEXT_WIDTH = 20
# A context word of relative frequency p has the weight a / (a + p).
_WEIGHT_SMOOTHING = 1e-3
_MIN_FREE_OCCURRENCES = 6
_MIN_SPLIT_HALF_COSINE = 0.05

type PhraseSample = tuple[Sequence[int], Matches]
"""The ids of a phrase's words, and some of its occurrences."""


class CompositionalityScorer:
    """Compares the contexts of a phrase with those that its words have outside of it."""

    def __init__(self, vectors: DenseWordVectors, corpus: Corpus) -> None:
        self._matrix, self._corpus = vectors.matrix, corpus
        probabilities = corpus.frequencies / corpus.frequencies.sum()
        self._weights = vectors.is_non_zero / (1 + probabilities / _WEIGHT_SMOOTHING)
        norms = np.sqrt(np.einsum("wr,wr->w", vectors.matrix, vectors.matrix))
        masses = self._weights * probabilities
        scales = masses / masses.sum() / np.where(vectors.is_non_zero, norms, 1)
        self._corpus_mean = scales.astype(np.float32) @ vectors.matrix

    def score_phrases(self, phrases: Sequence[PhraseSample]) -> list[float]:
        """Return a score per phrase, or NaN if it has too few contexts. The corpus is read once."""
        corpus = self._corpus
        all_word_ids = sorted({word_id for word_ids, _ in phrases for word_id in word_ids})
        word_samples = [
            corpus.sample_matches(create_word_matcher(word_id), SAMPLE_SIZE)
            for word_id in all_word_ids
        ]
        matches, groups = join_samples([*(sample for _, sample in phrases), *word_samples])
        contexts = np.hstack(corpus.read_contexts(matches, _CONTEXT_WIDTH))
        word_groups = dict(zip(all_word_ids, groups[len(phrases) :], strict=True))
        return [
            self._score_phrase(
                word_ids, contexts[group], [contexts[word_groups[i]] for i in word_ids]
            )
            for (word_ids, _), group in zip(phrases, groups, strict=False)
        ]

    def _score_phrase(
        self, word_ids: Sequence[int], contexts: IntArray, word_contexts: Sequence[IntArray]
    ) -> float:
        """Each array of contexts has a row of word ids per occurrence."""
        observed = self._compute_centroid(contexts, word_ids)
        if len(contexts) < MIN_OCCURRENCES or not word_ids or not observed.any():
            return math.nan
        cosines = [
            observed @ self._compute_centroid(_select_free_rows(rows, word_ids), word_ids)
            for rows in word_contexts
        ]
        # Sampling noise lowers the cosines of a rare phrase. Correct them for that attenuation.
        first, second = (self._compute_centroid(contexts[half::2], word_ids) for half in (0, 1))
        split_half_cosine = max(float(first @ second), _MIN_SPLIT_HALF_COSINE)
        reliability = 2 * split_half_cosine / (1 + split_half_cosine)  # Spearman-Brown
        return clip_cosine(float(np.mean(cosines)) / math.sqrt(reliability))

    def _compute_centroid(self, contexts: IntArray, excluded_ids: Sequence[int]) -> FloatArray:
        """Return the unit vector of the weighted mean of the contexts, less the corpus mean."""
        context_ids, counts = np.unique(contexts[contexts >= 0], return_counts=True)
        weights = counts * self._weights[context_ids] * ~np.isin(context_ids, excluded_ids)
        rows = normalise_rows(self._matrix[context_ids]) - self._corpus_mean
        return normalise_rows(weights.astype(np.float32) @ rows)


def _select_free_rows(contexts: IntArray, word_ids: Sequence[int]) -> IntArray:
    """Return the occurrences that are next to none of ``word_ids``, or all if those are too few."""
    neighbours = contexts[:, _CONTEXT_WIDTH - 1 : _CONTEXT_WIDTH + 1]
    free_rows: IntArray = contexts[~np.isin(neighbours, word_ids).any(axis=1)]
    return free_rows if len(free_rows) >= _MIN_FREE_OCCURRENCES else contexts

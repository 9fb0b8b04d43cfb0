"""Phrases as vectors. A rule takes a ``VectorPhrase`` and the parameters of ``compose``."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.model.algebra.word_vectors import WordVectors
from dtsm_dask.model.composition.base import Composition, PhraseComparator, WordIds
from dtsm_dask.model.metrics import COSINE
from dtsm_dask.model.parsed_query import ParsedQuery
from dtsm_dask.model.representations.base import Representation
from dtsm_dask.model.validation import require_finite_score
from dtsm_dask.utils.arrays import FloatArray, normalise_rows

_TENSOR_PRODUCT_ERROR = "A tensor product is compared by cosine, with a phrase of as many words."


class VectorPhrase(NamedTuple):
    """Two or more words. ``vectors`` has unit rows, and shape (word_count, dimension_count)."""

    vectors: FloatArray
    word_ids: WordIds
    relation: str | None
    representation: Representation


def add_vectors(phrase: VectorPhrase) -> FloatArray:
    return phrase.vectors.sum(axis=0)


def add_weighted_vectors(phrase: VectorPhrase, *weights: float) -> FloatArray:
    if len(weights) != len(phrase.vectors):
        raise QueryError(
            f"Pass a weight for each of the {len(phrase.vectors)} words, as in "
            "weighted-add:0.6,0.4."
        )
    return np.array(weights) @ phrase.vectors


def multiply_vectors(phrase: VectorPhrase) -> FloatArray:
    return _reduce_normalised(np.multiply, phrase.vectors)


def multiply_vectors_without_slices(phrase: VectorPhrase) -> FloatArray:
    """Return the entrywise product, unless ``mult`` means the matrix product for this model."""
    if "matrix" in phrase.representation.operands:
        raise QueryError("A matrix product is compared by cosine. For vectors, use hadamard.")
    return multiply_vectors(phrase)


def apply_dilation(phrase: VectorPhrase, factor: float = 2.0) -> FloatArray:
    """Scale ``v`` by ``factor`` in the direction of ``u``, as in Mitchell and Lapata (2010)."""
    return _reduce_normalised(lambda u, v: (u @ u) * v + (factor - 1) * (u @ v) * u, phrase.vectors)


def convolve_vectors(phrase: VectorPhrase) -> FloatArray:
    """Return the circular convolution."""
    return _reduce_normalised(
        lambda u, v: np.fft.irfft(np.fft.rfft(u) * np.fft.rfft(v), len(u)), phrase.vectors
    )


def get_tensor_factors(phrase: VectorPhrase) -> FloatArray:
    """Leave the tensor product factorised: its cosine is the product of the words' cosines."""
    return phrase.vectors


def predict_full_additive(phrase: VectorPhrase, penalty: float = 1.0) -> FloatArray:
    """Return ``A u + B v``, with two learnt matrices."""
    return phrase.representation.phrase_regression.predict_phrase(phrase.word_ids, None, penalty)


def predict_lexical_function(phrase: VectorPhrase, penalty: float = 1.0) -> FloatArray:
    """Return ``M_u v``, with a learnt matrix for the first word, or for a verb after a subject."""
    functor_index = int(phrase.relation == "subject-verb")
    regression = phrase.representation.phrase_regression
    return regression.predict_phrase(phrase.word_ids, functor_index, penalty)


def _reduce_normalised(
    combine: Callable[[FloatArray, FloatArray], FloatArray], vectors: FloatArray
) -> FloatArray:
    """Fold from the left, normalising after each step so that long phrases do not underflow."""

    def combine_normalised(first: FloatArray, second: FloatArray) -> FloatArray:
        result = combine(first, second)
        return result / (require_finite_score(float(np.linalg.norm(result))) or 1)

    return reduce(combine_normalised, vectors)


class VectorComparator(PhraseComparator[Representation]):
    """Compares compositions of word vectors by any metric."""

    def compare_phrases(
        self, first: ParsedQuery, second: ParsedQuery, second_composition: Composition | None = None
    ) -> float:
        u = self._compose_vector(first.word_ids, self._composition)
        v = self._compose_vector(second.word_ids, second_composition or self._composition)
        if u.ndim == v.ndim == 1:
            return float(self._metric.compare_vectors(u, v))
        if u.shape != v.shape or self._metric is not COSINE:
            raise QueryError(_TENSOR_PRODUCT_ERROR)
        return float(COSINE.compare_vectors(u, v).prod())

    def score_vocabulary(self, phrases: Sequence[ParsedQuery]) -> Iterable[FloatArray]:
        return (self._score_phrase(phrase.word_ids) for phrase in phrases)

    def _score_phrase(self, word_ids: WordIds) -> FloatArray:
        vector = self._compose_vector(word_ids, self._composition)
        if vector.ndim > 1:
            raise QueryError(_TENSOR_PRODUCT_ERROR)
        return self._word_vectors.score_vocabulary(vector, self._metric)

    @property
    def _word_vectors(self) -> WordVectors:
        if self._composition.spec.is_entrywise or self._metric.is_entrywise:
            return self._representation.entrywise_vectors
        return self._representation.word_vectors

    def _compose_vector(self, word_ids: WordIds, composition: Composition) -> FloatArray:
        representation, get_vector = self._representation, self._word_vectors.get_vector
        vectors = [get_vector(representation.require_vector(word_id)) for word_id in word_ids]
        if len(vectors) == 1:
            return vectors[0]
        unit_vectors = normalise_rows(np.array(vectors))
        phrase = VectorPhrase(unit_vectors, word_ids, composition.relation, representation)
        vector = composition.apply_rule("vector", phrase)
        if not require_finite_score(float(np.vdot(vector, vector))):
            raise self._create_zero_phrase_error(word_ids)
        return vector

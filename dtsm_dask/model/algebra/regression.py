"""Ridge regression from the vectors of two words to the vector of their observed phrase."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Self

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.model.algebra.word_vectors import DenseWordVectors
from dtsm_dask.utils.arrays import FloatArray, normalise_rows

type WordPair = tuple[int, ...]


class RidgeRegression:
    """The ``matrix`` ``W`` that minimises ``|inputs W - outputs|^2 + penalty |W|^2``.

    ``keys`` identify the rows of ``inputs`` and ``outputs``.
    """

    def __init__(
        self, keys: Sequence[Hashable], inputs: FloatArray, outputs: FloatArray, penalty: float
    ) -> None:
        if penalty <= 0:
            raise QueryError(
                f"The ridge penalty must be positive, as in full-additive:0.5, not {penalty:g}."
            )
        try:
            gram = inputs.T @ inputs + penalty * np.identity(inputs.shape[1])
            self._inverse_gram = np.linalg.inv(gram)
        except np.linalg.LinAlgError:
            raise QueryError(
                f"The regression is singular with the ridge penalty {penalty:g}. Increase it."
            ) from None
        self.matrix = self._inverse_gram @ (inputs.T @ outputs)
        self._outputs = dict(zip(keys, outputs, strict=True))

    def predict_output(self, key: Hashable, features: FloatArray) -> FloatArray:
        """Return the prediction. For a training example it is leave-one-out, to avoid leakage."""
        prediction = features @ self.matrix
        if key not in self._outputs:
            return prediction
        if len(self._outputs) == 1:
            raise QueryError("There is no other observed phrase to learn this one from.")
        leverage = features @ self._inverse_gram @ features
        return (prediction - leverage * self._outputs[key]) / (1 - leverage)


class PhraseRegression:
    """Regressions on the two-word phrases that were counted as units, fitted on demand.

    With ``functor_index=None`` the model is ``A u + B v``. Otherwise the word at that index of the
    pair has a matrix, which is applied to the vector of the other word.
    """

    def __init__(
        self, get_vector: Callable[[int], FloatArray], unit_ids: Mapping[WordPair, int]
    ) -> None:
        self._get_vector, self._unit_ids = get_vector, unit_ids
        self._regressions: dict[Hashable, RidgeRegression] = {}

    @classmethod
    def from_units(cls, vectors: DenseWordVectors, unit_ids: Mapping[WordPair, int]) -> Self:
        """Train on normalised vectors, of the units that have one and whose words have one."""
        return cls(
            lambda word_id: normalise_rows(vectors.get_vector(word_id)),
            {
                pair: unit_id
                for pair, unit_id in unit_ids.items()
                if all(map(vectors.has_vector, (*pair, unit_id)))
            },
        )

    def predict_phrase(
        self, word_ids: Sequence[int], functor_index: int | None, penalty: float
    ) -> FloatArray:
        if len(word_ids) != 2:
            raise QueryError(f"A learnt composition takes two words, not {len(word_ids)}.")
        pair = tuple(word_ids)
        regression = self.fit_regression(pair, functor_index, penalty)
        return regression.predict_output(pair, self._get_features(pair, functor_index))

    def fit_regression(
        self, pair: WordPair, functor_index: int | None, penalty: float
    ) -> RidgeRegression:
        """Return the regression that applies to ``pair``, cached."""
        functor_id = None if functor_index is None else pair[functor_index]
        key = penalty, functor_index, functor_id
        if key not in self._regressions:
            examples = [
                example
                for example in self._unit_ids
                if functor_index is None or example[functor_index] == functor_id
            ]
            if not examples:
                raise QueryError("No observed phrase has this form. List some in `phrases`.")
            inputs = np.array([self._get_features(example, functor_index) for example in examples])
            outputs = np.array([self._get_vector(self._unit_ids[example]) for example in examples])
            self._regressions[key] = RidgeRegression(examples, inputs, outputs, penalty)
        return self._regressions[key]

    def _get_features(self, pair: WordPair, functor_index: int | None) -> FloatArray:
        return np.concatenate(
            [self._get_vector(word_id) for i, word_id in enumerate(pair) if i != functor_index]
        )

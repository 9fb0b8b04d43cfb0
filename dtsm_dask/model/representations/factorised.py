"""Representations of a CP, Tucker or matrix decomposition."""

from functools import cached_property

import numpy as np

from dtsm_dask.model.algebra.protocols import TARGET, WordTensor
from dtsm_dask.model.algebra.word_vectors import DenseWordVectors
from dtsm_dask.model.representations.stored import StoredRepresentation, TensorRepresentation


class FactorisedTensorRepresentation(TensorRepresentation):
    """A word is a low-rank slice, or a vector with the same inner products as its Y slice."""

    @property
    def tensor(self) -> WordTensor:
        return self._stored.decomposition

    @cached_property
    def dense_vectors(self) -> DenseWordVectors:
        return DenseWordVectors(self._stored.decomposition.compute_word_vectors())


class FactorisedVectorRepresentation(StoredRepresentation):
    """A word is a dense vector, derived from its row of the target factor."""

    @cached_property
    def dense_vectors(self) -> DenseWordVectors:
        decomposition = self._stored.decomposition
        if not self._stored.is_two_way:
            return DenseWordVectors(decomposition.compute_word_vectors())
        weights = decomposition.core**self._stored.settings.svd_exponent
        return DenseWordVectors(decomposition.factors[TARGET] * weights.astype(np.float32))

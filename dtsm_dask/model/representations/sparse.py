"""Representations of the weighted table itself: ``raw=True``, or a method without factors."""

from functools import cached_property

from dtsm_dask.errors import QueryError
from dtsm_dask.model.algebra.word_vectors import SparseWordVectors, WordVectors
from dtsm_dask.model.representations.stored import StoredRepresentation, TensorRepresentation
lazy from dtsm_dask.model.algebra.sparse_tensor import SparseTensor


class SparseTensorRepresentation(TensorRepresentation):
    """A word is a sparse slice."""

    @cached_property
    def tensor(self) -> SparseTensor:
        return SparseTensor(self._stored.tensor, len(self.lexicon.words))

    @property
    def word_vectors(self) -> WordVectors:
        raise QueryError("This needs word vectors, which a raw tensor of words does not have.")


class SparseVectorRepresentation(StoredRepresentation):
    """A word is the sparse vector of its weighted contexts."""

    @cached_property
    def word_vectors(self) -> SparseWordVectors:
        return SparseWordVectors(self._stored.tensor)

"""The counts, the weighted tensor and its decomposition."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from tensorly.cp_tensor import CPTensor
lazy from tensorly.tucker_tensor import TuckerTensor

from dtsm_dask.model.algebra.protocols import AXES, parse_axis
from dtsm_dask.model.mixins.core import ModelCore
from dtsm_dask.model.unknown_policy import UnknownPolicy, score_triples
from dtsm_dask.utils.arrays import FloatArray
lazy from dtsm_dask.model.components import describe_components
lazy from dtsm_dask.model.dataframes import create_dask_dataframe
lazy from dtsm_dask.model.matricisation import LabelledMatrix, matricise_table
lazy from dtsm_dask.model.slices import Slice


class TensorMixin(ModelCore):
    """The queries that return a tensor, or a part of one."""

    @property
    def counts(self) -> Any:
        """The counts, as a Dask DataFrame with a categorical column per axis, and ``count``.

        The axes are ``left``, ``target`` and ``right``, or ``target`` and ``context``.

        Raises
        ------
        QueryError
            If the build stopped before the counts, or a bundle omits them.
        """
        return create_dask_dataframe(self._stored.counts)

    @property
    def tensor(self) -> Any:
        """The weights, as a Dask DataFrame with the axes of ``counts``, and ``value``.

        Raises
        ------
        QueryError
            If the build stopped before the tensor, or a bundle omits it.
        """
        return create_dask_dataframe(self._stored.tensor)

    @property
    def factors(self) -> Any:
        """A TensorLy ``CPTensor`` or ``TuckerTensor``. An axis of words has a row per word.

        Raises
        ------
        QueryError
            If the model has no factors.
        """
        decomposition = self._stored.decomposition
        tensor_class = TuckerTensor if decomposition.is_tucker else CPTensor
        axis_count = len(self._stored.axis_labels)
        factors = [factor.copy() for factor in decomposition.factors[-axis_count:]]
        return tensor_class((decomposition.core.astype(np.float32), factors))

    def has_slice(self, word: str, axis: str = "y", *, raw: bool = False) -> bool:
        """Return whether a word is known and has a non-zero slice.

        Parameters
        ----------
        word
            A word.
        axis
            As for ``slice``. In a model without slices, ``y`` tests the word's vector.
        raw
            Whether to use the weighted tensor instead of its decomposition.

        Returns
        -------
        bool
            False also for an unknown word.

        Raises
        ------
        QueryError
            If ``axis`` is invalid, or is ``x`` or ``z`` in a model without slices.
        """
        word_id = self._stored.lexicon.find_id(word)
        if word_id is None:
            return False
        return self._get_representation(raw).has_slice(word_id, parse_axis(axis))

    def slice(self, word: str, axis: str = "y", *, raw: bool = False) -> Slice:
        """Return a word's matrix.

        Parameters
        ----------
        word
            A word.
        axis
            The axis that ``word`` is on: ``x`` or ``left``, ``y`` or ``target``, ``z`` or
            ``right``.
        raw
            Whether to use the weighted tensor instead of its decomposition.

        Returns
        -------
        Slice
            The matrix over the other two axes, which is computed on first use.

        Raises
        ------
        UnknownWordError
            If ``word`` is not in the vocabulary.
        QueryError
            If ``axis`` is invalid, the model is not a tensor of words, or the slice is zero.
        """
        representation, lexicon = self._get_representation(raw), self._stored.lexicon
        tensor, axis_index = representation.tensor, parse_axis(axis)
        word_id = representation.require_slice(lexicon.get_id(word), axis_index)
        return Slice(
            lexicon.words[word_id],
            axis_index,
            lambda: tensor.get_slice(word_id, axis_index),
            lexicon.words,
            self._stored.axis_ids,
        )

    def fiber(
        self,
        left: str | None = None,
        target: str | None = None,
        right: str | None = None,
        *,
        raw: bool = False,
    ) -> pd.Series:
        """Return the entries along one axis, given the words on the other two.

        Parameters
        ----------
        left, target, right
            Two words, and None for the open axis.
        raw
            Whether to use the weighted tensor instead of its decomposition.

        Returns
        -------
        pandas.Series
            The entries, indexed by the words on the open axis.

        Raises
        ------
        UnknownWordError
            If a word is not in the vocabulary.
        QueryError
            If not exactly one axis is open, the model is not a tensor of words, or a word's slice
            is zero.
        """
        triple = left, target, right
        values = self._get_representation(raw).compute_fiber(triple)
        open_axis = triple.index(None)
        word_ids, words = self._stored.axis_ids[open_axis], self._stored.lexicon.words
        index = pd.Index([words[word_id] for word_id in word_ids.tolist()], name=AXES[open_axis])
        return pd.Series(values[word_ids], index, dtype=float, name="value")

    def value(self, left: str, target: str, right: str, *, raw: bool = False) -> float:
        """Return one entry of the tensor.

        Parameters
        ----------
        left, target, right
            The word on each axis.
        raw
            Whether to use the weighted tensor instead of its decomposition.

        Returns
        -------
        float
            The weight. In the raw tensor, it is 0 for an unobserved triple.

        Raises
        ------
        UnknownWordError
            If a word is not in the vocabulary.
        QueryError
            If a word is None or has a zero slice, or the model is not a tensor of words.
        """
        return self._get_representation(raw).compute_value((left, target, right))

    def values(
        self,
        triples: Iterable[Sequence[str]],
        *,
        raw: bool = False,
        on_unknown: UnknownPolicy = "raise",
    ) -> FloatArray:
        """Return ``value`` for many triples.

        Parameters
        ----------
        triples
            Sequences of a left, a target and a right word.
        raw
            Whether to use the weighted tensor instead of its decomposition.
        on_unknown
            ``raise``, or ``nan`` for NaN where a triple has an unknown word. ``skip`` first removes
            the unknown words from a slot that has several words.

        Returns
        -------
        numpy.ndarray
            One entry per triple.

        Raises
        ------
        UnknownWordError, QueryError
            As for ``value``.
        """
        compute_value = partial(self.value, raw=raw)
        return score_triples(compute_value, triples, self._stored.lexicon, on_unknown)

    def components(self, topn: int = 5) -> pd.DataFrame:
        """Return the weight and the top words of each latent component.

        Parameters
        ----------
        topn
            The maximum number of words per axis, at least 1.

        Returns
        -------
        pandas.DataFrame
            A row per non-zero component, by descending absolute ``weight``, with a list of labels
            for each axis. For Tucker, a component is one of the largest entries of the core.

        Raises
        ------
        QueryError
            If the model has no factors, or ``topn`` is invalid.
        """
        return describe_components(self._stored.decomposition, self._stored.counts, topn)

    def matricise(self, name: str) -> LabelledMatrix:
        """Load the weighted tensor as one of the matrices of Distributional Memory.

        Parameters
        ----------
        name
            ``w1-by-lw2``, ``w1w2-by-l``, ``w1l-by-w2`` or ``l-by-w1w2``, where ``w1`` is the
            target, ``l`` the link or left word, and ``w2`` the right word.

        Returns
        -------
        LabelledMatrix
            A sparse matrix in memory, with the labels of its rows and columns.

        Raises
        ------
        QueryError
            If ``name`` is invalid, the model is two-way, or it has no weighted tensor.
        """
        return matricise_table(self._stored.tensor, name)

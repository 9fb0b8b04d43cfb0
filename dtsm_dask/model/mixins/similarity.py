"""Similarity and nearest neighbours of words and phrases."""

import math
from collections.abc import Iterable
from itertools import compress
from operator import not_
from typing import Any, cast

import numpy as np
lazy import pandas as pd

from dtsm_dask.errors import QueryError
from dtsm_dask.model.lexicon import Phrase
from dtsm_dask.model.metrics import parse_metric
from dtsm_dask.model.mixins.core import ModelCore
from dtsm_dask.model.ranking import validate_result_count
from dtsm_dask.model.unknown_policy import UnknownPolicy
from dtsm_dask.model.vector_arithmetic import Keys, find_summands, list_summands, rank_by_sum
from dtsm_dask.utils.arrays import FloatArray
lazy from dtsm_dask.model.neighbourhood import embed_neighbourhood


class SimilarityMixin(ModelCore):
    """The queries that compose phrases and compare them."""

    def similarity(
        self,
        a: Phrase,
        b: Phrase,
        *,
        compose: str | None = None,
        axes: str | None = None,
        relation: str | None = None,
        metric: str = "cosine",
        raw: bool = False,
        on_unknown: UnknownPolicy = "raise",
    ) -> float:
        """Return the similarity of two words or phrases.

        Parameters
        ----------
        a, b
            Words or phrases.
        compose
            ``chain`` for the words, with their roles and negation; ``mult`` or ``add`` for
            the product or sum of the words' slices; ``mixed`` for the one that ``relation``
            selects; ``mwu`` for the phrase as observed, if it is in ``phrases``. docs/spaces.md
            lists the compositions of vectors. The default is ``chain`` for ``ntf-pairs``, ``mult``
            for other tensors of words, and ``add`` for vectors.
        axes
            The axis of each word's slice, such as ``yz``; or ``relation`` for the axes that the
            thesis assigns to ``relation``. By default, Y for all words.
        relation
            ``adjective-noun``, ``noun-noun``, ``subject-verb``, ``verb-object`` or
            ``subject-verb-object``.
        metric
            ``cosine`` or, for vectors, ``euclidean``, ``manhattan``, ``minkowski:P`` or ``lin``.
        raw
            Whether to use the weighted tensor instead of its decomposition.
        on_unknown
            What to do with a word that is unknown or has no vector: ``raise`` an error, ``skip``
            the word, or return ``nan``. With ``skip``, a phrase with no other word gives NaN.

        Returns
        -------
        float
            From -1 to 1 for the cosine, and from 0 to 1 for the other metrics.

        Raises
        ------
        UnknownWordError
            If a word, or with ``mwu`` a phrase, is not in the vocabulary.
        QueryError
            If an option is invalid or unsupported by the model, a word or phrase is represented by
            zero, or the score is not finite.
        """
        query = self._create_query(compose, axes, relation, metric, raw, on_unknown)
        return query.compute_similarity(a, b)

    def similarities(self, pairs: Iterable[tuple[Phrase, Phrase]], **options: Any) -> FloatArray:
        """Return ``similarity`` for many pairs.

        Parameters
        ----------
        pairs
            Pairs of words or phrases.
        **options
            The keywords of ``similarity``.

        Returns
        -------
        numpy.ndarray
            One score per pair.

        Raises
        ------
        UnknownWordError, QueryError
            As for ``similarity``.
        """
        return np.fromiter(self._create_query(**options).iterate_similarities(pairs), float)

    def most_similar(
        self,
        phrase: Phrase | Keys | None = None,
        topn: int = 10,
        *,
        positive: Keys | None = None,
        negative: Keys | None = None,
        compose: str | None = None,
        axes: str | None = None,
        relation: str | None = None,
        metric: str = "cosine",
        raw: bool = False,
        on_unknown: UnknownPolicy = "raise",
    ) -> list[tuple[str, float]]:
        """Return the words that are most similar to a word, a phrase, a vector or a signed sum.

        Parameters
        ----------
        phrase
            A word, a phrase, a NumPy vector, or an expression such as ``"king - man + woman"``.
            Its words are excluded from the result. With ``positive`` or ``negative``, it is
            added to ``positive``.
        topn
            The maximum number of words, at least 1.
        positive, negative
            Words, phrases or vectors to add and to subtract, as in gensim. Words and phrases count
            as unit vectors. An item ``(word, weight)`` has that signed weight.
        compose, axes, relation, metric, raw, on_unknown
            As for ``similarity``. Where that gives NaN, the result is empty. Vectors and sums take
            no ``compose``, ``axes`` or ``relation``.

        Returns
        -------
        list of (str, float)
            Words and scores, by descending score and then by descending frequency.

        Raises
        ------
        UnknownWordError, QueryError
            As for ``similarity``.
        """
        if isinstance(topn, str | list | tuple):
            raise QueryError("The second argument is `topn`. Pass words to subtract as `negative`.")
        summands = find_summands(self._stored.lexicon, phrase)
        if summands is None and phrase is not None and positive is None and negative is None:
            query = self._create_query(compose, axes, relation, metric, raw, on_unknown)
            return next(query.iterate_neighbours([cast(Phrase, phrase)], topn))
        if compose or axes or relation:
            raise QueryError("A vector or a signed sum takes no `compose`, `axes` or `relation`.")
        summands = summands or list_summands(phrase, 1)
        summands += list_summands(positive, 1) + list_summands(negative, -1)
        representation = self._get_representation(raw)
        return rank_by_sum(representation, summands, topn, parse_metric(metric), on_unknown)

    def neighbours(
        self,
        phrases: Iterable[str],
        topn: int = 10,
        *,
        compose: str | None = None,
        axes: str | None = None,
        relation: str | None = None,
        metric: str = "cosine",
        raw: bool = False,
        on_unknown: UnknownPolicy = "raise",
    ) -> pd.DataFrame:
        """Return ``most_similar`` for many phrases.

        Parameters
        ----------
        phrases
            Words or phrases.
        topn
            The maximum number of words per phrase, at least 1.
        compose, axes, relation, metric, raw, on_unknown
            As for ``similarity``. A phrase without neighbours has no row with ``skip``, and one
            row with missing values with ``nan``.

        Returns
        -------
        pandas.DataFrame
            A row per neighbour, with the columns ``query``, ``word`` and ``score``.

        Raises
        ------
        UnknownWordError, QueryError
            As for ``similarity``.
        """
        phrases = [phrases] if isinstance(phrases, str) else list(phrases)
        query = self._create_query(compose, axes, relation, metric, raw, on_unknown)
        placeholder: list[tuple[Any, float]] = [(None, math.nan)] if on_unknown == "nan" else []
        validate_result_count(topn)
        is_sum = [find_summands(self._stored.lexicon, phrase) is not None for phrase in phrases]
        plain_rankings = query.iterate_neighbours(compress(phrases, map(not_, is_sum)), topn)
        options: dict[str, Any] = {"compose": compose, "axes": axes, "relation": relation}
        options |= {"metric": metric, "raw": raw, "on_unknown": on_unknown}
        rankings = (
            self.most_similar(phrase, topn, **options) if has_signs else next(plain_rankings)
            for phrase, has_signs in zip(phrases, is_sum, strict=True)
        )
        rows = [
            (phrase, word, score)
            for phrase, ranking in zip(phrases, rankings, strict=True)
            for word, score in ranking or placeholder
        ]
        return pd.DataFrame(rows, columns=["query", "word", "score"])

    def neighbourhood(self, phrase: Phrase, topn: int = 20) -> pd.DataFrame:
        """Return a phrase and its most similar words, with coordinates in a plane.

        Parameters
        ----------
        phrase
            A word or a phrase.
        topn
            The maximum number of neighbours, at least 1.

        Returns
        -------
        pandas.DataFrame
            The columns ``word``, ``score``, ``x`` and ``y``. The first row is ``phrase``, at the
            origin. Distances approximate ``sqrt(2 - 2 * similarity)``.

        Raises
        ------
        UnknownWordError, QueryError
            As for ``similarity``.
        """
        return embed_neighbourhood(phrase, self.most_similar(phrase, topn), self.similarities)

    def context_similarity(
        self,
        phrase: Phrase,
        context: Phrase,
        *,
        compose: str | None = None,
        axes: str | None = None,
        relation: str | None = None,
        metric: str = "cosine",
        raw: bool = False,
    ) -> float:
        """Return the similarity of a phrase and the sum of the words around it.

        Parameters
        ----------
        phrase
            A word or a phrase, which ``compose`` applies to.
        context
            The surrounding words, in any order.
        compose, axes, relation, metric, raw
            As for ``similarity``.

        Returns
        -------
        float
            A score in the range of ``similarity``. It is low for figurative uses.

        Raises
        ------
        UnknownWordError, QueryError
            As for ``similarity``.
        """
        query = self._create_query(compose, axes, relation, metric, raw)
        return query.compute_context_similarity(phrase, context)

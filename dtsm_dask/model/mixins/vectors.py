"""Word vectors, with the interface of gensim's ``KeyedVectors``."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral

import numpy as np

from dtsm_dask.errors import NoRepresentationError, QueryError, UnknownWordError
from dtsm_dask.model.lexicon import split_phrase
from dtsm_dask.model.mixins.core import ModelCore
from dtsm_dask.model.validation import divide_by_norms
from dtsm_dask.model.vector_arithmetic import (
    SIGNS,
    Summand,
    find_summands,
    parse_expression,
    split_signs,
)
from dtsm_dask.utils.arrays import FloatArray, normalise_rows


class VectorsMixin(ModelCore):
    """The queries that return word vectors. Their names are those of gensim."""

    def __len__(self) -> int:
        return len(self._stored.lexicon.words)

    def __bool__(self) -> bool:
        # The default would call `__len__`, which fails for a build that stopped before the counts.
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored.lexicon.words)

    def __getitem__(self, words: str | int | Iterable[str | int]) -> FloatArray:
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.get_vector(words)
        return self._representation.dense_vectors.matrix[list(map(self._get_key_id, words))]

    @property
    def vectors(self) -> FloatArray:
        """The word vectors, of shape (len(words), dimension_count).

        Their cosines are those of ``similarity``. A word without a vector has a row of zeros.

        Raises
        ------
        QueryError
            If the model has no factors.
        """
        return self._representation.dense_vectors.matrix.copy()

    @property
    def vector_size(self) -> int:
        """The number of dimensions of ``vectors``.

        Raises
        ------
        QueryError
            If the model has no factors.
        """
        return int(self._representation.dense_vectors.matrix.shape[1])

    @cached_property
    def index_to_key(self) -> list[str]:
        """The word of each row of ``vectors``. Unlike ``words``, it is not copied on access."""
        return self.words

    @cached_property
    def key_to_index(self) -> dict[str, int]:
        """The row of ``vectors`` for each word. Keys match exactly, without normalisation."""
        return {word: index for index, word in enumerate(self.words)}

    def get_vector(self, key: str | int, norm: bool = False) -> FloatArray:
        """Return a word's vector. ``model[key]`` is equivalent, and also takes a list of keys.

        Parameters
        ----------
        key
            A word in any inflection or case, or its index in ``words``.
        norm
            Whether to scale the vector to unit length.

        Returns
        -------
        numpy.ndarray
            A copy of the word's row of ``vectors``, which is zero if the word has no vector.

        Raises
        ------
        UnknownWordError
            If ``key`` is not in the vocabulary.
        QueryError
            If the model has no factors, or ``norm`` is true and the word has no vector.
        """
        matrix, word_id = self._representation.dense_vectors.matrix, self._get_key_id(key)
        if norm:
            return normalise_rows(matrix[self._representation.require_vector(word_id)])
        return matrix[word_id].copy()

    def doesnt_match(self, words: Iterable[str]) -> str:
        """Return the word whose vector is farthest from the mean of the unit vectors.

        Parameters
        ----------
        words
            Words. Those without a vector are ignored, with a warning.

        Returns
        -------
        str
            An element of ``words``.

        Raises
        ------
        QueryError
            If no word has a vector, or the model has no factors.
        """
        used_words, rows = self._select_vectors(words)
        unit_rows = normalise_rows(rows)
        return used_words[int(np.argmin(unit_rows @ unit_rows.mean(axis=0)))]

    def n_similarity(self, ws1: Iterable[str], ws2: Iterable[str]) -> float:
        """Return the cosine of the mean vectors of two sets of words.

        Parameters
        ----------
        ws1, ws2
            Words. Those without a vector are ignored, with a warning.

        Returns
        -------
        float
            From -1 to 1.

        Raises
        ------
        QueryError
            If no word of a set has a vector, or the model has no factors.
        """
        first = self._select_vectors(ws1)[1].mean(axis=0)
        second = self._select_vectors(ws2)[1].mean(axis=0)
        norm_product = np.linalg.norm(first) * np.linalg.norm(second)
        return divide_by_norms(float(first @ second), float(norm_product))

    def parse_summands(self, arguments: Sequence[str]) -> list[Summand] | None:
        """Return the signed sum in the arguments of a command. For use within this package.

        Parameters
        ----------
        arguments
            Words, quoted phrases and signs. A separate sign is never punctuation.

        Returns
        -------
        list of Summand or None
            The phrases and their weights, or None if ``arguments`` are one phrase.
        """
        lexicon = self._stored.lexicon
        if any(argument in SIGNS for argument in arguments):
            return parse_expression(split_signs(lexicon, split_phrase(" ".join(arguments))))
        return find_summands(lexicon, " ".join(arguments))

    def _get_key_id(self, key: str | int) -> int:
        if not isinstance(key, Integral):
            return self._stored.lexicon.get_id(key)  # type: ignore[arg-type]
        if not 0 <= int(key) < len(self):
            raise UnknownWordError(str(key), (), f"is not an index from 0 to {len(self) - 1}")
        return int(key)

    def _select_vectors(self, words: Iterable[str]) -> tuple[list[str], FloatArray]:
        """Return those of ``words`` that have a vector, and their vectors as float64."""
        vectors = self._representation.dense_vectors
        used_words, rows, ignored_words = [], [], []
        for word in words.split() if isinstance(words, str) else words:
            if not isinstance(word, str):
                raise QueryError(f"Expected a word, but got {word!r:.200}.")
            word_id = self._stored.lexicon.find_id(word)
            if word_id is None or not vectors.has_vector(word_id):
                ignored_words.append(word)
            else:
                used_words.append(word)
                rows.append(vectors.get_vector(word_id))
        if not used_words:
            raise NoRepresentationError(f"No word in {ignored_words!r:.200} has a vector.")
        if ignored_words:
            warnings.warn(f"Ignored words without a vector: {ignored_words!r:.200}", stacklevel=3)
        return used_words, np.array(rows)

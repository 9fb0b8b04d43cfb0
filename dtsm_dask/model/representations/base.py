"""The base class of all representations."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from dtsm_dask.errors import NoRepresentationError, QueryError
from dtsm_dask.model.algebra.protocols import TARGET, WordTensor
from dtsm_dask.model.algebra.word_vectors import DenseWordVectors, WordVectors
from dtsm_dask.model.lexicon import Phrase, WordLookup
from dtsm_dask.model.metrics import Metric
from dtsm_dask.model.parsed_query import ParsedQuery, ParseOptions
from dtsm_dask.model.validation import require_finite_array, require_finite_score
from dtsm_dask.utils.arrays import FloatArray
lazy from dtsm_dask.model.algebra.regression import PhraseRegression

type Triple = Sequence[str | None]
"""A left, a target and a right word, or a subject, a verb and an object. None is an open slot."""


class Representation(ABC):
    """The form in which a model answers queries.

    By default a word is a vector, and queries on slices, fibres and entries raise ``QueryError``.
    """

    # The keys of ``composition.registry.OPERANDS`` that this representation provides.
    operands: ClassVar[frozenset[str]] = frozenset({"vector"})

    @property
    @abstractmethod
    def lexicon(self) -> WordLookup: ...

    def parse_phrases(self, phrases: Sequence[Phrase], options: ParseOptions) -> list[ParsedQuery]:
        return [ParsedQuery.from_word_ids(self.lexicon.get_phrase_ids(text)) for text in phrases]

    def get_default_composition(self, metric: Metric, axes: str | None) -> str:
        return "add"

    @property
    def dense_vectors(self) -> DenseWordVectors:
        raise QueryError(
            "This needs dense word vectors, but the raw tensor has no factors. "
            "Use a decomposed model, without `raw`."
        )

    @property
    def word_vectors(self) -> WordVectors:
        return self.dense_vectors

    @property
    def entrywise_vectors(self) -> WordVectors:
        """The vectors for compositions and metrics that interpret individual dimensions."""
        return self.word_vectors

    @cached_property
    def phrase_regression(self) -> PhraseRegression:
        return PhraseRegression.from_units(self.dense_vectors, self.lexicon.find_two_word_units())

    @property
    def tensor(self) -> WordTensor:
        raise QueryError("Word vectors have no slices, fibres or entries of three words.")

    def has_slice(self, word_id: int, axis: int = TARGET) -> bool:
        """Return whether the word's slice is non-zero. A word's vector counts as its Y slice."""
        if axis == TARGET and "matrix" not in self.operands:
            return self.word_vectors.has_vector(word_id)
        return self.tensor.has_slice(word_id, axis)

    def require_slice(self, word_id: int, axis: int) -> int:
        if not self.has_slice(word_id, axis):
            raise self._create_zero_word_error(word_id, axis)
        return word_id

    def require_vector(self, word_id: int) -> int:
        if not self.word_vectors.has_vector(word_id):
            raise self._create_zero_word_error(word_id, TARGET)
        return word_id

    def compute_value(self, words: Triple) -> float:
        tensor = self.tensor
        if None in words:
            raise QueryError("An entry needs three words. Use `fiber` to leave one open.")
        return require_finite_score(tensor.compute_value(self._get_triple_ids(words)))

    def compute_fiber(self, words: Triple) -> FloatArray:
        """Return the tensor's entries for every word in the one open slot."""
        require_one_open_slot(words)
        fiber = self.tensor.compute_fiber(self._get_triple_ids(words))
        return require_finite_array(fiber, "entries of the fibre")

    def compute_thematic_fit(self, words: Triple) -> float:
        """Return the tensor's entry, summed over the subject or the object if that is open."""
        subject, _, object = words
        if subject is None or object is None:
            return float(self.compute_fiber(words).sum(dtype=float))
        return self.compute_value(words)

    def score_fillers(self, words: Triple) -> FloatArray:
        """Return the thematic fit of every word in the one open slot; 0 or NaN to exclude it."""
        return self.compute_fiber(words)

    def _get_triple_ids(self, words: Triple) -> list[Any]:
        """Return the ids of ``words``, each of which must have a slice on its axis, or None."""
        return [
            None if word is None else self.require_slice(self.lexicon.get_id(word), axis)
            for axis, word in enumerate(words)
        ]

    def _create_zero_word_error(self, word_id: int, axis: int) -> QueryError:
        return NoRepresentationError(f"{self.lexicon.words[word_id]!r} has no vector.")


def require_one_open_slot(words: Triple) -> None:
    if words.count(None) != 1:
        raise QueryError("Pass two of the three words, and leave one open.")

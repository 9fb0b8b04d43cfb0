"""The queries that tasks make, so that one task serves both models and outside vectors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from dtsm_dask.config.methods import METHODS
from dtsm_dask.errors import EvaluationError, QueryError
from dtsm_dask.evaluation.datasets.items import OPEN_SLOT, Item, Text
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.model.model import Model
from dtsm_dask.model.query_settings import QuerySettings
from dtsm_dask.model.ranking import select_top_k
from dtsm_dask.model.senses.usages import split_usage
from dtsm_dask.utils.arrays import FloatArray, normalise_rows

NO_USABLE_WORD_MESSAGE = "A sentence has no word that the model can score."


class Scorer(ABC):
    """A source of scores. A query without an answer raises ``QueryError`` or ``UnknownWordError``.

    Attributes
    ----------
    has_tags
        Whether terms end in a part of speech, as in ``sun-n``.
    accepts_running_text
        Whether queries are lemmatised and lose their stop words.
    notes
        Sentences to add to the notes of a result.
    """

    has_tags = False
    accepts_running_text = False
    notes: Sequence[str] = ()

    def get_item_scorer(self, item: Item) -> Scorer:
        """Return the scorer for ``item``, which differs from ``self`` only with ``per_item``."""
        return self

    @abstractmethod
    def find_term(self, word: str) -> str | None:
        """Return the vocabulary entry that ``word`` resolves to, if any."""

    @abstractmethod
    def find_missing_words(self, text: Text) -> list[str]:
        """Return the unknown words that prevent ``text`` from being scored."""

    @abstractmethod
    def select_usable_words(self, text: str) -> tuple[str, ...]:
        """Return the terms of those words of a running text that can be scored."""

    @abstractmethod
    def score_similarity(self, first: Text, second: Text, relation: str | None = None) -> float: ...

    def score_text_similarity(self, first: str, second: str) -> float:
        """Return the similarity of two running texts, without the words that cannot be scored."""
        first_words, second_words = map(self.select_usable_words, (first, second))
        if not first_words or not second_words:
            raise QueryError(NO_USABLE_WORD_MESSAGE)
        return self.score_similarity(first_words, second_words)

    @abstractmethod
    def score_observed_similarity(self, first: Text, second: Text) -> float:
        """Return the cosine of two phrases that were counted as units."""

    @abstractmethod
    def score_compositionality(self, phrase: Text, relation: str | None) -> float: ...

    @abstractmethod
    def score_context_similarity(self, phrase: Text, context: Sequence[str]) -> float: ...

    @abstractmethod
    def score_thematic_fit(self, subject: str, verb: str, object: str) -> float:
        """Return the plausibility of an event. The subject or the object may be ``OPEN_SLOT``."""

    def score_usage_similarity(self, first: str, second: str) -> float:
        """Return the similarity of two marked words in their contexts."""
        first_parts, second_parts = self._embed_usage(first), self._embed_usage(second)
        return float(np.vecdot(first_parts, second_parts).mean())

    def rank_substitutes(self, usage: str, candidates: Sequence[str]) -> list[str]:
        """Return ``candidates``, which have vectors, by descending fit in ``usage``."""
        scores = self.get_vectors(candidates) @ self._embed_usage(usage).sum(axis=0)
        return [word for word, _ in select_top_k(scores, candidates, len(candidates))]

    def propose_substitutes(self, usage: str, count: int) -> list[str]:
        """Return the terms that best replace the marked word, other than those in ``usage``."""
        row_indices, vectors = self.unit_vectors
        words = self.select_usable_words(" ".join(split_usage(usage)))
        excluded = [row_indices[word] for word in words if word in row_indices]
        scores = vectors @ self._embed_usage(usage).sum(axis=0)
        return [word for word, _ in select_top_k(scores, [*row_indices], count, excluded)]

    def has_vector(self, word: str) -> bool:
        return (self.find_term(word) or "") in self.unit_vectors[0]

    @abstractmethod
    def get_word_vectors(self) -> tuple[list[str], FloatArray]:
        """Return the terms, and a matrix with a row for each."""

    @cached_property
    def unit_vectors(self) -> tuple[dict[str, int], FloatArray]:
        """The row index of each term with a non-zero vector, and those vectors, normalised."""
        terms, vectors = self.get_word_vectors()
        term_ids = np.flatnonzero(vectors.any(axis=1))
        row_indices = {terms[term_id]: index for index, term_id in enumerate(term_ids.tolist())}
        return row_indices, normalise_rows(vectors[term_ids])

    def get_row_index(self, word: str) -> int:
        """Return the index of ``word`` in ``unit_vectors``."""
        row_indices, _ = self.unit_vectors
        row_index = row_indices.get(self.find_term(word) or "")
        if row_index is None:
            raise QueryError(f"{word!r} has no vector.")
        return row_index

    def get_vectors(self, words: Sequence[str]) -> FloatArray:
        """Return the unit vectors of ``words`` as rows."""
        _, vectors = self.unit_vectors
        return vectors[[self.get_row_index(word) for word in words]]

    def _embed_usage(self, usage: str) -> FloatArray:
        """Return two unit rows: the marked word, and the sum of the other words."""
        left, marked, right = split_usage(usage)
        context_words = [*filter(self.has_vector, self.select_usable_words(f"{left} {right}"))]
        context_vector = normalise_rows(self.get_vectors(context_words).sum(axis=0))
        return np.vstack([self.get_vectors([marked]), context_vector])


class ModelScorer(Scorer):
    """Scores with a model. Options that the request leaves unset keep the model's defaults."""

    accepts_running_text = True

    def __init__(self, model: Model, request: EvaluationRequest) -> None:
        self._model, self._request = model, request
        self._settings = QuerySettings.from_stored(model.settings)
        self._options = request.model_dump(include={"compose", "metric", "axes"}, exclude_none=True)
        self._find_term_cached = cache(lambda word: model.term(word) if word in model else None)
        self._has_slice_cached = cache(lambda word: model.has_slice(word, raw=request.raw))
        self.has_tags = self._settings.term == "lemma-pos"
        if request.name in model.settings.get("evaluate", ()):
            self.notes = ["The build kept this set's words in the vocabulary."]

    def find_term(self, word: str) -> str | None:
        return self._find_term_cached(word)

    def find_missing_words(self, text: Text) -> list[str]:
        if isinstance(text, str):
            return self._model.unknown_words(text)
        if self._request.compose == "mwu" and len(text) > 1:
            return []
        return [word for word in text if word != OPEN_SLOT and self.find_term(word) is None]

    def select_usable_words(self, text: str) -> tuple[str, ...]:
        terms = filter(None, map(self.find_term, text.split()))
        return tuple(filter(self._has_slice_cached, terms))

    def score_similarity(self, first: Text, second: Text, relation: str | None = None) -> float:
        return self._model.similarity(first, second, **self._get_options(relation))

    def score_text_similarity(self, first: str, second: str) -> float:
        score = self._model.similarity(first, second, on_unknown="skip", **self._get_options(None))
        if np.isnan(score):
            raise QueryError(NO_USABLE_WORD_MESSAGE)
        return score

    def score_observed_similarity(self, first: Text, second: Text) -> float:
        return self._model.similarity(first, second, compose="mwu", raw=self._request.raw)

    def score_compositionality(self, phrase: Text, relation: str | None) -> float:
        return self._model.compositionality(phrase, **self._get_options(relation))

    def score_context_similarity(self, phrase: Text, context: Sequence[str]) -> float:
        return self._model.context_similarity(phrase, context, **self._get_options(None))

    def score_thematic_fit(self, subject: str, verb: str, object: str) -> float:
        agent, patient = (None if word == OPEN_SLOT else word for word in (subject, object))
        return self._model.thematic_fit(agent, verb, patient, raw=self._request.raw)

    def score_usage_similarity(self, first: str, second: str) -> float:
        self._require_factors()
        return self._model.compare_usages(first, second)

    def rank_substitutes(self, usage: str, candidates: Sequence[str]) -> list[str]:
        ranking = self._model.get_substitutes(usage, len(candidates), candidates=candidates)
        return [word for word, _ in ranking]

    def propose_substitutes(self, usage: str, count: int) -> list[str]:
        return [word for word, _ in self._model.get_substitutes(usage, count)]

    def has_vector(self, word: str) -> bool:
        self._require_factors()
        return self._has_slice_cached(word)

    def get_word_vectors(self) -> tuple[list[str], FloatArray]:
        self._require_factors()
        return self._model.words, self._model.vectors

    def _require_factors(self) -> None:
        method = METHODS.get(self._settings.method or "")
        if self._request.raw or (method is not None and not method.has_factors):
            raise EvaluationError(
                f"{self._request.task} needs word vectors, which the raw tensor does not have. "
                "Use a decomposed model, without `raw`."
            )

    def _get_options(self, item_relation: str | None) -> dict[str, Any]:
        relation = self._request.relation or item_relation
        return self._options | {"relation": relation, "raw": self._request.raw}

"""Similarity queries on any representation."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

from dtsm_dask.model.composition.registry import parse_composition, select_operand
from dtsm_dask.model.lexicon import Phrase
from dtsm_dask.model.metrics import parse_metric
from dtsm_dask.model.parsed_query import ParsedQuery, ParseOptions, UnitMatching
from dtsm_dask.model.ranking import select_top_k, validate_result_count
from dtsm_dask.model.representations.base import Representation
from dtsm_dask.model.unknown_policy import UnknownPolicy, get_suppressed_errors
from dtsm_dask.model.validation import require_finite_score

# The phrases of a batch share one call of the tagger, and one pass over the vocabulary's vectors.
_BATCH_SIZE = 128
_OBSERVATION, _ADDITION = parse_composition("mwu"), parse_composition("add")


class SimilarityQuery:
    """A representation with validated options, which are those of ``Model.similarity``."""

    def __init__(
        self,
        representation: Representation,
        compose: str | None = None,
        axes: str | None = None,
        relation: str | None = None,
        metric: str = "cosine",
        on_unknown: UnknownPolicy = "raise",
    ) -> None:
        parsed_metric = parse_metric(metric)
        # These options count the words of a phrase, so a listed phrase must stay several words.
        units: UnitMatching = "none" if compose or axes or relation else "inner"
        compose = compose or representation.get_default_composition(parsed_metric, axes)
        self._representation, self._lexicon = representation, representation.lexicon
        self._composition = parse_composition(compose, axes, relation)
        operand = select_operand(representation, self._composition, parsed_metric)
        self._comparator = comparator = operand.create_comparator(
            representation, self._composition, parsed_metric
        )
        self._suppressed_errors = get_suppressed_errors(on_unknown)
        self._parse_options = ParseOptions(
            "all" if comparator.uses_syntax else units,
            comparator.uses_syntax,
            relation,
            comparator.get_word_predicate() if on_unknown == "skip" else None,
        )

    def compute_similarity(self, first: Phrase, second: Phrase) -> float:
        return self._compare_queries(*self.parse_phrases([first, second]))

    def iterate_similarities(self, pairs: Iterable[tuple[Phrase, Phrase]]) -> Iterator[float]:
        for batch in batched(pairs, _BATCH_SIZE, strict=False):
            phrases = [phrase for first, second in batch for phrase in (first, second)]
            queries = self.parse_phrases(phrases)
            yield from map(self._compare_queries, queries[::2], queries[1::2], strict=True)

    def compute_compositionality(self, phrase: Phrase) -> float:
        unit = ParsedQuery.from_word_ids([self._lexicon.get_unit_id(phrase)])
        is_observed = self._composition.spec.is_observed
        parts = unit if is_observed else self._parse_bag(phrase)
        return require_finite_score(self._comparator.compare_phrases(parts, unit, _OBSERVATION))

    def compute_context_similarity(self, phrase: Phrase, context: Phrase) -> float:
        (query,) = self.parse_phrases([phrase])
        query, context_query = query.require_words(), self._parse_bag(context)
        score = self._comparator.compare_phrases(query, context_query, _ADDITION)
        return require_finite_score(score)

    def iterate_neighbours(
        self, phrases: Iterable[Phrase], count: int
    ) -> Iterator[list[tuple[str, float]]]:
        """Yield the ``count`` most similar words of each phrase, excluding the words in it.

        The list is empty for a phrase whose error ``on_unknown`` suppresses.
        """
        validate_result_count(count)
        for batch in batched(phrases, _BATCH_SIZE, strict=False):
            queries = self.parse_phrases(batch)
            try:
                rankings = self._rank_vocabulary(queries, count)
            except self._suppressed_errors:
                rankings = [self._rank_vocabulary_or_skip(query, count) for query in queries]
            yield from rankings

    def parse_phrases(self, phrases: Sequence[Phrase]) -> list[ParsedQuery]:
        """Parse ``phrases`` as the composition needs. Errors about their words are deferred."""
        if self._composition.spec.is_observed:
            return list(map(self._parse_unit, phrases))
        return self._representation.parse_phrases(phrases, self._parse_options)

    def _parse_unit(self, phrase: Phrase) -> ParsedQuery:
        try:
            return ParsedQuery.from_word_ids([self._lexicon.get_unit_id(phrase)])
        except self._suppressed_errors as error:
            return ParsedQuery((), (), error=error)

    def _parse_bag(self, phrase: Phrase) -> ParsedQuery:
        return ParsedQuery.from_word_ids(self._lexicon.get_phrase_ids(phrase))

    def _compare_queries(self, first: ParsedQuery, second: ParsedQuery) -> float:
        try:
            score = self._comparator.compare_phrases(first.require_words(), second.require_words())
        except self._suppressed_errors:
            return math.nan
        return require_finite_score(score)

    def _rank_vocabulary(
        self, queries: Sequence[ParsedQuery], count: int
    ) -> list[list[tuple[str, float]]]:
        batch_scores = self._comparator.score_vocabulary([*map(ParsedQuery.require_words, queries)])
        return [
            select_top_k(scores, self._lexicon.words, count, query.word_ids)
            for query, scores in zip(queries, batch_scores, strict=True)
        ]

    def _rank_vocabulary_or_skip(self, query: ParsedQuery, count: int) -> list[tuple[str, float]]:
        try:
            return self._rank_vocabulary([query], count)[0]
        except self._suppressed_errors:
            return []

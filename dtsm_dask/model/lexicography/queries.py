"""The queries of ``LexicographyMixin``, which validate their arguments and return plain rows."""

import math
from collections.abc import Callable
from functools import cached_property
from numbers import Integral

from dtsm_dask.errors import NoRepresentationError, QueryError, UnknownWordError
from dtsm_dask.model.algebra.word_vectors import DenseWordVectors
from dtsm_dask.model.lexicography.compositionality import (
    MIN_OCCURRENCES,
    SAMPLE_SIZE,
    CompositionalityScorer,
)
from dtsm_dask.model.lexicography.corpus import ConcordanceLine, Corpus, Matcher, Matches
from dtsm_dask.model.lexicography.frames import Frame, list_frames
from dtsm_dask.model.lexicography.matchers import (
    create_frame_matcher,
    create_phrase_matcher,
    create_query_matcher,
    create_word_matcher,
    find_word_id,
    require_known_words,
    split_tokens,
)
from dtsm_dask.model.lexicography.phrases import Expression, find_expressions
from dtsm_dask.model.lexicography.sketches import (
    Collocation,
    CollocationContrast,
    Sketch,
    create_collocation_matcher,
)
from dtsm_dask.model.lexicon import Phrase, split_phrase
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.model.ranking import validate_result_count


class LexicographyQueries:
    """The parameters of each method are those of the public method that calls it."""

    def __init__(self, stored: StoredModel, get_vectors: Callable[[], DenseWordVectors]) -> None:
        self._stored, self._get_vectors = stored, get_vectors

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self._stored)

    def find_term(self, query: Phrase) -> str | None:
        """Return the vocabulary entry that the whole of ``query`` resolves to, if there is one."""
        word_id = find_word_id(self._stored.lexicon, query)
        return None if word_id is None else self._stored.lexicon.words[word_id]

    def sample_occurrences(self, word_id: int, count: int) -> Matches:
        """Return at most ``count`` occurrences, for ``read_contexts`` and ``read_lines``."""
        return self.corpus.sample_matches(create_word_matcher(word_id), count)

    def count_occurrences(self, query: Phrase, documents: str | None = None) -> int:
        lexicon = self._stored.lexicon
        word_id = find_word_id(lexicon, query)
        if documents is None and word_id is not None:
            return int(self._stored.counts.labels["words"]["frequency"][word_id].as_py())
        if "tokens" not in self._stored.index.stages and len(words := split_phrase(query)) == 1:
            lexicon.get_id(words[0])
        block_spans = self.corpus.iterate_spans(create_query_matcher(self.corpus, query), documents)
        count = sum(len(starts) for _, (starts, _) in block_spans)
        if not count:
            require_known_words(self.corpus, query)
        return count

    def list_lines(
        self,
        query: Phrase,
        max_rows: int | None = 20,
        collocate: str | None = None,
        relation: str | None = None,
        frame: tuple[str, str] | None = None,
        documents: str | None = None,
    ) -> list[ConcordanceLine]:
        max_count = None if max_rows is None else validate_result_count(max_rows)
        corpus = self.corpus
        if collocate is not None and frame is not None:
            raise QueryError("Pass either `collocate` or `frame`, not both.")
        if collocate is not None:
            word_ids = self._get_word_id(query), self._get_word_id(collocate)
            matcher = create_collocation_matcher(corpus, *word_ids, relation)
        elif relation is not None:
            raise QueryError(f"relation = {relation} needs a `collocate`.")
        elif frame is not None:
            matcher = self._create_frame_matcher(query, frame)
        else:
            matcher = create_query_matcher(corpus, query)
        matches = corpus.find_matches(matcher, max_count, documents)
        if not len(matches.starts):
            require_known_words(corpus, query)
        return corpus.read_lines(matches)

    def list_collocations(self, word: str, relation: str | None, topn: int) -> list[Collocation]:
        topn = validate_result_count(topn)
        return Sketch(self.corpus, self._get_word_id(word), relation).list_collocations(topn)

    def list_contrasts(
        self, first_word: str, second_word: str, relation: str | None, topn: int
    ) -> list[CollocationContrast]:
        topn, word_ids = (
            validate_result_count(topn),
            map(self._get_word_id, (first_word, second_word)),
        )
        first, second = (Sketch(self.corpus, word_id, relation) for word_id in word_ids)
        return first.list_contrasts(second, topn)

    def list_frames(self, word: str, topn: int) -> list[Frame]:
        return list_frames(self._stored, self._get_word_id(word), validate_result_count(topn))

    def list_expressions(self, topn: int, min_count: int | None, names: bool) -> list[Expression]:
        topn, corpus = validate_result_count(topn), self.corpus
        if min_count is not None and (not isinstance(min_count, Integral) or min_count < 1):
            raise QueryError(f"`min_count` must be 1 or more, not {min_count!r}.")
        scorer = self._scorer if "factors" in self._stored.index.stages else None
        return find_expressions(corpus, scorer, topn, min_count, names)

    def compute_compositionality(self, phrase: Phrase) -> float:
        """Score a phrase that is not a unit of the vocabulary, from its occurrences."""
        corpus, lexicon = self.corpus, self._stored.lexicon
        word_ids = lexicon.get_phrase_ids(split_tokens(lexicon, phrase))
        matches = corpus.sample_matches(create_phrase_matcher(corpus, phrase), SAMPLE_SIZE)
        text = " ".join(split_phrase(phrase))
        if not len(matches.starts):
            raise UnknownWordError(text, (), "was not observed: it does not occur in the corpus")
        if len(matches.starts) < MIN_OCCURRENCES:
            raise NoRepresentationError(
                f"A score needs {MIN_OCCURRENCES} occurrences of {text!r}, but the corpus has "
                f"{len(matches.starts)}."
            )
        (score,) = self._scorer.score_phrases([(word_ids, matches)])
        if math.isnan(score):
            raise NoRepresentationError(
                f"{text!r} occurs in no sentence with another word that has a vector."
            )
        return score

    @cached_property
    def _scorer(self) -> CompositionalityScorer:
        return CompositionalityScorer(self._get_vectors(), self.corpus)

    def _create_frame_matcher(self, word: Phrase, frame: tuple[str, str]) -> Matcher:
        if self._stored.settings.space != "triples":
            raise QueryError(
                f"`frame` needs space = triples, not {self._stored.settings.space}. "
                "Use `collocate` and `relation`."
            )
        if not isinstance(frame, tuple | list) or len(frame) != 2:
            raise QueryError(f"`frame` must be a left and a right word, not {frame!r:.200}.")
        left_id, target_id, right_id = map(self._get_word_id, (frame[0], word, frame[1]))
        return create_frame_matcher(
            left_id, target_id, right_id, self._stored.index.settings["window"]
        )

    def _get_word_id(self, word: Phrase) -> int:
        return self._stored.lexicon.get_unit_id(word)

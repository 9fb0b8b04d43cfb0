"""Discover multiword expressions, and rank them by association and compositionality."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from dtsm_dask.language.normaliser import fold_case
from dtsm_dask.model.lexicography.compositionality import (
    SAMPLE_SIZE,
    CompositionalityScorer,
)
from dtsm_dask.model.lexicography.corpus import ConcordanceLine, Corpus, join_samples
from dtsm_dask.model.lexicography.matchers import create_phrase_matcher
from dtsm_dask.model.lexicography.sketches import compute_log_dice
from dtsm_dask.progress import track_progress
lazy from dtsm_dask.model.lexicography.phrase_candidates import (
    Candidate,
    compute_salience,
    find_candidates,
)

_MIN_CANDIDATES = 200
_CANDIDATES_PER_RESULT = 2
_BATCH_SIZE = 500
_TOKENS_PER_MIN_COUNT = 4_000_000
_MIN_COUNT = 3
_EXAMPLE_COUNT = 30
_MAX_PHRASE_TOKENS = 5
# A pair is a fragment if this fraction of its occurrences continue with the same token.
_FRAGMENT_FRACTION = 0.85
# The token belongs to the phrase if the phrase has this fraction of its occurrences.
_MIN_BOUND_FRACTION = 0.1
_OPACITY_WEIGHT = 2


class Expression(NamedTuple):
    """``compositionality`` is None if the model has no vectors or the phrase has no context."""

    phrase: str
    count: int  # type: ignore[assignment]
    association: float
    compositionality: float | None
    score: float
    is_name: bool


def find_expressions(
    corpus: Corpus,
    scorer: CompositionalityScorer | None,
    topn: int,
    min_count: int | None,
    names: bool,
) -> list[Expression]:
    """Return the rows of ``Model.find_phrases``."""
    if min_count is None:
        token_count = sum(block.token_count for block in corpus.blocks)
        min_count = max(token_count // _TOKENS_PER_MIN_COUNT, _MIN_COUNT)
    candidate_count = max(_CANDIDATES_PER_RESULT * topn, _MIN_CANDIDATES)
    candidates = find_candidates(corpus, candidate_count, min_count, names)
    expressions: dict[str, Expression] = {}
    with track_progress("phrases: scoring", len(candidates), "phrases") as progress:
        for batch in batched(candidates, _BATCH_SIZE, strict=False):
            for expression in _score_candidates(corpus, scorer, batch):
                if expression.count >= min_count:
                    expressions.setdefault(fold_case(expression.phrase), expression)
            progress.advance(len(batch))
    ranking = sorted(expressions.values(), key=lambda row: (row.is_name and not names, -row.score))
    return ranking[:topn]


def _score_candidates(
    corpus: Corpus, scorer: CompositionalityScorer | None, candidates: Sequence[Candidate]
) -> Iterator[Expression]:
    """Read the text of all ``candidates`` at once, so that each row group is decoded only twice."""
    lexicon = corpus.stored.lexicon
    samples = [
        corpus.sample_matches(
            create_phrase_matcher(corpus, [lexicon.words[first], *gap, lexicon.words[last]]),
            _EXAMPLE_COUNT,
        )
        for first, gap, last, *_ in candidates
    ]
    matches, groups = join_samples(samples)
    lines = corpus.read_lines(matches)
    phrases, counts, phrase_samples = [], [], []
    for candidate, group in zip(candidates, groups, strict=True):
        if lines[group] and (
            tokens := _complete_phrase(corpus, lines[group], candidate.pair_count)
        ):
            matcher = create_phrase_matcher(corpus, tokens)
            spans = dict(zip(corpus.blocks, map(matcher, corpus.blocks), strict=True))
            phrases.append((tokens, candidate))
            counts.append(sum(len(starts) for starts, _ in spans.values()))
            word_ids = [word_id for word_id in map(lexicon.find_id, tokens) if word_id is not None]
            phrase_samples.append((word_ids, corpus.sample_matches(spans.__getitem__, SAMPLE_SIZE)))
    cosines = scorer.score_phrases(phrase_samples) if scorer else [math.nan] * len(phrases)
    for (tokens, candidate), count, cosine in zip(phrases, counts, cosines, strict=True):
        if not count:
            continue
        frequencies = corpus.frequencies[[candidate.first_id, candidate.last_id]]
        # Other inflections of a word can have their own term, so `count` may exceed its frequency.
        association = float(compute_log_dice(np.array(count), *np.maximum(frequencies, count)))
        compositionality = None if math.isnan(cosine) else cosine
        score = float(compute_salience(np.array(association), np.array(count)))
        score += 0 if compositionality is None else _OPACITY_WEIGHT * (1 - max(compositionality, 0))
        phrase = " ".join(tokens)
        yield Expression(phrase, count, association, compositionality, score, candidate.is_name)


def _complete_phrase(corpus: Corpus, lines: Sequence[ConcordanceLine], count: int) -> list[str]:
    """Return the usual spelling of a pair's ``count`` matches, with the rest of its expression.

    The result is empty for a part of a longer formula, such as a sentence of a template.
    """
    sides = [line.left.split()[::-1] for line in lines], [line.right.split() for line in lines]
    words = (token.lower() for side in sides for tokens in side for token in tokens)
    commonest_words = dict(Counter(filter(str.isalpha, words)).most_common(1))
    left_tokens, right_tokens = (_find_extension(corpus, side, count) for side in sides)
    extensions, is_ignored = (left_tokens, right_tokens), corpus.stored.lexicon.is_ignored
    # Fixed stop words at both ends belong to a template, and the commonest word is an article.
    is_template = all(tokens and is_ignored(tokens[-1]) for tokens in extensions)
    for tokens in extensions:
        while tokens and is_ignored(tokens[-1]):
            if not is_template and tokens[-1].lower() not in commonest_words:
                break
            tokens.pop()
    spelling = Counter(line.match for line in lines).most_common(1)[0][0]
    tokens = [*reversed(left_tokens), *spelling.split(), *right_tokens]
    return tokens if len(tokens) <= _MAX_PHRASE_TOKENS else []


def _find_extension(corpus: Corpus, contexts: list[list[str]], count: int) -> list[str]:
    """Return the words that nearly always begin ``contexts``, and belong to the expression."""
    lexicon, extension = corpus.stored.lexicon, []
    stop_words: list[str] = []
    for token in _iterate_shared_prefix(contexts):
        word_id = lexicon.find_id(token)
        if lexicon.is_ignored(token):
            stop_words.append(token)
        elif word_id is None or count >= _MIN_BOUND_FRACTION * corpus.frequencies[word_id]:
            extension += [*stop_words, token]
            stop_words = []
        else:
            # A word that mostly occurs elsewhere is part of a template around the expression.
            return extension
    return extension + stop_words


def _iterate_shared_prefix(sequences: list[list[str]]) -> Iterator[str]:
    """Yield the words with which ``_FRAGMENT_FRACTION`` of ``sequences`` begin, in any case."""
    min_count = _FRAGMENT_FRACTION * len(sequences)
    while first_tokens := Counter(tokens[0] for tokens in sequences if tokens):
        token = first_tokens.most_common(1)[0][0]
        sequences = [s[1:] for s in sequences if s and s[0].lower() == token.lower()]
        if len(sequences) < min_count or not any(map(str.isalpha, token)):
            return
        yield token

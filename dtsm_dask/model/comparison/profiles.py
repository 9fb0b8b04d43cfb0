"""A word's nearest neighbours and top collocates in each of two models, side by side."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from dtsm_dask.errors import UnknownWordError
from dtsm_dask.model.comparison.change import get_comparable_spaces
from dtsm_dask.model.model import Model
from dtsm_dask.model.ranking import validate_result_count
from dtsm_dask.model.senses.space import SenseSpace
from dtsm_dask.progress import log_message

_SIDES = ("a", "b")
_WINDOW_RELATIONS = ("left", "right")


class ProfileEntry(NamedTuple):
    """A top word of the model ``side``. A score is None if that model has none for the word."""

    kind: str
    side: str
    word: str
    score_a: float | None
    score_b: float | None


def list_profile_entries(models: Sequence[Model], word: str, topn: int) -> list[ProfileEntry]:
    """Return the ``topn`` neighbours of ``word`` in each of two models, and then its collocates."""
    topn, cosines = validate_result_count(topn), []
    for side, space in zip(_SIDES, get_comparable_spaces(models), strict=True):
        try:
            cosines.append(_score_neighbours(space, word))
        except UnknownWordError:
            raise UnknownWordError(word, (), f"is not in the vocabulary of model {side}") from None
    log_dice = [
        _score_collocates(model, word, side) for side, model in zip(_SIDES, models, strict=True)
    ]
    return [
        *_iterate_top_words("neighbour", cosines, topn),
        *_iterate_top_words("collocate", log_dice, topn),
    ]


def _score_neighbours(space: SenseSpace, word: str) -> dict[str, float]:
    word_id = space.representation.require_vector(space.lexicon.get_id(word))
    cosines = (space.vectors @ space.vectors[word_id]).clip(-1, 1)
    word_ids = np.setdiff1d(np.flatnonzero(space.vectors.any(axis=1)), word_id)
    words = (space.lexicon.words[other_id] for other_id in word_ids.tolist())
    return dict(zip(words, cosines[word_ids].tolist(), strict=True))


def _score_collocates(model: Model, word: str, side: str) -> dict[str, float]:
    """Return each collocate's higher logDice of the two sides, which need no parses."""
    if not model.disambiguator.space.has_corpus:
        log_message(f"Model {side} is a bundle, which has no corpus, so it has no collocates.")
        return {}
    scores: dict[str, float] = {}
    for relation in _WINDOW_RELATIONS:
        for row in model.lexicography.list_collocations(word, relation, len(model)):
            scores[row.collocate] = max(row.log_dice, scores.get(row.collocate, row.log_dice))
    return scores


def _iterate_top_words(
    kind: str, scores: Sequence[dict[str, float]], count: int
) -> Iterator[ProfileEntry]:
    first_scores, second_scores = scores
    for side, side_scores in zip(_SIDES, scores, strict=True):
        for word in nlargest(count, side_scores, key=side_scores.__getitem__):
            yield ProfileEntry(kind, side, word, first_scores.get(word), second_scores.get(word))

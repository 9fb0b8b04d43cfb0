"""The option ``on_unknown``: what a query does with a word that the model cannot represent."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, get_args

import numpy as np

from dtsm_dask.errors import NoRepresentationError, QueryError, UnknownWordError
from dtsm_dask.model.lexicon import Lexicon, is_exact_word, split_phrase
from dtsm_dask.utils.arrays import FloatArray

type UnknownPolicy = Literal["raise", "skip", "nan"]

UNKNOWN_POLICIES: tuple[str, ...] = get_args(UnknownPolicy.__value__)


def get_suppressed_errors(on_unknown: UnknownPolicy) -> tuple[type[Exception], ...]:
    """Validate ``on_unknown``, and return the errors that it turns into a missing result."""
    if on_unknown not in UNKNOWN_POLICIES:
        raise QueryError(
            f"`on_unknown` must be one of {', '.join(UNKNOWN_POLICIES)}, not {on_unknown!r}."
        )
    return () if on_unknown == "raise" else (UnknownWordError, NoRepresentationError)


def score_triples(
    score_triple: Callable[..., float],
    triples: Iterable[Sequence[str | None]],
    lexicon: Lexicon,
    on_unknown: UnknownPolicy,
) -> FloatArray:
    """Return ``score_triple(*triple)`` for each triple, or NaN as ``on_unknown`` allows."""
    suppressed_errors = get_suppressed_errors(on_unknown)
    scores = []
    for triple in triples:
        if isinstance(triple, str) or len(triple) not in (2, 3):
            raise QueryError(f"Each triple must be a sequence of three words, not {triple!r}.")
        try:
            slots = triple
            if on_unknown == "skip":
                slots = [_remove_unknown_words(lexicon, slot) for slot in triple]
            scores.append(score_triple(*slots))
        except suppressed_errors:
            scores.append(math.nan)
    return np.array(scores, float)


def _remove_unknown_words(lexicon: Lexicon, slot: Any) -> Any:
    """Return ``slot`` without its unknown words. It is unchanged if none would remain."""
    if not isinstance(slot, str) or is_exact_word(slot) or lexicon.find_id(slot) is not None:
        return slot
    words = [
        word
        for word in split_phrase(slot)
        if lexicon.find_id(word) is not None or lexicon.is_ignored(word)
    ]
    return " ".join(words) or slot

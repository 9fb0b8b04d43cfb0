"""Signed sums of words, phrases and vectors, such as ``king - man + woman``."""

import re
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from dtsm_dask.errors import NoRepresentationError, QueryError
from dtsm_dask.model.lexicon import Lexicon, Phrase, is_exact_word, split_phrase
from dtsm_dask.model.metrics import Metric
from dtsm_dask.model.parsed_query import ParseOptions
from dtsm_dask.model.ranking import select_top_k, validate_result_count
from dtsm_dask.model.representations.base import Representation
from dtsm_dask.model.unknown_policy import UnknownPolicy, get_suppressed_errors
from dtsm_dask.utils.arrays import FloatArray, normalise_rows

type Key = str | FloatArray
type Keys = Key | Iterable[Key | tuple[Key, float]]
"""A word, a phrase or a vector; or several, each optionally paired with a weight."""

# Word processors replace a typed minus by an en dash.
SIGNS = frozendict({"+": 1.0, "-": -1.0, "−": -1.0, "–": -1.0})
# A sign before a word, or a plus between two words. A hyphen inside a word is not a sign.
_ATTACHED_SIGN = re.compile(r"(^[-−–+](?=[^\W\d]|=)|(?<=\w)[+−](?=[^\W\d]))")


class Summand(NamedTuple):
    key: Key
    weight: float


def split_signs(lexicon: Lexicon, words: Iterable[str]) -> list[str]:
    """Return ``words`` with each sign as a separate element. Vocabulary entries are not split."""
    tokens: list[str] = []
    for word in words:
        parts = _ATTACHED_SIGN.split(word)
        is_whole = len(parts) == 1 or is_exact_word(word) or lexicon.is_entry(word)
        tokens += [word] if is_whole else filter(None, parts)
    return tokens


def parse_expression(tokens: Sequence[str]) -> list[Summand]:
    """Return the phrases between the signs in ``tokens``, with the weights 1 and -1."""
    groups: list[tuple[float, list[str]]] = [] if tokens[0] in SIGNS else [(1.0, [])]
    for token in tokens:
        if token in SIGNS:
            groups.append((SIGNS[token], []))
        else:
            groups[-1][1].append(token)
    if not all(words for _, words in groups):
        raise QueryError(f"Each sign in {' '.join(tokens)!r} must be followed by a word.")
    return [Summand(" ".join(words), weight) for weight, words in groups]


def find_summands(lexicon: Lexicon, phrase: Any) -> list[Summand] | None:
    """Return the summands if ``phrase`` is an expression or contains vectors, and otherwise None.

    In a text of which some part has several words, a minus is a dash unless there is also a plus.
    """
    if isinstance(phrase, np.ndarray) and phrase.dtype.kind in "fiu":
        return list_summands(phrase, 1)
    if isinstance(phrase, list | tuple) and any(isinstance(k, np.ndarray | tuple) for k in phrase):
        return list_summands(phrase, 1)
    if not isinstance(phrase, str) or phrase.isalpha() or not phrase.strip():
        return None
    tokens = split_signs(lexicon, split_phrase(phrase))
    is_sign = [token in SIGNS for token in tokens]
    if not any(is_sign[1:-1]) or all(is_sign):
        return None
    has_phrase = any(not (is_sign[i] or is_sign[i + 1]) for i in range(len(tokens) - 1))
    return None if has_phrase and "+" not in tokens else parse_expression(tokens)


def list_summands(keys: Keys | None, weight: float) -> list[Summand]:
    """Interpret ``positive`` or ``negative``. As in gensim, a given weight replaces ``weight``."""
    if keys is None:
        return []
    is_vector = isinstance(keys, np.ndarray) and keys.ndim == 1 and keys.dtype.kind in "fiu"
    items: Any = [keys] if is_vector or isinstance(keys, str) else keys
    summands = []
    for item in items if isinstance(items, Iterable) else [items]:
        match item:
            case str() | np.ndarray():
                summands.append(Summand(item, weight))
            case (str() | np.ndarray() as key, Real() as item_weight):
                summands.append(Summand(key, float(item_weight)))
            case _:
                raise QueryError(
                    f"Expected a word, a NumPy vector or (word, weight), but got {item!r:.200}."
                )
    return summands


def rank_by_sum(
    representation: Representation,
    summands: Sequence[Summand],
    count: int,
    metric: Metric,
    on_unknown: UnknownPolicy,
) -> list[tuple[str, float]]:
    """Return the words nearest to the weighted sum (3CosAdd), excluding the summands' words."""
    validate_result_count(count)
    if not summands:
        raise QueryError("Pass a phrase, a vector, `positive` or `negative`.")
    suppressed_errors = get_suppressed_errors(on_unknown)
    vectors = representation.entrywise_vectors if metric.is_entrywise else None
    vectors = vectors or representation.word_vectors
    options = ParseOptions("all", is_usable=vectors.has_vector if on_unknown == "skip" else None)
    terms: list[FloatArray] = []
    input_ids: list[int] = []

    def compute_unit_vector(phrase: Phrase) -> FloatArray:
        word_ids = representation.parse_phrases([phrase], options)[0].require_words().word_ids
        rows = [vectors.get_vector(representation.require_vector(i)) for i in word_ids]
        input_ids.extend(word_ids)
        return normalise_rows(normalise_rows(np.array(rows)).sum(axis=0))

    for key, weight in summands:
        try:
            if isinstance(key, str):
                terms.append(weight * compute_unit_vector(key))
            else:
                terms.append(weight * _validate_vector(key, len(vectors.get_vector(0))))
        except suppressed_errors:
            if on_unknown == "nan":
                return []
    if not terms:
        return []
    total = np.sum(terms, axis=0)
    if not np.isfinite(total).all():
        raise QueryError("The vectors and weights of the query contain NaN or infinity.")
    # The sum `a + b - a - b` leaves rounding errors, whose direction is arbitrary.
    if np.abs(total).max() <= 1e-9 * np.abs(terms).max():
        if suppressed_errors:
            return []
        raise NoRepresentationError("The query sums to the zero vector, which has no neighbours.")
    scores = vectors.score_vocabulary(total, metric)
    return select_top_k(scores, representation.lexicon.words, count, input_ids)


def _validate_vector(vector: FloatArray, dimension_count: int) -> FloatArray:
    if vector.shape != (dimension_count,) or vector.dtype.kind not in "fiu":
        raise QueryError(
            f"A vector must have {dimension_count} numbers, but this one has shape {vector.shape} "
            f"and dtype {vector.dtype}."
        )
    return vector.astype(np.float64)

"""The discount for two phrases that give similar words opposite roles.

An *arc* is an ordered pair of a phrase's words, and its direction is the difference of their
vectors. The directions of a pair and of its reversal have the cosine -1, however similar the two
words are, so "dog chase cat" is discounted as much as "man eat soup" is.
"""

from itertools import pairwise

import numpy as np

from dtsm_dask.model.parsed_query import ParsedQuery
from dtsm_dask.utils.arrays import FloatArray, IntArray

# The penalties for an exact reversal of a subject and its object, of a subject and another
# complement, and of any other arc.
_ARGUMENT_PENALTY, _COMPLEMENT_PENALTY, _ARC_PENALTY = 0.75, 0.5, 0.25
# In phrases with more words than this, the penalty is inversely proportional to the word count.
_MAX_UNDILUTED_WORD_COUNT = 3
_MIN_SQUARED_LENGTH = 1e-4


def compute_reversal_discount(
    first: ParsedQuery,
    second: ParsedQuery,
    cosines: FloatArray,
    first_cosines: FloatArray,
    second_cosines: FloatArray,
) -> float:
    """Return a factor up to 1, which is 1 if no arc of one phrase opposes an arc of the other.

    ``cosines`` compares the words of ``first`` with those of ``second``. ``first_cosines`` and
    ``second_cosines`` compare the words within each phrase.
    """
    first_arcs, second_arcs = _list_arcs(first), _list_arcs(second)
    if not first_arcs or not second_arcs:
        return 1.0
    first_starts, first_ends, first_lengths = _measure_arcs(first_arcs, first_cosines)
    second_starts, second_ends, second_lengths = _measure_arcs(second_arcs, second_cosines)
    differences = cosines[first_starts] - cosines[first_ends]
    products = differences[:, second_starts] - differences[:, second_ends]
    arc_cosines = products / (first_lengths[:, None] * second_lengths)
    first_penalties = np.array([*first_arcs.values()])[:, None]
    second_penalties = np.array([*second_arcs.values()])
    # An arc is not reversed to the extent that the other phrase also has it in the same direction,
    # with at least the same penalty.
    agreements = np.maximum(
        arc_cosines.max(1, keepdims=True, initial=0, where=second_penalties >= first_penalties),
        arc_cosines.max(0, initial=0, where=first_penalties >= second_penalties),
    )
    penalties = np.minimum(first_penalties, second_penalties)
    penalty = float((penalties * (-arc_cosines - agreements)).max())
    dilution = min(1, 2 * _MAX_UNDILUTED_WORD_COUNT / sum(cosines.shape))
    return 1 - dilution * max(penalty, 0)


def _list_arcs(query: ParsedQuery) -> dict[tuple[int, int], float]:
    """Return the penalty of each arc, keyed by its indices in ``query.words``."""
    arcs = dict.fromkeys(query.modifiers, _ARC_PENALTY)
    arcs |= dict.fromkeys(query.complements, _COMPLEMENT_PENALTY)
    head_modifiers = {head: modifier for modifier, head in query.modifiers}
    for subject, verb, object in query.events:
        if subject is not None and object is not None:
            arcs[subject, object] = _ARGUMENT_PENALTY
            # This arc distinguishes "big dog chase small cat" from "small dog chase big cat".
            if subject in head_modifiers and object in head_modifiers:
                arcs[head_modifiers[subject], head_modifiers[object]] = _ARC_PENALTY
        elif subject is not None:
            arcs[subject, verb] = _ARC_PENALTY
        elif object is not None:
            arcs[verb, object] = _ARC_PENALTY
    word_count = len(query.words)
    if arcs or (query.is_tagged and len(query.tokens) > word_count):
        return arcs
    # Word order is the only evidence. Three words are taken as subject, verb and object.
    if word_count == 3:
        arcs[0, 2] = _ARGUMENT_PENALTY
    return arcs | dict.fromkeys(pairwise(range(word_count)), _ARC_PENALTY)


def _measure_arcs(
    arcs: dict[tuple[int, int], float], cosines: FloatArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the start indices, the end indices and the norms of the directions of ``arcs``."""
    starts, ends = np.array([*arcs]).T
    return starts, ends, np.sqrt(np.maximum(2 - 2 * cosines[starts, ends], _MIN_SQUARED_LENGTH))

"""Convert the events of a token table from token indices to word ids."""

import numpy as np
import pyarrow as pa

from dtsm_dask.language.pos_tags import PARTS_OF_SPEECH
from dtsm_dask.language.profiles import load_language_profile
from dtsm_dask.store.events import ABSENT_ID, OTHER_ID, PERSON_ID
from dtsm_dask.syntax.events import Events
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.utils.arrow import is_in
from dtsm_dask.vocabulary.terms import TermSequence, TokenRole
from dtsm_dask.vocabulary.vocabulary import Vocabulary

_NOUN_INDICES = [PARTS_OF_SPEECH.index(name) for name in ("noun", "proper-noun")]
_MIN_NAME_RATIO = 19


def encode_events(
    events: Events, sequence: TermSequence, vocabulary: Vocabulary, language: str
) -> pa.Table:
    """Return the ``subject``, ``verb`` and ``object`` of each occurrence, sorted by verb.

    Events are dropped if their verb is not a target, or if they have no argument. The id of an
    argument that is a proper noun is increased by the size of ``vocabulary``.
    """
    type_ids = vocabulary.get_type_ids(sequence)
    is_target = (type_ids >= 0) & vocabulary.is_target[np.maximum(type_ids, 0)]
    type_ids = np.where(is_target, type_ids, OTHER_ID).astype(np.int32)
    verbs = type_ids[sequence.tokens[events.verb]]

    is_name = is_target & (sequence.pos == PARTS_OF_SPEECH.index("proper-noun"))
    type_ids[is_name] += len(vocabulary.label)
    pronouns = load_language_profile(language).person_pronouns
    is_pronoun = is_in(sequence.form, {*pronouns, *map(str.capitalize, pronouns)})
    type_ids[is_pronoun & ~np.isin(sequence.pos, _NOUN_INDICES)] = PERSON_ID

    def encode_arguments(positions: IntArray) -> IntArray:
        starts = _find_phrase_starts(sequence, positions)
        # The object of a listed phrase such as "kick the bucket" is part of the verb's term.
        is_absent = (positions < 0) | (starts == events.verb)
        return np.where(is_absent, np.int32(ABSENT_ID), type_ids[sequence.tokens[starts]])

    subjects, objects = encode_arguments(events.subject), encode_arguments(events.object)
    rows = np.flatnonzero((verbs >= 0) & ((subjects != ABSENT_ID) | (objects != ABSENT_ID)))
    rows = rows[np.argsort(verbs[rows])]
    return pa.table({"subject": subjects[rows], "verb": verbs[rows], "object": objects[rows]})


def find_names(argument_counts: IntArray) -> BoolArray:
    """Mask the words that are nearly always proper nouns, given a count per encoded argument."""
    common_counts, name_counts = argument_counts.reshape(2, -1)
    return np.asarray(name_counts > _MIN_NAME_RATIO * common_counts)


def decode_arguments(arguments: IntArray, is_name: BoolArray) -> IntArray:
    """Return word ids. A name that is spelt like a common noun, such as Stone, is ``OTHER_ID``."""
    word_ids = arguments.copy()
    rows = np.flatnonzero(arguments >= len(is_name))
    name_ids = arguments[rows] - len(is_name)
    word_ids[rows] = np.where(is_name[name_ids], name_ids, OTHER_ID)
    return word_ids


def _find_phrase_starts(sequence: TermSequence, positions: IntArray) -> IntArray:
    """Move each position inside a phrase to the first token, which carries the phrase's term."""
    starts = np.maximum(positions, 0)
    pending = np.arange(len(starts))
    while len(pending):
        is_inside = sequence.role[sequence.tokens[starts[pending]]] == TokenRole.INSIDE_PHRASE
        pending = pending[is_inside & (starts[pending] > 0)]
        starts[pending] -= 1
    return starts

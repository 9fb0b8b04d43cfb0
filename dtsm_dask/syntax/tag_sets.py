"""Convert a corpus's own tags (Penn, TreeTagger, CLAWS5, CLAWS7 or Universal) to ``tags``."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import tags as t
from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.utils.arrow import is_in

_PUNCTUATION = t.COMMA | t.PERIOD | t.COLON | t.QUOTE | t.LEFT_BRACKET | t.RIGHT_BRACKET
_COARSE_NAMES = ("NOUN", "SUBST", "VERB", "AUX", "PRON", "DET", "ADP", "ADV", "SCONJ")
# For the names that are not Penn tags. The first matching pattern applies. A value with several
# bits is a set of candidates, from which the form selects.
_TAG_PATTERNS = (
    (r"NOUN|SUBST", t.COMMON_NOUN),
    (r"VERB|AUX", t.VERB),
    (r"PRON", t.PRP | t.PRP_POSSESSIVE | t.RELATIVE | t.WP_POSSESSIVE | t.DT | t.EX),
    (r"DET", t.DT | t.WDT),
    (r"ART|D[ABDT]\w*(?<!Q)(?<!GE)|AT[01]?", t.DT),
    (r"PART", t.RB | t.TO | t.POS),
    (r"ADP|PREP|SCONJ|PRF|I[FIOW]\d*|IN/THAT|CJ[ST]|CS\w*", t.PREPOSITION),
    (r"ADV", t.RB | t.WRB),
    (r"PUNCT|PU[NQLR]|STOP|SENT|Y\w+|NFP", _PUNCTUATION | t.SYM | t.CURRENCY),
    (r"PROPN|NP[S012]?|NP[DM]\d|NNB", t.NNP),
    (r"NUM|CRD|M[CF]\w*", t.CD),
    (r"N\w*2", t.NNS),
    (r"N\w+|PNI|PN1?|ZZ\d|UNC", t.NN),
    (r"PP\$|DPS|APPGE", t.PRP_POSSESSIVE),
    (r"PNQ\w?", t.WP),
    (r"DDQGE", t.WP_POSSESSIVE),
    (r"DTQ|DDQV?", t.WDT | t.WP_POSSESSIVE),
    (r"PP\w*|PN[PX]\d?", t.PRP),
    (r"VM[0K]?", t.MD),
    (r"V[BDHV]Z", t.VBZ),
    (r"V[BDHV]D[RZ]?", t.VBD),
    (r"V[BDHV]NK?", t.VBN),
    (r"V[BDHV]GK?", t.VBG),
    (r"V[BDHV][B0PMR]", t.VBP),
    (r"V[BDHV]I?", t.VB),
    (r"ADJ|AJ\w|J[JK]\w?|ORD", t.JJ),
    (r"AVP|RPK", t.RP),
    (r"AVQ|R[GR]QV?", t.WRB),
    (r"AV0|XX0?|R\w+", t.RB),
    (r"CCONJ|CONJ|CJC|CCB", t.CC),
    (r"TO0", t.TO),
    (r"EX0", t.EX),
    (r"GE", t.POS),
    (r"ITJ|INTJ", t.UH),
)


def convert_tags(
    types: pa.Table, lexicon_tags: IntArray, lexicon_features: IntArray
) -> tuple[IntArray, IntArray]:
    """Return the tag and the features of each of ``types``.

    A fine tag is final. A coarse tag restricts the readings from which the tagger chooses.
    ``lexicon_tags`` and ``lexicon_features`` come from ``look_up_forms``.
    """
    fine_tags, coarse_tags = _convert_column(types["tag"]), _convert_column(types["pos"])
    candidates = np.where(fine_tags, fine_tags, coarse_tags)
    is_final = (fine_tags != 0) & ~is_in(types["tag"], _COARSE_NAMES)

    # PRP is a pronoun in Penn and a preposition in CLAWS5. MD is an ordinal in CLAWS7.
    is_preposition = lexicon_tags & (t.PREPOSITION | t.RP | t.RB | t.JJ | t.VBG | t.VBN) != 0
    is_preposition |= coarse_tags == t.PREPOSITION
    candidates[(candidates == t.PRP) & is_preposition] = t.PREPOSITION
    candidates[(candidates == t.MD) & (lexicon_tags & (t.ADJECTIVE | t.RB) != 0)] = t.JJ
    # The lexicon's tag if it is a candidate, or else the lowest bit.
    tags = np.where(lexicon_tags & candidates, lexicon_tags, candidates & -candidates)
    is_punctuation = (lexicon_tags & _PUNCTUATION != 0) & (tags & (t.POS | t.HYPH) == 0)
    tags = np.where(is_punctuation | (candidates == 0), lexicon_tags, tags)
    tags[(candidates & t.SYM != 0) & (lexicon_tags & candidates == 0) & ~is_punctuation] = t.SYM

    features = lexicon_features & ~f.CAN_BE_NAME
    is_verb = tags & t.VERB != 0
    is_unresolved = (candidates == t.VERB) & (lexicon_tags & t.VERB == 0)
    for reading, tag in (
        (f.CAN_BE_VBZ | f.CLITIC_S, t.VBZ),
        (f.CAN_BE_VBG, t.VBG),
        (f.CAN_BE_VBD, t.VBD),
    ):
        tags[is_unresolved & (features & reading != 0)] = tag
    features &= np.where(is_verb, ~f.CAN_BE_NOUN, ~(f.READINGS | f.AUXILIARY))
    features[tags & (t.NOUN | t.VERB) != 0] &= ~(f.MINE | f.MODAL_NOUN | f.PARTICLE | f.LIKE)
    features[tags == t.NNP] &= f.TIME
    features[is_final] |= f.HAS_FINAL_TAG
    return tags, np.where(candidates, features, lexicon_features)


def _convert_column(names: pa.ChunkedArray) -> IntArray:
    encoded_names = pc.fill_null(names, "").combine_chunks().dictionary_encode()
    tags = [_convert_name(name.upper()) for name in encoded_names.dictionary.to_pylist()]
    return np.array(tags, np.int64)[encoded_names.indices.to_numpy()]


@lru_cache(maxsize=10_000)
def _convert_name(name: str) -> int:
    """Return the candidate tags for the upper-case tag ``name``, or 0 if it is unknown."""
    # The BNC lists two tags for ambiguous words, the more likely first.
    name = name if name in t.PENN_TAGS else name.partition("-")[0]
    if name in t.PENN_TAGS:
        return t.PENN_TAGS[name]
    return next((tags for pattern, tags in _TAG_PATTERNS if re.fullmatch(pattern, name)), 0)

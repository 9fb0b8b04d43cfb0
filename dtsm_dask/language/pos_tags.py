"""Map the common tag sets to one coarse set of parts of speech.

They are Penn, TreeTagger, Brown, CLAWS, STTS, EAGLES, MULTEXT-East, Prague and Universal.
"""

import re
from functools import lru_cache

# The first matching pattern applies. PRP and PRF are omitted: they are pronouns in Penn and STTS,
# and the BNC, where they are prepositions, also provides the coarse tag PREP.
_TAG_PATTERNS = frozendict(
    {
        "number": r"NUM|CD|CRD|ORD|CARD|MC\w*",
        "proper-noun": r"PROPN|NP[S012]?\$?|NP0\w+|NNPS?|NE",
        "noun": r"NOUN|SUBST|N(?!UM)[\w$]*",
        "verb": r"VERB|AUX|MD|V\w*|BE[DGMNRZ]*|HV[DGNZ]?|DO[DZ]?",
        "adjective": r"ADJ\w?|JJ\w?|JK|AJ\w|A[QO]0\w*",
        "adverb": r"ADV|RB\w?|WRB|AV\w|R[AEGLRT]\w*",
        "preposition": r"ADP|PREP|IN|APP(R|RART|O)|APZR|I[FIOW]\d*|SP(S00)?",
        "other": r"(?s).*",
    }
)
# Positional tags, which are case-sensitive: MULTEXT-East (Afpmsn) and Prague (AAIS1----1A----).
_POSITIONAL_PATTERNS = frozendict(
    {
        "number": r"M([cdlmor-][a-z-]*)?|C\S{10}[-1-9]{4}",
        "proper-noun": r"Np[a-z-]*",
        "adjective": r"A([afgops-][a-z-]*)?|A\S{10}[-1-9]{4}",
        "adverb": r"R([cgprs-][a-z-]*)?|D\S{10}[-1-9]{4}",
        "preposition": r"S([adgilnpt-][a-z-]*)?|R\S{10}[-1-9]{4}",
    }
)
_POS_ABBREVIATIONS = frozendict(n="noun", v="verb", j="adjective", a="adjective", r="adverb")
_COARSE_TAG_NAMES = frozenset({"propn", "adj", "adv", "adp", "prep", "num", "subst"})

PARTS_OF_SPEECH = tuple(_TAG_PATTERNS)
POS_SUFFIXES = frozendict(
    dict.fromkeys(PARTS_OF_SPEECH, "x")
    | {"noun": "n", "proper-noun": "n", "verb": "v", "adjective": "j", "adverb": "r"}
)
"""The suffix of ``lemma-pos`` terms, as in ``dog-n``, for each part of speech."""


@lru_cache(maxsize=10_000)
def classify_tag(tag: str, pos: str) -> str:
    """Return the part of speech for the fine ``tag`` and the coarse ``pos``; either may be "".

    ``pos`` takes precedence unless it is empty, a single letter from A to W, or the BNC's SUBST,
    which does not distinguish proper nouns.
    """
    is_fine = _get_first_tag(tag) and re.fullmatch("[A-W]?|SUBST", _get_first_tag(pos))
    selected_tag = tag if is_fine else pos
    for name, pattern in _POSITIONAL_PATTERNS.items():
        if re.fullmatch(pattern, selected_tag):
            return name
    first_tag = _get_first_tag(selected_tag)
    return next(name for name, pattern in _TAG_PATTERNS.items() if re.fullmatch(pattern, first_tag))


def parse_part_of_speech(name: str) -> str | None:
    """Return the part of speech for input such as "noun", "nouns", "n" or "ADJ", or ``None``."""
    name = name.strip().lower()
    for candidate in (name, name.removesuffix("s"), _POS_ABBREVIATIONS.get(name)):
        if candidate in PARTS_OF_SPEECH:
            return candidate
    return classify_tag(name, "") if name in _COARSE_TAG_NAMES else None


def _get_first_tag(value: str) -> str:
    """Return the first of the alternatives in ``value``, in upper case and without features."""
    return re.split(r"[-;|/.:+*]", value.upper())[0]

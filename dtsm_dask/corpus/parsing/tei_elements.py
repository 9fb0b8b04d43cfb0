"""The roles of TEI elements, which the readers of tagged and of untagged TEI share."""

from collections.abc import Sequence

SENTENCE_ELEMENTS = frozenset(
    {"text", "div", "head", "p", "ab", "s", "u", "sp", "lg", "l", "item", "label", "cell"}
    | {"opener", "closer", "salute", "signed", "dateline", "byline", "trailer"}
)
"""Each start tag and end tag of these elements ends a sentence."""

SKIPPED_ELEMENTS = frozenset(
    {"teiHeader", "standOff", "facsimile", "sourceDoc", "fs", "spanGrp", "interpGrp", "index"}
    | {"titlePage", "castList", "listBibl", "listPerson", "listPlace", "listOrg", "listWit"}
    | {"note", "fw", "speaker", "stage", "desc", "figure", "formula", "bibl"}
    | {"del", "surplus", "metamark", "wit", "witDetail"}
)
"""Metadata, paratext and deletions. The surrounding sentence continues across them."""

CHOICE_ELEMENTS = frozenset({"choice", "app", "rdgGrp"})
"""The children of these elements are alternative readings."""

_ORIGINAL_READINGS = ("sic", "orig", "abbr", "am", "rdg")


def select_reading(readings: Sequence[tuple[str, bool]]) -> int | None:
    """Return the index of the editor's reading, or None if all ``readings`` are empty.

    Each reading is an element's name, and whether it has any words.
    """
    # An empty <lem> states that the edited text omits the words of the other witnesses.
    candidates = [
        (name != "lem", name in _ORIGINAL_READINGS, index)
        for index, (name, has_words) in enumerate(readings)
        if has_words or name == "lem"
    ]
    return min(candidates)[-1] if candidates else None

"""Features of ``<w>`` elements in TEI that the BNC does not use."""

import re
from dataclasses import dataclass, field

from lxml import etree

from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.corpus.parsing.tei_elements import CHOICE_ELEMENTS, SKIPPED_ELEMENTS, select_reading
from dtsm_dask.corpus.parsing.xml_attributes import NAMESPACE_PREFIX
from dtsm_dask.corpus.parsing.xml_segments import split_at_tags
from dtsm_dask.utils.arrays import BoolArray
from dtsm_dask.utils.arrow import match_pattern

_FILTERED_ELEMENTS = SKIPPED_ELEMENTS | CHOICE_ELEMENTS
_FILTERED_TAG = rf"</?{NAMESPACE_PREFIX}(?:{'|'.join(sorted(_FILTERED_ELEMENTS))})[\s/>]"
_TAG = re.compile(
    rf"""<(?P<end>/)?{NAMESPACE_PREFIX}(?P<name>[\w.-]+)(?:[^>"']|"[^"]*"|'[^']*')*?(?P<empty>/)?>"""
)
_UNIVERSAL_TAG = re.compile(r"\bUPosTag=(\w+)", re.IGNORECASE)
# A pointer to a morphosyntactic description, such as `mte:Ncmsn` or `#Ncmsn`.
_TAG_POINTER = re.compile(r"(?:#|\w+:)([A-Z][\w-]*)")


@dataclass
class _Element:
    """An open element: its name, the position of its start tag, and its closed children."""

    name: str
    start: int
    children: list[tuple[str, int, int]] = field(default_factory=list)


def drop_skipped_words(segments: EncodedSegments, is_word: BoolArray) -> None:
    """Drop the content of ``SKIPPED_ELEMENTS``, and all but one child of ``CHOICE_ELEMENTS``.

    Its entries in ``segments.codes`` are overwritten in place with the code of the start tag.
    ``is_word`` is a mask over ``segments.distinct``.
    """
    codes = segments.codes
    resume_position = 0
    for start in segments.find_positions(match_pattern(segments.distinct, f"^{_FILTERED_TAG}")):
        if start < resume_position:
            continue
        stack: list[_Element] = []
        for position in range(start, len(codes)):
            code = codes[position]
            tag = None if is_word[code] else _TAG.match(segments.distinct[code].as_py())
            if tag and not tag["end"]:
                stack.append(_Element(tag["name"], position))
            if tag and stack and (tag["end"] or tag["empty"]):
                element = stack.pop()
                _drop_content(element, position + 1, segments, is_word)
                if stack:
                    stack[-1].children.append((element.name, element.start, position + 1))
            if not stack:
                resume_position = position + 1
                break


def find_filtered_ranges(data: bytes) -> list[tuple[int, int]]:
    """Return the byte range of each outermost element that ``drop_skipped_words`` may change.

    The range of an unclosed element ends after ``len(data)``.
    """
    segments = EncodedSegments.from_offsets(data, split_at_tags(data)[0])
    # The data may not be valid UTF-8 yet.
    tags = segments.distinct.view("binary")
    positions = segments.find_positions(match_pattern(tags, f"^{_FILTERED_TAG}"))
    ranges, depth, start = [], 0, 0
    texts = tags.take(segments.codes[positions]).to_pylist()
    for offset, text in zip(segments.offsets[positions].tolist(), texts, strict=True):
        if not (tag := _TAG.match(text.decode(errors="replace"))) or tag["empty"]:
            continue
        start = start if depth else offset
        depth = max(depth - 1, 0) if tag["end"] else depth + 1
        if not depth:
            ranges.append((start, offset))
    return [*ranges, (start, len(data) + 1)] if depth else ranges


def split_word(element: etree.Element) -> list[tuple[etree.Element, str]]:
    """Return the words of a word element with children, each with its form.

    A contraction, such as ``<w>du<w norm="de"/><w norm="le"/></w>``, yields its nested words.
    Skipped content is removed from ``element`` in place.
    """
    _remove_skipped_content(element)
    parts = element.findall("{*}w")
    forms = [_extract_text(part) or part.get("norm") or part.get("lemma") for part in parts]
    if parts and all(forms) and (not element.get("lemma") or all(p.get("lemma") for p in parts)):
        return list(zip(parts, forms, strict=True))
    return [(element, _extract_text(element))]


def parse_tags(msd: str | None, ana: str | None) -> tuple[str | None, str | None]:
    """Return the fine tag and the Universal tag in a word's ``msd`` and ``ana`` attributes."""
    universal_match = _UNIVERSAL_TAG.search(msd or "")
    pointer_match = _TAG_POINTER.match(ana or "")
    tag = msd if msd and "=" not in msd else pointer_match and pointer_match[1]
    return tag or None, universal_match[1] if universal_match else None


def _drop_content(
    element: _Element, stop: int, segments: EncodedSegments, is_word: BoolArray
) -> None:
    codes = segments.codes
    if element.name in SKIPPED_ELEMENTS:
        codes[element.start : stop] = codes[element.start]
    elif element.name in CHOICE_ELEMENTS:
        children = element.children
        readings = [(name, bool(is_word[codes[start:end]].any())) for name, start, end in children]
        selected_index = select_reading(readings)
        for index, (_, start, end) in enumerate(children):
            if index != selected_index:
                codes[start:end] = codes[element.start]


def _remove_skipped_content(element: etree.Element) -> None:
    etree.strip_elements(element, *(f"{{*}}{name}" for name in SKIPPED_ELEMENTS), with_tail=False)
    for choice in reversed(list(element.iter(*(f"{{*}}{name}" for name in CHOICE_ELEMENTS)))):
        children = list(choice.iterchildren("*"))
        readings = [
            (etree.QName(child).localname, bool(_extract_text(child))) for child in children
        ]
        index = select_reading(readings)
        text = "" if index is None else _extract_text(children[index])
        choice.clear(keep_tail=True)
        choice.text = text


def _extract_text(element: etree.Element) -> str:
    text = "".join(element.itertext())
    # `break="no"` marks a line or page break inside a word.
    has_internal_break = any(child.get("break") == "no" for child in element.iter("{*}lb", "{*}pb"))
    return "".join(text.split()) if has_internal_break else text.strip()

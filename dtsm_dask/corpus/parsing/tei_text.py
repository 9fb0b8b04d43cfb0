"""Extract the paragraphs of a TEI document from the events of a streaming parser."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from dtsm_dask.corpus.parsing.tei_elements import (
    CHOICE_ELEMENTS,
    SENTENCE_ELEMENTS,
    SKIPPED_ELEMENTS,
    select_reading,
)

# Markers in the extracted text. XML forbids these characters.
_PARAGRAPH_BREAK, _DOCUMENT_START, _LINE_BREAK, _WORD_INTERNAL_BREAK = "\0\1\2\3"
_BREAK_ELEMENTS = ("lb", "pb", "cb")
_ROOT_ELEMENTS = ("TEI", "TEI.2")
_NUMBERED_DIVISION = re.compile(r"div\d")
_JOINED_BREAK = re.compile("[-¬\xad]?[ \2]*\3[ \2\3]*|[¬\xad] ?\2[ \2]*")
_LINE_BREAKS = re.compile(" ?\2[ \2]*")


@dataclass(slots=True)
class _Element:
    """An open element. ``parts`` is its parent's list, unless its text may be discarded."""

    name: str
    parts: list[str]
    readings: list[tuple[str, str]] = field(default_factory=list)


class ParagraphCollector:
    """An lxml parser target that buffers the text until ``pop_paragraphs`` is called."""

    def __init__(self) -> None:
        self._stack = [_Element("", [])]
        self._root_attributes: dict[str, str] = {}
        self._documents: deque[dict[str, str]] = deque()
        self._pending_attributes: dict[str, str] | None = None

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        name, parent = tag.rpartition("}")[2], self._stack[-1]
        needs_buffer = (
            name in SKIPPED_ELEMENTS or name in CHOICE_ELEMENTS or parent.name in CHOICE_ELEMENTS
        )
        self._stack.append(element := _Element(name, [] if needs_buffer else parent.parts))
        if _is_paragraph(name, parent.name) or name == "gap":
            element.parts.append(_PARAGRAPH_BREAK)
        if name in _BREAK_ELEMENTS:
            is_internal = attributes.get("break") == "no"
            element.parts.append(_WORD_INTERNAL_BREAK if is_internal else _LINE_BREAK)
        elif name in ("w", "space"):
            element.parts.append(" ")
        elif name in _ROOT_ELEMENTS:
            self._root_attributes = _get_local_attributes(attributes)
        elif name == "text" and element.parts is self._stack[0].parts:
            self._documents.append(self._root_attributes | _get_local_attributes(attributes))
            element.parts.append(_DOCUMENT_START)

    def data(self, text: str) -> None:
        self._stack[-1].parts.append(text)

    def end(self, tag: str) -> None:
        element = self._stack.pop()
        name, parent = element.name, self._stack[-1]
        if name in SKIPPED_ELEMENTS:
            return
        if name in CHOICE_ELEMENTS:
            readings = element.readings
            index = select_reading([(child, bool(text.strip())) for child, text in readings])
            element.parts = [] if index is None else [readings[index][1]]
        elif _is_paragraph(name, parent.name):
            element.parts.append(_PARAGRAPH_BREAK)
        if parent.name in CHOICE_ELEMENTS:
            parent.readings.append((name, "".join(element.parts)))
        elif element.parts is not parent.parts:
            parent.parts += element.parts

    def close(self) -> None:
        self._stack[0].parts.append(_PARAGRAPH_BREAK)

    @property
    def buffered_size(self) -> int:
        """The number of characters that ``pop_paragraphs`` cannot return yet."""
        buffers = {id(element.parts): element.parts for element in self._stack}
        return sum(len(part) for parts in buffers.values() for part in parts)

    def pop_paragraphs(self) -> Iterator[tuple[str, dict[str, str] | None]]:
        """Yield each complete paragraph, with its document's attributes if it is the first.

        A newline in a paragraph is a line break of the source document.
        """
        parts = self._stack[0].parts
        *paragraphs, remainder = "".join(parts).split(_PARAGRAPH_BREAK)
        parts[:] = [remainder]
        for paragraph in paragraphs:
            if paragraph.startswith(_DOCUMENT_START):
                paragraph, self._pending_attributes = paragraph[1:], self._documents.popleft()
            text = " ".join(paragraph.split())
            if _LINE_BREAK in text or _WORD_INTERNAL_BREAK in text:
                text = _LINE_BREAKS.sub("\n", _JOINED_BREAK.sub("", text)).strip()
            if text:
                yield text, self._pending_attributes
                self._pending_attributes = None


def _is_paragraph(name: str, parent_name: str) -> bool:
    # Parliamentary corpora divide a speech into <seg> elements. Elsewhere, <seg> is inline.
    return (
        name in SENTENCE_ELEMENTS
        or (name == "seg" and parent_name == "u")
        or bool(_NUMBERED_DIVISION.fullmatch(name))
    )


def _get_local_attributes(attributes: Mapping[str, str]) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in attributes.items()}

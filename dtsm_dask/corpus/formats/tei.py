"""TEI whose words are not marked up. Paragraphs are converted to JSON Lines for parsing."""

import html.entities
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from lxml import etree

from dtsm_dask.corpus.formats.base import MAX_SENTENCE_BYTES, ParseError, ReadOptions
from dtsm_dask.corpus.formats.plain_text import PlainTextReader
from dtsm_dask.corpus.formats.records import RecordReader, TextRecord
from dtsm_dask.corpus.formats.xml_stream import create_parser, feed_parser, translate_syntax_errors
from dtsm_dask.corpus.parsing.tei_text import ParagraphCollector
from dtsm_dask.corpus.parsing.xml_attributes import NAMESPACE_PREFIX

_ROOT_TAG = re.compile(rf"<{NAMESPACE_PREFIX}(TEI|TEI\.2|teiCorpus)[\s>]")
_BODY_TAG = re.compile(rf"<{NAMESPACE_PREFIX}body[\s>]")
_HEADER = re.compile(rf"(?s)<{NAMESPACE_PREFIX}teiHeader(?!/).*?(teiHeader>|$)")
_TEXT_NODE = re.compile(rf"<(?!{NAMESPACE_PREFIX}(?:note|desc|stage|head)\b)[^<>]*>([^<]+)")
_ENTITY = re.compile(rb"&([A-Za-z][A-Za-z0-9]*;)")
# A sample with this many <w> tags counts as tagged without further checks.
_MIN_WORD_TAGS = 200
_MIN_BODY_CHARACTERS = 1 << 15
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class TeiReader(RecordReader):
    is_splittable = False
    has_line_numbers = False

    @staticmethod
    def detect_format(sample: str) -> bool:
        return _is_tei(sample) and not _has_marked_words(sample)

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        return cls(PlainTextReader(options.language, is_wrapped=True))

    def find_boundary(self, data: bytes, start: int) -> int | None:
        # `transform_chunks` moves the boundaries to the ends of paragraphs.
        return data.find(b">", start) + 1 or None

    def transform_chunks(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Convert each paragraph to a line with its text and any document attributes, as JSON."""
        collector = ParagraphCollector()
        parser = create_parser(target=collector, resolve_entities="internal")
        is_empty = True
        with translate_syntax_errors():
            for chunk in self._split_chunks(chunks):
                feed_parser(parser, _ENTITY.sub(_resolve_entity, chunk))
                _reject_undefined_entities(parser)
                if lines := _encode_paragraphs(collector):
                    is_empty = False
                    yield lines
                if collector.buffered_size > MAX_SENTENCE_BYTES:
                    raise ParseError(
                        f"a paragraph is longer than {MAX_SENTENCE_BYTES >> 20} MB. Split it."
                    )
            parser.close()
        if (lines := _encode_paragraphs(collector)) or is_empty:
            yield lines

    def _split_chunks(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Yield smaller chunks, since the conversion holds several copies of their text."""
        for chunk in chunks:
            start = 0
            while start < len(chunk):
                stop = self.find_boundary(chunk, start + _CHUNK_BYTES) or len(chunk)
                yield chunk[start:stop]
                start = stop

    def iterate_records(self, data: bytes) -> Iterator[TextRecord]:
        offset = 0
        for line in data.split(b"\n"):
            if line:
                text, attributes = json.loads(line)
                yield TextRecord(offset, text.encode(), attributes)
            offset += len(line) + 1


def is_tei_preamble(sample: bytes) -> bool:
    """Return whether ``sample`` is TEI with too little of its body to tell if it is tagged."""
    if not _is_tei(sample[:4096].decode(errors="replace").lstrip("\ufeff")):
        return False
    text = sample.decode(errors="replace")
    match = _BODY_TAG.search(text)
    return not match or len(text) - match.end() < _MIN_BODY_CHARACTERS


def _is_tei(sample: str) -> bool:
    return sample.lstrip().startswith("<") and bool(_ROOT_TAG.search(sample))


def _has_marked_words(sample: str) -> bool:
    """Return whether most words of ``sample`` are in ``<w>`` elements or on vertical lines."""
    if sample.count("w>") - sample.count("fw>") - sample.count("row>") >= _MIN_WORD_TAGS:
        return True
    text = _HEADER.sub("", sample)
    body = text[match.end() - 1 :] if (match := _BODY_TAG.search(text)) else text
    word_tag_count = len(re.findall(rf"<{NAMESPACE_PREFIX}w[\s>]", body))
    # Short text nodes may be the content of <w> elements.
    word_counts = (len(node.split()) for node in _TEXT_NODE.findall(body))
    if word_tag_count and sum(count for count in word_counts if count > 3) <= 3 * word_tag_count:
        return True
    lines = [line for line in map(str.strip, body.split("\n")) if line and line[0] != "<"]
    token_line_count = sum(bool(re.fullmatch(r"\S+\t\S.*", line)) for line in lines)
    return 2 * token_line_count > len(lines)


def _resolve_entity(match: re.Match[bytes]) -> bytes:
    """Return character references for an ISO entity such as ``&mdash;``, since no DTD is loaded."""
    characters = html.entities.html5.get(match[1].decode(), "")
    return b"".join(b"&#%d;" % ord(character) for character in characters) or match[0]


def _reject_undefined_entities(parser: etree.XMLParser) -> None:
    """Raise the error that libxml2 only logs if the document has an external DTD."""
    for entry in parser.feed_error_log:
        if entry.type_name.endswith("UNDECLARED_ENTITY"):
            message = f"{entry.message}, line {entry.line}"
            raise etree.XMLSyntaxError(message, entry.type, entry.line, entry.column)


def _encode_paragraphs(collector: ParagraphCollector) -> bytes:
    lines = (json.dumps(paragraph, ensure_ascii=False) for paragraph in collector.pop_paragraphs())
    return "".join(f"{line}\n" for line in lines).encode()

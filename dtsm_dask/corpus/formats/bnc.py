"""BNC XML: the XML Edition, BNC Baby, Spoken BNC2014, and TEI with ``<w>`` elements.

libxml2 checks well-formedness in two passes. The markup outside word elements is streamed without
building a tree, and the distinct word elements of each block are parsed into one tree.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from lxml import etree

from dtsm_dask.corpus.formats.annotated import AnnotatedReader
from dtsm_dask.corpus.formats.base import (
    ParseError,
    ReadOptions,
)
from dtsm_dask.corpus.formats.xml_stream import create_parser, feed_parser, translate_syntax_errors
from dtsm_dask.corpus.parsing.parsed_block import ParsedBlock
from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.corpus.parsing.tei_elements import SENTENCE_ELEMENTS
from dtsm_dask.corpus.parsing.tei_words import (
    drop_skipped_words,
    find_filtered_ranges,
    parse_tags,
    split_word,
)
from dtsm_dask.corpus.parsing.xml_attributes import NAMESPACE_PREFIX, parse_attributes
from dtsm_dask.corpus.parsing.xml_segments import split_at_tags, strip_word_elements
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.utils.arrow import match_pattern

_NAME_START_CHARACTERS = "A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u0386-\u1fff\u3001-\ud7ff"
_XML_NAME = rf"[{_NAME_START_CHARACTERS}][{_NAME_START_CHARACTERS}0-9.-]*+"
_SENTENCE_TAG = rf"^</?{NAMESPACE_PREFIX}({'|'.join(sorted(SENTENCE_ELEMENTS))})[\s/>]"
# These tags mark omitted or inaudible words, so the tokens on either side are not adjacent.
_GAP_TAG = rf"^<{NAMESPACE_PREFIX}(gap[\s/>]|unclear\b[^>]*/>)"
_DOCUMENT_TAG = rf"^<{NAMESPACE_PREFIX}(bncDoc|TEI|[ws]?text)[\s>]"
# A boundary must follow a word, so that it never separates a document's start tags from its
# first sentence.
_SENTENCE_BOUNDARY = re.compile(
    rf"</{NAMESPACE_PREFIX}(w|c|pc)>"
    rf"(\s*<(?!{NAMESPACE_PREFIX}[ws]?text)[^<>]*>){{0,9}}?"
    rf"\s*</{NAMESPACE_PREFIX}(?:[supl]|ab|sp)>".encode()
)
# Unparsed sections are comments, CDATA sections and processing instructions.
_UNPARSED_SECTION_DELIMITERS = ((b"<!--", b"-->"), (b"<![CDATA[", b"]]>"), (b"<?", b"?>"))
_UNPARSED_SECTION = re.compile(r"(?s)<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>")
_CUSTOM_ENTITY = re.compile(r"<!ENTITY|&(?!(?:amp|lt|gt|quot|apos);)[^#&;\s]+;")
_WORD_FIELDS = ("form", "lemma", "tag", "pos")


@dataclass(frozen=True)
class BncReader(AnnotatedReader):
    is_tei: bool
    """Whether to skip paratext and variant readings. The BNC counts its notes as text."""

    is_splittable = False

    @staticmethod
    def detect_format(sample: str) -> bool:
        tag_match = re.search(rf"<{NAMESPACE_PREFIX}(bncDoc|TEI|teiCorpus|w)[\s>]", sample)
        return sample.lstrip().startswith("<") and bool(tag_match)

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        return cls(options.language, is_tei="<bncDoc" not in sample)

    def transform_chunks(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Yield ``chunks`` unchanged, checking the markup outside word elements."""
        parser = create_parser(target=_NullTarget())
        with translate_syntax_errors():
            for chunk in chunks:
                feed_parser(parser, strip_word_elements(chunk))
                yield chunk
            parser.close()

    def find_boundary(self, data: bytes, start: int) -> int | None:
        filtered_ranges = None
        for match in _SENTENCE_BOUNDARY.finditer(data, start):
            if filtered_ranges is None:
                filtered_ranges = find_filtered_ranges(data) if self.is_tei else []
            offset = match.end()
            is_filtered = any(first < offset <= last for first, last in filtered_ranges)
            if not is_filtered and not _is_in_unparsed_section(data, offset):
                return offset
        return None

    def parse_block(self, data: bytes) -> ParsedBlock:
        offsets, is_word_by_position = split_at_tags(data)
        segments = EncodedSegments.from_offsets(data, offsets)
        _reject_custom_entities(segments)
        is_word = np.zeros(len(segments.distinct), bool)
        is_word[segments.codes] = is_word_by_position
        words, segment_indices = _parse_words(segments, is_word)
        if self.is_tei:
            drop_skipped_words(segments, is_word)
        is_break = match_pattern(segments.distinct, f"{_SENTENCE_TAG}|{_GAP_TAG}")
        return ParsedBlock(
            segments=segments,
            words=words,
            segment_indices=segment_indices,
            sentence_breaks=segments.find_positions(is_break),
            documents=_parse_documents(segments),
        )


def _is_in_unparsed_section(data: bytes, offset: int) -> bool:
    return any(
        (start := data.rfind(opening, 0, offset)) >= 0 and data.find(closing, start, offset) < 0
        for opening, closing in _UNPARSED_SECTION_DELIMITERS
    )


def _reject_custom_entities(segments: EncodedSegments) -> None:
    """Raise ``ParseError`` for a custom entity: it is never expanded, and could contain words."""
    indices = np.flatnonzero(match_pattern(segments.distinct, "&|<!ENTITY"))
    for index, text in zip(indices, segments.distinct.take(indices).to_pylist(), strict=True):
        if match := _CUSTOM_ENTITY.search(_UNPARSED_SECTION.sub("", text)):
            raise ParseError(
                f"entities are never expanded. Replace or remove {match[0]:.40} and all other "
                "custom entities.",
                segments.find_first_offset(np.arange(len(segments.distinct)) == index),
            )


class _NullTarget:
    """An lxml parser target without event handlers, so that no tree is built."""

    def close(self) -> None:
        return None


def _parse_words(
    segments: EncodedSegments, is_word: BoolArray
) -> tuple[dict[str, pa.Array], IntArray]:
    """Return the ``_WORD_FIELDS`` columns of the words, and each word's distinct segment."""
    fragments = segments.distinct.filter(is_word).to_pylist()
    try:
        root = _parse_fragments(fragments)
    except etree.XMLSyntaxError as error:
        is_malformed = np.zeros_like(is_word)
        is_malformed[np.flatnonzero(is_word)[_find_malformed_fragment(fragments)]] = True
        raise ParseError(
            f"malformed word element ({error.msg.partition(',')[0]}). Fix the file.",
            segments.find_first_offset(is_malformed),
        ) from None
    values: list[str | None] = []  # Row-major.
    word_counts = np.ones(len(fragments), int)
    has_prefixes = bool(root.nsmap)

    def append_word(element: etree.Element, form: str) -> None:
        get_attribute = _get_local_attributes(element).get if has_prefixes else element.get
        # `pos` is the coarse tag in the 1994 corpus, but the fine-grained tag in BNC2014.
        if tag := get_attribute("c5"):
            pos = get_attribute("pos")
        else:
            tag, pos = get_attribute("pos"), get_attribute("class")
            if pos is None:
                fine_tag, pos = parse_tags(get_attribute("msd"), get_attribute("ana"))
                tag = tag or fine_tag
        values.extend((form, get_attribute("hw") or get_attribute("lemma"), tag, pos))

    for index, element in enumerate(root):
        if not len(element):
            append_word(element, (element.text or "").strip())
            continue
        parts = split_word(element)
        word_counts[index] = len(parts)
        for part, form in parts:
            append_word(part, form)
    words = {
        name: pa.array(values[index :: len(_WORD_FIELDS)], pa.string())
        for index, name in enumerate(_WORD_FIELDS)
    }
    return words, np.flatnonzero(is_word).repeat(word_counts)


def _get_local_attributes(element: etree.Element) -> dict[str, str]:
    """Return the attributes by local name. An unprefixed attribute overrides a prefixed one."""
    local_attributes = {name.rpartition("}")[2]: value for name, value in element.items()}
    return local_attributes | dict(element.items())


def _parse_fragments(fragments: list[str]) -> etree.Element:
    """Parse ``fragments`` as the children of a synthetic root element, and return that root."""
    # The file's root element is not included, so namespace prefixes must be declared again.
    text_with_colons = "".join(fragment for fragment in fragments if ":" in fragment)
    prefixes = set(re.findall(rf"[<\s]({_XML_NAME}):", text_with_colons)) - {"xml", "xmlns"}
    declarations = "".join(f' xmlns:{prefix}="urn:{i}"' for i, prefix in enumerate(prefixes))
    # Two files of one block may use the same `xml:id`, which libxml2 would reject as a duplicate.
    parser = create_parser(collect_ids=False)
    return etree.fromstring(f"<words{declarations}>{''.join(fragments)}</words>", parser)


def _find_malformed_fragment(fragments: list[str]) -> int:
    """Return the index of the first fragment that fails to parse in isolation, or else 0."""
    for index, fragment in enumerate(fragments):
        try:
            _parse_fragments([fragment])
        except etree.XMLSyntaxError:
            return index
    return 0


def _parse_documents(segments: EncodedSegments) -> dict[int, dict[str, str]]:
    """Return the attributes of each text element, merged with the root's, by position."""
    positions = segments.find_positions(match_pattern(segments.distinct, _DOCUMENT_TAG))
    documents = {}
    root_attributes: dict[str, str] = {}
    for position, tag in zip(positions.tolist(), segments.get_texts(positions), strict=True):
        if re.match(rf"<{NAMESPACE_PREFIX}(bncDoc|TEI)", tag):
            root_attributes = parse_attributes(tag)
        else:
            # The BNC uses <wtext> for written texts and <stext> for spoken texts.
            mode = {"w": {"mode": "written"}, "s": {"mode": "spoken"}}.get(tag[1], {})
            documents[position] = root_attributes | mode | parse_attributes(tag)
            root_attributes = {}
    return documents

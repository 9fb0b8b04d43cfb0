"""Plain text, and untagged ukWaC.

A blank line ends a document. A newline ends a sentence, unless the file is hard-wrapped.
"""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.formats.base import ParseError, Reader, ReadOptions, check_cp1252_fallback
from dtsm_dask.corpus.parsing import gutenberg
from dtsm_dask.corpus.parsing.encodings import transcode_with_cp1252_fallback
from dtsm_dask.corpus.parsing.parsed_block import ParsedBlock
from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.corpus.parsing.sentence_splitter import find_sentence_breaks
from dtsm_dask.corpus.parsing.text_cleaning import (
    LINE_END_HYPHEN,
    PADDING,
    clean_block,
    infer_id_pattern,
    remove_ids,
)
from dtsm_dask.corpus.parsing.tokeniser import find_token_offsets
from dtsm_dask.corpus.parsing.xml_attributes import parse_attributes
from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.language.lemma_cache import lemmatise_cached
from dtsm_dask.language.lemmatiser import can_lemmatise
from dtsm_dask.language.profiles import load_language_profile
from dtsm_dask.language.query_tokeniser import APOSTROPHES, split_clitics
from dtsm_dask.language.segmenter import is_segmented
from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.utils.arrow import match_pattern, to_bool_array

_MAX_SAMPLE_LINES = 2000
# Shorter lines stay in one chunk, because a tag may contain sentence-final punctuation.
_MAX_UNSPLIT_LINE_BYTES = 32 << 10
_MIN_HYPHENATED_LINE_FRACTION = 0.05
_UKWAC_HEADER = "CURRENT URL "
_DOCUMENT_START = rf"({_UKWAC_HEADER}|<(doc|text)[ >])"
_HEADER_LINE = rf"({_UKWAC_HEADER}.*|</?(doc|text|p|s)( [^<\n]*)?>[ \t]*)\n"
_HEADER_LINE_BYTES = re.compile(_HEADER_LINE.encode())
_HEADER_BOUNDARY = re.compile(
    rf"\n(?={_DOCUMENT_START})|\n(?!{_DOCUMENT_START})[ \t]*[^<\s].*\n</[ps]>\r?\n".encode()
)
# A blank line must stay in the same chunk as the document that it starts.
_LINE_BOUNDARY = re.compile(rb"\n(?<=[^\n]{2}\n)")
_PARAGRAPH_BOUNDARY = re.compile(_LINE_BOUNDARY.pattern + rb"(?=[ \t\r]*\n)")
# The sentence splitter always breaks here, because no abbreviation has 8 or more letters.
# The pattern starts with the punctuation mark, so that the lookbehinds are rarely evaluated.
_SENTENCE_BOUNDARY = re.compile(
    r"[.!?。！？](((?<=[^\W\d_]{8}\.)|(?<=\w \.)|(?<=[!?]))[ \r\n]|(?<=[。！？]))(?=\w)"
)


@dataclass(frozen=True)
class PlainTextReader(Reader):
    """A reader that tokenises text, splits it into sentences and lemmatises it.

    Attributes
    ----------
    language
        The language code, which selects the language profile and the lemmatiser.
    is_wrapped
        Whether the text is hard-wrapped, so that a newline does not end a sentence.
    has_headers
        Whether lines such as ``<doc id="1">`` delimit the documents. They are not tokenised.
    is_ukwac
        Whether the file is untagged ukWaC, which may be encoded in Windows-1252.
    is_segmented
        Whether spaces separate the words, in a language that is normally written without.
    id_pattern
        Matches the id at the start of each line, if the file has ids.
    """

    language: str
    is_wrapped: bool = False
    has_headers: bool = False
    is_ukwac: bool = False
    is_segmented: bool = False
    id_pattern: str | None = None

    @classmethod
    def can_read_file(cls, sample: str, suffix: str, options: ReadOptions) -> bool:
        is_json = suffix in ("json", "jsonl", "ndjson") and bool(sample.strip())
        return not is_json and cls.detect_format(sample)

    @staticmethod
    def detect_format(sample: str) -> bool:
        return _has_header_lines(sample) or not re.match(
            r'\s*+(<[?!]|(?!<unk>)<\w[^>]*>\s*<\w|\[?\s*\{\s*"[^"]*"\s*:)', sample
        )

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> PlainTextReader:
        if sample.lstrip().startswith(_UKWAC_HEADER):
            check_cp1252_fallback(sample)
            return cls(options.language, has_headers=True, is_ukwac=True)
        if _has_header_lines(sample):
            text = re.sub(f"(?m)^{_HEADER_LINE}", "\n", sample)
            return replace(cls.from_text(text, options.language), has_headers=True)
        if gutenberg.is_gutenberg_book(sample):
            return GutenbergReader.from_text(sample, options.language)
        reader = cls.from_text(sample, options.language)
        if id_pattern := infer_id_pattern(sample):
            return replace(reader, is_wrapped=False, id_pattern=id_pattern)
        return reader

    @classmethod
    def from_text(cls, text: str, language: str) -> Self:
        """Create a reader, inferring the line wrapping and the word spacing from ``text``."""
        has_spaces = load_language_profile(language).needs_segmentation and is_segmented(text)
        return cls(language, is_wrapped=is_hard_wrapped(text), is_segmented=has_spaces)

    def transcode_chunk(self, data: bytes) -> bytes:
        # Concatenated files contain byte-order marks after the first line.
        data = data.replace(codecs.BOM_UTF8, b"")
        if self.is_ukwac:
            return transcode_with_cp1252_fallback(data)
        return super().transcode_chunk(data)

    def find_boundary(self, data: bytes, start: int) -> int | None:
        if self.has_headers:
            match = _HEADER_BOUNDARY.search(data, start)
            return match.end() if match else None
        match = (_PARAGRAPH_BOUNDARY if self.is_wrapped else _LINE_BOUNDARY).search(data, start)
        boundary = match.end() if match else None
        if self.id_pattern:
            return boundary
        # The file may be a single line.
        start += _MAX_UNSPLIT_LINE_BYTES
        text = data[start:boundary].decode("utf-8", "surrogateescape")
        if sentence_match := _SENTENCE_BOUNDARY.search(text):
            return start + len(text[: sentence_match.end()].encode("utf-8", "surrogateescape"))
        return boundary

    def parse_block(self, data: bytes) -> ParsedBlock:
        data, removal_counts = self._clean_text(data)
        profile = load_language_profile(self.language)
        needs_segmentation = profile.needs_segmentation and not self.is_segmented
        offsets = find_token_offsets(data, needs_segmentation=needs_segmentation)
        if self.has_headers:
            offsets = _merge_header_segments(data, offsets)
        segments = EncodedSegments.from_offsets(data, offsets)
        forms = pc.utf8_trim_whitespace(segments.distinct)
        is_token = ~to_bool_array(pc.equal(forms, ""))
        breaks = find_sentence_breaks(segments, forms, profile, split_lines=not self.is_wrapped)

        has_blank_line = match_pattern(segments.distinct, r"(^|\n)[ \t]*\n")
        paragraph_starts = segments.find_positions(has_blank_line) + 1
        if self.has_headers:
            is_header = match_pattern(segments.distinct, f"^{_HEADER_LINE}")
            is_token &= ~is_header
            breaks = np.concatenate([breaks, paragraph_starts, segments.find_positions(is_header)])
            documents = _parse_documents(segments)
        else:
            documents = {position: {} for position in paragraph_starts.tolist()}
        word_forms, segment_indices = _split_clitics(
            forms.filter(is_token), np.flatnonzero(is_token), self.language
        )
        words = {"form": word_forms}
        return ParsedBlock(
            segments, words, segment_indices, breaks, documents, removal_counts=removal_counts
        )

    def finalise_table(self, table: TokenTable) -> TokenTable:
        if not can_lemmatise(self.language):
            return table
        lemmas = lemmatise_cached(table.types["form"].combine_chunks(), self.language)
        return replace(table, types=table.types.set_column(1, "lemma", lemmas))

    def _clean_text(self, data: bytes) -> tuple[bytes, Counter[str]]:
        """Return ``data`` with the same offsets but only its prose, and what was removed."""
        id_count = 0
        if self.id_pattern:
            data, id_count = remove_ids(data, self.id_pattern)
        header = _HEADER_LINE_BYTES if self.has_headers else None
        data, counts = clean_block(
            data, self.language, is_wrapped=self.is_wrapped, kept_line=header
        )
        return data, counts + Counter({"line ids": id_count})


class GutenbergReader(PlainTextReader):
    """A reader of Project Gutenberg's books, which omits their headers and licences."""

    is_splittable: ClassVar[bool] = False

    def transform_chunks(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            yield from gutenberg.mask_licences(chunks)
        except gutenberg.LicenceLengthError:
            raise ParseError(
                f"more than {gutenberg.MAX_LICENCE_BYTES >> 10} kB of text is outside the START "
                "and END lines of Project Gutenberg, which is too much for its licence. Move that "
                "text to another file, or delete those lines."
            ) from None

    def _clean_text(self, data: bytes) -> tuple[bytes, Counter[str]]:
        line_count = data.count(gutenberg.LICENCE_LINE)
        data, counts = super()._clean_text(data.replace(gutenberg.LICENCE_LINE, PADDING))
        return data, counts + Counter({"lines of Project Gutenberg's licence": line_count})


def is_hard_wrapped(sample: str) -> bool:
    """Return whether most lines end mid-sentence, where the next word would exceed the width."""
    lines = [line.rstrip() for line in sample.split("\n", _MAX_SAMPLE_LINES)[:_MAX_SAMPLE_LINES]]
    line_pairs = [(line, next_line) for line, next_line in pairwise(lines) if line and next_line]
    pair_count = len(line_pairs)
    hyphenated_count = sum(
        next_line[0].islower() and bool(re.search(f"{LINE_END_HYPHEN}$", line[-2:]))
        for line, next_line in line_pairs
    )
    if hyphenated_count > _MIN_HYPHENATED_LINE_FRACTION * pair_count:
        return True
    continuation_count = sum(not next_line.lstrip()[0].isupper() for _, next_line in line_pairs)
    sentence_count = sum(len(re.findall(r"\w[.!?](?!\w)", line)) for line in lines)
    if not line_pairs or continuation_count < pair_count / 3 or sentence_count < pair_count / 8:
        return False
    line_lengths = sorted(len(line) for line, _ in line_pairs)
    wrap_width = line_lengths[pair_count * 9 // 10]  # The 90th percentile.
    wrapped_line_count = sum(
        len(line) + 1 + len(next_line.split()[0]) >= 0.9 * wrap_width
        and not re.search(r"[.!?]\W*$", line[-5:])
        for line, next_line in line_pairs
    )
    return 30 <= wrap_width <= 160 and wrapped_line_count > pair_count / 2


def _has_header_lines(sample: str) -> bool:
    """Return whether ``sample`` starts with a header line, as WikiExtractor's output does.

    A line that consists of any other tag indicates XML or HTML instead.
    """
    other_tag = re.search(r"(?m)^\s*</?(?!(doc|text|p|s)[ >])\w+[^>]*>\s*$", sample[:2000])
    return bool(re.match(rf"\s*{_HEADER_LINE}", sample)) and not other_tag


def _parse_documents(segments: EncodedSegments) -> dict[int, dict[str, str]]:
    """Return the attributes of each document header, by position."""
    positions = segments.find_positions(match_pattern(segments.distinct, f"^{_DOCUMENT_START}"))
    attributes = map(_parse_header, segments.get_texts(positions))
    return dict(zip(positions.tolist(), attributes, strict=True))


def _parse_header(header: str) -> dict[str, str]:
    if header.startswith(_UKWAC_HEADER):
        return {"id": header.removeprefix(_UKWAC_HEADER).strip()}
    return parse_attributes(header)


def _merge_header_segments(data: bytes, offsets: IntArray) -> IntArray:
    """Remove the ``offsets`` inside header lines, so that each header is one segment."""
    matches = re.finditer(f"^{_HEADER_LINE}".encode(), data, re.MULTILINE)
    bounds = [bound for match in matches for bound in (match.start() + 1, match.end())]
    return offsets[np.searchsorted(bounds, offsets, "right") % 2 == 0]


def _split_clitics(
    forms: pa.Array, segment_indices: IntArray, language: str
) -> tuple[pa.Array, IntArray]:
    """Apply ``split_clitics`` to ``forms``, and return the new forms and ``segment_indices``."""
    has_hyphens = "-" in load_language_profile(language).enclitic_pattern.pattern
    is_candidate = match_pattern(forms, f"[{APOSTROPHES}{'-' * has_hyphens}]")
    groups = [split_clitics(form, language) for form in forms.filter(is_candidate).to_pylist()]
    word_counts = np.ones(len(forms), int)
    word_counts[is_candidate] = [*map(len, groups)]
    rows = np.arange(len(forms)).repeat(word_counts)
    parts = pa.array(chain.from_iterable(groups), pa.string())
    return pc.replace_with_mask(forms.take(rows), is_candidate[rows], parts), segment_indices[rows]

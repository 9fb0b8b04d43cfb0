"""Vertical text, as in ukWaC, PukWaC and Sketch Engine: one token or tag per line.

These files resemble XML but are not well-formed: ``&`` and ``<`` are unescaped, and tags may be
unclosed.
"""

import html
import html.entities
import re
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.formats.annotated import AnnotatedReader
from dtsm_dask.corpus.formats.base import ParseError, ReadOptions, check_cp1252_fallback
from dtsm_dask.corpus.formats.vertical_columns import (
    ColumnNames,
    extract_columns,
    has_tagged_columns,
    parse_declared_columns,
    resolve_column_names,
)
from dtsm_dask.corpus.parsing.encodings import transcode_with_cp1252_fallback
from dtsm_dask.corpus.parsing.parsed_block import ParsedBlock
from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.corpus.parsing.xml_attributes import parse_attributes
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.utils.arrow import match_pattern, to_bool_array

type _SentenceDelimiter = Literal["tag", "blank_line", "full_stop"]

_DOCUMENT_ELEMENTS = "(?i:text|doc|speech)"
_BOUNDARY_ELEMENTS = f"(?i:s|sentence|p|paragraph|head|u)|{_DOCUMENT_ELEMENTS}"
# A line with a tab is a token. A tag may lack its `>`, for example if its URL contains a newline.
# CoNLL's comments and document markers count as markup too.
_MARKUP_LINE = r"^(\s*<([/?!\w][^\t]*>\s*|[a-z]+ [^\t]*=[^\t]*)|#[^\t]* [^\t]*|-DOCSTART-.*)$"
_DOCUMENT_START = rf"^(\s*(</\w+>)*<({_DOCUMENT_ELEMENTS})[\s>]|# *newdoc|-DOCSTART-)"
_QUOTED_TAG = r'(?m)^"<(/?s|\w+ [^\t\n]*""[^\t\n]*)>"[\t\n]'
_CHARACTER_REFERENCE = r"&(#[0-9]{1,7}|#x[0-9a-fA-F]{1,6}|[a-zA-Z]+);"
_FULL_STOP = r"\t(?:SENT|\$?\.)(?:\t[^\n]*)?\r?\n"
_BLANK_LINES = r"\n[ \t]*\n\s*\S"
# A boundary must follow a token, so that it never separates a document's start tag from its first
# sentence. 0xEF is the first byte of a byte-order mark, which may precede a tag.
_TOKEN_LINE = (
    r"\n(?!-DOCSTART-)[ \t]*[^#<\s\xef][^\n]*\n"
    rf"(?:[ \t]*<(?!{_DOCUMENT_ELEMENTS})[^\n]*\n){{0,9}}?[ \t]*"
)
_SENTENCE_TAG = r"<(?i:s|sentence)(?: [^\t\n]*|/)?>[ \t\r]*\n"
_BOUNDARY_PATTERNS = frozendict(
    tag=rf"{_TOKEN_LINE}(?:</(?:{_BOUNDARY_ELEMENTS})>[ \t\r]*\n|(?={_SENTENCE_TAG}))",
    blank_line=rf"{_TOKEN_LINE}[ \t\r]*\n",
    full_stop=_FULL_STOP,
)
_UNSUPPORTED_SEPARATORS = frozendict(spaces=None, commas=",", semicolons=";")
_MAX_SAMPLE_LINES = 300


@dataclass(frozen=True)
class VerticalReader(AnnotatedReader):
    column_names: ColumnNames
    sentence_delimiter: _SentenceDelimiter

    @staticmethod
    def detect_format(sample: str) -> bool:
        lines = _get_token_lines(sample)
        # These variants are accepted here so that `from_sample` can report a specific error.
        if _detect_unsupported_separator(lines) or _find_quoted_tag(sample):
            return True
        if _has_sentence_tags(sample):
            return _is_mostly_true([line.count(" ") == 0 or "\t" in line for line in lines])
        return not _is_numbered_text(lines) and _is_mostly_true(
            [_is_tagged_token(line) for line in lines]
        )

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        check_cp1252_fallback(sample)
        if tag := _find_quoted_tag(sample):
            raise ParseError(
                f"the tag {tag[:60]!r} is quoted, which indicates a spreadsheet export that may "
                "also have altered tokens. Use the original file."
            )
        lines = _get_token_lines(sample)
        if separator_name := _detect_unsupported_separator(lines):
            raise ParseError(
                f"the columns are separated by {separator_name}, as in {lines[0][:60]!r}. "
                "Separate them by tabs or, for plain text, set `--format text`."
            )
        rows = [line.split("\t") for line in lines] or [[""]]
        column_names = None if options.columns else parse_declared_columns(sample)
        column_names = column_names or resolve_column_names(rows, options.columns)
        return cls(options.language, column_names, _infer_sentence_delimiter(sample))

    def transcode_chunk(self, data: bytes) -> bytes:
        return data  # `parse_block` transcodes only the distinct lines.

    def find_boundary(self, data: bytes, start: int) -> int | None:
        match = re.compile(_BOUNDARY_PATTERNS[self.sentence_delimiter].encode()).search(data, start)
        return match.end() if match else None

    def parse_block(self, data: bytes) -> ParsedBlock:
        """Interpret each distinct line once, as a token, markup or a sentence boundary."""
        lines = EncodedSegments.from_lines(data, transcode_with_cp1252_fallback)
        trimmed_lines = pc.ascii_rtrim(lines.distinct, " \t\n")
        is_blank = to_bool_array(pc.equal(trimmed_lines, ""))
        is_markup = match_pattern(trimmed_lines, _MARKUP_LINE)
        segment_indices = np.flatnonzero(~(is_blank | is_markup))
        rows = pc.split_pattern(trimmed_lines.take(segment_indices), "\t")
        row_lengths = pc.list_value_length(rows).to_numpy()
        irregular_count = self._count_irregular_lines(lines, segment_indices, row_lengths)
        words = extract_columns(rows, self.column_names)
        for name in words.keys() & {"form", "lemma"}:
            words[name] = _decode_references(words[name])

        def match_tags(pattern: str) -> BoolArray:
            mask = np.zeros_like(is_markup)
            mask[is_markup] = match_pattern(trimmed_lines.filter(is_markup), pattern)
            return mask

        breaks = lines.find_positions(match_tags(rf"^\s*</?({_BOUNDARY_ELEMENTS})[\s/>]"))
        if self.sentence_delimiter != "tag":
            breaks = np.append(breaks, lines.find_positions(is_blank))
        if self.sentence_delimiter == "full_stop":
            is_full_stop = match_pattern(lines.distinct, _FULL_STOP)
            breaks = np.append(breaks, lines.find_positions(is_full_stop) + 1)
        is_document_tag = match_tags(_DOCUMENT_START)
        document_starts = lines.find_positions(is_document_tag)
        attributes = map(parse_attributes, lines.get_texts(document_starts))
        documents = dict(zip(document_starts.tolist(), attributes, strict=True))
        return ParsedBlock(lines, words, segment_indices, breaks, documents, irregular_count)

    def _count_irregular_lines(
        self, lines: EncodedSegments, segment_indices: IntArray, row_lengths: IntArray
    ) -> int:
        """Count the token lines with an unexpected number of columns.

        A few are normal in web corpora. Many indicate a change of layout, and raise ``ParseError``.
        """
        column_count = len(self.column_names)
        is_irregular = np.zeros(len(lines.distinct), bool)
        is_irregular[segment_indices] = row_lengths != column_count
        irregular_count = len(lines.find_positions(is_irregular))
        # A missing last column, such as the lemma, is common and does not count towards the limit.
        is_irregular[segment_indices] &= row_lengths != column_count - 1
        if len(lines.find_positions(is_irregular)) > max(10, len(lines.codes) // 100):
            raise ParseError(
                f"this line and many later ones do not have the {column_count} tab-separated "
                "columns of the first lines. Use a separate file for each column layout.",
                lines.find_first_offset(is_irregular),
            )
        return irregular_count


def _infer_sentence_delimiter(sample: str) -> _SentenceDelimiter:
    if _has_sentence_tags(sample):
        return "tag"
    blank_line_count = len(re.findall(_BLANK_LINES, sample))
    full_stop_count = len(re.findall(_FULL_STOP, sample))
    # If full stops are much more frequent, blank lines delimit only paragraphs or documents.
    if blank_line_count and full_stop_count <= 1.25 * (blank_line_count + 1):
        return "blank_line"
    if full_stop_count:
        return "full_stop"
    if sample.count("\n") > 2000 and not re.search(rf"\n</?({_BOUNDARY_ELEMENTS})[\s/>]", sample):
        raise ParseError("no sentence boundaries were found. Add <s> tags or blank lines.")
    return "tag"


def _get_token_lines(sample: str) -> list[str]:
    """Return the first lines of ``sample`` that are neither blank, markup nor truncated."""
    raw_lines = sample.split("\n", 2 * _MAX_SAMPLE_LINES)[:-1] or [sample]
    lines = (line.rstrip(" \t") for line in raw_lines)
    markup_pattern = re.compile(_MARKUP_LINE)
    return [line for line in lines if line and not markup_pattern.match(line)][:_MAX_SAMPLE_LINES]


def _find_quoted_tag(sample: str) -> str | None:
    match = re.search(_QUOTED_TAG, sample) if "\t" in sample else None
    return match[0].strip() if match else None


def _has_sentence_tags(sample: str) -> bool:
    if "<" not in sample or not re.search(r"(?im)^[ \t]*</?s(entence)?( [^<>]*|/)?>\s*$", sample):
        return False
    # XML with one `<w>` element per line also has such tags, but is not vertical text.
    return not re.search(r"<(\w+:)?w\b([^<>]*\s(hw|c5|lemma)=|[^<>\n]*>[^\n]*</)", sample)


def _is_tagged_token(line: str) -> bool:
    fields = line.split("\t")
    return len(fields) > 1 and all(field.count(" ") < 2 for field in fields[:2]) and bool(fields[0])


def _detect_unsupported_separator(lines: list[str]) -> str | None:
    """Return the name of the column separator of ``lines`` if it is not a tab, or else None."""
    for name, separator in _UNSUPPORTED_SEPARATORS.items():
        if has_tagged_columns(lines, separator):
            return name
    return None


def _is_numbered_text(lines: list[str]) -> bool:
    """Return whether each line is a rising number and a sentence, which may lack spaces."""
    matches = [re.fullmatch(r"(\d{1,18})\t[^\t]+", line) for line in lines]
    numbers = [int(match[1]) for match in matches if match]
    return len(numbers) == len(lines) and numbers == sorted(set(numbers))


def _is_mostly_true(flags: list[bool]) -> bool:
    return sum(flags) >= 0.8 * len(flags)


def _decode_references(values: pa.Array) -> pa.Array:
    """Decode character references that end in a semicolon. Any other ``&`` is literal."""
    has_ampersand = to_bool_array(pc.match_substring(values, "&"))
    decoded_values = [
        re.sub(_CHARACTER_REFERENCE, _resolve_reference, value)
        for value in values.filter(has_ampersand).to_pylist()
    ]
    if not decoded_values:
        return values
    return pc.replace_with_mask(values, has_ampersand, pa.array(decoded_values, pa.string()))


def _resolve_reference(match: re.Match[str]) -> str:
    if match[1].startswith("#"):
        return html.unescape(match[0])
    return html.entities.html5.get(f"{match[1]};", match[0])

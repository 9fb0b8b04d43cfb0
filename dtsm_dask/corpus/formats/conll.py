"""The CoNLL family: one token per line, and a blank line after each sentence."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.formats.annotated import AnnotatedReader
from dtsm_dask.corpus.formats.base import ParseError, ReadOptions
from dtsm_dask.corpus.formats.conll_layouts import ConllLayout, has_conll_layout, infer_layout
from dtsm_dask.corpus.formats.vertical_columns import extract_columns
from dtsm_dask.corpus.parsing.parsed_block import ParsedBlock
from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.utils.arrays import BoolArray
from dtsm_dask.utils.arrow import match_pattern, to_bool_array

# A boundary must follow a token, so that it never separates a document's marker from its first
# sentence.
_SENTENCE_BOUNDARY = re.compile(rb"\n(?!-DOCSTART-)[ \t]*[^#\s\xef][^\n]*\n[ \t\r]*\n")
_DOCUMENT_LINE = r"^(#\s*(newdoc\b|meta::|begin document)|-DOCSTART-)"


@dataclass(frozen=True)
class ConllReader(AnnotatedReader):
    layout: ConllLayout

    @staticmethod
    def detect_format(sample: str) -> bool:
        return has_conll_layout(sample)

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        return cls(options.language, infer_layout(sample, options.columns))

    def find_boundary(self, data: bytes, start: int) -> int | None:
        match = _SENTENCE_BOUNDARY.search(data, start)
        return match.end() if match else None

    def parse_block(self, data: bytes) -> ParsedBlock:
        """Interpret each distinct line once, as a word, a comment or a sentence boundary."""
        lines = EncodedSegments.from_lines(data)
        trimmed_lines, is_complete = self._normalise_lines(lines.distinct)
        is_break = to_bool_array(pc.equal(trimmed_lines, ""))
        is_markup = to_bool_array(pc.starts_with(trimmed_lines, "#"))
        if self.layout.has_index:
            is_word = match_pattern(trimmed_lines, r"^\d+\t")
            # Multiword ranges (3-4) and empty nodes (8.1) are valid lines, but are not tokens.
            is_valid = is_complete & match_pattern(trimmed_lines, r"^\d+([-.]\d+)?\t")
            is_valid |= is_break | is_markup
            # ID 1 starts a sentence even if the preceding blank line is missing.
            if self.layout.first_index == 1:
                is_break |= to_bool_array(pc.starts_with(trimmed_lines, "1\t"))
        else:
            is_markup &= ~is_complete | match_pattern(lines.distinct, r"^# *[\w.:]+( id)? = ")
            is_markup |= match_pattern(lines.distinct, _DOCUMENT_LINE)
            is_word = is_complete & ~is_markup & ~is_break
            is_valid = is_word | is_markup | is_break
        if not is_valid.all():
            raise ParseError(
                f"expected {self.layout.describe_line()}. Fix the line, or check `format`.",
                lines.find_first_offset(~is_valid),
            )
        segment_indices = np.flatnonzero(is_word)
        rows = pc.split_pattern(trimmed_lines.take(segment_indices), "\t")
        words = extract_columns(rows, self.layout.column_names)
        for name in words.keys() & {"lemma", "pos", "tag", "relation"}:
            words[name] = pc.if_else(pc.equal(words[name], "_"), None, words[name])
        sentence_breaks = lines.find_positions(is_break)
        return ParsedBlock(lines, words, segment_indices, sentence_breaks, _parse_documents(lines))

    def _normalise_lines(self, lines: pa.Array) -> tuple[pa.Array, BoolArray]:
        """Return ``lines`` trimmed and tab-separated, and a mask of those of the right width."""
        if self.layout.is_space_separated:
            lines = pc.binary_join(pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines)), "\t")
        trimmed_lines = pc.ascii_rtrim(lines, " \t\n")
        # Trailing tabs are accepted, both as empty last columns and as surplus columns.
        column_count = len(self.layout.column_names)
        is_complete = pc.count_substring(lines, "\t").to_numpy() >= column_count - 1
        if not self.layout.has_further_columns:
            is_complete &= pc.count_substring(trimmed_lines, "\t").to_numpy() < column_count
        return trimmed_lines, is_complete


def _parse_documents(lines: EncodedSegments) -> dict[int, dict[str, str]]:
    """Map the position of each document marker to its ID and the following ``# meta::`` values."""
    positions = lines.find_positions(match_pattern(lines.distinct, _DOCUMENT_LINE))
    documents: dict[int, dict[str, str]] = {}
    attributes: dict[str, str] = {}
    for position, line in zip(positions.tolist(), lines.get_texts(positions), strict=True):
        key, _, value = (part.strip() for part in line[1:].partition("="))
        if key.startswith("meta::"):
            attributes[key.removeprefix("meta::")] = value
            continue
        if match := re.match(r"begin document \((.*)\)", key):
            value = match[1]
        attributes = documents[position] = {"id": value} if value else {}
    return documents

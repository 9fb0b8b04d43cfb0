"""Running text with a tag on each word: ``dog/NN`` as in Brown, or ``dog_NN1`` as from CLAWS."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.formats.annotated import AnnotatedReader
from dtsm_dask.corpus.formats.base import ParseError, ReadOptions
from dtsm_dask.corpus.formats.vertical_columns import (
    ColumnNames,
    extract_columns,
    resolve_column_names,
)
from dtsm_dask.corpus.parsing.parsed_block import ParsedBlock
from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.corpus.parsing.xml_attributes import parse_attributes
from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.utils.arrow import is_in, match_pattern, to_bool_array

_SEPARATORS = "/_|"
_TAG = re.compile(r"[A-Za-z][\w$+*:;.,@%=|-]*", re.ASCII)
_TYPICAL_TAG = re.compile(r"([A-Z]|[a-z]{1,3})(?![a-z])")
_MARKUP = r"</?[A-Za-z]+(?: [^<>\n=]*=[^<>\n]*)?/?>"
# Markup, comment lines and the Penn Treebank's copyright notice. A literal prefix is searched fast.
_NON_TOKEN_PATTERNS = (_MARKUP, r"# (?<![^\n]# ).*", r"\*x\*.*")
_NON_TOKEN = "|".join(_NON_TOKEN_PATTERNS)
_REST_OF_TAG = re.compile(rb"[^<>\n]{0,200}>")
_FULL_STOPS = (".", "。", "।")
_TERMINATORS = (*_FULL_STOPS, "!", "?", "！", "？")
_MAX_SAMPLE_CHARACTERS = 4000


@dataclass(frozen=True)
class TaggedTextReader(AnnotatedReader):
    """A reader for whitespace-separated tokens that consist of a form and its annotations.

    Attributes
    ----------
    separator
        The character between the fields of a token. The form may also contain it.
    column_names
        The fields of a token.
    is_wrapped
        Whether a sentence may continue on the next line.
    """

    separator: str
    column_names: ColumnNames
    is_wrapped: bool

    @staticmethod
    def detect_format(sample: str) -> bool:
        head = sample[:_MAX_SAMPLE_CHARACTERS]
        if 20 * max(map(head.count, _SEPARATORS)) < head.count(" "):  # A fast exit for prose.
            return False
        return _detect_separator(_get_words(sample)) is not None

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        words = _get_words(sample)
        if not words:
            return cls(options.language, "/", ("form", "tag"), is_wrapped=False)
        separator = max(_SEPARATORS, key=lambda value: sum(value in word[1:] for word in words))
        separator = _detect_separator(words) or separator
        rows = [word.split(separator) for word in words]
        match _count_fields(rows):
            case 1:
                raise ParseError("expected tokens such as dog/NN or dog_NN. Check `format`.")
            case 2:
                column_names: ColumnNames = ("form", "tag")
            case _:
                column_names = resolve_column_names(rows, options.columns)
        return cls(options.language, separator, column_names, _is_wrapped(sample, separator))

    def find_boundary(self, data: bytes, start: int) -> int | None:
        pattern = r"[^]>\s][ \t\r]*\n" + r"[ \t\r]*\n" * self.is_wrapped
        if self.column_names[0] == "form":
            fields = rf"[{self.separator}][^\s<{self.separator}]+" * (len(self.column_names) - 1)
            pattern += rf"|\s(?:{'|'.join(map(re.escape, _FULL_STOPS))}){fields}\s"
        for match in re.compile(pattern.encode()).finditer(data, start):
            # A full stop may be inside an attribute value.
            if not _REST_OF_TAG.match(data, match.end() - 1):
                return match.end()
        return None

    def parse_block(self, data: bytes) -> ParsedBlock:
        """Interpret each distinct segment, a token with its trailing whitespace, once."""
        segments = EncodedSegments.from_offsets(data, _find_segment_offsets(data))
        tokens = pc.ascii_trim_whitespace(segments.distinct)
        field_pattern = f"[{self.separator}][^{self.separator}]+"
        is_markup = match_pattern(tokens, rf"^({_MARKUP}$|# |\*x\*)")
        is_tagged = match_pattern(tokens, f".{field_pattern}$") & ~is_markup
        # Other untagged segments are chunk brackets, rules or line numbers.
        is_untagged = ~is_tagged & match_pattern(tokens, r"^\pL[\pL\pM'’.-]*$")
        segment_indices = np.flatnonzero(is_tagged | is_untagged)
        words = self._split_fields(tokens.take(segment_indices))

        is_final = match_pattern(segments.distinct, r"\n\s*\n" if self.is_wrapped else r"\n")
        # The Penn Treebank has a blank line between two chunks of one sentence.
        is_final &= ~to_bool_array(pc.equal(tokens, "]")) | (not self.is_wrapped)
        is_final |= is_markup & match_pattern(tokens, r"^</?(?i:s|p|u|head|text|doc)[ />]")
        terminators = _TERMINATORS if self.is_wrapped else _FULL_STOPS
        is_final[segment_indices] |= is_in(words["form"], terminators)
        starts = segments.find_positions(is_markup & match_pattern(tokens, r"^<(text|doc)[ >]"))
        attributes = map(parse_attributes, segments.get_texts(starts))
        return ParsedBlock(
            segments,
            words,
            segment_indices,
            sentence_breaks=segments.find_positions(is_final) + 1,
            documents=dict(zip(starts.tolist(), attributes, strict=True)),
            irregular_line_count=len(segments.find_positions(is_untagged)),
        )

    def _split_fields(self, tokens: pa.Array) -> dict[str, pa.Array]:
        max_splits = len(self.column_names) - 1
        rows = pc.split_pattern(tokens, self.separator, max_splits=max_splits, reverse=True)
        words = extract_columns(rows, self.column_names)
        words["form"] = pc.replace_substring(words["form"].fill_null(""), "\\/", "/")
        if "tag" in words:  # Brown marks foreign words with a prefix.
            is_foreign = to_bool_array(pc.starts_with(words["tag"], "fw-", ignore_case=True))
            words["tag"] = pc.if_else(is_foreign, "FW", words["tag"])
        return words


def _get_words(sample: str) -> list[str]:
    """Return the first tokens of ``sample`` that start with a letter, except IDs like A01."""
    tokens = re.sub(_NON_TOKEN, " ", sample[:_MAX_SAMPLE_CHARACTERS]).split()
    return [token for token in tokens if token[0].isalpha() and not token[1:].isdigit()]


def _count_fields(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _detect_separator(words: list[str]) -> str | None:
    """Return the separator with which most ``words`` have a field of tags, or None."""
    min_count = max(0.8 * len(words), 2)
    for separator in _SEPARATORS:
        rows = [word.split(separator) for word in words if separator in word]
        if len(rows) < min_count:
            continue
        field_count = _count_fields(rows)
        for field in range(1, min(field_count, 4)):
            values = [row[field] for row in rows if len(row) == field_count]
            if _is_tag_field(values) and (field_count == 2 or all(row[1] for row in rows[:5])):
                return separator
    return None


def _is_tag_field(values: list[str]) -> bool:
    """Return whether ``values`` are tags, rather than parts of paths or of joined phrases."""
    tags = [value for value in values if _TAG.fullmatch(value)]
    min_count = 0.8 * len(values)
    is_closed_set = len(tags) >= min_count and 3 <= len(set(tags)) <= 0.6 * len(tags)
    return is_closed_set or sum(bool(_TYPICAL_TAG.match(tag)) for tag in tags) >= min_count


def _is_wrapped(sample: str, separator: str) -> bool:
    """Return whether most lines end in a word, although the sentences have final punctuation."""
    lines = re.sub(_NON_TOKEN, " ", sample[: 4 * _MAX_SAMPLE_CHARACTERS]).split("\n")
    rows = [[token for token in line.split() if separator in token] for line in lines]
    forms = [[token.partition(separator)[0] for token in row] for row in rows if row]
    open_line_count = sum(row[-1][-1:].isalnum() for row in forms)
    has_terminators = any(form in _TERMINATORS for row in forms for form in row)
    is_one_per_line = all(len(row) == 1 for row in forms)
    return is_one_per_line or (has_terminators and 2 * open_line_count >= len(forms))


def _find_segment_offsets(data: bytes) -> IntArray:
    """Return the int32 offset of each token and each ``_NON_TOKEN``, and then ``len(data)``."""
    is_space = np.frombuffer(data, np.uint8) <= ord(" ")
    is_start = np.ones(len(data) + 1, bool)
    np.greater(is_space[:-1], is_space[1:], out=is_start[1:-1])
    for pattern in _NON_TOKEN_PATTERNS:
        for match in re.finditer(pattern.encode(), data):
            start, end = match.span()
            is_start[start], is_start[start + 1 : end] = True, False
            is_start[end] = end == len(data) or not is_space[end]
    return np.flatnonzero(is_start).astype(np.int32)

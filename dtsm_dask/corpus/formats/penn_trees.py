"""Bracketed constituency trees, as in the Penn Treebank. Only the tagged leaves are read."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow.compute as pc

from dtsm_dask.corpus.formats.annotated import AnnotatedReader
from dtsm_dask.corpus.formats.base import ParseError, ReadOptions
from dtsm_dask.corpus.parsing.byte_search import find_offsets_after
from dtsm_dask.corpus.parsing.parsed_block import ParsedBlock
from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.utils.arrow import match_pattern

_COMMENT = r"(?:\*x\*|[#<;%]).*"
_LEAF = r"(?P<tag>[^\s()]+)\s+(?P<form>[^\s()]+)\s*\)"
# Empty categories, traces, and the metadata of the historical treebanks.
_NON_WORD = r"^(-NONE-|-DFL-|ID|CODE|META)\s|^\S+\s+\*|^(C|W[A-Z]+P\S*)\s+0\s*\)"
_UNTAGGED_WORDS = r"^[^\s()]+\s+[^\s()]+\s+[^\s)]|\)\s*[^\s()]"
_TREE_BOUNDARY = re.compile(rb"\)[ \t\r\n]*\n(?=\()")
_MAX_SAMPLE_CHARACTERS = 8000


@dataclass(frozen=True)
class PennTreeReader(AnnotatedReader):
    has_lemmas: bool
    """Whether a leaf is ``form-lemma``, as in the Icelandic and other historical treebanks."""

    @staticmethod
    def detect_format(sample: str) -> bool:
        if not re.search(r"\)\s*\)", sample[:_MAX_SAMPLE_CHARACTERS]):  # A fast exit for prose.
            return False
        text = re.sub(f"(?m)^{_COMMENT}", "", sample[:_MAX_SAMPLE_CHARACTERS])
        starts_with_tree = re.match(r"\s*\(\s*[^\s()]*\s*\(", text)
        return bool(starts_with_tree) and 4 * text.count("(") > len(text.split())

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        leaves = re.finditer(rf"\({_LEAF}", sample[:_MAX_SAMPLE_CHARACTERS])
        forms = [leaf["form"] for leaf in leaves if not re.match(_NON_WORD, leaf[0][1:])]
        return cls(options.language, sum("-" in form[1:] for form in forms) > 0.8 * len(forms))

    def find_boundary(self, data: bytes, start: int) -> int | None:
        match = _TREE_BOUNDARY.search(data, start)
        return match.end() if match else None

    def parse_block(self, data: bytes) -> ParsedBlock:
        """Interpret each distinct segment, which ends after an opening bracket, once."""
        # Comments become spaces, so that offsets stay valid.
        data = re.sub(
            f"\n{_COMMENT}".encode(), lambda match: b"\n".ljust(len(match[0])), b"\n" + data
        )[1:]
        offsets = np.append(find_offsets_after(data, ord("(")), np.int32(len(data)))
        segments = EncodedSegments.from_offsets(data, offsets)
        texts = pc.ascii_ltrim_whitespace(segments.distinct)
        is_non_word = match_pattern(texts, _NON_WORD)
        if (is_untagged := match_pattern(texts, _UNTAGGED_WORDS) & ~is_non_word).any():
            raise ParseError(
                "the Penn tree has words without part-of-speech tags. Use the tagged trees "
                "(.mrg), in which each leaf has the form (NN dog).",
                segments.find_first_offset(is_untagged),
            )
        segment_indices = np.flatnonzero(match_pattern(texts, f"^{_LEAF}") & ~is_non_word)
        tags, forms = pc.extract_regex(texts.take(segment_indices), f"^{_LEAF}").flatten()
        # Sentiment treebanks label leaves with a score instead of a tag.
        words = {
            "form": pc.replace_substring(forms, "\\/", "/"),
            "tag": pc.if_else(pc.ascii_is_decimal(tags), None, tags),
        }
        if self.has_lemmas:
            # A dollar sign marks the position at which a clitic was split off.
            words["lemma"] = pc.replace_substring_regex(forms, r"^.+-(.+)$", r"\1")
            words["form"] = pc.replace_substring_regex(forms, r"^\$?(.+?)\$?-[^-]+$", r"\1")
        return ParsedBlock(segments, words, segment_indices, _find_tree_starts(segments), {})


def _find_tree_starts(segments: EncodedSegments) -> IntArray:
    """Return the position of each tree's first segment. Raise ``ParseError`` if unbalanced."""
    closing_counts = pc.count_substring(segments.distinct, ")").to_numpy()[segments.codes]
    # The depth after the closing brackets of each segment, before its final opening bracket.
    depths = np.arange(len(closing_counts), dtype=np.int32)
    depths -= np.cumsum(closing_counts, dtype=np.int32)
    is_tree_end = match_pattern(segments.distinct, r"\)\s*\n\($")[segments.codes]
    is_tree_end[-1] = True
    if (is_unbalanced := (depths < 0) | (is_tree_end & (depths != 0))).any():
        raise ParseError(
            "the brackets of the Penn tree that ends here are unbalanced. Fix the tree, and "
            "indent its lines after the first.",
            int(segments.offsets[is_unbalanced.argmax()]),
        )
    return np.flatnonzero(depths == 0) + 1

"""The ``Reader`` interface, its options and its errors."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from dtsm_dask.corpus.parsing.encodings import validate_utf8
from dtsm_dask.corpus.parsing.parsed_block import ParsedBlock
from dtsm_dask.corpus.token_table import TokenTable

MAX_SENTENCE_BYTES = 128 << 20
ENCODING_HINT = (
    "If only a few bytes are corrupt, set `encoding_errors` (--encoding-errors replace). If the "
    "whole file has another encoding, set `encoding`, such as --encoding cp1252."
)
NOT_UTF8_MESSAGE = f"is not UTF-8. {ENCODING_HINT}"
_MAX_DETECTION_LINES = 200


@dataclass(frozen=True)
class ReadOptions:
    """The settings that token tables depend on."""

    format: str = "auto"
    columns: str | None = None
    text_column: str | None = None
    encoding: str | None = None
    language: str = "en"
    encoding_errors: str = "strict"


class ParseError(Exception):
    """Invalid input at byte ``offset`` of a block. The caller adds the file name and line."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


class UnsupportedFormatError(ParseError):
    """A file matches no corpus format. It is skipped unless the user specified it explicitly."""


class Reader(ABC):
    """A parser for one format, configured for one file. Files with equal readers share blocks."""

    is_splittable: ClassVar[bool] = True
    """Whether parsing can start at any sentence boundary of a file."""
    has_line_numbers: ClassVar[bool] = True
    """Whether a block preserves the file's lines, so that errors can report line numbers."""

    @classmethod
    def can_read_file(cls, sample: str, suffix: str, options: ReadOptions) -> bool:
        """Return whether to read a file in this format. By default, only ``sample`` is checked."""
        return cls.detect_format(sample)

    @staticmethod
    @abstractmethod
    def detect_format(sample: str) -> bool:
        """Return whether a file that starts with ``sample`` is in this format."""

    @classmethod
    @abstractmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        """Create a reader, inferring file-specific parameters such as the column order."""

    @abstractmethod
    def find_boundary(self, data: bytes, start: int) -> int | None:
        """Return the offset of a sentence boundary after ``start``, or None if there is none.

        The offset must be a boundary regardless of the bytes before ``start``.
        """

    @abstractmethod
    def parse_block(self, data: bytes) -> ParsedBlock:
        """Parse the tokens, sentences and documents of ``data``, or raise ``ParseError``."""

    def transcode_chunk(self, data: bytes) -> bytes:
        """Convert a chunk to the encoding that ``parse_block`` expects."""
        return validate_utf8(data)

    def transform_chunks(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Validate or rewrite the chunks of a file, where that needs state across chunks."""
        return chunks

    def finalise_table(self, table: TokenTable) -> TokenTable:
        """Add values that are computed once per type, such as lemmas."""
        return table


def get_leading_lines(sample: str) -> list[str]:
    """Return the first non-empty lines of ``sample``, without surrounding spaces.

    Format detection takes a majority vote over them, so that one malformed line does not cause a
    fallback to plain text.
    """
    lines = sample.split("\n", _MAX_DETECTION_LINES)[:_MAX_DETECTION_LINES]
    return [stripped_line for line in lines if (stripped_line := line.strip(" "))]


def check_cp1252_fallback(sample: str) -> None:
    """Raise ``ParseError`` if many words of ``sample`` consist entirely of invalid UTF-8 bytes.

    Such words indicate a non-Latin encoding, which the Windows-1252 fallback would corrupt.
    """
    if len(re.findall(r"\s\ufffd{3,}\s", sample)) > sample.count("\n") / 20:
        raise ParseError(
            "the file is not UTF-8. Specify the encoding, such as `--encoding cp1251`."
        )

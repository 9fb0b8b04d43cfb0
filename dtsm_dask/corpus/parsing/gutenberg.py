"""Locate the header and the licence around the books of Project Gutenberg."""

import re
from collections.abc import Iterator

LICENCE_LINE = b"\x1c"
"""Replaces each line that is not part of a book, so that the parser can count them."""
MAX_LICENCE_BYTES = 64 << 10

_BOM = "\ufeff"
_START_MARKER = (
    r"\*{3} ?START OF (?:THE|THIS) (?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"(?:[^*\r\n]*+(?:\r\n?|\n)[^*\r\n]++\*{3}(?=\s*?[\r\n]))?"  # A title on two lines.
    r"|\*END(?:\*| )THE SMALL PRINT"
)
_END_MARKER = r"(?:\*{3} ?)?END OF (?:THE |THIS )?(?:COPYRIGHTED )?PROJECT GUTENBERG"
_MARKER_PATTERN = rf"(?i)(?:{_BOM})? ?(?:(?P<start>{_START_MARKER})|{_END_MARKER})[^\r\n]*"
_MARKER_LINE = re.compile(_MARKER_PATTERN.replace(" ", "(?: |\xa0)").encode())
# Each starts with a literal, which `re` finds much faster than a line start.
_KEYWORDS = (re.compile(rb"G(?:UTENBERG|utenberg)"), re.compile(rb"\*END"))
_MAX_KEYWORD_COLUMN = 60
_NON_EMPTY_LINE = re.compile(rb"[^\r\n]+")


class LicenceLengthError(ValueError):
    """More text is outside the books than a header or licence can account for."""


def is_gutenberg_book(sample: str) -> bool:
    """Return whether the first marker line in ``sample`` is the start of a book."""
    markers = _find_markers(sample.encode())
    return bool(markers and markers[0]["start"])


def mask_licences(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Replace each line outside the books of a file by ``LICENCE_LINE``."""
    is_in_book, licence_bytes = False, 0
    for chunk in chunks:
        parts, start = [], 0
        for match in (*_find_markers(chunk), None):
            end = match.end() if match else len(chunk)
            book_end = start if not is_in_book else match.start() if match else end
            licence_bytes += end - book_end
            if licence_bytes > MAX_LICENCE_BYTES:
                raise LicenceLengthError
            parts += [chunk[start:book_end], _NON_EMPTY_LINE.sub(LICENCE_LINE, chunk[book_end:end])]
            if match:
                is_in_book, start = bool(match["start"]), end
                licence_bytes *= not is_in_book
        yield b"".join(parts)


def _find_markers(data: bytes) -> list[re.Match[bytes]]:
    markers: list[re.Match[bytes]] = []
    for offset in sorted(
        match.start() for pattern in _KEYWORDS for match in pattern.finditer(data)
    ):
        search_start = max(offset - _MAX_KEYWORD_COLUMN, 0)
        line_start = max(data.rfind(newline, search_start, offset) for newline in b"\r\n") + 1
        is_new = not markers or line_start >= markers[-1].end()
        if (
            is_new
            and line_start >= search_start
            and (match := _MARKER_LINE.match(data, line_start))
        ):
            markers.append(match)
    return markers

"""Feed a file's chunks to libxml2, and convert its errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lxml import etree

from dtsm_dask.corpus.formats.base import ENCODING_HINT, ParseError

# Keyed by a pattern for libxml2's message. The first match applies.
_ERROR_HINTS = frozendict(
    {
        "encoding|UTF-8": ENCODING_HINT,
        "EntityDecl": "Entities are never expanded, so remove them.",
        "Entity '.*' not defined": "No DTD is loaded, so replace the entity by its character.",
        "": "Fix the file.",
    }
)
_MAX_FEED_BYTES = 1 << 20  # libxml2 rejects very large buffers.


def create_parser(**options: Any) -> etree.XMLParser:
    """Return a parser for UTF-8 that loads nothing and, by default, expands no entities."""
    return etree.XMLParser(
        encoding="utf-8", no_network=True, **{"resolve_entities": False} | options
    )


def feed_parser(parser: etree.XMLParser, data: bytes) -> None:
    for start in range(0, len(data), _MAX_FEED_BYTES):
        parser.feed(data[start : start + _MAX_FEED_BYTES])


@contextmanager
def translate_syntax_errors() -> Iterator[None]:
    """Re-raise ``XMLSyntaxError`` as ``ParseError``. The message includes the line number."""
    try:
        yield
    except etree.XMLSyntaxError as error:
        hint = next(hint for pattern, hint in _ERROR_HINTS.items() if re.search(pattern, error.msg))
        reason = re.sub(r", column \d+", "", " ".join(error.msg.split()))
        raise ParseError(f"malformed XML: {reason}. {hint}") from None

"""Convert corpus files to UTF-8."""

import codecs
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO, Any
from xml.parsers import expat

import numpy as np
import pyarrow as pa
lazy import ftfy

# `json.detect_encoding` returns these names only for data with a byte-order mark.
_BOM_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")
_MAX_DECLARATION_BYTES = 200
_READ_BYTES = 1 << 16


def open_as_utf8(
    stream: IO[bytes], encoding: str | None, errors: str, sample_bytes: int
) -> tuple[bytes, IO[bytes]]:
    """Return about ``sample_bytes`` of ``stream`` as UTF-8, and a stream of the remainder.

    A byte-order mark overrides ``encoding``, which overrides an XML declaration. If none of them
    requires transcoding, ``stream`` itself is returned, and its content is not validated.

    Raises
    ------
    UnicodeError
        If the declared encoding is unknown, or ``errors`` is "strict" and transcoding fails.
    """
    sample = stream.read(sample_bytes)
    if (bom_encoding := json.detect_encoding(sample)) in _BOM_ENCODINGS:
        encoding = None if bom_encoding == "utf-8-sig" else bom_encoding
    else:
        encoding = encoding or _parse_declared_encoding(sample)
    if encoding is None:
        return sample, stream
    chunks = chain([sample], iter(partial(stream.read, _READ_BYTES), b""))
    texts = codecs.iterdecode(chunks, encoding, errors)
    utf8_stream = io.BufferedReader(_ChunkStream(text.encode("utf-8", errors) for text in texts))
    return utf8_stream.read(sample_bytes), utf8_stream


def validate_utf8(data: bytes) -> bytes:
    """Return ``data`` if it is valid UTF-8, and raise ``UnicodeDecodeError`` otherwise."""
    return data if _is_utf8(data) else data.decode().encode()


def transcode_with_cp1252_fallback(data: bytes) -> bytes:
    """Return ``data`` as UTF-8, where each line is in UTF-8 or Windows-1252, as in WaCky corpora.

    ftfy decides for the ambiguous lines. These are invalid lines with some valid sequences and,
    unless nearly all lines are valid, the valid ones: ``groß“`` in Windows-1252 is valid UTF-8.
    """
    if _is_utf8(data):
        return data
    lines = data.split(b"\n")
    valid_parts = {
        index: line.decode(errors="ignore").encode()
        for index, line in enumerate(lines)
        if not line.isascii()
    }
    valid_count = sum(part == lines[index] for index, part in valid_parts.items())
    is_mostly_valid = valid_count > 0.9 * len(valid_parts)
    for index, valid_part in valid_parts.items():
        if valid_part.isascii():
            lines[index] = lines[index].decode("cp1252", "replace").encode()
        elif valid_part != lines[index] or not is_mostly_valid:
            # Importing ftfy registers this codec, which maps all 256 bytes.
            lines[index] = ftfy.fix_encoding(lines[index].decode("sloppy-windows-1252")).encode()
    return b"\n".join(lines)


class _ChunkStream(io.RawIOBase):
    """A readable stream of the concatenated ``chunks``."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (size := self._chunk.readinto(buffer)):
            if (chunk := next(self._chunks, None)) is None:
                break
            self._chunk = io.BytesIO(chunk)
        return size


def _parse_declared_encoding(sample: bytes) -> str | None:
    """Return the encoding in the XML declaration of ``sample``, or None for UTF-8 or no name."""
    if not sample.startswith(b"<?xml"):
        return None
    names: list[str | None] = []
    parser = expat.ParserCreate("iso-8859-1")
    parser.XmlDeclHandler = lambda version, encoding, standalone: names.append(encoding)
    with suppress(expat.ExpatError):  # Vertical files are not well-formed.
        parser.Parse(sample[:_MAX_DECLARATION_BYTES])
    if not (name := next(iter(names), None)):
        return None
    try:
        b"x".decode(name, "ignore")  # Unlike `codecs.lookup`, this rejects non-text codecs.
    except LookupError:
        raise UnicodeError(f"its XML declaration names the unknown encoding {name!r}") from None
    # The declaration was readable as ASCII, so one that names UTF-16 or UTF-32 is outdated.
    return None if codecs.lookup(name).name.startswith(("utf", "ascii")) else name


def _is_utf8(data: bytes) -> bool:
    # Arrow's validation is several times faster than `bytes.decode`, and releases the GIL.
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
    try:
        pa.Array.from_buffers(pa.binary(), 1, buffers).cast(pa.string())
    except pa.ArrowInvalid:
        return False
    return True

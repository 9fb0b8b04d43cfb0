"""Split the files of a span into chunks of bounded size that end at sentence boundaries."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import IO

from dtsm_dask.corpus.corpus_file import CorpusFile
from dtsm_dask.corpus.file_types import get_container_type, get_content_suffix
from dtsm_dask.corpus.formats import choose_reader
from dtsm_dask.corpus.formats.base import (
    ENCODING_HINT,
    MAX_SENTENCE_BYTES,
    ParseError,
    Reader,
    ReadOptions,
    UnsupportedFormatError,
)
from dtsm_dask.corpus.formats.parquet import read_parquet
from dtsm_dask.corpus.formats.tei import is_tei_preamble
from dtsm_dask.corpus.opener import FileOpener
from dtsm_dask.corpus.parsing.encodings import open_as_utf8
from dtsm_dask.corpus.read_errors import translate_errors
from dtsm_dask.corpus.shards import BLOCK_BYTES, Span
from dtsm_dask.corpus.streams import ContentStream, open_content_streams
from dtsm_dask.errors import CorpusError

_SAMPLE_BYTES = 64 << 10  # For format detection; also the initial read size of a boundary search.
_MAX_SAMPLE_BYTES = 8 << 20  # A TEI header may list thousands of speakers.

type _RawChunk = tuple[Reader, int, bytes, int]
"""A chunk's reader, offset and data, and the position in the stored file after reading it."""


@dataclass(frozen=True)
class TextChunk:
    """Consecutive complete sentences of one file or archive member.

    Attributes
    ----------
    file
        The listed file that contains the chunk.
    name
        The name of ``file``, or of its member if it is an archive.
    offset
        The byte offset of ``data`` in the decompressed content of ``name``.
    data
        The unparsed content.
    stored_bytes
        The number of bytes of ``file`` that were read for the chunk, for progress reporting.
    """

    file: CorpusFile
    name: str
    offset: int
    data: bytes
    stored_bytes: int

    def count_preceding_lines(self, encoding: str | None) -> int:
        """Count the lines before ``offset``. This rereads the file, so use it only for errors."""
        if self.offset == 0:
            return 0
        with (
            translate_errors(self.name),
            FileOpener() as opener,
            closing(open_content_streams(Span.from_file(self.file), opener)) as contents,
        ):
            content = next(content for content in contents if content.name == self.name)
            sample, stream = open_as_utf8(
                content.decompressed_stream, encoding, "replace", _SAMPLE_BYTES
            )
            return sample[: self.offset].count(b"\n") + sum(
                stream.read(min(BLOCK_BYTES, self.offset - position)).count(b"\n")
                for position in range(len(sample), self.offset, BLOCK_BYTES)
            )


def read_chunks(
    span: Span,
    options: ReadOptions,
    block_bytes: int,
    on_skip: Callable[[str], None],
    opener: FileOpener,
) -> Iterator[tuple[Reader, TextChunk]]:
    """Yield the chunks of ``span``, of about ``block_bytes`` each, with their readers.

    A file in an unsupported format raises ``CorpusError`` if it was named explicitly. Otherwise
    its name is passed to ``on_skip``.
    """
    stored_position = span.start
    for content in open_content_streams(span, opener, on_skip):
        is_parquet = "parquet" in (options.format, get_container_type(content.path))
        read_raw_chunks = _read_parquet_chunks if is_parquet else _read_text_chunks
        with translate_errors(content.name):
            try:
                for reader, offset, data, stored_end in read_raw_chunks(
                    content, options, block_bytes
                ):
                    stored_bytes = max(stored_end - stored_position, 0)
                    stored_position += stored_bytes
                    yield reader, TextChunk(span.file, content.name, offset, data, stored_bytes)
            except ParseError as error:
                if content.is_explicit or not isinstance(error, UnsupportedFormatError):
                    raise CorpusError(f"{content.name}: {error}") from None
                if content.span is None or span.start == 0:  # Report a split file only once.
                    on_skip(content.name)
            except UnicodeError as error:
                raise CorpusError(
                    f"Cannot decode {content.name}: {error}. {ENCODING_HINT}"
                ) from error


def _read_parquet_chunks(
    content: ContentStream, options: ReadOptions, block_bytes: int
) -> Iterator[_RawChunk]:
    span = content.span
    fraction_range = span.fraction_range if span else (0, 1)
    with content.open_seekable() as stream:
        reader, chunks = read_parquet(stream, fraction_range, options, block_bytes)
        offset = span.start if span else 0
        for data in chunks:
            yield reader, offset, data, span.stop if span else content.stored_stream.tell()
            offset += len(data)


def _read_text_chunks(
    content: ContentStream, options: ReadOptions, block_bytes: int
) -> Iterator[_RawChunk]:
    span = content.span
    sample, stream = open_as_utf8(
        content.decompressed_stream, options.encoding, options.encoding_errors, _SAMPLE_BYTES
    )
    while len(sample) < _MAX_SAMPLE_BYTES and is_tei_preamble(sample):
        if not (continuation := stream.read(len(sample))):
            break
        sample += continuation
    reader = choose_reader(sample, options, get_content_suffix(content.path))
    offset = 0
    if span and reader.is_splittable and stream is content.decompressed_stream:
        offset = _align_to_boundary(reader, stream, span.start)
        stop = _align_to_boundary(reader, stream, span.stop)
        if offset >= stop and span.start > 0:
            return
        stream.seek(offset)
        stream, sample = io.BytesIO(stream.read(stop - offset)), b""
    elif span and span.start > 0:  # The file is not splittable, so its first span reads all of it.
        return
    chunks = _split_stream(reader, stream, sample, block_bytes)
    if options.encoding_errors == "replace":
        chunks = (_replace_invalid_bytes(reader, data) for data in chunks)
    for data in reader.transform_chunks(chunks):
        yield reader, offset, data, content.stored_stream.tell()
        offset += len(data)


def _replace_invalid_bytes(reader: Reader, data: bytes) -> bytes:
    """Replace the invalid UTF-8 in ``data`` with U+FFFD, unless ``reader`` can decode it."""
    try:
        reader.transcode_chunk(data)
    except UnicodeDecodeError:
        return data.decode(errors="replace").encode()
    return data


def _align_to_boundary(reader: Reader, stream: IO[bytes], position: int) -> int:
    """Return the offset of the first sentence boundary after ``position``, or 0 for 0.

    The result depends only on ``position``, so adjacent spans neither overlap nor leave a gap.
    """
    if position == 0:
        return 0
    stream.seek(position)
    _, boundary = _read_until_boundary(reader, stream, b"", 0)
    return position + boundary


def _split_stream(
    reader: Reader, stream: IO[bytes], buffer: bytes, block_bytes: int
) -> Iterator[bytes]:
    """Split ``buffer`` followed by ``stream`` at the first boundary after every ``block_bytes``."""
    while True:
        new_data = stream.read(block_bytes - len(buffer)) if len(buffer) < block_bytes else b""
        # Keep the parts separate so that only ``join``, which releases the GIL, copies them.
        head_parts, tail, search_start = [buffer[:block_bytes], new_data], buffer[block_bytes:], 0
        if not reader.is_splittable:  # Its boundaries depend on the preceding data.
            head_parts, tail, search_start = [], b"".join([*head_parts, tail]), block_bytes
        tail, boundary = _read_until_boundary(reader, stream, tail, search_start)
        yield b"".join([*head_parts, tail[:boundary]])
        buffer = tail[boundary:] or stream.read(_SAMPLE_BYTES)
        if not buffer:
            return


def _read_until_boundary(
    reader: Reader, stream: IO[bytes], data: bytes, start: int
) -> tuple[bytes, int]:
    """Extend ``data`` from ``stream`` until it has a sentence boundary after ``start``.

    Return the extended data and the offset of the boundary in it. EOF counts as a boundary.
    """
    read_size = _SAMPLE_BYTES
    while (boundary := reader.find_boundary(data, start)) is None:
        if len(data) - start > MAX_SENTENCE_BYTES:
            raise ParseError(
                f"there is no sentence boundary within {MAX_SENTENCE_BYTES >> 20} MB. "
                "Split the text into lines, or check `format`."
            )
        new_data = stream.read(read_size)
        if not new_data:
            return data, len(data)
        data += new_data
        read_size *= 2
    return data, boundary

"""Read a shard as blocks: batches of chunks that are parsed together."""

import codecs
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow.compute as pc

from dtsm_dask.corpus.chunks import TextChunk, read_chunks
from dtsm_dask.corpus.corpus_file import CorpusFile, check_unchanged
from dtsm_dask.corpus.formats.base import NOT_UTF8_MESSAGE, ParseError, Reader, ReadOptions
from dtsm_dask.corpus.formats.records import RecordReader, TextRecord
from dtsm_dask.corpus.opener import FileOpener
from dtsm_dask.corpus.parsing.parsed_block import ParsedBlock
from dtsm_dask.corpus.shards import BLOCK_BYTES, Shard
from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.errors import CorpusError
from dtsm_dask.utils.arrow import to_bool_array

MAX_TOKEN_BYTES = 1 << 20
_MAX_CHUNKS_PER_BLOCK = 50_000


@dataclass(frozen=True)
class Block:
    """Chunks that ``reader`` parses in one call, which amortises its overhead over small files."""

    reader: Reader
    chunks: list[TextChunk]
    options: ReadOptions

    def parse_tokens(self) -> TokenTable:
        """Parse the chunks. Raise ``CorpusError`` with the file and line of invalid input."""
        return self.reader.finalise_table(self.parse_forms())

    def parse_forms(self) -> TokenTable:
        """Like ``parse_tokens``, but without computing lemmas."""
        texts = [self._normalise_chunk(chunk) for chunk in self.chunks]
        chunk_offsets = [0, *accumulate(map(len, texts))][:-1]
        try:
            parsed_block = self.reader.parse_block(b"".join(texts))
            _check_token_lengths(parsed_block)
        except ParseError as error:
            chunk_index = bisect_right(chunk_offsets, error.offset) - 1
            prefix = texts[chunk_index][: error.offset - chunk_offsets[chunk_index]]
            raise self._create_error(self.chunks[chunk_index], prefix, str(error)) from None
        chunk_origins = [(chunk.name, chunk.offset == 0) for chunk in self.chunks]
        return parsed_block.to_table(chunk_offsets, chunk_origins)

    def list_records(self, chunk: TextChunk) -> list[TextRecord]:
        """Return the untokenised records of ``chunk``. In plain text, these are the lines."""
        data = self._normalise_chunk(chunk) if chunk.data else b""
        if not isinstance(self.reader, RecordReader):
            return [TextRecord(0, line, {}) for line in data.splitlines()]
        try:
            return list(self.reader.iterate_records(data))
        except ParseError as error:
            raise self._create_error(chunk, data[: error.offset], str(error)) from None

    def _normalise_chunk(self, chunk: TextChunk) -> bytes:
        """Return the data of ``chunk`` as UTF-8 without a BOM, with every line ending in LF."""
        try:
            data = self.reader.transcode_chunk(chunk.data.removeprefix(codecs.BOM_UTF8))
        except UnicodeDecodeError as error:
            raise self._create_error(
                chunk, error.object[: error.start], f"this {NOT_UTF8_MESSAGE}"
            ) from None
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return data if data.endswith(b"\n") else data + b"\n"

    def _create_error(self, chunk: TextChunk, prefix: bytes, message: str) -> CorpusError:
        """Add the location to ``message``. ``prefix`` is the part of ``chunk`` before the error."""
        if not self.reader.has_line_numbers:
            return CorpusError(f"{chunk.name}: {message}")
        line_number = chunk.count_preceding_lines(self.options.encoding) + prefix.count(b"\n") + 1
        return CorpusError(f"{chunk.name}, line {line_number}: {message}")


def _check_token_lengths(parsed_block: ParsedBlock) -> None:
    token_lengths = pc.binary_length(parsed_block.words["form"])
    is_too_long = to_bool_array(pc.greater(token_lengths, MAX_TOKEN_BYTES))
    if is_too_long.any():
        segment_mask = np.zeros(len(parsed_block.segments.distinct), bool)
        segment_mask[parsed_block.segment_indices[is_too_long]] = True
        raise ParseError(
            f"a token is longer than {MAX_TOKEN_BYTES >> 20} MB. Remove it, or check `format`.",
            parsed_block.segments.find_first_offset(segment_mask),
        )


def read_blocks(
    shard: Shard,
    options: ReadOptions,
    block_bytes: int = BLOCK_BYTES,
    on_read: Callable[[int], None] = lambda stored_bytes: None,
    on_skip: Callable[[str], None] = lambda name: None,
) -> Iterator[Block]:
    """Yield the blocks of ``shard``, each with about ``block_bytes`` of decompressed data.

    ``on_read`` receives the stored (possibly compressed) size of each block in bytes. ``on_skip``
    receives the name of each file or archive member that is not corpus text.

    Raise ``CorpusError`` instead of yielding a block whose files differ from the listing, so that
    every yielded block is safe to cache under the listed stamps.
    """
    unchecked_files: list[CorpusFile] = []
    with FileOpener() as opener:

        def read_spans() -> Iterator[tuple[Reader, TextChunk]]:
            for span in shard:
                unchecked_files.append(span.file)
                try:
                    yield from read_chunks(span, options, block_bytes, on_skip, opener)
                except CorpusError:
                    check_unchanged([span.file])  # A concurrent write looks like corruption.
                    raise

        for block in _group_chunks(read_spans(), options, block_bytes):
            check_unchanged(unchecked_files)
            del unchecked_files[:-1]  # The last file may still be open.
            yield block
            on_read(sum(chunk.stored_bytes for chunk in block.chunks))
        check_unchanged(unchecked_files)


def _group_chunks(
    chunks: Iterator[tuple[Reader, TextChunk]], options: ReadOptions, block_bytes: int
) -> Iterator[Block]:
    """Group consecutive chunks with equal readers into blocks of up to ``block_bytes``."""
    # Every chunk has a fixed memory overhead, and an archive may contain millions of small files.
    min_chunk_bytes = block_bytes // _MAX_CHUNKS_PER_BLOCK
    block: Block | None = None
    total_bytes = 0
    for reader, chunk in chunks:
        chunk_bytes = max(len(chunk.data), min_chunk_bytes)
        if block and (block.reader != reader or total_bytes + chunk_bytes > block_bytes):
            yield block
            block, total_bytes = None, 0
        block = block or Block(reader, [], options)
        block.chunks.append(chunk)
        total_bytes += chunk_bytes
    if block:
        yield block

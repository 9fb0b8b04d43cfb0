"""Streaming decompression that returns all of the data or raises an error."""

import bz2
import io
import lzma
from collections.abc import Buffer, Callable
from compression import zstd
from functools import partial
from typing import IO, override

import pyarrow as pa
from isal import igzip

from dtsm_dask.corpus.file_types import get_compression_codec

_READ_BYTES = 1 << 20  # Smaller reads would wait for the GIL more often.
# The default rejects windows above 128 MiB, such as those of `zstd --long=31`.
_MAX_WINDOW_LOG = zstd.DecompressionParameter.window_log_max
_ZSTD_OPTIONS: dict[int, int] = {_MAX_WINDOW_LOG: _MAX_WINDOW_LOG.bounds()[1]}

type _Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor | zstd.ZstdDecompressor

_DECOMPRESSORS: frozendict[str, Callable[[], _Decompressor]] = frozendict(
    bz2=bz2.BZ2Decompressor,
    lzma=partial(lzma.LZMADecompressor, lzma.FORMAT_ALONE),
    xz=partial(lzma.LZMADecompressor, lzma.FORMAT_XZ),
    zstd=partial(zstd.ZstdDecompressor, options=_ZSTD_OPTIONS),
)


def open_decompressed(stream: IO[bytes], path: str) -> IO[bytes]:
    """Wrap ``stream`` in the decompressor that the suffix of ``path`` indicates, if any.

    Concatenated streams are all read. Reading raises an error if the input is empty, truncated or
    followed by other data. Closing the decompressor leaves ``stream`` open.
    """
    codec = get_compression_codec(path)
    if codec is None:
        return stream
    compressed_stream = _CompressedInput(stream)
    if codec == "gzip":  # ISA-L is twice as fast as zlib.
        return igzip.open(compressed_stream)
    if codec in _DECOMPRESSORS:
        return io.BufferedReader(_MultiStreamReader(compressed_stream, codec))
    buffered_stream = pa.BufferedInputStream(pa.PythonFile(compressed_stream, "r"), _READ_BYTES)
    return pa.CompressedInputStream(buffered_stream, codec)


def open_decompressed_seekable(stream: IO[bytes], path: str) -> IO[bytes]:
    """Decompress a seekable ``stream`` like ``open_decompressed``, with support for ``seek``.

    A backward seek restarts the decompression at offset 0.
    """
    if get_compression_codec(path) is None:
        return stream
    return io.BufferedReader(_SeekableReader(stream, path))


class _CompressedInput(io.RawIOBase):
    """Rejects an empty ``stream``, which ISA-L and Arrow accept, and never closes ``stream``."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._is_empty = True

    @override
    def readable(self) -> bool:
        return True

    @override
    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        if self._is_empty and size and not data:
            raise EOFError("the compressed file is empty")
        self._is_empty &= not data
        return data

    @override
    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)


class _MultiStreamReader(io.RawIOBase):
    """Reads concatenated streams, with zero padding after each if ``codec`` allows it.

    ``LZMAFile`` and ``BZ2File`` report EOF at padding and at a later stream with a corrupt header.
    """

    def __init__(self, stream: _CompressedInput, codec: str) -> None:
        self._stream = stream
        self._padding = b"" if codec == "zstd" else b"\0"
        self._create_decompressor = _DECOMPRESSORS[codec]
        self._decompressor = self._create_decompressor()

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Buffer) -> int:
        view, output = memoryview(buffer).cast("B"), b""
        while view and not output:
            data = b""
            if self._decompressor.eof:
                if not (data := self._skip_padding()):
                    break
                self._decompressor = self._create_decompressor()
            elif self._decompressor.needs_input and not (data := self._stream.read(_READ_BYTES)):
                raise EOFError("the compressed file ends before its end-of-stream marker")
            output = self._decompressor.decompress(data, len(view))
        view[: len(output)] = output
        return len(output)

    def _skip_padding(self) -> bytes:
        """Return the first bytes of the next stream, or ``b""`` at EOF."""
        data = self._decompressor.unused_data.lstrip(self._padding)
        while not data and (chunk := self._stream.read(_READ_BYTES)):
            data = chunk.lstrip(self._padding)
        return data


class _SeekableReader(io.RawIOBase):
    """Emulates ``seek`` in the decompressed data by reading and discarding."""

    def __init__(self, stream: IO[bytes], path: str) -> None:
        self._stream = stream
        self._path = path
        self._restart_decompression()

    def _restart_decompression(self) -> None:
        self._stream.seek(0)
        self._decompressed_stream = open_decompressed(self._stream, self._path)
        self._position = 0

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer).cast("B")
        data = self._decompressed_stream.read(len(view))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

    @override
    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            raise io.UnsupportedOperation("cannot seek from the end of compressed data")
        if whence == io.SEEK_CUR:
            offset += self._position
        if offset < self._position:
            self._restart_decompression()
        while self._position < offset and self.read(min(offset - self._position, _READ_BYTES)):
            pass
        return self._position

"""Open corpus files, including the archive members that chained URLs select."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import IO, Any

from fsspec.implementations.tar import TarFileSystem
from fsspec.implementations.zip import ZipFileSystem

from dtsm_dask.corpus.archives import check_zip_encryption
from dtsm_dask.corpus.corpus_file import CorpusFile, check_open_file
from dtsm_dask.corpus.decompression import open_decompressed_seekable
from dtsm_dask.corpus.file_types import get_compression_codec
from dtsm_dask.corpus.read_errors import translate_errors

type ArchiveFileSystem = ZipFileSystem | TarFileSystem

COMPRESSED_ZIP_MESSAGE = "it is a zip archive inside a compressed file"


class FileOpener(ExitStack):
    """Keeps archives open until exit, so that each index is parsed once. Not thread-safe."""

    def __init__(self) -> None:
        super().__init__()
        self._archives: dict[CorpusFile, ArchiveFileSystem] = {}

    @contextmanager
    def open_file(self, file: CorpusFile, **options: Any) -> Iterator[IO[bytes]]:
        """Open the listed version of ``file`` without decompressing it.

        ``options`` are passed to ``fs.open``.
        """
        fs = self.open_archive(file.archive, file.archive_protocol) if file.archive else file.fs
        if isinstance(fs, ZipFileSystem):
            check_zip_encryption(fs.info(file.path)["flag_bits"])
        with fs.open(file.path, "rb", **options) as stream:
            if file.archive is None:
                check_open_file(file, stream)
            yield stream

    def open_archive(self, file: CorpusFile, protocol: str, **options: Any) -> ArchiveFileSystem:
        """Open ``file`` as a file system of ``protocol``, "zip" or "tar", or reuse the open one.

        ``options`` are passed to ``fs.open``.
        """
        if file not in self._archives:
            with translate_errors(file.name):
                if protocol == "zip" and get_compression_codec(file.path):
                    raise NotImplementedError(COMPRESSED_ZIP_MESSAGE)
                stream = self.enter_context(self.open_file(file, **options))
                # fsspec's own decompressors can end early without an error.
                stream = open_decompressed_seekable(stream, file.path)
                fs = ZipFileSystem(stream) if protocol == "zip" else TarFileSystem(stream)
                self._archives[file] = self.enter_context(closing(fs))
        return self._archives[file]

"""Open a span as decompressed streams: one for a file, or one per member for an archive."""

import re
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from dtsm_dask.corpus.archives import ArchiveMember, iterate_tar_members, iterate_zip_members
from dtsm_dask.corpus.decompression import open_decompressed
from dtsm_dask.corpus.file_types import (
    escape_invalid_utf8,
    get_container_type,
    is_archive,
    is_auxiliary_file,
)
from dtsm_dask.corpus.opener import COMPRESSED_ZIP_MESSAGE, FileOpener
from dtsm_dask.corpus.read_errors import translate_errors
from dtsm_dask.corpus.shards import Span

_LEADING_DOTS_AND_SLASHES = re.compile(r"^(\.*/)+")


@dataclass(frozen=True)
class ContentStream:
    """The open, decompressed content of a file or an archive member.

    Attributes
    ----------
    name
        The name for messages and document metadata.
    path
        The path in the file system or the archive. Its suffixes indicate the file type.
    is_explicit
        Whether the user named this file instead of a directory, a glob or an archive.
    decompressed_stream
        The content.
    stored_stream
        The underlying file or archive. Its position measures the progress.
    span
        The part to read, or ``None`` if ``decompressed_stream`` must be read sequentially.
    """

    name: str
    path: str
    is_explicit: bool
    decompressed_stream: IO[bytes]
    stored_stream: IO[bytes]
    span: Span | None

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """Yield the content as a seekable stream, copying it to a temporary file if necessary."""
        if self.span:
            yield self.decompressed_stream
            return
        with tempfile.TemporaryFile() as temporary_file:
            shutil.copyfileobj(self.decompressed_stream, temporary_file)
            yield temporary_file


def open_content_streams(
    span: Span, opener: FileOpener, on_skip: Callable[[str], None] = lambda name: None
) -> Generator[ContentStream]:
    """Yield the file of ``span``, or its members in ``span`` if the file is an archive.

    Each stream is valid until the generator advances. ``on_skip`` receives the name of each
    auxiliary or special member.
    """
    file = span.file
    container_type = get_container_type(file.path)
    with translate_errors(file.name), opener.open_file(file) as stored_stream:
        decompressed_stream = open_decompressed(stored_stream, file.path)
        is_compressed = decompressed_stream is not stored_stream
        # Seeking in a zip member disables its CRC check.
        is_seekable = not is_compressed and file.archive is None
        content = ContentStream(
            name=file.name,
            path=file.path,
            is_explicit=file.is_explicit,
            decompressed_stream=decompressed_stream,
            stored_stream=stored_stream,
            span=span if is_seekable else None,
        )
        if container_type == "tar":
            yield from _open_members(content, iterate_tar_members(decompressed_stream), on_skip)
        elif container_type == "zip":
            if is_compressed:
                raise NotImplementedError(COMPRESSED_ZIP_MESSAGE)
            members = iterate_zip_members(stored_stream, span.start, span.stop)
            yield from _open_members(content, members, on_skip)
        else:
            yield content


def _open_members(
    archive: ContentStream, members: Iterator[ArchiveMember], on_skip: Callable[[str], None]
) -> Iterator[ContentStream]:
    for raw_path, member_stream in members:
        path = _LEADING_DOTS_AND_SLASHES.sub("", escape_invalid_utf8(raw_path.replace("\\", "/")))
        name = f"{archive.name}/{path}"
        if member_stream is None or is_auxiliary_file(path):
            on_skip(name)
        elif is_archive(path):
            raise NotImplementedError(f"it contains the nested archive {path}")
        else:
            yield ContentStream(
                name=name,
                path=path,
                is_explicit=False,
                decompressed_stream=open_decompressed(member_stream, path),
                stored_stream=archive.stored_stream,
                span=None,
            )

"""Stream and validate the members of zip and tar archives without extracting them."""

import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

type ArchiveMember = tuple[str, IO[bytes] | None]
"""A member's name and content. The content is ``None`` for a link, a device or a FIFO."""

_TAR_BUFFER_BYTES = 64 << 10
_ZIP_DIRECTORY_ENTRY_SIGNATURE = b"PK\1\2"
_ZIP_ENCRYPTED_FLAG = 0x1


def iterate_zip_members(stream: IO[bytes], start: int, stop: int) -> Iterator[ArchiveMember]:
    """Yield the files whose local header offset is in ``[start, stop)``, by offset.

    Each member is closed when the iterator advances.
    """
    with zipfile.ZipFile(stream) as archive:
        check_zip_directory(archive)
        for info in sorted(archive.infolist(), key=lambda info: info.header_offset):
            if start <= info.header_offset < stop:
                check_zip_encryption(info.flag_bits)
                with archive.open(info) as member:
                    if not info.filename.endswith("/"):
                        yield info.filename, member


def check_zip_directory(archive: zipfile.ZipFile) -> None:
    """Raise ``BadZipFile`` if entries are missing from the central directory of ``archive``.

    The directory has no checksum. A corrupt length field makes ``zipfile`` parse the following
    entries as part of an extra field or a comment, without an error.
    """
    directory_offset = archive.start_dir  # Undocumented; there is no public equivalent.
    members = archive.infolist()
    if members:
        is_corrupt = any(
            not 0 <= info.header_offset < directory_offset
            or _ZIP_DIRECTORY_ENTRY_SIGNATURE in info.extra + info.comment
            for info in members
        )
    else:
        is_corrupt = directory_offset > 0
    if is_corrupt:
        raise zipfile.BadZipFile("a member is missing from the central directory")


def check_zip_encryption(flag_bits: int) -> None:
    """Raise ``NotImplementedError`` if a member's ``flag_bits`` mark it as encrypted."""
    if flag_bits & _ZIP_ENCRYPTED_FLAG:
        raise NotImplementedError("it is encrypted with a password")


def check_zip_headers(archive: zipfile.ZipFile, members: Iterable[zipfile.ZipInfo]) -> None:
    """Raise ``BadZipFile`` if a local header of ``members`` contradicts the central directory."""
    for info in sorted(members, key=lambda info: info.header_offset):
        with suppress(RuntimeError):  # The member is encrypted, or its method is unsupported.
            archive.open(info).close()


def iterate_tar_members(stream: IO[bytes]) -> Iterator[ArchiveMember]:
    """Yield all members except directories, in one pass and without seeking in ``stream``."""
    # ``stream=True`` disables the header cache, which grows with the number of members.
    with tarfile.open(  # type: ignore[call-overload]  # The stubs lack ``stream``.
        fileobj=stream, mode="r|", bufsize=_TAR_BUFFER_BYTES, stream=True
    ) as archive:
        while info := archive.next():
            if not info.isdir():
                yield info.name, archive.extractfile(info) if info.isfile() else None
        check_tar_padding(archive)


def check_tar_padding(archive: tarfile.TarFile) -> None:
    """Raise ``ReadError`` unless zero padding, and nothing else, follows the last member.

    ``tarfile`` treats a missing or corrupt header as the end of the archive. All headers of
    ``archive`` must have been read.
    """
    # Both attributes are undocumented. ``offset`` is that of the block that ended the iteration.
    stream, end_offset = archive.fileobj, archive.offset
    stream.seek(end_offset + tarfile.BLOCKSIZE)
    padding_chunks = iter(lambda: stream.read(_TAR_BUFFER_BYTES), b"")
    if {any(chunk) for chunk in padding_chunks} != {False}:
        raise tarfile.ReadError(f"no valid header or end-of-archive marker at byte {end_offset}")

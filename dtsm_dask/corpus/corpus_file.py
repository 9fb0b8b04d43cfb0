"""A listed corpus file, and the checks that it has not changed since the listing."""

import os
import socket
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem
from fsspec.spec import AbstractBufferedFile

from dtsm_dask.errors import CorpusError

type FileInfo = Mapping[str, Any]

_STAMP_KEYS = ("mtime", "ETag", "etag", "Last-Modified", "modify", "CRC", "created")
_HOSTNAME = socket.gethostname()
_MAX_CONCURRENT_REQUESTS = 16


@dataclass(frozen=True)
class CorpusFile:
    """A file or an archive member, with its size and change stamp at the time of the listing.

    Attributes
    ----------
    name
        A unique name without credentials.
    size
        The stored size in bytes.
    stamp
        A value that changes with the content, such as an mtime, an ETag or a CRC.
    fs
        The file system of the file, or of the outermost archive.
    path
        The path in ``fs``, or in ``archive`` if that is set.
    is_explicit
        False for a file that was found through a directory or a glob.
    stamp_key
        The key of ``stamp`` in the result of ``fs.info``.
    inode
        For a local file, the listing's hostname, inode number and ctime. These detect a
        replacement with equal size and mtime. They are not part of ``identity``, since they also
        change when a corpus is restored from a backup.
    archive, archive_protocol
        For a member selected by a chained URL, its archive and "zip" or "tar".
    """

    name: str
    size: int
    stamp: str
    fs: fsspec.AbstractFileSystem = field(compare=False, repr=False)
    path: str = field(compare=False, repr=False)
    is_explicit: bool = field(compare=False, repr=False)
    stamp_key: str = field(default="", compare=False, repr=False)
    inode: tuple[str, int, float] | None = field(default=None, compare=False, repr=False)
    archive: CorpusFile | None = field(default=None, compare=False, repr=False)
    archive_protocol: str = field(default="", compare=False, repr=False)

    @classmethod
    def from_info(
        cls, name: str, info: FileInfo, fs: fsspec.AbstractFileSystem, path: str, is_explicit: bool
    ) -> CorpusFile:
        """Create an instance from ``info``, the result of ``fs.info(path)``."""
        stamp_key = next((key for key in _STAMP_KEYS if key in info), "")
        stamp = str(info.get(stamp_key, ""))
        inode = _get_inode(info) if isinstance(fs, LocalFileSystem) else None
        return cls(name, info["size"], stamp, fs, path, is_explicit, stamp_key, inode)

    @property
    def identity(self) -> tuple[str, int, str]:
        """The file's part of a cache key."""
        return self.name, self.size, self.stamp

    @property
    def outermost(self) -> CorpusFile:
        """The file in ``fs``: this one, or the outermost archive that contains it."""
        return self.archive.outermost if self.archive else self


def check_unchanged(files: Iterable[CorpusFile]) -> None:
    """Raise ``CorpusError`` if any of ``files``, or its archive, differs from the listing."""
    remote_files = []
    for file in dict.fromkeys(file.outermost for file in files):
        if file.inode:
            _check_path(file)
        else:
            remote_files.append(file)
    if remote_files:
        with ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS) as pool:
            list(pool.map(_check_path, remote_files))


def check_open_file(file: CorpusFile, stream: IO[bytes]) -> None:
    """Raise ``CorpusError`` if ``stream`` is not the listed version of ``file``.

    A later check of the path would miss a replacement that is undone while ``stream`` is open.
    """
    if file.inode:
        stat = os.fstat(stream.fileno())
        creation_time = getattr(stat, "st_birthtime", stat.st_ctime)  # As fsspec does.
        info = {"size": stat.st_size, "mtime": stat.st_mtime, "ino": stat.st_ino}
        _check_info(file, info | {"created": creation_time})
    elif isinstance(stream, AbstractBufferedFile):
        _check_info(file, stream.details)


def _check_path(file: CorpusFile) -> None:
    try:
        file.fs.invalidate_cache(file.path)
        info = file.fs.info(file.path)
    except FileNotFoundError:
        raise _create_change_error(file, "it no longer exists") from None
    except Exception as error:  # Object store clients have no common exception class.
        raise CorpusError(f"Cannot check whether {file.name} has changed: {error}") from error
    _check_info(file, info)


def _check_info(file: CorpusFile, info: FileInfo) -> None:
    stamp = str(info.get(file.stamp_key, file.stamp))
    if info["size"] not in (file.size, None):
        raise _create_change_error(file, f"its size was {file.size} bytes and is {info['size']}")
    if stamp.strip('"') != file.stamp.strip('"'):  # Some stores quote ETags only in headers.
        raise _create_change_error(file, f"its {file.stamp_key} was {file.stamp} and is {stamp}")
    # Another host may mount the same files with other inode numbers.
    if file.inode and file.inode[0] == _HOSTNAME and file.inode != _get_inode(info):
        raise _create_change_error(file, "its inode number or ctime differs")


def _get_inode(info: FileInfo) -> tuple[str, int, float]:
    return _HOSTNAME, info["ino"], info["created"]


def _create_change_error(file: CorpusFile, difference: str) -> CorpusError:
    return CorpusError(
        f"{file.name} changed after the build listed it: {difference}. "
        "Rerun the build once the corpus is no longer being modified."
    )

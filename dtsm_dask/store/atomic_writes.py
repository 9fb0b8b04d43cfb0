"""The atomic operations of each kind of file system: a disk, a file server or an object store."""

import os
import posixpath
import time
from contextlib import suppress

import fsspec
from fsspec.implementations.local import LocalFileSystem

# These write a file in place, and have a rename that replaces its destination.
_FILE_SERVER_PROTOCOLS = frozenset({"hdfs", "sftp"})
_WINDOWS_SHARING_ERRORS = (5, 32)  # ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION
_RETRY_DELAYS_SECONDS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)


def publish_file(fs: fsspec.AbstractFileSystem, local_path: str, destination: str) -> None:
    """Make the file ``local_path``, whose name is unique, appear completely at ``destination``."""
    if isinstance(fs, LocalFileSystem):
        _replace_local_file(local_path, destination)
    elif _is_file_server(fs):
        staging_path = posixpath.join(posixpath.dirname(destination), os.path.basename(local_path))
        _create_parent_directories(fs, destination)
        try:
            fs.put_file(local_path, staging_path)
            fs.mv(staging_path, destination)
        except BaseException:
            with suppress(Exception):
                fs.rm_file(staging_path)
            raise
    else:
        fs.put_file(local_path, destination)


def create_exclusively(fs: fsspec.AbstractFileSystem, path: str, content: bytes) -> None:
    """Create ``path``, or fail if it exists. On a file server, the check is not atomic."""
    if isinstance(fs, LocalFileSystem):
        with open(path, "xb") as file:
            file.write(content)
        return
    if _is_file_server(fs):
        _create_parent_directories(fs, path)
    fs.pipe_file(path, content, mode="create")


def _is_file_server(fs: fsspec.AbstractFileSystem) -> bool:
    protocols = [fs.protocol] if isinstance(fs.protocol, str) else fs.protocol
    return not _FILE_SERVER_PROTOCOLS.isdisjoint(protocols)


def _create_parent_directories(fs: fsspec.AbstractFileSystem, path: str) -> None:
    """Over SFTP, each level fails if another task creates it first. The write reports the rest."""
    for _ in range(path.count("/")):
        with suppress(OSError):
            fs.makedirs(posixpath.dirname(path), exist_ok=True)
            return


def _replace_local_file(source: str, destination: str) -> None:
    """Retry ``os.replace``, which fails on Windows while a reader has ``destination`` open."""
    for delay_seconds in _RETRY_DELAYS_SECONDS:
        try:
            return os.replace(source, destination)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _WINDOWS_SHARING_ERRORS:
                raise
        time.sleep(delay_seconds)
    return os.replace(source, destination)

"""Resolve a location, which is a local path or an fsspec URL, to a file system and a path."""

import copy
import os
import re
from typing import Any

import fsspec
from fsspec.core import split_protocol

from dtsm_dask.credentials import find_user_info, has_credentials, redact_credentials
from dtsm_dask.errors import DtsmError
lazy from dtsm_dask.utils.http import StaticHttpFileSystem

_URL_DELIMITER = re.compile(r"[/\\?#\[\]]|::")
_CHAIN_SEPARATOR = re.compile(r"::(?![\da-fA-F:.]*\])")  # Excludes `::` in an IPv6 address.


class _ThreadLocalFileSystem:
    """Gives each thread its own connection of ``fs``. paramiko hangs if threads share one."""

    def __init__(self, fs: fsspec.AbstractFileSystem) -> None:
        self._fs = fs

    def __reduce__(self) -> tuple[type, tuple[fsspec.AbstractFileSystem]]:
        return _ThreadLocalFileSystem, (self._fs,)

    def __getattr__(self, name: str) -> Any:
        # A copy comes from fsspec's instance cache, whose key includes the thread.
        return getattr(copy.copy(self._fs), name)


def resolve_location(
    location: str | os.PathLike[str], error_type: type[DtsmError], **options: Any
) -> tuple[fsspec.AbstractFileSystem, str]:
    """Return the file system of ``location`` and the path within it.

    ``options`` are passed to the file system. Any failure is raised as ``error_type``.
    """
    try:
        _check_credentials(os.fspath(location))
        if split_protocol(os.fspath(location))[0] in ("sftp", "ssh"):
            # This driver would pass `options` on to its SSH client, which rejects them.
            fs, path = fsspec.url_to_fs(os.fspath(location))
            return _ThreadLocalFileSystem(fs), path
        fs, path = fsspec.url_to_fs(os.fspath(location), **options)
        return StaticHttpFileSystem(**fs.storage_options) if _is_http(fs) else fs, path
    except Exception as error:  # An unknown scheme, a missing driver, or an unreadable archive.
        raise error_type(f"Cannot open {os.fspath(location)}: {error}") from None


def supports_random_access(fs: fsspec.AbstractFileSystem, path: str) -> bool:
    """Return whether a part of ``path`` can be read without downloading all of it."""
    return not _is_http(fs) or fs.supports_ranges(path)


def _is_http(fs: fsspec.AbstractFileSystem) -> bool:
    return fs.protocol == ("http", "https")  # `isinstance` would import aiohttp.


def _check_credentials(location: str) -> None:
    """Raise ``ValueError`` if a file system would parse credentials as a host or a path.

    It would send them to another host, create files named after them, or quote fragments of them
    that ``redact_credentials`` cannot recognise.
    """
    if any(map(_URL_DELIMITER.search, find_user_info(location))):
        raise ValueError(
            "the user info contains a URL delimiter. Percent-encode it (/ as %2F), or pass the "
            "credentials in environment variables. If the path contains an @, give the port."
        )
    for url in filter(has_credentials, _CHAIN_SEPARATOR.split(location)):
        protocol = split_protocol(url)[0] or "file"
        if protocol in ("http", "https") or os.path.lexists(url):
            continue
        if protocol == "file":
            raise ValueError(
                "this local path contains credentials (not shown). Pass a URL as a string that "
                "starts with SCHEME://. Recipes and the `data` directory must be local."
            )
        path = strip_protocol(fsspec.get_filesystem_class(protocol), url)
        if has_credentials(path) or any(user_info in path for user_info in find_user_info(url)):
            raise ValueError(
                f"{protocol}:// does not accept credentials in the URL. Pass them in environment "
                "variables (for S3, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)."
            )


def get_file_name(location: str | os.PathLike[str]) -> str:
    """Return the last path component of ``location``, without credentials or a query string."""
    path = redact_credentials(os.fspath(location)).partition("?")[0]
    return re.split(r"[/\\]", path.rstrip("/"))[-1]


def strip_protocol(filesystem: Any, url: str) -> str:
    """Return the path of ``url`` as ``filesystem`` lists it. fsspec has no public equivalent."""
    return str(filesystem._strip_protocol(url))

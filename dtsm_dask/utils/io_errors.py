"""Distinguish a denied or failed access to a file from corrupt content."""

import errno
import zipfile
from http import HTTPStatus

from dtsm_dask.errors import describe_io_error

# These clients are optional, and their exceptions have no common base class.
_CLIENT_PACKAGES = frozenset(
    {"aiobotocore", "aiohttp", "azure", "botocore", "gcsfs", "google", "paramiko", "requests"}
)
_DENIED_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def find_access_error(error: BaseException | None) -> BaseException | None:
    """Return ``error`` or its cause if it is a failure of the file system, and otherwise None.

    Decoders also raise ``OSError``: without an errno, or with EINVAL for a corrupt offset.
    """
    if isinstance(error, zipfile.BadZipFile):  # zipfile converts an OSError in its first read.
        return find_access_error(error.__context__)
    if error is None or _is_client_error(error):
        return error
    if isinstance(error, FileNotFoundError | PermissionError | TimeoutError | ConnectionError):
        return error
    if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
        return error
    return find_access_error(error.__cause__)


def describe_access_error(error: BaseException) -> str:
    """Return the cause of ``error`` and the remedy, as "CAUSE. REMEDY and rerun the command"."""
    error = find_access_error(error) or error
    if is_access_denied(error):
        remedy = "Check the permissions and the credentials"
    elif _is_transient(error):
        remedy = "The failure may be temporary: check the connection"
    else:
        remedy = "Fix the error"
    return f"{describe_io_error(error).rstrip('.')}. {remedy} and rerun the command"


def is_access_denied(error: BaseException) -> bool:
    return isinstance(error, PermissionError) or getattr(error, "status", None) in _DENIED_STATUSES


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, FileNotFoundError):
        return False
    is_remote = _is_client_error(error) or _is_client_error(error.__cause__)
    return is_remote or isinstance(error, TimeoutError | ConnectionError)


def _is_client_error(error: BaseException | None) -> bool:
    return type(error).__module__.partition(".")[0] in _CLIENT_PACKAGES

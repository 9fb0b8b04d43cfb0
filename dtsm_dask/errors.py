"""Errors that a user can fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from dtsm_dask.credentials import redact_credentials
from dtsm_dask.tracebacks import RedactedError


class DtsmError(RedactedError):
    """The base class of this package's errors. The message names the cause and the fix."""


class SettingsError(DtsmError, ValueError):
    """A setting is unknown, out of range, or in conflict with another."""


class CorpusError(DtsmError):
    """The corpus cannot be read, or contains nothing to count."""


class EmptyTensorError(CorpusError):
    """The tensor has no entry under these settings."""


class StoreError(DtsmError):
    """The model directory is missing, corrupt, locked or not a model."""


class DirectoryLockedError(StoreError):
    """Another build holds the write lock of a model directory."""

    def __str__(self) -> str:
        return (
            f"Another build is writing to {super().__str__()}. "
            "Wait for it, or choose another directory."
        )


class ClusterError(DtsmError):
    """The Dask cluster cannot run the build."""


class QueryError(DtsmError, ValueError):
    """The model cannot answer this query."""


class NoRepresentationError(QueryError):
    """A query is valid, but the model has no vector or slice for its words."""


class UnknownWordError(DtsmError, KeyError):
    """A word is not in the model's vocabulary.

    Parameters
    ----------
    word : str
        The word as it was queried.
    suggestions : iterable of str, optional
        Similarly spelled words. The iterable is consumed on first access.
    reason : str, optional
        The predicate of the message, instead of "is not in the vocabulary".
    """

    def __init__(self, word: str, suggestions: Iterable[str] = (), reason: str = "") -> None:
        super().__init__(word)
        self.word, self._suggestions, self.reason = word, suggestions, reason

    @cached_property
    def suggestions(self) -> list[str]:
        """Similarly spelled words. They are computed lazily, so catching the error is cheap."""
        return list(self._suggestions)

    def __reduce__(self) -> tuple[Any, ...]:
        return UnknownWordError, (self.word, self.suggestions, self.reason)

    def __str__(self) -> str:
        hint = f" Did you mean {', '.join(self.suggestions)}?" if self.suggestions else ""
        word = redact_credentials(repr(self.word))
        return f"{word} {self.reason or 'is not in the vocabulary'}.{hint}"


class EvaluationError(DtsmError, ValueError):
    """A gold file or a file of vectors is malformed, or a task's options are invalid."""


def describe_io_error(error: BaseException) -> str:
    """Return the cause of ``error``, without the path that an ``OSError`` repeats."""
    if isinstance(error, FileNotFoundError):
        return "no such file"  # fsspec raises it with only the path.
    return getattr(error, "strerror", None) or str(error) or type(error).__name__

"""Redact credentials from tracebacks, because libraries quote complete URLs in exceptions."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from dtsm_dask.credentials import has_credentials, redact_credentials

_MAX_REPR_LENGTH = 10_000


def _create_redacting_property(name: str) -> Any:
    """Wrap ``__cause__`` or ``__context__``, which ``raise`` sets only after ``__init__``."""
    descriptor = vars(BaseException)[name]

    def get_redacted(error: BaseException) -> BaseException | None:
        chained = descriptor.__get__(error)
        return None if chained is None else redact_exception(chained)

    return property(get_redacted, descriptor.__set__)


class RedactedError(Exception):
    """An exception whose message and chained exceptions show no credentials."""

    __cause__ = _create_redacting_property("__cause__")
    __context__ = _create_redacting_property("__context__")

    def __init__(self, *args: object) -> None:
        super().__init__(*(redact_credentials(a) if isinstance(a, str) else a for a in args))


def redact_exception(error: BaseException) -> BaseException:
    """Return ``error``, or a redacted copy if its traceback would show credentials.

    A copy has the nearest built-in type, because a library's exception may compute its message
    from attributes that cannot be changed.
    """
    chain = list(_iterate_chain(error))
    if isinstance(error, RedactedError) or not any(map(_has_printed_credentials, chain)):
        return error
    cause = None
    for link in reversed(chain):
        copy = _copy_redacted(link)
        copy.__cause__, cause = cause, copy
    return copy


def redact_exceptions[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Decorate an entry point, so that unexpected exceptions are redacted too."""

    @wraps(function)
    def call_and_redact(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except BaseException as error:
            redacted = redact_exception(error)
            if redacted is error:
                raise
        # Outside the handler, so that the original does not become the copy's __context__.
        raise redacted

    return call_and_redact


def _iterate_chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yield ``error`` and the chained exceptions that a traceback prints with it."""
    visited_ids = set()
    while error is not None and id(error) not in visited_ids:
        visited_ids.add(id(error))
        yield error
        cause = error.__cause__
        error = error.__context__ if cause is None and not error.__suppress_context__ else cause


def _has_printed_credentials(error: BaseException) -> bool:
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    # The repr of a UnicodeError contains the whole input.
    texts = [str(error), repr(error)[:_MAX_REPR_LENGTH], *getattr(error, "__notes__", ())]
    return any(map(has_credentials, texts)) or any(redact_exception(m) is not m for m in members)


def _copy_redacted(error: BaseException) -> BaseException:
    original_type, message = type(error), redact_credentials(str(error))
    # Unicode errors and exception groups cannot be constructed from a message alone.
    copy_type: type[BaseException] = next(
        base
        for base in original_type.__mro__
        if issubclass(base, BaseException)
        and base.__module__ == "builtins"
        and (base is UnicodeError or not issubclass(base, UnicodeError | BaseExceptionGroup))
    )
    if copy_type is not original_type:
        message = f"{original_type.__module__}.{original_type.__qualname__}: {message}"
    return copy_type(message).with_traceback(error.__traceback__)

"""A thread-safe, temporary increase of the process-wide ``csv.field_size_limit``."""

import csv
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_active_count = 0
_original_limit = 0
_applied_limit = 0


@contextmanager
def raise_field_size_limit(min_limit: int) -> Iterator[None]:
    """Keep ``csv.field_size_limit()`` at ``min_limit`` characters or more within the context.

    Contexts are reference-counted, so they may overlap in any order: the last one to exit restores
    the original limit. A limit that other code sets in the meantime replaces the original one.
    """
    global _active_count, _original_limit, _applied_limit
    with _lock:
        current_limit = csv.field_size_limit()
        if _active_count == 0 or current_limit != _applied_limit:
            _original_limit = current_limit
        _applied_limit = max(current_limit, min_limit)
        csv.field_size_limit(_applied_limit)
        _active_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_count -= 1
            if _active_count == 0 and csv.field_size_limit() == _applied_limit:
                csv.field_size_limit(_original_limit)

"""The files of the events stage: distinct (subject, verb, object) triples and their counts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import EventsMetadata
from dtsm_dask.store.paths import get_step_paths
from dtsm_dask.store.sparse_table import PART_PREFIX
from dtsm_dask.utils.arrays import BoolArray, IntArray, convert_to_numpy

ABSENT_ID = -1
"""The event has no such argument."""
PERSON_ID = -2
"""The argument is a personal pronoun for people, such as "she" or "who"."""
OTHER_ID = -3
"""The argument is not a target word, or is a name that is spelt like a common noun."""


class EventPart(NamedTuple):
    """All distinct events of a range of verbs, sorted by verb, subject and object.

    Attributes
    ----------
    subject, verb, object
        Shape (row_count,), int32. The word ids of targets. ``subject`` and ``object`` may also be
        ``ABSENT_ID``, ``PERSON_ID`` or ``OTHER_ID``, but are never both absent.
    counts
        Shape (row_count,), int32. The column ``count``.
    """

    subject: IntArray
    verb: IntArray
    object: IntArray
    counts: IntArray


_COLUMNS = ("subject", "verb", "object", "count")


def write_event_part(store: Store, path: str, part: EventPart) -> StoredFile:
    schema = pa.schema([(name, pa.int32()) for name in _COLUMNS])
    return store.write_table(path, pa.table(list(part), schema=schema))


def read_event_part(store: Store, file: StoredFile) -> EventPart:
    """Read one of ``list_event_parts``."""
    table = store.read_table(file)
    return EventPart(*(convert_to_numpy(table[name]) for name in _COLUMNS))


def write_name_mask(store: Store, directory: str, is_name: BoolArray) -> dict[str, StoredFile]:
    """Store whether each word is a name, and return the entry for the stage's manifest."""
    path = get_step_paths(directory, "names").table
    return {"names": store.write_table(path, pa.table({"is_name": is_name}))}


def read_name_mask(store: Store, events: Manifest[EventsMetadata]) -> BoolArray:
    return np.asarray(store.read_table(events.files["names"])["is_name"].to_numpy())


def list_event_parts(events: Manifest[EventsMetadata]) -> list[StoredFile]:
    """Return the parts in the order of their verbs. No part is empty."""
    return events.list_files(PART_PREFIX)

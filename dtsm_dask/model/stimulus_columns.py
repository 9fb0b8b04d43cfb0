"""Find the columns of a table that hold the two texts of a pair, or the slots of an event."""

import re
from collections.abc import Hashable, Sequence

from dtsm_dask.errors import QueryError

type ColumnIndices = tuple[int | None, ...]
"""The indices of two texts; or of a subject, a verb and an object, of which one may be None."""

_SLOT_NAMES = (("subject", "subj", "agent"), ("verb", "predicate"), ("object", "obj", "patient"))
_TEXT_NAMES = ("word", "w", "phrase", "sentence", "sent", "s", "text", "term", "stimulus", "")
_PAIR_NAMES = (
    *((f"{name}1", f"{name}2") for name in (*_TEXT_NAMES[:-1], "noun", "verb")),
    *((f"{name}a", f"{name}b") for name in _TEXT_NAMES),
    ("prime", "target"),
    ("cue", "target"),
    ("cue", "response"),
    ("first", "second"),
)
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*%?\s*")
_MISSING_VALUES = frozenset({"", "NA", "N/A", "NaN", "nan", "-"})


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def match_column_names(
    names: Sequence[Hashable], requested_names: Sequence[Hashable | None] | None
) -> ColumnIndices | None:
    """Return the indices of ``requested_names``, or else of conventional names; None if absent.

    Without an exact match, case, spaces and punctuation are ignored.
    """
    keys = list(map(_normalise_name, names))

    def find_index(name: Hashable) -> int | None:
        indices = [index for index, other in enumerate(names) if other == name]
        indices = indices or [i for i, key in enumerate(keys) if key == _normalise_name(name)]
        if len(indices) > 1:
            raise QueryError(f"The table has {len(indices)} columns named {name!r}. Rename one.")
        return indices[0] if indices else None

    if requested_names is not None:
        _validate_requested_names(requested_names)
        indices = tuple(None if name is None else find_index(name) for name in requested_names)
        return indices if indices.count(None) == [*requested_names].count(None) else None
    candidates = [pair for pair in _PAIR_NAMES if set(pair) <= set(keys)]
    matches = [tuple(map(find_index, pair)) for pair in candidates]
    slot_names = [next((name for name in slot if name in keys), None) for slot in _SLOT_NAMES]
    if slot_names[1] and (slot_names[0] or slot_names[2]):
        matches.append(tuple(find_index(name) if name else None for name in slot_names))
    if len(matches) > 1:
        choices = (",".join("_" if i is None else str(names[i]) for i in m) for m in matches)
        raise QueryError(f"Set `columns` (--columns) to one of: {'; '.join(choices)}.")
    return matches[0] if matches else None


def select_columns(
    names: Sequence[Hashable],
    columns: Sequence[Sequence[str]],
    requested_names: Sequence[Hashable | None] | None,
) -> ColumnIndices:
    """Return ``match_column_names``, or else the only two columns that are mostly text."""
    if indices := match_column_names(names, requested_names):
        return indices
    listed_names = ", ".join(map(repr, names))
    if requested_names is not None:
        raise QueryError(
            f"`columns` is {[*requested_names]!r}, but the table has {listed_names:.500}."
        )
    text_indices = tuple(index for index, cells in enumerate(columns) if _is_text_column(cells))
    if len(text_indices) != 2:
        raise QueryError(
            f"Cannot tell which of the columns {listed_names:.500} to score. Name them word1 and "
            "word2, or subject, verb and object; or set `columns` (--columns)."
        )
    return text_indices


def _validate_requested_names(names: Sequence[Hashable | None]) -> None:
    is_absent = [name is None for name in names]
    is_event = len(names) == 3 and not is_absent[1] and sum(is_absent) <= 1
    if isinstance(names, str) or not (is_event or is_absent == [False, False]):
        raise QueryError(
            "`columns` must name two columns, or three for a subject, a verb and an object, "
            f"but it is {names!r}."
        )


def _normalise_name(name: Hashable) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def _is_text_column(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if cell.strip() not in _MISSING_VALUES]
    return 2 * sum(map(is_number, values)) < len(values)

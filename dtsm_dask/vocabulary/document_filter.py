"""The ``documents`` setting, which selects a sub-corpus by document attributes."""

import fnmatch
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dtsm_dask.errors import SettingsError

_CONDITION_PATTERN = re.compile(
    r"\s*(?:(?P<name>[\w.-]+)\s*(?P<negation>!?)=)?\s*(?P<globs>.*?)\s*"
)


class _Condition(NamedTuple):
    attribute_name: str | None
    is_negated: bool
    globs: list[str]


@dataclass(frozen=True)
class DocumentFilter:
    """A conjunction of comma-separated conditions, such as ``type=NEWS|FICTION, id!=A*``.

    Values are case-insensitive globs. A condition without an attribute name is tested against
    every attribute except ``file``.
    """

    text: str

    def __post_init__(self) -> None:
        names = [condition.attribute_name for condition in self._conditions]
        if any(names) and not all(names):
            raise SettingsError(
                f"documents = {self.text!r}: commas separate conditions. "
                "Separate the values of one condition by |, as in type=NEWS|FICTION."
            )

    def accepts_document(self, attributes: Mapping[str, str]) -> bool:
        """Return whether a document with ``attributes`` satisfies every condition."""
        for attribute_name, is_negated, globs in self._conditions:
            names = [attribute_name] if attribute_name else attributes.keys() - {"file"}
            has_match = any(
                fnmatch.fnmatchcase(attributes[name].lower(), glob)
                for glob in globs
                for name in names
                if name in attributes
            )
            if has_match == is_negated:
                return False
        return True

    @property
    def attribute_names(self) -> set[str]:
        """The attribute names that occur in the conditions."""
        return {name for name, _, _ in self._conditions if name}

    @cached_property
    def _conditions(self) -> list[_Condition]:
        return [
            _Condition(
                attribute_name=match["name"],
                is_negated=bool(match["negation"]),
                globs=[glob.strip().lower() for glob in match["globs"].split("|")],
            )
            for match in map(_CONDITION_PATTERN.fullmatch, self.text.split(","))
            if match
        ]

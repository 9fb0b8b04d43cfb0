"""The stored settings that queries depend on."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class QuerySettings:
    """A subset of ``Settings`` that needs no pydantic.

    Every field has a default, which applies to models that were stored before the setting existed.
    """

    space: str = "triples"
    term: str = "lemma"
    language: str = "en"
    parser: str | None = None
    """None for a model of storage format 1."""
    method: str | None = None
    svd_exponent: float = 1.0

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any]) -> Self:
        names = (field.name for field in fields(cls))
        return cls(**{name: settings[name] for name in names if name in settings})

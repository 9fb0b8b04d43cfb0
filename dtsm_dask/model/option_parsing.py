"""Options with numeric parameters after a colon: ``minkowski:3``, ``weighted-add:0.6,0.4``."""

import inspect
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Self

from dtsm_dask.errors import QueryError


@dataclass(frozen=True)
class ParameterisedOption:
    name: str
    parameters: tuple[float, ...]

    @classmethod
    def parse_text(cls, keyword: str, text: str, valid_names: Collection[str]) -> Self:
        """Parse ``text``. ``keyword`` names the option in error messages."""
        name, _, parameter_text = str(text).partition(":")
        if name not in valid_names:
            raise QueryError(f"`{keyword}` must be one of {', '.join(valid_names)}, not {text!r}.")
        try:
            parameters = tuple(map(float, parameter_text.split(","))) if parameter_text else ()
        except ValueError:
            parameters = (math.nan,)
        if not all(map(math.isfinite, parameters)):
            raise QueryError(f"In {text!r}, only numbers and commas may follow the colon.")
        return cls(name, parameters)

    def call_with_parameters[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Return ``function(*arguments, *parameters)``, after checking the parameter count."""
        if self.parameters:
            try:
                inspect.signature(function).bind(*arguments, *self.parameters)
            except TypeError:
                raise QueryError(
                    f"{self.name} does not take {len(self.parameters)} parameters."
                ) from None
        return function(*arguments, *self.parameters)

"""Validated evaluation options, from keywords, CLI flags or a recipe's ``[[evaluate]]`` tables."""

import os
from collections.abc import Collection, Mapping
from itertools import product
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dtsm_dask.config.recipes import create_settings
from dtsm_dask.config.settings import Settings, describe_validation_error
from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.datasets.usage_converters import find_answer_file
from dtsm_dask.model.composition.registry import COMPOSITIONS, RELATIONS
from dtsm_dask.model.metrics import METRICS
from dtsm_dask.utils.urls import get_file_name

_TASKS_WITH_ANSWER_FILES = ("word-in-context", "lexical-substitution")


def _convert_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _ensure_sequence(value: Any) -> Any:
    """Wrap a single path in a list, and replace None by an empty tuple."""
    return [value] if isinstance(value, str | os.PathLike) else value or ()


def _create_choice_validator(choices: Collection[str]) -> AfterValidator:
    """Return a validator that accepts ``name`` or ``name:parameters`` for a name in ``choices``."""

    def validate_choice(value: str) -> str:
        if value.partition(":")[0] not in choices:
            raise ValueError(f"should be one of {', '.join(choices)}")
        return value

    return AfterValidator(validate_choice)


_PathString = Annotated[str, BeforeValidator(_convert_path)]


class EvaluationRequest(BaseModel):
    """A task, its gold file and the options that docs/evaluation.md describes.

    For ``compose``, ``metric``, ``axes`` and ``relation``, None selects the model's default.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: str
    file: _PathString
    compose: Annotated[str, _create_choice_validator(COMPOSITIONS)] | None = None
    metric: Annotated[str, _create_choice_validator(METRICS)] | None = None
    axes: str | None = Field(None, pattern="^([xyz]+|relation)$")
    relation: Annotated[str, _create_choice_validator(RELATIONS)] | None = None
    raw: bool = False
    measure: str | None = None
    column: str | None = None
    train: Annotated[tuple[_PathString, ...], BeforeValidator(_ensure_sequence)] = ()
    thresholds: Literal["fitted", "equal", "growing"] = "fitted"
    unrelated: _PathString | None = None
    per_item: _PathString | dict[str, Any] | None = None
    keep: bool = True
    seed: int = Field(0, ge=0, lt=2**32)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> EvaluationRequest:
        """Validate ``options``, and raise ``EvaluationError`` if one is unknown or invalid."""
        try:
            return cls(**options)
        except ValidationError as error:
            _, message = describe_validation_error(error, cls, "evaluation option")
            raise EvaluationError(message) from None

    @classmethod
    def list_from_settings(cls, settings: Settings) -> list[EvaluationRequest]:
        """Return the requests of all ``[[evaluate]]`` tables in ``settings``."""
        return [request for table in settings.evaluate or () for request in cls._expand_grid(table)]

    @classmethod
    def _expand_grid(cls, table: Mapping[str, Any]) -> list[EvaluationRequest]:
        """Return one request per combination of the list-valued options, other than ``train``."""
        grid = {
            option: values
            for option, values in table.items()
            if isinstance(values, list) and option != "train"
        }
        return [
            cls.from_options({**table, **dict(zip(grid, combination, strict=True))})
            for combination in product(*grid.values())
        ]

    def get_item_settings(self) -> dict[str, Any]:
        """Validate and return the settings that ``per_item`` sets explicitly."""
        recipe = self.per_item or {}
        settings = (
            create_settings(recipe, {})
            if isinstance(recipe, str)
            else create_settings(None, recipe)
        )
        return settings.model_dump(exclude_unset=True)

    @property
    def files(self) -> list[str]:
        """The paths of all input files and directories."""
        recipe_path = self.per_item if isinstance(self.per_item, str) else None
        paths = [self.file, *self.train, self.unrelated, recipe_path]
        if self.task in _TASKS_WITH_ANSWER_FILES:
            paths += map(find_answer_file, (self.file, *self.train))
        return [path for path in paths if path]

    @property
    def name(self) -> str:
        """The name of the gold file, without its directory."""
        return get_file_name(self.file)

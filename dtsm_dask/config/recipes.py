"""Settings from a TOML recipe, overridden by flags or keywords."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dtsm_dask.config.settings import FILE_SETTINGS, STOP_LISTS, Settings, describe_validation_error
from dtsm_dask.credentials import redact_credentials
from dtsm_dask.errors import SettingsError

_EVALUATION_PATH_OPTIONS = ("file", "train", "unrelated", "per_item")


def create_settings(
    config: str | os.PathLike[str] | None,
    overrides: Mapping[str, Any],
    recipe: Mapping[str, Any] | None = None,
) -> Settings:
    """Return the settings of the recipe file ``config``, if any, updated by ``overrides``.

    ``recipe`` is the content of ``config``, if the caller has already read it.
    """
    if recipe is None:
        recipe = resolve_paths(read_recipe(Path(config)), Path(config).parent) if config else {}
    if "grid" in recipe:
        raise SettingsError(f"{config} has a grid of settings. Run it with `dtsm sweep`.")
    try:
        return Settings(**{**recipe, **overrides})
    except ValidationError as error:
        name, message = describe_validation_error(error, Settings, "setting")
        prefix = f"{config}: " if name in recipe and name not in overrides else ""
        raise SettingsError(prefix + message) from None


def read_recipe(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise SettingsError(f"Cannot read the recipe {path}: {error.strerror}.") from None
    except UnicodeError:
        raise SettingsError(f"The recipe {path} is not UTF-8. Save it as UTF-8 text.") from None
    except ValueError as error:
        # The line's repr shows invisible characters, such as a no-break space.
        match = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(match[1]) - 1] if match else text.rstrip().rpartition("\n")[2]
        line = redact_credentials(line)  # A truncated URL would not be recognised.
        raise SettingsError(f"{path} is not TOML: {error}: {line[:80]!r}.") from None


def resolve_paths(recipe: Mapping[str, Any], base_directory: Path) -> dict[str, Any]:
    """Return ``recipe`` with its relative file paths joined to ``base_directory``."""

    def resolve_value(value: Any) -> Any:
        if isinstance(value, list):
            return [resolve_value(element) for element in value]
        if isinstance(value, Mapping):
            return {
                name: resolve_value(option) if name in _EVALUATION_PATH_OPTIONS else option
                for name, option in value.items()
            }
        is_path = isinstance(value, str) and value not in STOP_LISTS and "://" not in value
        return str(base_directory / Path(value).expanduser()) if is_path else value

    return {
        name: resolve_value(value)
        if name == "evaluate" or (name in FILE_SETTINGS and isinstance(value, str))
        else value
        for name, value in recipe.items()
    }

"""Types of settings that accept several spellings, from TOML, keywords or flags."""

import codecs
import os
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from dtsm_dask.language.codes import normalise_language_code
from dtsm_dask.language.pos_tags import PARTS_OF_SPEECH, parse_part_of_speech

_COLUMN_NAMES = ("word", "pos", "lemma", "lempos", "index", "head", "relation")
_COLUMN_ALIASES = frozendict(form="word", tag="pos")
_SKIPPED_COLUMN = "_"


def _parse_word_list(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    words = list(value) if isinstance(value, Iterable) else [value]
    if not all(isinstance(word, str) for word in words):
        raise ValueError("should be a file, or a list of words")
    return tuple(sorted(words))


def _parse_frequency_band(value: Any) -> Any:
    bounds = re.split(r"\s*[-–,:]\s*", value.strip()) if isinstance(value, str) else value
    match bounds:
        case [low, high] if (
            str(low).isdecimal() and str(high).isdecimal() and int(low) <= int(high)
        ):
            return int(low), int(high)
    raise ValueError("should be the lowest and the highest frequency, such as 5-50")


def _parse_parts_of_speech(value: Any) -> Any:
    names = [parse_part_of_speech(name) for name in str(_join_names(value)).split(",")]
    if None in names:
        raise ValueError(f"should be some of {', '.join(PARTS_OF_SPEECH)}")
    return tuple(sorted(set(filter(None, names))))


def _normalise_conditions(value: Any) -> Any:
    """Convert a TOML table to ``name=a|b, ...``, and collapse whitespace in a string."""
    if isinstance(value, Mapping):
        return ", ".join(
            f"{name}={'|'.join(map(str, patterns)) if isinstance(patterns, list) else patterns}"
            for name, patterns in value.items()
        )
    return " ".join(value.split()) if isinstance(value, str) else value


def _parse_evaluation_sets(value: Any) -> Any:
    """Accept one table, a list of tables, or a flag's ``task:file,task:file``."""
    if isinstance(value, str):
        entries = [entry.strip().partition(":") for entry in value.split(",")]
        value = [{"task": task, "file": file} for task, _, file in entries]
    tables = [value] if isinstance(value, Mapping) else value
    if not isinstance(tables, list | tuple) or not all(
        isinstance(table, Mapping) and table.get("task") and table.get("file") for table in tables
    ):
        raise ValueError("should name a task and a file each, such as word-similarity:pairs.csv")
    return tables


def _join_names(value: Any) -> Any:
    """Convert a list or a comma-separated string to ``a,b,c``."""
    names = value.split(",") if isinstance(value, str) else value
    if isinstance(names, list | tuple):
        return ",".join(str(name).strip() for name in names)
    return value


def _check_columns(value: str) -> str:
    names = [_COLUMN_ALIASES.get(name, name) for name in value.lower().split(",")]
    allowed_names = (*_COLUMN_NAMES, _SKIPPED_COLUMN)
    if "word" not in names or not set(names) <= set(allowed_names):
        raise ValueError(f"should include word, and use only {', '.join(allowed_names)}")
    if any(names.count(name) > 1 for name in _COLUMN_NAMES):
        raise ValueError("should name each column once")
    return ",".join(names)


def _check_encoding(value: str) -> str:
    try:
        b"x".decode(value, "ignore")  # Unlike `codecs.lookup`, this rejects non-text codecs.
    except LookupError:
        raise ValueError("should be an encoding such as utf-8, cp1252 or utf-16") from None
    return codecs.lookup(value).name


def _check_language(value: str) -> str:
    if (code := normalise_language_code(value)) is None:
        raise ValueError("should be a language code such as en, de or ru (und for any other)")
    return code


def _check_parser(value: str) -> str:
    if not re.fullmatch("auto|none|spacy:.+", value):
        raise ValueError("should be auto, none or spacy:MODEL, such as spacy:en_core_web_sm")
    return value


def _reject_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


# Plain aliases, because the command line inspects the annotations to derive each flag's metavar.
ColumnNames = Annotated[str, BeforeValidator(_join_names), AfterValidator(_check_columns)]
DocumentConditions = Annotated[str, BeforeValidator(_normalise_conditions)]
EncodingName = Annotated[str, AfterValidator(_check_encoding)]
EvaluationSets = Annotated[tuple[dict[str, Any], ...], BeforeValidator(_parse_evaluation_sets)]
FrequencyBand = Annotated[tuple[int, int], BeforeValidator(_parse_frequency_band)]
LanguageCode = Annotated[str, AfterValidator(_check_language)]
NonBooleanInt = Annotated[int, BeforeValidator(_reject_boolean)]
ParserName = Annotated[str, AfterValidator(_check_parser)]
PartsOfSpeech = Annotated[tuple[str, ...], BeforeValidator(_parse_parts_of_speech)]
WordList = Annotated[str | tuple[str, ...], BeforeValidator(_parse_word_list)]

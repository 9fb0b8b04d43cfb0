"""What a job builds, with locations that are valid inside its pods."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dtsm_dask.config.settings import FILE_SETTINGS, STOP_LISTS, Settings
from dtsm_dask.corpus.parsing.delimited_text import decode_utf8_text
from dtsm_dask.credentials import has_credentials
from dtsm_dask.errors import SettingsError
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.kubernetes.job_spec import WORD_LIST_DIRECTORY, Volume
from dtsm_dask.vocabulary.word_lists import read_entries

_MAX_WORD_LIST_BYTES = 1 << 20
# Linux limits one argument to 128 KiB, and `kubectl apply` a manifest to 256 KiB.
_MAX_ARGUMENT_BYTES = 100 << 10
_TABLE_SUFFIXES = (".csv", ".tsv")
# The links of a chained URL that precede the file's own location, as in zip://*.txt::s3://a/b.zip.
_INNER_LINKS = re.compile(r"^(?:(?:zip|tar|libarchive|\w*cache)(?:://.*?)?::)+")
_LOCAL_SCHEME = re.compile(r"^(file|local)://")


@dataclass(frozen=True)
class BuildSpec:
    """The arguments of the runner's build.

    ``word_lists`` maps a file name in ``WORD_LIST_DIRECTORY`` to the file's text.
    """

    corpus: tuple[str, ...]
    output_location: str
    settings: dict[str, Any]
    word_lists: dict[str, str]

    @classmethod
    def from_arguments(
        cls,
        corpus: Sequence[str],
        output_location: str,
        settings: Settings,
        volumes: Sequence[Volume],
    ) -> BuildSpec:
        """Raise ``SettingsError`` if a location has credentials or is inaccessible to the pods."""
        if settings.scheduler:
            raise SettingsError(
                "A job starts its own scheduler. Remove `scheduler`, or use `dtsm build`."
            )
        for location in corpus:
            _check_accessible(location, "The corpus", volumes)
        _check_accessible(output_location, "The model", volumes)
        for request in EvaluationRequest.list_from_settings(settings):
            if request.keep:
                for location in request.files:
                    _check_accessible(location, "The gold file", volumes)

        # The runner gets the worker count and the memory limit from the cluster.
        user_settings = settings.model_dump(
            mode="json", exclude_unset=True, exclude={"workers", "memory_limit"}
        )
        for name, value in user_settings.items():
            _check_no_credentials(value, name)
        if len(json.dumps([corpus, user_settings])) > _MAX_ARGUMENT_BYTES:
            raise SettingsError(
                f"The corpus locations and the settings exceed {_MAX_ARGUMENT_BYTES >> 10} KiB. "
                "Pass a directory or a glob as the corpus, and word lists as files."
            )
        word_lists = _read_local_word_lists(user_settings, volumes)
        mount_paths = {Path(name).stem: f"{WORD_LIST_DIRECTORY}/{name}" for name in word_lists}
        return cls(tuple(corpus), output_location, user_settings | mount_paths, word_lists)


def _read_local_word_lists(settings: dict[str, Any], volumes: Sequence[Volume]) -> dict[str, str]:
    """Return the text of each word list that is a file on this machine, by SETTING[.SUFFIX]."""
    word_lists = {}
    for name in FILE_SETTINGS:
        location = settings.get(name)
        # Inline lists and the names of built-in lists are passed in the settings.
        if not isinstance(location, str) or (name == "stop_words" and location in STOP_LISTS):
            continue
        path = Path(_LOCAL_SCHEME.sub("", location)).expanduser()
        is_on_volume = any(volume.contains_path(str(path)) for volume in volumes)
        is_url = _is_remote(location) or _INNER_LINKS.match(location)
        if is_url or (is_on_volume and not path.exists()):
            _check_accessible(location, name, volumes)
        else:
            read_entries(str(path), name)  # Reject an invalid list before submitting.
            # The suffix determines how the list is parsed.
            suffix = path.suffix.lower() if path.suffix.lower() in _TABLE_SUFFIXES else ""
            word_lists[name + suffix] = decode_utf8_text(path.read_bytes()) or ""
    if sum(len(text.encode()) for text in word_lists.values()) > _MAX_WORD_LIST_BYTES:
        raise SettingsError(
            f"The word lists ({', '.join(word_lists)}) exceed 1 MiB. "
            "Upload them, and pass their URLs or their paths on a volume."
        )
    return word_lists


def _is_remote(location: str) -> bool:
    return "://" in location and not _LOCAL_SCHEME.match(location) and "memory://" not in location


def _check_accessible(location: str, description: str, volumes: Sequence[Volume]) -> None:
    """Raise ``SettingsError`` unless ``location`` is a remote URL or a path on a volume."""
    _check_no_credentials(location, description)
    outer_location = _INNER_LINKS.sub("", location)
    path = _LOCAL_SCHEME.sub("", outer_location)
    if _is_remote(outer_location) or any(volume.contains_path(path) for volume in volumes):
        return
    if volumes:
        alternative = "a path below " + " or ".join(str(volume.mount_path) for volume in volumes)
    else:
        alternative = "--volume CLAIM and a path below /data"
    raise SettingsError(
        f"{description} at {location} is not accessible from the pods. "
        f"Pass a URL such as s3://BUCKET/PATH, or {alternative}."
    )


def _check_no_credentials(value: Any, description: str) -> None:
    """Raise ``SettingsError`` if any string in ``value``, at any depth, has credentials."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_no_credentials(item, description)
    elif isinstance(value, str) and has_credentials(value):
        raise SettingsError(
            f"{description} has credentials in its URL, which the manifests would expose. "
            "Store them in a Secret, and pass --s3-secret."
        )

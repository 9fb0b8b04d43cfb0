"""Split word lists among ConfigMaps on the submitting machine, and join them in the runner."""

import itertools
from collections.abc import Mapping
from pathlib import Path

# `kubectl apply` copies a manifest, as JSON, into an annotation of at most 256 KiB. In that JSON,
# a character takes up to 6 bytes.
_MAX_PART_CHARACTERS = 40_000


def split_files(files: Mapping[str, str]) -> list[dict[str, str]]:
    """Return the ``data`` of each ConfigMap. File NAME continues in NAME.1, NAME.2 and so on."""
    config_maps: list[dict[str, str]] = []
    free_characters = 0
    for name, text in files.items():
        for index, start in enumerate(range(0, len(text), _MAX_PART_CHARACTERS)):
            part = text[start : start + _MAX_PART_CHARACTERS]
            if len(part) > free_characters:
                config_maps.append({})
                free_characters = _MAX_PART_CHARACTERS
            config_maps[-1][get_part_name(name, index)] = part
            free_characters -= len(part)
    return config_maps


def join_file(first_part: Path, output_directory: Path) -> Path:
    """Concatenate ``first_part`` and its continuations, and return the path of the result."""
    parts = (first_part.with_name(get_part_name(first_part.name, i)) for i in itertools.count())
    path = output_directory / first_part.name
    path.write_bytes(b"".join(map(Path.read_bytes, itertools.takewhile(Path.exists, parts))))
    return path


def get_part_name(name: str, index: int) -> str:
    """Return the name of a file's part, or of a job's ConfigMap. Job names contain no dot."""
    return f"{name}.{index}" if index else name

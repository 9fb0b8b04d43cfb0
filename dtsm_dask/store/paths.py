"""The layout of a model directory. All paths are relative to its root."""

import posixpath
import re
from dataclasses import dataclass

STAGE_GROUPS = ("tokens", "counts", "tensor", "factors", "roles")

INDEX_PATH = "dtsm-model.json"
STATUS_PATH = "build.json"
LOCK_PATH = ".dtsm-lock"
LEASE_PREFIX = f"{LOCK_PATH}-"
TEMPORARY_SUFFIX = ".dtsm-tmp"

NAMED_MODELS_DIRECTORY = "models"
SWEEPS_DIRECTORY = "sweeps"
SHARDS_DIRECTORY = "tokens/shards"
SHARD_MANIFEST_SUFFIX = ".shard.json"
_CHECKPOINTS_DIRECTORY = "checkpoints"

RESERVED_NAMES = (
    INDEX_PATH,
    STATUS_PATH,
    *STAGE_GROUPS,
    _CHECKPOINTS_DIRECTORY,
    NAMED_MODELS_DIRECTORY,
)
"""The top-level entries that an export must not overwrite."""

_ARTIFACT = re.compile(
    rf"(?:{'|'.join([*STAGE_GROUPS, _CHECKPOINTS_DIRECTORY])})/[-0-9a-f]{{16,33}}(?=/|$)"
    rf"|{SHARDS_DIRECTORY}/[0-9a-f]{{16}}"
)
_NAMED_MODEL = re.compile(rf"(.*[/\\])?{NAMED_MODELS_DIRECTORY}[/\\]([^/\\]+)\.json")


@dataclass(frozen=True)
class StepPaths:
    """The files of one resumable step within a stage, which differ only in their suffix."""

    stem: str

    @property
    def manifest(self) -> str:
        return f"{self.stem}.json"

    @property
    def table(self) -> str:
        return f"{self.stem}.parquet"

    @property
    def spill(self) -> str:
        return f"{self.stem}.arrow"


def get_stage_directory(group: str, key: str) -> str:
    return f"{group}/{key}"


def get_manifest_path(stage_directory: str) -> str:
    return f"{stage_directory}/manifest.json"


def get_reduced_manifest_path(manifest_path: str) -> str:
    """Return the path, in a bundle, of a manifest whose parts are omitted.

    The name differs, so that a build in the unpacked bundle does not reuse the incomplete stage.
    """
    return f"{posixpath.dirname(manifest_path)}/manifest-without-parts.json"


def get_step_paths(directory: str, name: str) -> StepPaths:
    return StepPaths(f"{directory}/{name}")


def get_part_paths(stage_directory: str, index: int) -> StepPaths:
    return get_step_paths(stage_directory, f"part-{index:05}")


def get_spill_directory(stage_directory: str) -> str:
    return f"{stage_directory}/spill"


def get_shard_manifest_path(shard_key: str) -> str:
    return f"{SHARDS_DIRECTORY}/{shard_key}{SHARD_MANIFEST_SUFFIX}"


def get_block_paths(shard_key: str, block_bytes: int, index: int) -> StepPaths:
    return get_step_paths(SHARDS_DIRECTORY, f"{shard_key}-{block_bytes >> 20}m-{index}")


def get_checkpoint_directory(*keys: str) -> str:
    return f"{_CHECKPOINTS_DIRECTORY}/{'-'.join(keys)}"


def get_named_model_path(name: str) -> str:
    return f"{NAMED_MODELS_DIRECTORY}/{name}.json"


def split_named_model_location(location: str) -> tuple[str, str] | None:
    """Split ``ROOT/models/NAME.json`` into the root and the index path, or else return None."""
    match = _NAMED_MODEL.fullmatch(location)
    return (match[1] or ".", get_named_model_path(match[2])) if match else None


def get_sweep_report_path(sweep_name: str, file_format: str) -> str:
    return f"{SWEEPS_DIRECTORY}/{sweep_name}.{file_format}"


def find_sweep_name(path: str) -> str | None:
    """Return the name of the sweep whose Parquet report is at ``path``, or else None."""
    name, suffix = posixpath.splitext(posixpath.basename(path))
    return name if suffix == ".parquet" else None


def get_sweep_score_path(key: str) -> str:
    return f"{SWEEPS_DIRECTORY}/scores/{key}.json"


def find_artifact(path: str) -> str | None:
    """Return the stage directory, checkpoint directory or shard prefix that contains ``path``."""
    match = _ARTIFACT.match(path)
    return match[0] if match else None

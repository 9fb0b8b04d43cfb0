"""Find and remove the artifacts that no model and no unfinished build uses.

An artifact is a stage directory, a checkpoint directory, or the files of one shard.
"""

import posixpath

from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import (
    INDEX_PATH,
    NAMED_MODELS_DIRECTORY,
    SHARDS_DIRECTORY,
    find_artifact,
    get_manifest_path,
)
from dtsm_dask.store.status_file import read_status

# A file with another suffix was put there by the user.
_GENERATED_SUFFIXES = (".parquet", ".json", ".arrow")

type UnusedFiles = dict[str, dict[str, int]]
"""For each artifact, the size in bytes of each of its files."""


def find_unused_files(store: Store) -> UnusedFiles:
    status = read_status(store)
    resumable = status.get("resumable", [])
    # A rebuild needs the inputs of a skipped stage to skip it again.
    inputs = [path for stage in status["stages"].values() for path in stage.get("dependencies", ())]
    used_artifacts = _find_used_artifacts(store, resumable + inputs)
    # No manifest lists the shards of an unfinished tokens stage yet.
    keeps_all_shards = any(
        directory.startswith("tokens/") and not Manifest.load(store, get_manifest_path(directory))
        for directory in resumable
    )
    unused: UnusedFiles = {}
    for name, info in sorted(store.fs.find(store.root, detail=True).items()):
        path = posixpath.relpath(name, store.root)
        artifact = find_artifact(path)
        if not artifact or artifact in used_artifacts or not path.endswith(_GENERATED_SUFFIXES):
            continue
        if not (keeps_all_shards and artifact.startswith(SHARDS_DIRECTORY)):
            unused.setdefault(artifact, {})[path] = info["size"]
    return unused


def remove_files(store: Store, unused: UnusedFiles) -> None:
    for artifact, files in unused.items():
        # Manifests are removed first, so that an interruption leaves none with missing files.
        for path in sorted(files, key=lambda path: not path.endswith(".json")):
            store.remove_path(path)
        if not store.fs.find(store.resolve_path(artifact)):
            store.remove_path(artifact)


def _find_used_artifacts(store: Store, resumable: list[str]) -> set[str]:
    """Return the artifacts that are reachable from a model index or from ``resumable``."""
    named_paths = [p for p in store.list_paths(NAMED_MODELS_DIRECTORY) if p.endswith(".json")]
    pending_paths = list(resumable)
    for index_path in (INDEX_PATH, *named_paths):
        index = ModelIndex.load(store, index_path)
        for group, path in index.stages.items():
            # A corrupt manifest raises here, because its files would be considered unused.
            manifest = index.load_manifest(store, group)
            pending_paths += [path, *(file.path for file in manifest.files.values())]
    used_artifacts: set[str] = set()
    while pending_paths:
        artifact = find_artifact(pending_paths.pop())
        if artifact is None or artifact in used_artifacts:
            continue
        used_artifacts.add(artifact)
        if artifact.startswith(SHARDS_DIRECTORY):
            continue
        if result := Manifest.load(store, get_manifest_path(artifact)):
            pending_paths += [*result.dependencies, *(file.path for file in result.files.values())]
    return used_artifacts

"""Manifests, which mark completed work, and the resume mechanism that is based on them."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import xxhash

from dtsm_dask.progress import log_message
from dtsm_dask.store.files import Store, StoredFile

FORMAT_VERSION = 2
# Format version 1 lists its dependencies under these metadata keys.
_VERSION_1_DEPENDENCY_KEYS = ("checkpoints", "pair_counts", "pair_tensor")

type FileMapper = Callable[[Callable[[StoredFile], bool], Sequence[StoredFile]], Iterable[bool]]


def compute_fingerprint(*inputs: object) -> str:
    """Return a 16-digit hexadecimal cache key for the JSON-serialisable ``inputs``."""
    text = json.dumps([FORMAT_VERSION, *inputs], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def add_checksum(content: Mapping[str, object]) -> dict[str, object]:
    """Return the JSON object ``content`` with a ``checksum`` of its other members."""
    members = {key: value for key, value in content.items() if key != "checksum"}
    return members | {"checksum": xxhash.xxh3_64_hexdigest(json.dumps(members).encode())}


def has_valid_checksum(content: Mapping[str, object]) -> bool:
    """Verify the result of ``add_checksum``. Format version 1 has no checksum, and passes."""
    return "checksum" not in content or content["checksum"] == add_checksum(content)["checksum"]


@dataclass(frozen=True)
class Manifest[Metadata: Mapping[str, object]]:
    """The result of a stage or step. It is saved after its files.

    Attributes
    ----------
    files
        The files, by their role.
    metadata
        One of the types in ``store.metadata``.
    dependencies
        Directories that garbage collection keeps as long as it keeps this result.
    """

    files: Mapping[str, StoredFile]
    metadata: Metadata
    dependencies: tuple[str, ...] = ()

    @staticmethod
    def load(store: Store, path: str) -> Manifest[Any] | None:
        """Return the manifest at ``path``, or None if it is missing or corrupt."""
        content = store.read_json(path)
        try:
            if not has_valid_checksum(content):
                return None
            files = {role: StoredFile(**file) for role, file in content["files"].items()}
            metadata = content["facts"]
            version_1_dependencies = (
                metadata[key] for key in _VERSION_1_DEPENDENCY_KEYS if key in metadata
            )
            return Manifest(
                files, metadata, tuple(content.get("dependencies", version_1_dependencies))
            )
        except TypeError, KeyError, AttributeError:
            return None

    def to_json(self) -> dict[str, object]:
        files = {role: vars(file) for role, file in self.files.items()}
        return add_checksum(
            {"files": files, "facts": self.metadata, "dependencies": self.dependencies}
        )

    def save(self, store: Store, path: str) -> None:
        store.write_json(path, self.to_json())

    def list_files(self, role_prefix: str) -> list[StoredFile]:
        """Return the files whose role starts with ``role_prefix``, in their stored order."""
        return [file for role, file in self.files.items() if role.startswith(role_prefix)]


def load_verified_manifest(
    store: Store, path: str, map_files: FileMapper = map
) -> Manifest[Any] | None:
    """Return the manifest at ``path`` if it exists and its checksums match, and otherwise None.

    ``map_files`` applies the check to the files, for example on a cluster.
    """
    manifest = Manifest.load(store, path)
    if manifest is None:
        return None
    files = list(manifest.files.values())
    results = list(map_files(store.is_intact, files))
    for file, is_intact in zip(files, results, strict=True):
        if not is_intact:
            log_message(f"{store.resolve_path(file.path)} is missing or corrupt: rebuilding it.")
    return manifest if all(results) else None


def load_or_compute[Metadata: Mapping[str, object]](
    store: Store, path: str, compute: Callable[[], Manifest[Metadata]], map_files: FileMapper = map
) -> Manifest[Metadata]:
    """Return the verified manifest at ``path``. If there is none, save and return ``compute()``."""
    manifest = load_verified_manifest(store, path, map_files)
    if manifest is None:
        manifest = compute()
        manifest.save(store, path)
    return manifest

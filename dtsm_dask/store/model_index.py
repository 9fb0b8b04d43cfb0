"""The index file, which defines the model that a directory holds."""

from dataclasses import dataclass
from typing import Any

from dtsm_dask.errors import StoreError
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import FORMAT_VERSION, Manifest, add_checksum, has_valid_checksum
from dtsm_dask.store.paths import INDEX_PATH


@dataclass(frozen=True)
class ModelIndex:
    """A model's settings, and the manifest path of each of its completed stage groups.

    Only a successful build replaces the index, so a failed one leaves the previous model loadable.
    """

    settings: dict[str, Any]
    stages: dict[str, str]

    @classmethod
    def load(cls, store: Store, path: str = INDEX_PATH) -> ModelIndex:
        if index := cls.load_if_valid(store, path):
            return index
        if store.read_bytes(path) is None:
            raise StoreError(f"There is no model at {store.root}. Create one with `dtsm build`.")
        raise store.create_corruption_error(path, "it is not a valid model index")

    @classmethod
    def load_if_valid(cls, store: Store, path: str = INDEX_PATH) -> ModelIndex | None:
        """Return None if the index is missing or corrupt. A newer format raises ``StoreError``."""
        match content := store.read_json(path):
            case {"format_version": int(version)} if version > FORMAT_VERSION:
                raise StoreError(
                    f"{store.root} has format version {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade dtsm-dask."
                )
            case {"format_version": int(), "settings": dict(settings), "stages": dict(stages)}:
                return cls(settings, stages) if has_valid_checksum(content) else None
        return None

    @classmethod
    def load_finished(cls, store: Store) -> ModelIndex:
        """Like ``load``, but raise ``StoreError`` if no build has succeeded yet."""
        index = cls.load(store)
        if not index.stages:
            raise StoreError(f"No build has finished in {store.root} yet. See `dtsm status`.")
        return index

    def to_json(self) -> dict[str, Any]:
        return add_checksum({"format_version": FORMAT_VERSION, **vars(self)})

    def save(self, store: Store, path: str = INDEX_PATH) -> None:
        store.write_json(path, self.to_json())

    def load_manifest(self, store: Store, group: str) -> Manifest[Any]:
        manifest = Manifest.load(store, self.stages[group])
        if manifest is None:
            raise store.create_corruption_error(self.stages[group], "it is not a valid manifest")
        return manifest

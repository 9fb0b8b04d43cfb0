"""Read the events of a model directory."""

import dtsm_dask
from dtsm_dask.store.events import (
    ABSENT_ID,
    OTHER_ID,
    PERSON_ID,
    list_event_parts,
    read_event_part,
)
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import get_manifest_path


def load_dependency(directory, manifest, metadata_key):
    """Return the input of ``manifest`` whose metadata has ``metadata_key``."""
    store = Store.from_location(directory)
    inputs = (Manifest.load(store, get_manifest_path(path)) for path in manifest.dependencies)
    return next(manifest for manifest in inputs if manifest and metadata_key in manifest.metadata)


def load_events_manifest(directory):
    store = Store.from_location(directory)
    roles = ModelIndex.load(store).load_manifest(store, "roles")
    return load_dependency(directory, roles, "distinct_events")


def read_parts(directory):
    files = list_event_parts(load_events_manifest(directory))
    return [read_event_part(Store.from_location(directory), file) for file in files]


def read_frequencies(directory):
    return dict(dtsm_dask.status(directory).vocabulary()[["word", "frequency"]].to_numpy())


def read_events(directory):
    labels = dict(enumerate(dtsm_dask.status(directory).vocabulary()["word"]))
    labels |= {ABSENT_ID: None, PERSON_ID: "PERSON", OTHER_ID: "OTHER"}
    return {
        (labels[subject], labels[verb], labels[object_]): int(count)
        for part in read_parts(directory)
        for subject, verb, object_, count in zip(*part, strict=True)
    }

"""Bundles: a model as one zip archive, without the tables from which its corpus can be rebuilt."""

import json
import shutil
import zipfile
from typing import Any, BinaryIO

from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import INDEX_PATH, STATUS_PATH, get_reduced_manifest_path
from dtsm_dask.store.postings import POSTINGS_STAGE
from dtsm_dask.store.sparse_table import PART_PREFIX
from dtsm_dask.store.status_file import create_status


def write_bundle(store: Store, index: ModelIndex, file: BinaryIO, *, include_counts: bool) -> int:
    """Write the archive to ``file`` and return its member count.

    Token tables are always omitted. Overlapping triples can be chained into sentences, so the parts
    of the sparse tables are omitted unless ``include_counts`` is true. Members are stored without
    compression, so that queries can seek.
    """
    status = create_status()
    status["state"], status["settings"] = "finished", index.settings
    manifest_paths: dict[str, str] = {}
    manifests: dict[str, Manifest[Any]] = {}
    for group, path in index.stages.items():
        if group in ("tokens", POSTINGS_STAGE):
            continue
        manifest = index.load_manifest(store, group)
        if not include_counts and manifest.list_files(PART_PREFIX):
            files = {r: f for r, f in manifest.files.items() if not r.startswith(PART_PREFIX)}
            manifest = Manifest(files, manifest.metadata)
            path = get_reduced_manifest_path(path)
        manifest_paths[group], manifests[path] = path, manifest
        status["stages"][group] |= manifest.metadata | {"done": True}

    documents = {
        INDEX_PATH: ModelIndex(index.settings, manifest_paths).to_json(),
        STATUS_PATH: status,
    }
    documents |= {path: manifest.to_json() for path, manifest in manifests.items()}
    tables = dict.fromkeys(f for manifest in manifests.values() for f in manifest.files.values())
    with zipfile.ZipFile(file, "w") as archive:
        for path, content in documents.items():
            archive.writestr(path, json.dumps(content, indent=1))
        for table in tables:
            store.verify_checksum(table)
            with (
                store.open_file(table.path) as source,
                archive.open(table.path, "w", force_zip64=True) as member,
            ):
                shutil.copyfileobj(source, member, 4 << 20)
    return len(documents) + len(tables)

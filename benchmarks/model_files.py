"""Read and remove the stage results in a model directory."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import STAGE_GROUPS, get_checkpoint_directory
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.store.token_tables import read_token_table, split_parts


def load_manifest(model_directory: Path, group: str) -> Manifest[Any]:
    store = Store.from_location(model_directory)
    return ModelIndex.load(store).load_manifest(store, group)


def open_sparse_table(model_directory: Path, group: str) -> SparseTable:
    return SparseTable(Store.from_location(model_directory), load_manifest(model_directory, group))


def iterate_token_tables(model_directory: Path) -> Iterator[TokenTable]:
    store = Store.from_location(model_directory)
    for part in split_parts(load_manifest(model_directory, "tokens")):
        yield read_token_table(store, part)


def remove_stage_results(model_directory: Path, first_group: str) -> None:
    """Remove the checkpoints, and every stage of ``first_group`` and of the later groups."""
    groups = STAGE_GROUPS[STAGE_GROUPS.index(first_group) :]
    for name in (*groups, get_checkpoint_directory()):
        shutil.rmtree(model_directory / name, ignore_errors=True)

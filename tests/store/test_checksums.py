"""A valid file from another model must not change a query's answer."""

import shutil

import pytest

import dtsm_dask
from dtsm_dask.errors import StoreError
from dtsm_dask.store.files import Store
from dtsm_dask.store.model_index import ModelIndex
from tests.support import PLAIN_SETTINGS, collect_entries, generate_random_sentences


@pytest.fixture(scope="module")
def model_directories(build, tmp_path_factory):
    directories = [tmp_path_factory.mktemp("model") for _ in range(2)]
    for seed, directory in enumerate(directories):
        build(generate_random_sentences(seed), directory, **PLAIN_SETTINGS, rank=4, max_iter=3)
    return directories


def find_file(directory, stage, name):
    manifest = ModelIndex.load_finished(store := Store.from_location(directory)).load_manifest(
        store, stage
    )
    return next(
        directory / file.path for file in manifest.files.values() if file.path.endswith(f"/{name}")
    )


@pytest.mark.parametrize(
    ("stage", "name", "query"),
    [
        ("factors", "vectors.parquet", lambda model: model.most_similar("waa")),
        ("factors", "left.parquet", lambda model: model.value("waa", "wab", "wac")),
        ("counts", "words.parquet", lambda model: model.words),
        ("counts", "part-00000.parquet", lambda model: collect_entries(model.counts)),
        ("tensor", "part-00000.parquet", lambda model: model.slice("waa", raw=True).top()),
        ("tensor", "part-00000.parquet", lambda model: model.slice("waa", "x", raw=True).top()),
    ],
)
def test_query_rejects_file_from_another_model(model_directories, tmp_path, stage, name, query):
    directory = shutil.copytree(model_directories[0], tmp_path / "model")
    shutil.copy(find_file(model_directories[1], stage, name), find_file(directory, stage, name))
    with pytest.raises(StoreError, match=f"{name} is missing or corrupt"):
        query(dtsm_dask.load(directory))


def test_loaded_model_rejects_part_replaced_between_queries(model_directories, tmp_path):
    directory = shutil.copytree(model_directories[0], tmp_path / "model")
    model = dtsm_dask.load(directory)
    model.slice("waa", raw=True).top()
    parts = (
        find_file(root, "tensor", "part-00000.parquet")
        for root in (model_directories[1], directory)
    )
    shutil.copy(*parts)
    with pytest.raises(StoreError, match="checksum"):
        model.slice("wab", raw=True).top()

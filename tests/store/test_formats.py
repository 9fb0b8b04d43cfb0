"""Every released format opens. Each archive is a model directory, and is never regenerated."""

import zipfile
from pathlib import Path

import pytest

import dtsm_dask
from dtsm_dask.store.files import Store
from dtsm_dask.store.garbage_collection import find_unused_files
from dtsm_dask.store.token_tables import read_token_table, split_parts
from tests.support import collect_entries, count_triples_reference

ARCHIVES = Path(__file__).parent / "formats"
SENTENCES = [
    sentence.split()
    for sentence in ("dog chase cat up", "fox chase hen", "chef cook soup", "baker cook bread")
] * 3


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    model_directory = tmp_path_factory.mktemp("version-1")
    with zipfile.ZipFile(ARCHIVES / "version-1.zip") as archive:
        archive.extractall(model_directory)
    return model_directory


def test_version_1_keeps_corpus_counts_and_status(model_directory):
    model = dtsm_dask.load(model_directory)
    store, tokens = model.token_tables
    (table,) = (read_token_table(store, part) for part in split_parts(tokens))
    forms = table.types["form"].take(table.tokens["type"]).to_pylist()
    assert forms == [word for sentence in SENTENCES for word in sentence]
    assert collect_entries(model.counts) == count_triples_reference(SENTENCES, 2)
    assert dtsm_dask.status(model_directory).state == "finished"


def test_version_1_bundle_keeps_its_counts_and_can_be_exported_without(tmp_path):
    model = dtsm_dask.load(ARCHIVES / "version-1.zip")
    assert collect_entries(model.counts) == count_triples_reference(SENTENCES, 2)
    model.export("bundle", path := tmp_path / "bundle.zip")
    assert dtsm_dask.load(path).most_similar("dog") == model.most_similar("dog")
    with pytest.raises(dtsm_dask.QueryError, match="include_counts"):
        collect_entries(dtsm_dask.load(path).counts)


@pytest.mark.parametrize("is_zipped", [False, True])
def test_version_1_gives_released_answers(model_directory, is_zipped):
    model = dtsm_dask.load(ARCHIVES / "version-1.zip" if is_zipped else model_directory)
    answers = [
        model.similarity("dog", "fox"),
        model.similarity("chase", "cat", compose="mult"),
        model.thematic_fit("chef", "cook", "bread"),
        model.value("chef", "cook", "soup"),
        model.value("chef", "cook", "soup", raw=True),
    ]
    assert answers == pytest.approx([0.99999, 0.98805, 12.48558, 0.13277, 3.19867], abs=1e-4)
    # The default composition has changed since the release.
    assert model.similarity("dog chase cat", "fox chase hen") > 0.9


def test_version_1_has_no_unused_files(model_directory):
    assert find_unused_files(Store.from_location(model_directory)) == {}

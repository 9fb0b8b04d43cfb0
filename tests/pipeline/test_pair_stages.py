from itertools import permutations

import numpy as np
import pytest

from dtsm_dask.errors import SettingsError
from dtsm_dask.store.files import Store
from dtsm_dask.store.garbage_collection import find_unused_files, remove_files
from dtsm_dask.store.matrices import read_matrices
from dtsm_dask.store.model_index import ModelIndex
from tests.support import (
    PLAIN_SETTINGS,
    collect_entries,
    compute_coupled_fit,
    generate_random_sentences,
    read_build_status,
)

SENTENCES = generate_random_sentences(3, sentence_count=400, word_count=14)
WINDOW, TARGET_COUNT, CONTEXT_COUNT = 3, 12, 9
SETTINGS = PLAIN_SETTINGS | {
    "window": WINDOW,
    "contexts": CONTEXT_COUNT,
    "targets": TARGET_COUNT,
    "min_count": 2,
    "rank": 5,
}


def compute_reference_pairs(ids):
    """PPMI of each target with its left and right contexts, with counts weighted by proximity."""
    counts = np.zeros((TARGET_COUNT, 2, CONTEXT_COUNT))
    for words in SENTENCES:
        word_ids = [ids.get(word, len(ids)) for word in words]
        for (i, target_id), (j, context_id) in permutations(enumerate(word_ids), 2):
            if abs(j - i) <= WINDOW and target_id < TARGET_COUNT and context_id < CONTEXT_COUNT:
                counts[target_id, int(j > i), context_id] += WINDOW + 1 - abs(j - i)
    counts = counts.reshape(TARGET_COUNT, -1)
    smoothed = counts.sum(axis=0) ** 0.75
    return np.log((counts / np.outer(counts.sum(axis=1), smoothed / smoothed.sum())).clip(1))


def load_matrices(directory):
    store = Store.from_location(directory)
    return read_matrices(store, ModelIndex.load(store).load_manifest(store, "factors"))


def test_default_method_fits_triples_and_pairs(build, tmp_path):
    model = build(SENTENCES, tmp_path, **SETTINGS)
    ids = {word: index for index, word in enumerate(model.words)}
    triples = np.zeros((CONTEXT_COUNT, TARGET_COUNT, CONTEXT_COUNT))
    for words, value in collect_entries(model.tensor).items():
        triples[tuple(map(ids.get, words))] = value
    assert model.settings["method"] == "ntf-pairs"
    assert read_build_status(tmp_path)["stages"]["factors"]["score"][-1] == pytest.approx(
        compute_coupled_fit(load_matrices(tmp_path), triples, compute_reference_pairs(ids)),
        abs=2e-3,
    )


def test_clean_keeps_pair_tables_for_longer_run(build, tmp_path):
    resumed_directory, direct_directory = tmp_path / "resumed", tmp_path / "direct"
    build(SENTENCES, resumed_directory, **SETTINGS, max_iter=3, tol=0)
    remove_files(
        Store.from_location(resumed_directory),
        find_unused_files(Store.from_location(resumed_directory)),
    )
    modification_times = {
        path: path.stat().st_mtime_ns for path in resumed_directory.glob("*/*/part-00000.parquet")
    }
    for directory in (resumed_directory, direct_directory):
        build(SENTENCES, directory, **SETTINGS, max_iter=7, tol=0)
    assert len(modification_times) == 5  # Counts and weights of triples and pairs, and arcs.
    assert modification_times == {path: path.stat().st_mtime_ns for path in modification_times}
    for name, matrix in load_matrices(direct_directory).items():
        assert np.array_equal(load_matrices(resumed_directory)[name], matrix)


def test_other_method_reuses_tensor(build, tmp_path):
    build(SENTENCES, tmp_path, **SETTINGS)
    build(SENTENCES, tmp_path, **SETTINGS, method="ntf")
    assert read_build_status(tmp_path)["stages"]["tensor"]["reused"]


def test_pair_method_requires_triples_space(build):
    assert build(SENTENCES, **PLAIN_SETTINGS, space="window", rank=3).settings["method"] == "ntf"
    with pytest.raises(SettingsError, match="needs space = triples"):
        build(SENTENCES, space="window", method="ntf-pairs")

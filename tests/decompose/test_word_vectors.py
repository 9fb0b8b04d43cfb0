import numpy as np
import pytest

from dtsm_dask.decompose.word_vectors import fit_word_vectors, subtract_conjuncts
from dtsm_dask.utils.arrays import normalise_rows
from tests.support import ArrayTensor, fetch_matrices


def test_fit_word_vectors_uses_arcs_and_keeps_zero_rows():
    rng = np.random.default_rng(0)
    word_count, rank = 40, 16
    names = ("pair_left", "pair_target", "pair_right")
    matrices = {name: rng.random((word_count, rank), np.float32) ** 8 for name in names}
    matrices["sides"], matrices["pair_target"][-1] = np.ones((2, rank), np.float32), 0
    sides, word_ids = np.divmod(np.arange(2 * word_count), word_count)
    tables = {
        "tensor": ArrayTensor(np.ones((word_count,) * 3)),
        "pair_counts": ArrayTensor(rng.poisson(1, (1, word_count, len(sides))), (word_ids, sides)),
    }
    arcs = rng.poisson(0.5, (1, word_count, 60))
    arcs[0, 1] = arcs[0, 0]
    matrices = tables["tensor"].distribute_matrices(matrices)
    without_arcs, with_arcs = (
        fetch_matrices(fit_word_vectors(tables | extra_tables, matrices))["vectors"]
        for extra_tables in (
            {},
            {"arc_counts": ArrayTensor(arcs, np.divmod(np.arange(60), 30)[::-1])},
        )
    )
    for vectors in (without_arcs, with_arcs):
        assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * 39 + [0], abs=1e-5)
    assert with_arcs[0] @ with_arcs[1] > without_arcs[0] @ without_arcs[1] + 0.1


def test_subtract_conjuncts_matches_dense_reference():
    rng = np.random.default_rng(0)
    vectors = normalise_rows(rng.standard_normal((12, 5), np.float32))
    conjuncts, objects = rng.poisson(40 * rng.random((2, 12, 12)) ** 4)
    offsets, word_ids = np.divmod(np.arange(24), 12)
    arcs = ArrayTensor(np.hstack([objects, conjuncts])[None], (word_ids, 1 - offsets))
    totals = conjuncts.sum(axis=0) + 100
    shares = conjuncts / np.sqrt(np.outer(totals, totals))
    weights = np.where(shares > 0.04, 0.15 * np.sqrt(shares), 0)
    assert 0 < np.count_nonzero(weights) < np.count_nonzero(conjuncts)
    actual = subtract_conjuncts(arcs.partitioning.target_layout.distribute_array(vectors), arcs)
    assert np.allclose(actual.fetch_array(), normalise_rows(vectors - weights @ vectors), atol=1e-5)

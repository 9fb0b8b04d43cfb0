import numpy as np
import pytest

from dtsm_dask.decompose.count_svd import ColumnWeighting, compute_svd
from tests.support import ArrayTensor, generate_sparse_array


@pytest.mark.parametrize("rank", [6, 9])
def test_compute_svd_matches_dense_reference(rank):
    rng = np.random.default_rng(0)
    counts = generate_sparse_array(rng, (30, 12), 0.5)
    row_scales, column_scales = rng.random(30) + 0.5, rng.random(12, np.float32) + 0.5
    weighting = ColumnWeighting(
        lambda values, scales: np.sqrt(values * scales),
        np.arange(12, dtype=np.uint32) % 6,
        column_scales,
        column_count=6,
    )
    start = rng.standard_normal((30, rank), np.float32)
    tensor = ArrayTensor(counts[None])
    start = tensor.partitioning.target_layout.distribute_array(start)
    left, values, right = compute_svd(tensor, weighting, row_scales, start)
    expected = np.add(*np.hsplit(np.sqrt(counts * np.outer(row_scales, column_scales)), 2))
    assert values[:6] == pytest.approx(np.linalg.svdvals(expected), rel=1e-4)
    assert np.allclose(left.fetch_array() * values @ right.fetch_array().T, expected, atol=1e-3)


def test_compute_svd_fits_subspace_of_weighted_rows():
    rng = np.random.default_rng(0)
    counts = np.vstack([rng.random((10, 2)) @ rng.random((2, 12)), 9 * rng.random((20, 12))])
    weighting = ColumnWeighting.select_columns(np.multiply, np.arange(3, 12), np.ones(9), 12)
    tensor = ArrayTensor(counts[None])
    start = tensor.partitioning.target_layout.distribute_array(rng.random((30, 2), np.float32))
    left, values, right = compute_svd(tensor, weighting, np.ones(30), start, np.arange(30) < 10)
    actual = left.fetch_array() * values @ right.fetch_array().T
    assert np.allclose(actual[:10], counts[:10, 3:], atol=1e-3)

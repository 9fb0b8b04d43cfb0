"""Partitioned matrices and passes against dense products, for every number of shards."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtsm_dask.config.methods import METHODS
from dtsm_dask.decompose.kernels.gram import compute_gram
from dtsm_dask.decompose.protocols import Ranks, get_layouts
from dtsm_dask.decompose.solvers.cp_als import compute_context_mttkrp
from tests.support import ArrayTensor, create_partitioning, generate_sparse_array, run_iterations

GROUP_COUNT = 8


def create_tensor(dense, shard_count):
    partitioning = create_partitioning(dense.shape[1], shard_count, GROUP_COUNT, 2 * GROUP_COUNT)
    return ArrayTensor(dense, partitioning=partitioning)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 20), st.integers(1, 40), st.integers(1, 20)),
    rank=st.sampled_from([1, 64, 70]),
    shard_count=st.sampled_from([1, 2, 4, 8]),
)
def test_partitioned_operations_match_dense_reference(seed, shape, rank, shard_count):
    rng = np.random.default_rng(seed)
    tensor = create_tensor(generate_sparse_array(rng, shape), shard_count)
    left, target = (rng.random((size, rank), np.float32) for size in shape[:2])
    left_layout, target_layout, _ = get_layouts(tensor)
    left_rows, target_rows = (
        left_layout.distribute_array(left),
        target_layout.distribute_array(target),
    )

    product = compute_context_mttkrp(tensor, "right", left_rows, target_rows).fetch_array()
    expected = np.einsum("ijk,ir,jr->kr", tensor.dense, left, target)
    np.testing.assert_allclose(product, expected, rtol=1e-4)
    np.testing.assert_allclose(target_rows.sum_rows(compute_gram).value, target.T @ target, 1e-4)

    row_count = rng.integers(min(shape[:2]) + 1)
    rows, new_rows = (np.sort(rng.choice(size, row_count, replace=False)) for size in shape[:2])
    expected = np.zeros_like(target)
    expected[new_rows] = left[rows]
    moved_rows = left_rows.move_rows(rows, target_layout, new_rows)
    np.testing.assert_array_equal(moved_rows.fetch_array(), expected)


@pytest.mark.parametrize("method", ["ntf", "ntf-mu", "ntf-kl", "cp", "tucker", "svd"])
def test_solver_result_is_independent_of_shard_count(method):
    shape = (1 if method == "svd" else 13), 37, 21
    dense = generate_sparse_array(np.random.default_rng(0), shape)
    solver = METHODS[method].create_solver({})
    expected, *results = (
        run_iterations(solver, create_tensor(dense, shard_count), Ranks(5, 4), 0, 3)[0]
        for shard_count in (1, 2, 8)
    )
    for actual in results:
        np.testing.assert_equal(actual, expected)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import (
    ColumnBlocks,
    allocate_zero_rows,
    pad_columns,
    to_blocks,
)
from tests.support import generate_sparse_array, to_csf_block

KERNELS_AND_SUBSCRIPTS = [
    (mttkrp.accumulate_left_mttkrp, "ijk,jr,kr->ir"),
    (mttkrp.accumulate_target_mttkrp, "ijk,ir,kr->jr"),
    (mttkrp.accumulate_right_mttkrp, "ijk,ir,jr->kr"),
]


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9), st.integers(1, 40)),
    density=st.sampled_from([0, 0.1, 0.5, 1]),
    rank=st.sampled_from([1, 5, 63, 64, 65, 128, 150]),
)
def test_mttkrp_matches_dense_product(seed, shape, density, rank):
    rng = np.random.default_rng(seed)
    dense = generate_sparse_array(rng, shape, density)
    csf = to_csf_block(dense)
    factors = [rng.random((size, rank), np.float32) for size in shape]
    operands = [to_blocks(factors[0]), pad_columns(factors[1]), to_blocks(factors[2])]
    for axis, (kernel, subscripts) in enumerate(KERNELS_AND_SUBSCRIPTS):
        product = np.zeros_like(operands[axis])
        kernel(csf, *operands[:axis], *operands[axis + 1 :], product)
        actual = product[:, :rank] if axis == 1 else ColumnBlocks(product, rank).get_rows()
        expected = np.einsum(subscripts, dense, *factors[:axis], *factors[axis + 1 :])
        np.testing.assert_allclose(actual, expected, rtol=1e-4)

    model_values = np.zeros_like(csf.values)
    mttkrp.accumulate_model_values(csf, *operands, model_values)
    expected = np.einsum("ijk,ir,jr,kr", dense, *factors)
    assert model_values @ csf.values == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("capacity", [0, 3, 10**6])
def test_fiber_sum_cache_is_bit_identical(capacity):
    rng = np.random.default_rng(capacity)
    csf = to_csf_block(generate_sparse_array(rng, (6, 7, 50), 0.33))
    left, right = (to_blocks(rng.random((size, 70))) for size in (6, 50))
    target = pad_columns(rng.random((7, 70)))

    def compute_products(cache):
        target_product, left_product = allocate_zero_rows(7, 70), np.zeros_like(left)
        mttkrp.accumulate_target_mttkrp(csf, left, right, target_product, cache)
        mttkrp.accumulate_left_mttkrp(csf, target, right, left_product, cache)
        return target_product, left_product

    cache = mttkrp.allocate_fiber_sum_cache(csf, 70)[:, :capacity].copy()
    np.testing.assert_equal(compute_products(cache), compute_products(None))

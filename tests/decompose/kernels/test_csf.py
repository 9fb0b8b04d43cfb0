import numpy as np
import pytest

from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import allocate_zero_rows, to_blocks
from tests.support import generate_sparse_array, to_csf_block


@pytest.mark.parametrize("band_count", [1, 3, 70])
def test_split_into_bands_preserves_mttkrp(band_count):
    rng = np.random.default_rng(band_count)
    dense = generate_sparse_array(rng, (2, 7, 50), 0.2)
    left, right = rng.random((2, 5)), rng.random((50, 5))
    actual = allocate_zero_rows(7, 5)
    # The list checks that later bands do not overwrite earlier ones.
    for band in list(to_csf_block(dense).split_into_bands(band_count, 50)):
        mttkrp.accumulate_target_mttkrp(band, to_blocks(left), to_blocks(right), actual)
    expected = np.einsum("ijk,ir,kr->jr", dense, left, right)
    np.testing.assert_allclose(actual[:, :5], expected, rtol=1e-4)

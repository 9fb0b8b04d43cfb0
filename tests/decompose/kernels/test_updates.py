import numpy as np
import pytest
from scipy.optimize import nnls

from dtsm_dask.decompose.kernels.updates import HalsUpdate


@pytest.mark.parametrize("rank", [1, 7, 64, 70])
def test_hals_update_converges_to_nnls(rank):
    rng = np.random.default_rng(rank)
    basis, data = rng.normal(size=(200, rank)), rng.normal(size=(6, 200))
    update, product = HalsUpdate(basis.T @ basis), (data @ basis).astype(np.float32)
    factor = np.zeros((6, rank), np.float32)
    for _ in range(30):
        factor = update(factor, product)
    np.testing.assert_allclose(factor, [nnls(basis, row)[0] for row in data], atol=1e-4)

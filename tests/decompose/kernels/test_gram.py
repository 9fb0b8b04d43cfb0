import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.decompose.kernels.gram import compute_gram
from tests.support import generate_sparse_array


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.sampled_from([0, 1, 96, 97, 300]), st.sampled_from([1, 63, 64, 65, 150])),
    density=st.sampled_from([0, 0.1, 1]),
)
def test_compute_gram_matches_dense_product(seed, shape, density):
    rng = np.random.default_rng(seed)
    matrix = generate_sparse_array(rng, shape, density) * rng.choice([-1, 1], shape)
    actual = compute_gram(matrix.astype(np.float32))
    np.testing.assert_allclose(actual, matrix.T @ matrix, rtol=1e-5, atol=1e-4)
    np.testing.assert_array_equal(actual, actual.T)


def test_compute_gram_ignores_memory_alignment():
    matrix = np.random.default_rng(0).random((300, 64), np.float32)
    unaligned_matrix = np.frombuffer(b"x" + matrix.tobytes(), np.float32, offset=1)
    actual = compute_gram(unaligned_matrix.reshape(matrix.shape))
    np.testing.assert_array_equal(actual, compute_gram(matrix))

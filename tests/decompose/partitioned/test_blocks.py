import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.decompose.partitioned.blocks import Blocks
from tests.support import generate_sparse_array


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(0, 9), st.integers(1, 70)),
    density=st.sampled_from([0, 0.2, 1]),
)
def test_blocks_pickle_round_trip_is_bit_identical(seed, shape, density):
    matrix = generate_sparse_array(np.random.default_rng(seed), shape, density).astype(np.float32)
    arrays = [matrix, -matrix, matrix[:, ::2], matrix.astype(float), np.arange(shape[0])]
    restored = pickle.loads(pickle.dumps(Blocks(arrays))).arrays
    for actual, expected in zip(restored, arrays, strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        assert actual.tobytes() == expected.tobytes()


def test_blocks_pickle_omits_zeros():
    matrix = generate_sparse_array(np.random.default_rng(0), (500, 100), 0.1).astype(np.float32)
    assert len(pickle.dumps(Blocks([matrix]))) < 0.15 * matrix.nbytes

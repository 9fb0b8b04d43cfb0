import numpy as np
import pytest

from dtsm_dask.decompose.loadings import compute_loading_vectors
from tests.support import ArrayTensor


@pytest.mark.parametrize(("word_count", "rank"), [(1, 1), (6, 1), (3, 40), (500, 330)])
def test_compute_loading_vectors_returns_unit_or_zero_rows(word_count, rank):
    rng = np.random.default_rng(0)
    row_counts = {"pair_left": 2, "pair_target": word_count + 1, "pair_right": 2, "sides": 2}
    matrices = {name: rng.random((n, rank), np.float32) ** 8 for name, n in row_counts.items()}
    matrices["pair_target"][0] = 0
    tensor = ArrayTensor(np.ones((2, word_count + 1, 2)))
    vectors = compute_loading_vectors(tensor.distribute_matrices(matrices), tensor).fetch_array()
    assert vectors.shape == (word_count + 1, min(rank, 320))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([0] + [1] * word_count, abs=1e-5)

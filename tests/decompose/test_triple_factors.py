import numpy as np
import tensorly as tl

from dtsm_dask.decompose.triple_factors import fit_triple_factors
from tests.support import ArrayTensor, fetch_matrices


def test_fit_triple_factors_recovers_frames_from_topics():
    """Topic ``k`` has the words ``3k`` to ``3k + 2``, which occur in that order only."""
    triples = np.zeros((9, 10, 9))
    triples[[0, 3, 6], [1, 4, 7], [2, 5, 8]] = 4, 9, 2
    topics = np.eye(3, dtype=np.float32).repeat(3, axis=0)
    matrices = {"pair_left": topics, "pair_target": topics[[*range(9), 0]], "pair_right": topics}
    tables = dict.fromkeys(["counts", "tensor"], ArrayTensor(triples))
    result = fetch_matrices(
        fit_triple_factors(tables, tables["tensor"].distribute_matrices(matrices))
    )
    factors = [result[axis] for axis in ("left", "target", "right")]
    assert np.allclose(tl.cp_to_tensor((result["weights"], factors)), triples, atol=0.05)
    # Words without triples keep a slice.
    assert all((factor >= 0).all() and factor.any(axis=1).all() for factor in factors)

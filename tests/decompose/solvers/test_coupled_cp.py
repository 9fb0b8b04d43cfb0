import numpy as np
import pytest
import tensorly as tl
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorly.metrics import congruence_coefficient

from dtsm_dask.decompose.kernels.updates import HalsUpdate
from dtsm_dask.decompose.pair_scales import compute_pair_scales
from dtsm_dask.decompose.protocols import Ranks
from dtsm_dask.decompose.solvers.coupled_cp import CoupledCpSolver
from tests.support import ArrayTensor, compute_coupled_fit, generate_sparse_array, run_iterations


def run_solver(triples, pairs, rank, max_iter, seed=0):
    """Return the extracted matrices and the scores.

    The columns of ``pairs`` are the left contexts followed by the right ones. The solver receives
    the non-empty columns in random order.
    """
    columns = np.random.default_rng(seed).permutation(np.flatnonzero(pairs.any(axis=0)))
    is_right, word_ids = np.divmod(columns, len(triples))
    triple_tensor = ArrayTensor(triples)
    pair_tensor = ArrayTensor(pairs[None][:, :, columns], (word_ids, 2 * is_right - 1))
    solver = CoupledCpSolver(HalsUpdate, triples=triple_tensor, pairs=pair_tensor)
    matrices, state = run_iterations(solver, triple_tensor, Ranks(rank, rank), seed, max_iter)
    return matrices, state.scores


@settings(max_examples=15)
@given(
    seed=st.integers(0, 10**6),
    rank=st.sampled_from([1, 3, 35]),
    density=st.sampled_from([0, 0.05, 0.3]),
)
def test_coupled_cp_score_is_monotonic_joint_fit(seed, rank, density):
    rng = np.random.default_rng(seed)
    triples = generate_sparse_array(rng, (9, 11, 9), density)
    pairs = generate_sparse_array(rng, (11, 18))
    triples[0, 0, 0], triples[:, 5], pairs[5], pairs[:, 7] = 1, 0, 0, 0
    matrices, scores = run_solver(triples, pairs, rank, max_iter=20, seed=seed)
    assert (np.diff(scores) >= 0).all()
    assert scores[-1] == pytest.approx(compute_coupled_fit(matrices, triples, pairs), abs=5e-3)
    assert all((matrix >= 0).all() for matrix in matrices.values())
    assert not matrices["pair_target"][5].any()


def test_coupled_cp_recovers_planted_factors_and_weights():
    rng = np.random.default_rng(0)
    expected = [generate_sparse_array(rng, (size, 5), 0.4) for size in (30, 40, 30)]
    left, target, right = expected
    triples = tl.cp_to_tensor((np.arange(1.0, 6), expected))
    pairs = target @ np.vstack([left, right]).T
    matrices, scores = run_solver(triples, pairs, rank=5, max_iter=150)
    actual = [matrices[f"pair_{axis}"] for axis in ("left", "target", "right")]
    assert scores[-1] > 0.99
    assert congruence_coefficient(expected, actual)[0] > 0.999
    assert np.allclose(tl.cp_to_tensor((matrices["coupled_weights"], actual)), triples, atol=0.05)
    left_scales, target_scales, _ = compute_pair_scales(matrices["sides"])
    pair_left, pair_target = actual[0] * left_scales, actual[1] * target_scales
    assert np.allclose(pair_target @ pair_left.T, target @ left.T, atol=0.02)

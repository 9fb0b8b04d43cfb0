"""The solvers of a single three-way tensor, against dense computations, TensorLy and pyttb."""

import numpy as np
import pytest
import pyttb
import tensorly as tl
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import kl_div
from tensorly import decomposition
from tensorly.metrics import congruence_coefficient

from dtsm_dask.config.methods import METHODS
from dtsm_dask.decompose.protocols import Ranks, SolverState
from dtsm_dask.decompose.solvers import tucker
from tests.support import ArrayTensor, generate_sparse_array, run_iterations

TENSORLY_SOLVERS = {
    "ntf": decomposition.non_negative_parafac_hals,
    "ntf-mu": decomposition.non_negative_parafac,
    "cp": decomposition.parafac,
    "tucker": lambda dense, rank, **options: decomposition.tucker(dense, [rank] * 3, **options),
}


def run_solver(dense, method, rank, max_iter, seed=0, context_rank=None, initial_state=None):
    """Return the extracted matrices and the final state."""
    solver, ranks = METHODS[method].create_solver({}), Ranks(rank, context_rank or rank)
    return run_iterations(solver, ArrayTensor(dense), ranks, seed, max_iter, initial_state)


def get_factors(matrices):
    return [matrices[axis] for axis in ("left", "target", "right")]


def compute_dense_fit(dense, reconstruction):
    return 1 - np.linalg.norm(dense - reconstruction) / np.linalg.norm(dense)


def reconstruct_tensor(matrices):
    if "core" in matrices:
        return tl.tucker_to_tensor((matrices["core"], get_factors(matrices)))
    return tl.cp_to_tensor((matrices["weights"], get_factors(matrices)))


@pytest.mark.parametrize("method", ["ntf", "ntf-mu", "ntf-kl", "cp", "tucker"])
@settings(max_examples=20)
@given(
    seed=st.integers(0, 10**6),
    rank=st.sampled_from([1, 3, 64, 67]),
    density=st.sampled_from([0, 0.02, 0.3]),
)
def test_solver_reports_monotonic_scores_and_true_fit(method, seed, rank, density):
    dense = generate_sparse_array(np.random.default_rng(seed), (9, 11, 8), density)
    dense[0, 0, 0], dense[:, 5] = 1, 0
    matrices, state = run_solver(dense, method, rank, max_iter=20, seed=seed)
    assert len(state.fits) == 20
    # Near a perfect fit, cancellation loses half of the float32 digits of the error.
    tolerance = {"ntf-kl": 1e-5, "tucker": 1e-3 if state.fits[-1] > 0.99 else 1e-5}.get(method, 0)
    assert (np.diff(state.scores) >= -tolerance).all()
    expected_fit = compute_dense_fit(dense, reconstruct_tensor(matrices))
    assert state.fits[-1] == pytest.approx(expected_fit, abs=3e-3)
    assert not matrices["target"][5].any()
    if method.startswith("ntf"):
        assert all((matrix >= 0).all() for matrix in matrices.values())


@pytest.mark.parametrize("method", TENSORLY_SOLVERS)
@pytest.mark.parametrize("rank", [4, 9])
def test_solver_fit_matches_tensorly(method, rank):
    actual_fits, reference_fits = [], []
    for seed in range(4):
        dense = generate_sparse_array(np.random.default_rng(seed), (12, 15, 10), 0.2)
        _, state = run_solver(dense, method, rank, max_iter=80, seed=seed)
        actual_fits.append(state.fits[-1])
        reference = TENSORLY_SOLVERS[method](
            dense, rank, n_iter_max=80, init="random", random_state=seed
        )
        reference_fits.append(compute_dense_fit(dense, reference.to_tensor()))
    assert np.mean(actual_fits) > 0.98 * np.mean(reference_fits)


@pytest.mark.parametrize("seed", range(3))
def test_cp_als_recovers_planted_factors(seed):
    rng = np.random.default_rng(seed)
    expected = [generate_sparse_array(rng, (size, 5), 0.4) for size in (30, 40, 25)]
    matrices, state = run_solver(tl.cp_to_tensor((None, expected)), "ntf", rank=5, max_iter=100)
    assert state.fits[-1] > 0.995
    assert congruence_coefficient(expected, get_factors(matrices))[0] > 0.999


def test_cp_als_reinitialises_zero_component():
    dense = np.zeros((3, 2, 3))
    dense[0, 0, 0], dense[1, 1, 1] = 2, 1
    # The second component loads only on word 2, which has no entries.
    context = np.float32([[1, 0], [0, 0], [0, 1]])
    matrices = {"left": context, "target": np.zeros((2, 2), np.float32), "right": context}
    initial_state = SolverState(
        ArrayTensor(dense).distribute_matrices(matrices), scalars={"momentum": 0.5}
    )
    _, state = run_solver(dense, "ntf", rank=2, max_iter=40, initial_state=initial_state)
    assert state.fits[-1] > 0.99


def test_poisson_cp_loss_matches_pyttb():
    actual_losses, reference_losses = [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rates = tl.cp_to_tensor((None, [rng.random((size, 3)) ** 3 * 3 for size in (9, 10, 8)]))
        dense = rng.poisson(rates).astype(float)
        matrices, state = run_solver(dense, "ntf-kl", rank=3, max_iter=300, seed=seed)
        actual_losses.append(kl_div(dense, reconstruct_tensor(matrices)).sum())
        expected_score = 1 - actual_losses[-1] / kl_div(dense, dense.mean()).sum()
        assert state.scores[-1] == pytest.approx(expected_score, abs=1e-3)
        initial_model = pyttb.ktensor([rng.random((size, 3)) for size in dense.shape])
        reference, *_ = pyttb.cp_apr(
            pyttb.tensor(dense), 3, init=initial_model, maxiters=100, printitn=0
        )
        reference_losses.append(kl_div(dense, reference.double()).sum())
    assert np.mean(actual_losses) < 1.01 * np.mean(reference_losses)


def test_tucker_recovers_planted_model_with_context_rank(monkeypatch):
    monkeypatch.setattr(tucker, "_FLOATS_PER_BATCH", 200)
    model = tl.random.random_tucker((20, 30, 25), [3, 5, 3], orthogonal=True, random_state=0)
    matrices, state = run_solver(model.to_tensor(), "tucker", rank=5, max_iter=20, context_rank=3)
    assert matrices["core"].shape == (3, 5, 3)
    assert state.fits[-1] > 0.998
    for factor in get_factors(matrices):
        np.testing.assert_allclose(factor.T @ factor, np.eye(factor.shape[1]), atol=1e-5)

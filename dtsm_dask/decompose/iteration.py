"""The seeding and the stopping criterion that all solvers share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtsm_dask.decompose.protocols import Ranks, Solver, SolverState, Tensor

# After random initialisation, the score can plateau for a few iterations before it increases.
_MIN_ITERATIONS = 5


@dataclass(frozen=True)
class StoppingCriterion:
    """Stop after ``max_iter`` iterations, or when the score changes by less than ``tol``.

    ``tol`` is relative to ``min(|score|, |1 - score|)``: to the score while it is below 0.5, and
    to the remaining error above that.
    """

    max_iter: int
    tol: float

    def is_met(self, scores: Sequence[float]) -> bool:
        """Return whether to stop, given the ``scores`` of all iterations so far."""
        if len(scores) >= self.max_iter:
            return True
        if len(scores) < _MIN_ITERATIONS:
            return False
        scale = max(min(abs(scores[-1]), abs(1 - scores[-1])), 1e-9)
        return abs(scores[-1] - scores[-2]) < self.tol * scale

    def can_resume_from(self, scores: Sequence[float]) -> bool:
        """Return whether a run with this criterion would reach the last of ``scores``."""
        return not any(self.is_met(scores[:count]) for count in range(len(scores)))


def initialise_solver(solver: Solver, tensor: Tensor, ranks: Ranks, seed: int) -> SolverState:
    return solver.initialise_state(tensor, ranks, np.random.default_rng([seed, 0]))


def advance_solver(solver: Solver, tensor: Tensor, state: SolverState, seed: int) -> SolverState:
    """Run one iteration with its own generator, so that resuming does not change the result."""
    return solver.run_iteration(tensor, state, np.random.default_rng([seed, len(state.fits) + 1]))

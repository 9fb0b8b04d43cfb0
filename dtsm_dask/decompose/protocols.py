"""The interface between solvers and the storage and distribution of a tensor.

A solver runs on the driver, and holds only rank-sized arrays. It reads entries through passes, and
its factors are ``RowMatrix`` objects, whose rows are on the workers.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from dtsm_dask.decompose.partitioned.matrix import RowLayout, RowMatrix
from dtsm_dask.decompose.partitioned.passes import Partitioning, PassResult, TensorPass
from dtsm_dask.utils.arrays import FloatArray, IntArray


class Tensor(Protocol):
    """A sparse tensor with the axes left, target and right. A matrix has a left size of 1."""

    @property
    def shape(self) -> tuple[int, int, int]: ...

    @property
    def entry_sum(self) -> float: ...

    @property
    def squared_norm(self) -> float:
        """The sum of the squared entries."""

    @property
    def axis_ids(self) -> tuple[IntArray, IntArray, IntArray]:
        """For each axis, the label id of each index, in ascending order."""

    @property
    def context_words(self) -> tuple[IntArray, IntArray]:
        """For each index of the right axis, the id of its word and its offset from the target."""

    @property
    def marginals(self) -> tuple[IntArray, IntArray]:
        """The co-occurrence count of each index of the target axis, and of the right axis."""

    @property
    def partitioning(self) -> Partitioning: ...

    def run_pass(
        self,
        create_pass: Callable[..., TensorPass],
        contexts: Sequence[RowMatrix],
        rows: Sequence[RowMatrix],
        product_sizes: Sequence[int] = (),
    ) -> PassResult:
        """Start to process every slab.

        ``create_pass`` is pickled, and called on the workers with the whole of each matrix in
        ``contexts``, as ``ColumnBlocks``. The matrices in ``rows`` have a row per target.
        ``product_sizes`` are the row counts of the products, which may share an accumulator.
        """


@dataclass(frozen=True)
class Matrices:
    """Named results: ``partitioned`` ones have a row per word, and ``small`` ones do not."""

    partitioned: Mapping[str, RowMatrix]
    small: Mapping[str, FloatArray] = field(default_factory=dict)


@dataclass(frozen=True)
class SolverState:
    """Everything that a solver needs to resume with an identical result.

    ``fits`` and ``scores`` have one value per iteration. The fit is defined by ``compute_fit``.
    The score is the objective that the solver maximises and the stopping criterion tests; for
    least squares it equals the fit. The keys of ``matrices`` and ``scalars`` are stored in
    checkpoints.
    """

    matrices: Matrices
    fits: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()
    scalars: Mapping[str, float] = field(default_factory=dict)

    def record_iteration(
        self,
        matrices: Matrices,
        fit: float,
        score: float | None = None,
        **scalars: float,
    ) -> SolverState:
        """Return the next state. ``score`` defaults to ``fit``, and omitted scalars are kept."""
        scores = (*self.scores, fit if score is None else score)
        return SolverState(matrices, (*self.fits, fit), scores, {**self.scalars, **scalars})


@dataclass(frozen=True)
class Ranks:
    """The column counts of the factors. Only Tucker uses ``context``, for left and right."""

    target: int
    context: int


class Solver(Protocol):
    """A decomposition algorithm. All values that change between iterations are in the state."""

    def initialise_state(
        self, tensor: Tensor, ranks: Ranks, rng: np.random.Generator
    ) -> SolverState:
        """Return the state before the first iteration."""

    def run_iteration(
        self, tensor: Tensor, state: SolverState, rng: np.random.Generator
    ) -> SolverState:
        """Return the state after one more iteration, which appends one score."""

    def extract_factors(self, state: SolverState) -> Matrices:
        """Return the factors ``left``, ``target`` and ``right``, and ``weights`` or ``core``.

        A method with ``MethodSpec.refinements`` may leave those matrices to them.
        """


def compute_fit(tensor: Tensor, inner_product: float, model_squared_norm: float) -> float:
    """Return ``1 - |X - M| / |X|`` for tensor X and model M, given ``<X, M>`` and ``|M|^2``."""
    squared_error = max(tensor.squared_norm - 2 * inner_product + model_squared_norm, 0)
    return 1 - float(np.sqrt(squared_error / tensor.squared_norm))


def get_layouts(tensor: Tensor) -> tuple[RowLayout, RowLayout, RowLayout]:
    """Return the layouts of the left, target and right factors."""
    partitioning = tensor.partitioning
    left, right = map(partitioning.get_context_layout, tensor.shape[::2])
    return left, partitioning.target_layout, right


def find_shared_rows(tensor: Tensor) -> tuple[IntArray, IntArray]:
    """Return the left and the target indices of the words that are on both of those axes."""
    context_ids, target_ids, _ = tensor.axis_ids
    _, context_rows, target_rows = np.intersect1d(context_ids, target_ids, return_indices=True)
    return context_rows, target_rows

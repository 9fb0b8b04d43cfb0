"""Tucker decomposition of a sparse tensor, without unfolding it.

Higher-order orthogonal iteration needs a matrix of shape ``(target count, rank^2)``. As in HOQRI
(Sun and Huang), each factor is instead the orthonormalised product of the tensor, the other factors
and the core, which has the shape of the factor. Each such step increases ``<X, model>``, so the
error never increases.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from dtsm_dask.decompose.factors import (
    Factors,
    generate_matrix,
    multiply_matrix,
    orthonormalise_columns,
)
from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import ColumnBlocks, allocate_rows
from dtsm_dask.decompose.kernels.csf import CsfBlock
from dtsm_dask.decompose.partitioned.passes import Accumulators, Slab
from dtsm_dask.decompose.protocols import (
    Matrices,
    Ranks,
    SolverState,
    Tensor,
    compute_fit,
    get_layouts,
)
from dtsm_dask.utils.arrays import FloatArray, IntArray

_FLOATS_PER_BATCH = 1 << 21  # The approximate size of a batch's temporary arrays.


class TuckerSolver:
    """The state's core has the axes (target, left, right), so a target's slice is one product."""

    def initialise_state(
        self, tensor: Tensor, ranks: Ranks, rng: np.random.Generator
    ) -> SolverState:
        axis_ranks = ranks.context, ranks.target, ranks.context
        samples = (
            generate_matrix(layout, min(layout.row_count, rank), rng, _sample_entries)
            for layout, rank in zip(get_layouts(tensor), axis_ranks, strict=True)
        )
        factors = Factors(*map(orthonormalise_columns, samples))
        core = _compute_core(tensor, factors, min(tensor.shape[1], ranks.target))
        return SolverState(Matrices(factors.to_dict(), {"core": core}))

    def run_iteration(
        self, tensor: Tensor, state: SolverState, rng: np.random.Generator
    ) -> SolverState:
        left, target, right = Factors.from_state(state)
        core = state.matrices.small["core"]
        target = orthonormalise_columns(
            tensor.run_pass(partial(_TargetPass, core), [left, right], [target]).rows
        )
        result = tensor.run_pass(partial(_LeftPass, core), [left, right], [target], [len(left)])
        left = orthonormalise_columns(result.products[0])
        result = tensor.run_pass(partial(_RightPass, core), [left, right], [target], [len(right)])
        factors = Factors(left, target, orthonormalise_columns(result.products[0]))
        core = _compute_core(tensor, factors, len(core))
        # With orthonormal factors, <X, model> = |model|^2 = |core|^2.
        squared_norm = float(np.square(core).sum(dtype=np.float64))
        fit = compute_fit(tensor, squared_norm, squared_norm)
        return state.record_iteration(Matrices(factors.to_dict(), {"core": core}), fit)

    def extract_factors(self, state: SolverState) -> Matrices:
        """Return the factors, and the ``core`` with the axes (left, target, right).

        Each factor is rotated so that its columns are in descending order of singular value.
        """
        core = state.matrices.small["core"].transpose(1, 0, 2).astype(np.float64)
        rotated_factors = []
        for axis, factor in enumerate(Factors.from_state(state)):
            unfolding = np.moveaxis(core, axis, 0).reshape(core.shape[axis], -1)
            rotation = np.linalg.eigh(unfolding @ unfolding.T).eigenvectors[:, ::-1]
            core = np.moveaxis(np.tensordot(rotation, core, (0, axis)), 0, axis)
            rotated_factors.append(multiply_matrix(factor, rotation.astype(np.float32)))
        return Matrices(Factors(*rotated_factors).to_dict(), {"core": core.astype(np.float32)})


def _sample_entries(rng: np.random.Generator, shape: tuple[int, int]) -> FloatArray:
    return rng.random(shape, np.float32) - np.float32(0.4)


def _compute_core(tensor: Tensor, factors: Factors, target_rank: int) -> FloatArray:
    create_pass = partial(_CorePass, np.empty((target_rank, 0), np.float32))
    return tensor.run_pass(
        create_pass, [factors.left, factors.right], [factors.target]
    ).totals.value


class _Batch(NamedTuple):
    """Non-empty targets of a slab. Target ``targets[n]`` has the fibres ``fiber_slices[n]``.

    ``csf`` holds only the batch's fibres, so its ``target_offsets`` do not apply.
    """

    targets: IntArray
    fiber_slices: list[slice]
    csf: CsfBlock


@dataclass(frozen=True)
class _TuckerPass:
    """The operations that all passes share. A, B and C are the left, target and right factors."""

    core: FloatArray
    left: ColumnBlocks
    right: ColumnBlocks

    @cached_property
    def _left_rows(self) -> FloatArray:
        return np.ascontiguousarray(self.left.get_rows())

    def iterate_batches(self, slab: Slab) -> Iterator[_Batch]:
        rank = max(self.left.rank, self.right.rank)
        for csf in slab:
            offsets = csf.target_offsets
            nonempty_targets = np.flatnonzero(np.diff(offsets))
            # A fibre needs `rank` floats, and a target needs `rank**2`.
            float_offsets = (
                offsets[nonempty_targets] + np.arange(len(nonempty_targets)) * rank
            ) * rank
            batch_starts = np.flatnonzero(np.diff(float_offsets // _FLOATS_PER_BATCH)) + 1
            for targets in filter(len, np.split(nonempty_targets, batch_starts)):
                start, stop = int(offsets[targets[0]]), int(offsets[targets[-1] + 1])
                bounds = [*(offsets[targets] - start).tolist(), stop - start]
                batch_csf = csf._replace(
                    left=csf.left[start:stop], fiber_offsets=csf.fiber_offsets[start : stop + 1]
                )
                yield _Batch(targets, [slice(*pair) for pair in pairwise(bounds)], batch_csf)

    def gather_left_rows(self, batch: _Batch) -> FloatArray:
        """Return ``A[i]`` for each fibre."""
        return self._left_rows.take(batch.csf.left, axis=0)

    def compute_fiber_sums(self, batch: _Batch) -> FloatArray:
        """Return ``X[i, j, :] C`` for each fibre."""
        fiber_sums = allocate_rows(len(batch.csf.left), self.right.rank)
        mttkrp.compute_fiber_sums(batch.csf, self.right.blocks, fiber_sums)
        return fiber_sums[:, : self.right.rank]

    def project_slices(self, batch: _Batch) -> FloatArray:
        """Return the flattened ``A^T X[:, j, :] C`` for each target ``j``."""
        left_rows, fiber_sums = self.gather_left_rows(batch), self.compute_fiber_sums(batch)
        target_count = len(batch.targets)
        projections = np.empty((target_count, left_rows.shape[1], fiber_sums.shape[1]), np.float32)
        for fibers, projection in zip(batch.fiber_slices, projections, strict=True):
            np.matmul(left_rows[fibers].T, fiber_sums[fibers], out=projection)
        return projections.reshape(target_count, -1)

    def multiply_by_core(
        self,
        batch: _Batch,
        fiber_rows: FloatArray,
        target_rows: FloatArray,
        output_axis: Literal["left", "right"],
    ) -> FloatArray:
        """Multiply each fibre's row of ``fiber_rows`` by its target's core slice ``B[j] core``.

        Return padded rows with the rank of ``output_axis``.
        """
        core_slices = np.tensordot(target_rows[batch.targets], self.core, 1)
        if output_axis == "left":
            core_slices = core_slices.transpose(0, 2, 1)
        rank = core_slices.shape[2]
        products = allocate_rows(len(fiber_rows), rank)
        products[:, rank:] = 0
        for fibers, core_slice in zip(batch.fiber_slices, core_slices, strict=True):
            np.matmul(fiber_rows[fibers], core_slice, out=products[fibers, :rank])
        return products


class _TargetPass(_TuckerPass):
    """Replaces the target rows by the product of the tensor, A, C and the core."""

    def create_accumulators(self) -> Accumulators:
        return Accumulators()

    def process_slab(
        self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray
    ) -> FloatArray:
        product = np.zeros_like(target_rows)
        core_unfolding = self.core.reshape(len(self.core), -1)
        for batch in self.iterate_batches(slab):
            product[batch.targets] += self.project_slices(batch) @ core_unfolding.T
        return product


class _LeftPass(_TuckerPass):
    """Accumulates the product of the tensor, B, C and the core."""

    def create_accumulators(self) -> Accumulators:
        return Accumulators([self.left.create_accumulator()])

    def process_slab(self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray) -> None:
        product = accumulators.products[0].blocks
        for batch in self.iterate_batches(slab):
            rows = self.multiply_by_core(batch, self.compute_fiber_sums(batch), target_rows, "left")
            mttkrp.scatter_to_left(batch.csf, rows, product)


class _RightPass(_TuckerPass):
    """Accumulates the product of the tensor, A, B and the core."""

    def create_accumulators(self) -> Accumulators:
        return Accumulators([self.right.create_accumulator()])

    def process_slab(self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray) -> None:
        product = accumulators.products[0].blocks
        for batch in self.iterate_batches(slab):
            rows = self.multiply_by_core(batch, self.gather_left_rows(batch), target_rows, "right")
            mttkrp.scatter_to_right(batch.csf, rows, product)


class _CorePass(_TuckerPass):
    """Accumulates the core. Only ``len(core)`` is read."""

    def create_accumulators(self) -> Accumulators:
        shape = len(self.core), self.left.rank, self.right.rank
        return Accumulators(totals=[np.zeros(shape, np.float32)])

    def process_slab(self, slab: Slab, accumulators: Accumulators, target_rows: FloatArray) -> None:
        core_unfolding = accumulators.totals[0].reshape(len(self.core), -1)
        for batch in self.iterate_batches(slab):
            core_unfolding += target_rows[batch.targets].T @ self.project_slices(batch)

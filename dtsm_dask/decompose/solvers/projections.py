"""Methods that project a matrix onto a dense basis: truncated SVD and random indexing.

A matrix is a tensor with a left size of 1, so their results have the form of CP factors.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dtsm_dask.decompose.factors import (
    Factors,
    create_constant_matrix,
    generate_matrix,
    multiply_matrix,
    orthonormalise_columns,
)
from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import (
    ColumnBlocks,
    allocate_zero_rows,
    count_blocks,
    create_unit_row,
)
from dtsm_dask.decompose.kernels.gram import compute_float64_gram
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
from dtsm_dask.utils.simd import SIMD_WIDTH

_MIN_OVERSAMPLING_COLUMNS = 16
_MAX_INDEX_VECTOR_NONZEROS = 8


class TruncatedSvdSolver:
    """Subspace iteration. The basis has more columns than the rank, for faster convergence.

    The state holds the orthonormal basis V as ``right``, ``X V`` as ``target``, and ``X^T X V``,
    from which the next basis is computed, as ``next``.
    """

    def initialise_state(
        self, tensor: Tensor, ranks: Ranks, rng: np.random.Generator
    ) -> SolverState:
        _, target_count, context_count = tensor.shape
        rank = min(ranks.target, target_count, context_count)
        basis_size = min(context_count, count_blocks(rank + _MIN_OVERSAMPLING_COLUMNS) * SIMD_WIDTH)
        left_layout, _, right_layout = get_layouts(tensor)
        matrices = {
            "left": create_constant_matrix(left_layout, rank, 1),
            "next": generate_matrix(
                right_layout,
                basis_size,
                rng,
                lambda rng, shape: rng.standard_normal(shape, np.float32),
            ),
        }
        return SolverState(Matrices(matrices), scalars={"rank": rank})

    def run_iteration(
        self, tensor: Tensor, state: SolverState, rng: np.random.Generator
    ) -> SolverState:
        basis = orthonormalise_columns(state.matrices.partitioned["next"])
        target, (product,), gram = tensor.run_pass(
            _ProjectionPass, [basis], [tensor.partitioning.target_layout.indices], [len(basis)]
        )
        squared_norm = float(np.linalg.eigvalsh(gram.value)[-int(state.scalars["rank"]) :].sum())
        matrices = {**state.matrices.partitioned, "right": basis, "target": target, "next": product}
        # For an orthogonal projection M of X, <X, M> = |M|^2.
        fit = compute_fit(tensor, squared_norm, squared_norm)
        return state.record_iteration(Matrices(matrices), fit)

    def extract_factors(self, state: SolverState) -> Matrices:
        left, projection, basis = Factors.from_state(state)
        eigenvalues, eigenvectors = np.linalg.eigh(projection.sum_rows(compute_float64_gram).value)
        is_significant = eigenvalues > 1e-12 * eigenvalues.max()
        rotation = (eigenvectors * is_significant)[:, ::-1][:, : int(state.scalars["rank"])]
        target, right = (
            multiply_matrix(m, rotation.astype(np.float32)) for m in (projection, basis)
        )
        return Factors(left, target, right).normalise_components()


class RandomIndexingSolver:
    """A word's vector is the weighted sum of its contexts' sparse random index vectors.

    The index vector of a context is that of its word, cyclically shifted by its offset from the
    target. The method takes one pass and does not approximate the matrix, so it records no fit.
    """

    def initialise_state(
        self, tensor: Tensor, ranks: Ranks, rng: np.random.Generator
    ) -> SolverState:
        word_ids, offsets = tensor.context_words
        rank = ranks.target
        nonzero_count = min(_MAX_INDEX_VECTOR_NONZEROS, rank)
        # Each non-zero is in a separate range of columns, so that no two of them collide.
        bounds = np.arange(nonzero_count + 1) * rank // nonzero_count
        columns = rng.integers(bounds[:-1], bounds[1:], (word_ids.max() + 1, nonzero_count))
        signs = rng.choice(np.array([-1, 1], np.float32), columns.shape)

        def create_index_vectors(rows: IntArray) -> FloatArray:
            shifted_columns = (columns[word_ids[rows]] + offsets[rows, None]) % rank
            vectors = np.zeros((len(rows), rank), np.float32)
            np.put_along_axis(vectors, shifted_columns, signs[word_ids[rows]], axis=1)
            return vectors

        index_vectors = get_layouts(tensor)[2].indices.map_rows(create_index_vectors)
        ones = np.ones(rank, np.float32)
        return SolverState(
            Matrices({"right": index_vectors}, {"left": ones[None], "weights": ones})
        )

    def run_iteration(
        self, tensor: Tensor, state: SolverState, rng: np.random.Generator
    ) -> SolverState:
        right = state.matrices.partitioned["right"]
        create_pass = partial(_ProjectionPass, has_back_projection=False)
        target = tensor.run_pass(
            create_pass, [right], [tensor.partitioning.target_layout.indices]
        ).rows
        matrices = Matrices({"right": right, "target": target}, state.matrices.small)
        return SolverState(matrices, scores=(1.0,))

    def extract_factors(self, state: SolverState) -> Matrices:
        return state.matrices


@dataclass(frozen=True)
class _ProjectionPass:
    """Computes the target rows ``X V``, where V is ``basis``.

    With ``has_back_projection``, it also accumulates ``X^T X V`` and ``V^T X^T X V``.
    """

    basis: ColumnBlocks
    has_back_projection: bool = True

    def create_accumulators(self) -> Accumulators:
        if not self.has_back_projection:
            return Accumulators()
        return Accumulators([self.basis.create_accumulator()], [np.zeros((self.basis.rank,) * 2)])

    def process_slab(self, slab: Slab, accumulators: Accumulators, targets: IntArray) -> FloatArray:
        basis, rank = self.basis
        ones, padded_projection = create_unit_row(rank), allocate_zero_rows(len(targets), rank)
        for csf in slab:
            mttkrp.accumulate_target_mttkrp(csf, ones, basis, padded_projection)
        projection = padded_projection[:, :rank]
        if self.has_back_projection:
            (back_projection,), (gram,) = accumulators
            for csf in slab:
                mttkrp.accumulate_right_mttkrp(csf, ones, padded_projection, back_projection.blocks)
            gram += compute_float64_gram(projection)
        return projection

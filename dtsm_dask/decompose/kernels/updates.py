"""Update rules that reduce ``tr(F G F^T) - 2 <F, M>``, the squared error in one factor.

``F`` is the factor and ``M`` its MTTKRP, both of shape ``(row count, rank)``. ``G`` is the
element-wise product of the other factors' Gram matrices. Rows are independent of each other.
"""

from typing import Protocol

import numpy as np

from dtsm_dask.decompose.kernels.column_blocks import (
    allocate_zero_rows,
    copy_with_padding,
    pad_columns,
    to_blocks,
)
from dtsm_dask.utils.arrays import FloatArray, IntArray, invert_positive
from dtsm_dask.utils.jit import (
    compile_inline_no_refcount,
    compile_kernel_no_refcount,
    to_signed,
    to_unsigned,
)
from dtsm_dask.utils.simd import (
    SIMD_WIDTH,
    broadcast_scalar,
    count_trailing_zeros,
    load_vector,
    mask_positive_elements,
    multiply_add,
    store_vector,
)

_HALS_SWEEP_COUNT = 2
# Products of smaller entries would be subnormal numbers, on which CPUs are very slow.
_ZERO_THRESHOLD = 1e-12


class FactorUpdate(Protocol):
    """An update rule for a fixed ``G``."""

    def __init__(self, gram: FloatArray) -> None: ...

    def __call__(self, factor: FloatArray, product: FloatArray) -> FloatArray:
        """Return the updated ``F``, given ``F`` as ``factor`` and ``M`` as ``product``."""


class HalsUpdate:
    """Hierarchical alternating least squares: exact coordinate descent subject to ``F >= 0``."""

    def __init__(self, gram: FloatArray) -> None:
        self._negative_gram = to_blocks(-gram)
        diagonal = gram.diagonal().astype(np.float32)
        self._step_sizes = np.divide(
            1, diagonal, out=np.zeros_like(diagonal), where=diagonal > _ZERO_THRESHOLD**2
        )

    def __call__(self, factor: FloatArray, product: FloatArray) -> FloatArray:
        rank = len(self._step_sizes)
        new_factor = copy_with_padding(factor)
        queue_capacity = (_HALS_SWEEP_COUNT + 1) * rank
        _run_hals_sweeps(
            new_factor,
            pad_columns(product),
            self._negative_gram,
            self._step_sizes,
            _HALS_SWEEP_COUNT,
            np.empty(queue_capacity, np.uint32),
            np.empty(queue_capacity, np.float32),
            allocate_zero_rows(1, SIMD_WIDTH).ravel(),
        )
        return np.ascontiguousarray(new_factor[:, :rank])


class MultiplicativeUpdate:
    """Lee and Seung's update ``F * M / (F G)``, which the thesis uses."""

    def __init__(self, gram: FloatArray) -> None:
        self._gram = gram.astype(np.float32)

    def __call__(self, factor: FloatArray, product: FloatArray) -> FloatArray:
        return rescale_factor(factor, product, factor @ self._gram)


class LeastSquaresUpdate:
    """The exact unconstrained solution ``M pinv(G)``."""

    def __init__(self, gram: FloatArray) -> None:
        inverse_norms = invert_positive(np.sqrt(gram.diagonal()))
        scale = np.outer(inverse_norms, inverse_norms)
        # The cutoff drops directions below float32 precision, whose errors would be amplified.
        self._inverse_gram = np.linalg.pinv(gram * scale, 1e-6, hermitian=True) * scale

    def __call__(self, factor: FloatArray, product: FloatArray) -> FloatArray:
        solution = product @ self._inverse_gram
        return np.where(np.abs(solution) > _ZERO_THRESHOLD, solution, 0).astype(np.float32)


def rescale_factor(
    factor: FloatArray, numerator: FloatArray, denominator: FloatArray
) -> FloatArray:
    """Return ``factor * numerator / denominator``, with a small positive lower bound.

    A multiplicative update can never change a zero. Therefore only the rows whose ``numerator`` is
    entirely zero, those of words without entries, are set to 0.
    """
    new_factor = factor * (numerator / np.maximum(denominator, np.float32(_ZERO_THRESHOLD**2)))
    np.maximum(new_factor, np.float32(1e3 * _ZERO_THRESHOLD), out=new_factor)
    new_factor[~numerator.any(axis=1)] = 0
    return new_factor


@compile_inline_no_refcount
def _enqueue_nonzeros(
    factor: FloatArray, row: int, block: int, columns: IntArray, values: FloatArray, tail: int
) -> int:
    """Append the non-zeros of one ``block`` of ``row`` to the queue, and return the new tail."""
    block_count = factor.shape[1] // SIMD_WIDTH
    mask = mask_positive_elements(load_vector(factor, row * block_count + block))
    while mask:
        column = to_unsigned(block * SIMD_WIDTH) + count_trailing_zeros(mask)
        columns[to_unsigned(tail)], values[to_unsigned(tail)] = column, factor[row, column]
        mask, tail = mask & (mask - to_unsigned(1)), tail + 1
    return tail


@compile_kernel_no_refcount
def _run_hals_sweeps(
    factor: FloatArray,
    product: FloatArray,
    negative_gram: FloatArray,
    step_sizes: FloatArray,
    sweep_count: int,
    columns: IntArray,
    values: FloatArray,
    scratch: FloatArray,
) -> None:
    """Update ``factor`` in place, in time proportional to its number of non-zeros.

    ``factor`` and ``product`` are padded rows, ``negative_gram`` is ``-G`` as column blocks, and
    ``step_sizes`` is ``1 / diag(G)``. ``scratch`` holds one SIMD vector.

    ``columns[head:tail]`` and ``values[head:tail]`` are a queue of the current row's non-zeros.
    Each block of ``SIMD_WIDTH`` columns is dequeued, updated and enqueued again. A zero entry whose
    negative gradient ``M - F G`` is not positive at the start of its block is skipped in this
    sweep.
    """
    block_count = len(negative_gram)
    for row in range(len(factor)):
        head = tail = 0
        for block in range(block_count):
            tail = _enqueue_nonzeros(factor, row, block, columns, values, tail)
        for _ in range(sweep_count):
            for block in range(block_count):
                gram_block = negative_gram[block]
                negative_gradient = load_vector(product, row * block_count + block)
                for index in range(to_unsigned(head), to_unsigned(tail)):
                    negative_gradient = multiply_add(
                        broadcast_scalar(values[index]),
                        load_vector(gram_block, columns[index]),
                        negative_gradient,
                    )
                factor_vector = load_vector(factor, row * block_count + block)
                nonzero_mask = mask_positive_elements(factor_vector)
                active_mask = nonzero_mask | mask_positive_elements(negative_gradient)
                if not active_mask:
                    continue
                while active_mask:
                    bit = count_trailing_zeros(active_mask)
                    column = to_unsigned(block * SIMD_WIDTH) + bit
                    store_vector(scratch, 0, negative_gradient)
                    old_value = factor[row, column]
                    optimum = old_value + scratch[bit] * step_sizes[column]
                    new_value = optimum if optimum > np.float32(_ZERO_THRESHOLD) else np.float32(0)
                    factor[row, column] = new_value
                    negative_gradient = multiply_add(
                        broadcast_scalar(new_value - old_value),
                        load_vector(gram_block, column),
                        negative_gradient,
                    )
                    head += to_signed(nonzero_mask >> bit) & 1
                    active_mask &= active_mask - to_unsigned(1)
                tail = _enqueue_nonzeros(factor, row, block, columns, values, tail)

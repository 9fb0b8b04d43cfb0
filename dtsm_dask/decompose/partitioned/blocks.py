"""The arrays of one shard, which travel between workers without their zeros."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtsm_dask.utils.arrays import IntArray, allocate_pooled_array, divide_rounding_up
from dtsm_dask.utils.jit import compile_kernel_no_refcount, to_unsigned
from dtsm_dask.utils.simd import count_trailing_zeros

_MAX_PACKED_DENSITY = 0.7  # Above this, packing takes longer than sending the zeros.
_MASK_BITS = 64


@dataclass(frozen=True)
class Blocks:
    """One array per row block of a shard."""

    arrays: Sequence[NDArray[Any]]

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def __reduce__(self) -> tuple[Callable[..., Blocks], tuple[Any, ...]]:
        return _unpack_blocks, tuple(map(_pack_array, self.arrays))


class _PackedArray(NamedTuple):
    """A float32 array as a bit mask of its non-zeros, and their bit patterns."""

    shape: tuple[int, ...]
    mask: IntArray
    values: IntArray


def _pack_array(array: NDArray[Any]) -> NDArray[Any] | _PackedArray:
    array = np.ascontiguousarray(array)
    if array.dtype != np.float32:
        return array
    elements = array.view(np.uint32).ravel()  # As integers, so that -0.0 is preserved.
    is_nonzero = elements != 0
    nonzero_count = np.count_nonzero(is_nonzero)
    if nonzero_count >= _MAX_PACKED_DENSITY * array.size:
        return array
    mask = np.zeros(divide_rounding_up(array.size, _MASK_BITS), np.uint64)
    mask.view(np.uint8)[: divide_rounding_up(array.size, 8)] = np.packbits(
        is_nonzero, None, "little"
    )
    values = np.empty(nonzero_count, np.uint32)
    _copy_nonzeros(mask, elements, values, True)
    return _PackedArray(array.shape, mask, values)


def _unpack_blocks(*arrays: NDArray[Any] | _PackedArray) -> Blocks:
    return Blocks([_unpack_array(array) for array in arrays])


def _unpack_array(packed: NDArray[Any] | _PackedArray) -> NDArray[Any]:
    if not isinstance(packed, _PackedArray):
        return _align_array(packed)
    array = allocate_pooled_array(packed.shape, np.float32)
    array.fill(0)
    mask, values = _align_array(packed.mask), _align_array(packed.values)
    _copy_nonzeros(mask, array.view(np.uint32).ravel(), values, False)
    return array


def _align_array(array: NDArray[Any]) -> NDArray[Any]:
    """Received buffers may be unaligned or read-only, for which Numba would compile again."""
    return np.require(array, requirements=["ALIGNED", "WRITEABLE"])


@compile_kernel_no_refcount
def _copy_nonzeros(mask: IntArray, elements: IntArray, values: IntArray, is_packing: bool) -> None:
    """Copy the ``elements`` whose bit is set to consecutive ``values``, or the reverse."""
    position = to_unsigned(0)
    for word in range(len(mask)):
        bits = mask[word]
        while bits:
            index = to_unsigned(word * _MASK_BITS) + count_trailing_zeros(bits)
            if is_packing:
                values[position] = elements[index]
            else:
                elements[index] = values[position]
            bits, position = bits & (bits - to_unsigned(1)), position + to_unsigned(1)

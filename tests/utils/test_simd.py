"""Each intrinsic against NumPy.

The kernels are compiled without the cache, so these tests fail if Numba changes the undocumented
methods of its target context that the intrinsics call.
"""

import numpy as np
import pytest
from numba import TypingError, njit

from dtsm_dask.utils import simd
from dtsm_dask.utils.simd import BYTE_VECTOR_WIDTH, COPY_BLOCK_LENGTH, SIMD_WIDTH


@pytest.fixture
def vectors():
    """Three float vectors of small integers, on which float32 arithmetic is exact."""
    return np.random.default_rng(0).integers(-9, 10, (3, SIMD_WIDTH)).astype(np.float32)


def pack_bits(flags):
    return sum(1 << int(index) for index in np.flatnonzero(flags))


def test_vector_arithmetic_matches_numpy(vectors):
    @njit
    def compute_results(vectors, out):
        a, b = simd.load_vector(vectors, 1), simd.load_vector(vectors, 2)
        simd.store_vector(out, 0, simd.multiply_vectors(a, b))
        simd.store_vector(out, 1, simd.multiply_add(a, simd.broadcast_scalar(3), b))
        return simd.sum_vector(a)

    _, a, b = vectors
    actual = np.zeros_like(vectors)
    assert compute_results(vectors, actual) == a.sum()
    np.testing.assert_array_equal(actual, [a * b, a * 3 + b, np.zeros(SIMD_WIDTH)])


def test_mask_positive_elements_matches_numpy(vectors):
    vectors[0, :2], vectors[0, -1] = (0, np.nan), 1
    compute_mask = njit(lambda array: simd.mask_positive_elements(simd.load_vector(array, 0)))
    assert compute_mask(vectors) == pack_bits(vectors[0] > 0)


def test_compare_bytes_matches_numpy():
    data = np.random.default_rng(0).choice(np.uint8([0, 10, 255]), BYTE_VECTOR_WIDTH + 3)
    compute_mask = njit(lambda data, byte: simd.compare_bytes(data, 3, byte))
    assert compute_mask(data, np.uint8(255)) == pack_bits(data[3:] == 255)


def test_count_trailing_zeros_returns_lowest_set_bit():
    count_zeros = njit(lambda mask: simd.count_trailing_zeros(mask))
    assert [count_zeros(np.uint64(mask)) for mask in (1, 12, 1 << 63, 0)] == [0, 2, 63, 64]


@pytest.mark.parametrize("dtype", [np.uint16, np.int32])
def test_copy_block_writes_one_block(dtype):
    source = np.arange(2 * COPY_BLOCK_LENGTH, dtype=dtype)
    actual, expected = np.zeros_like(source), np.zeros_like(source)
    expected[1 : 1 + COPY_BLOCK_LENGTH] = source[3 : 3 + COPY_BLOCK_LENGTH]
    njit(lambda source, out: simd.copy_block(source, 3, out, 1))(source, actual)
    np.testing.assert_array_equal(actual, expected)


def test_prefetch_emits_llvm_intrinsic(vectors):
    kernel = njit(lambda array: simd.prefetch_element(array, 5))
    kernel(vectors)
    assert "llvm.prefetch" in kernel.inspect_llvm(kernel.signatures[0])


@pytest.mark.parametrize(
    "array",
    [np.zeros(SIMD_WIDTH, np.float64), np.zeros(2 * SIMD_WIDTH, np.float32)[::2]],
    ids=["float64", "strided"],
)
def test_load_vector_rejects_unsupported_array(array):
    with pytest.raises(TypingError):
        njit(lambda array: simd.sum_vector(simd.load_vector(array, 0)))(array)

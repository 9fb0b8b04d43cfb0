"""Kernels that hash spellings, and sum the word vectors and the spellings of each text."""

import numpy as np

from dtsm_dask.utils.arrays import FloatArray, IntArray
from dtsm_dask.utils.jit import (
    compile_inline_no_refcount,
    compile_kernel,
    compile_kernel_no_refcount,
    to_unsigned,
)

MIN_NGRAM_LENGTH, MAX_NGRAM_LENGTH = 2, 4
HASH_MULTIPLIER = 0x9E3779B97F4A7C15  # 2**64 divided by the golden ratio.


@compile_kernel
def hash_ngrams(
    code_points: IntArray, offsets: IntArray, dimension_count: int
) -> tuple[IntArray, IntArray]:
    """Return ``2 * dimension + sign_bit`` for each n-gram of each string, and their offsets."""
    hashes = np.empty(len(code_points) * (MAX_NGRAM_LENGTH - MIN_NGRAM_LENGTH + 1), np.uint32)
    hash_offsets, count = np.zeros(len(offsets), np.int64), 0
    multiplier, shift = to_unsigned(HASH_MULTIPLIER), to_unsigned(32)
    for string in range(len(offsets) - 1):
        for start in range(offsets[string], offsets[string + 1]):
            state = to_unsigned(0)
            for index in range(start, min(start + MAX_NGRAM_LENGTH, offsets[string + 1])):
                state = (state ^ state >> shift ^ to_unsigned(code_points[index])) * multiplier
                if index - start + 1 >= MIN_NGRAM_LENGTH:
                    dimension = (state >> shift) * to_unsigned(dimension_count) >> shift
                    sign_bit = state >> to_unsigned(31) & to_unsigned(1)
                    hashes[count] = dimension + dimension + sign_bit
                    count += 1
        hash_offsets[string + 1] = count
    return hashes, hash_offsets


@compile_inline_no_refcount
def _add_spelling(hashes: IntArray, weight: float, total: FloatArray) -> None:
    step, one = np.float32(weight / np.sqrt(len(hashes))), to_unsigned(1)
    for value in hashes:
        sign = np.float32(1) - np.float32(2) * np.float32(to_unsigned(value) & one)
        total[to_unsigned(value) >> one] += step * sign


@compile_kernel_no_refcount
def sum_text_vectors(
    tokens: IntArray,
    text_offsets: IntArray,
    word_ids: IntArray,
    vector_weights: FloatArray,
    spelling_weights: FloatArray,
    hashes: IntArray,
    hash_offsets: IntArray,
    vectors: FloatArray,
    type_counts: IntArray,
    sums: FloatArray,
    word_counts: IntArray,
) -> None:
    """Add each text's vectors to its row of ``sums``, and count its tokens that have a word id.

    Text ``i`` is the type indices ``tokens[text_offsets[i]:text_offsets[i + 1]]``. The word ids
    (-1 for none), the weights and the hash offsets are indexed by type. ``type_counts`` is
    scratch space, and must be zero.
    """
    for text in range(len(sums)):
        text_tokens, total = tokens[text_offsets[text] : text_offsets[text + 1]], sums[text]
        for type_index in text_tokens:
            type_counts[type_index] += 1
        for type_index in text_tokens:
            count, type_counts[type_index] = type_counts[type_index], 0
            if count == 0:  # An earlier token has added this type.
                continue
            if word_ids[type_index] >= 0:
                word_counts[text] += count
                weight = np.float32(count * vector_weights[type_index])
                vector = vectors[word_ids[type_index]]
                for dimension in range(len(total)):
                    total[dimension] += weight * vector[dimension]
            if spelling_weights[type_index] > 0:
                start, end = hash_offsets[type_index], hash_offsets[type_index + 1]
                _add_spelling(hashes[start:end], count * spelling_weights[type_index], total)

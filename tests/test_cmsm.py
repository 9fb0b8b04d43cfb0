"""Check ``cmsm`` against the worked examples in section 4.2 of the thesis."""

import doctest
import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask import QueryError, UnknownWordError, cmsm
from dtsm_dask.cmsm import MatrixGrammar

VECTOR_LISTS = st.lists(
    st.lists(st.integers(-9, 9), min_size=4, max_size=4), min_size=1, max_size=5
)
STRINGS = [
    "".join(letters) for length in range(7) for letters in itertools.product("abc", repeat=length)
]


def list_accepted_strings(grammar):
    return [string for string in STRINGS if grammar.accepts(string)]


def create_matrix(size, entries):
    matrix = np.zeros((size, size), int)
    for (row, column), value in entries.items():
        matrix[row, column] = value
    return matrix


def test_docstring_examples_pass():
    results = doctest.testmod(cmsm)
    assert results.attempted > 0
    assert results.failed == 0


@given(VECTOR_LISTS)
def test_vector_encodings_match_reference(vectors):
    np.testing.assert_allclose(cmsm.ADDITION.compose(vectors), np.sum(vectors, axis=0))
    np.testing.assert_allclose(cmsm.HADAMARD.compose(vectors), np.prod(vectors, axis=0))
    convolution = np.fft.ifft(np.fft.fft(vectors).prod(axis=0)).real
    np.testing.assert_allclose(cmsm.CONVOLUTION.compose(vectors), convolution, atol=1e-6)


def test_convolution_encoding_matches_thesis():
    assert cmsm.CONVOLUTION.encode([1, 2, 3]).tolist() == [[1, 2, 3], [3, 1, 2], [2, 3, 1]]


def compute_permuted_sum(vectors, focus, permutation):
    total = np.zeros(len(permutation))
    for position, vector in enumerate(map(np.array, vectors)):
        for _ in range(abs(position - focus)):
            vector = vector[permutation if position > focus else np.argsort(permutation)]
        total += vector
    return total


@given(VECTOR_LISTS, st.permutations(range(4)), st.integers(0, 4))
def test_in_context_matches_reference(vectors, permutation, focus):
    focus %= len(vectors)
    expected = compute_permuted_sum(vectors, focus, permutation)
    np.testing.assert_allclose(cmsm.in_context(vectors, focus, permutation), expected)


def test_permutation_identity_fails_as_printed_in_thesis():
    permutation, vectors, focus = [1, 2, 3, 0], np.diag([1, 10, 100, 0])[:3], 1
    affine_permutation = np.identity(5)
    affine_permutation[:4, :4] = cmsm.create_permutation_matrix(permutation)
    product = np.linalg.matrix_power(affine_permutation.T, focus)
    for vector in vectors:
        product = product @ (affine_permutation + np.outer([0, 0, 0, 0, 1], [*vector, 0]))
    assert product[-1, :-1].tolist() != compute_permuted_sum(vectors, focus, permutation).tolist()


def test_matrix_grammar_example_1_accepts_palindromes():
    matrices = {
        letter: np.diag([3, 1, 3, 1]) + create_matrix(4, {(2, 1): digit, (3, 0): digit})
        for digit, letter in enumerate("abc")
    }
    row_vector = [0, 0, 1, 1]
    conditions = [(row_vector, [1, -1, 0, 0], 0), (row_vector, [-1, 1, 0, 0], 0)]
    grammar = MatrixGrammar(matrices, conditions)
    palindromes = [string for string in STRINGS if string == string[::-1]]
    assert list_accepted_strings(grammar) == palindromes
    assert grammar.accepts("abc" * 50 + "cba" * 50)
    assert not grammar.accepts("abc" * 50 + "ab" + "cba" * 50)


def test_matrix_grammar_example_2_requires_corrected_condition():
    matrices = {
        "a": np.diag([1, 0, 0, 2, 1, 1]),
        "b": np.diag([0, 1, 0, 1, 2, 1]) + create_matrix(6, {(0, 1): 1}),
        "c": np.diag([0, 0, 1, 1, 1, 2]) + create_matrix(6, {(1, 2): 1}),
    }

    def create_grammar(last_row_vector):
        conditions = [
            ([1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0], 1),
            ([0, 0, 0, 1, 1, 0], [0, 0, 0, 1, -1, 0], 0),
            ([0, 0, 0, 0, 1, 1], [0, 0, 0, 0, 1, -1], 0),
            (last_row_vector, [0, 0, 0, -1, 0, 1], 0),
        ]
        return MatrixGrammar(matrices, conditions)

    assert list_accepted_strings(create_grammar([0, 0, 0, 1, 1, 0])) == []
    assert list_accepted_strings(create_grammar([0, 0, 0, 1, 0, 1])) == ["abc", "aabbcc"]


def test_matrix_grammar_intersects_automaton_and_equations():
    transitions = [(0, "a", 0), (0, "a", 1), (1, "b", 1), (1, "b", 2), (2, "c", 2), (2, "c", 3)]
    regular_grammar = MatrixGrammar.from_automaton(transitions, initial=[0], final=[3])
    expected = [string for string in STRINGS if re.fullmatch("a+b+c+", string)]
    assert list_accepted_strings(regular_grammar) == expected
    equal_ab_grammar = MatrixGrammar.from_equation({"a": 1, "b": -1, "c": 0}, 0)
    expected = [string for string in STRINGS if string.count("a") == string.count("b")]
    assert list_accepted_strings(equal_ab_grammar) == expected
    equal_bc_grammar = MatrixGrammar.from_equation({"a": 0, "b": 1, "c": -1}, 0)
    intersection = regular_grammar & equal_ab_grammar & equal_bc_grammar
    assert list_accepted_strings(intersection) == ["abc", "aabbcc"]


def test_combine_yields_block_diagonal_products():
    rng = np.random.default_rng(0)
    first, second = ({token: rng.random((size, size)) for token in "ab"} for size in (2, 3))
    product = cmsm.compose(cmsm.combine(first, second), "abba")
    np.testing.assert_allclose(product[:2, :2], cmsm.compose(first, "abba"))
    np.testing.assert_allclose(product[2:, 2:], cmsm.compose(second, "abba"))
    assert not product[:2, 2:].any()


def test_compose_rejects_unknown_token():
    with pytest.raises(UnknownWordError):
        cmsm.compose({"a": [[1]], "b": [[2]]}, "abc")


@pytest.mark.parametrize(
    "matrices", [{}, {"a": [1]}, {"a": [[1, 2]]}, {"a": [[1]], "b": np.identity(2)}]
)
def test_compose_rejects_invalid_shapes(matrices):
    with pytest.raises(QueryError, match="square matrices of one size"):
        cmsm.compose(matrices, "")

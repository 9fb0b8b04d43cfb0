"""Compositional matrix-space models (section 4.2 of the thesis).

A model maps each token to a square matrix, and a sequence to the product of its tokens' matrices.
This operation can encode the common vector compositions, finite automata, and some languages that
are not context-free. Vectors are row vectors, and matrices multiply them from the right.

>>> ADDITION.compose([[1, 2], [10, 20]])
array([11., 22.])
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import circulant

from dtsm_dask.errors import QueryError, UnknownWordError

type Array = NDArray[Any]
type TokenMatrices = Mapping[Any, ArrayLike]
type AcceptanceCondition = tuple[ArrayLike, ArrayLike, float]


def compose(matrices: TokenMatrices, tokens: Iterable[Hashable]) -> Array:
    """Multiply the matrices of a token sequence from left to right.

    Parameters
    ----------
    matrices : mapping of token to array-like of shape (n, n)
        The model.
    tokens : iterable of hashable
        The sequence.

    Returns
    -------
    ndarray of shape (n, n)
        The product, or the identity for an empty sequence. Integer matrices are multiplied as
        Python integers (dtype ``object``), so they cannot overflow.

    Raises
    ------
    UnknownWordError
        If a token is not in ``matrices``.
    QueryError
        If ``matrices`` is empty, or its values are not square matrices of one size.

    Examples
    --------
    >>> compose({"a": [[1, 1], [0, 1]]}, "aaa").tolist()
    [[1, 3], [0, 1]]
    """
    product = np.identity(_get_matrix_size(matrices), int)
    for token in tokens:
        if token not in matrices:
            raise UnknownWordError(str(token))
        product = product @ _to_exact_array(matrices[token])
    return product


def combine(*models: TokenMatrices) -> dict[Any, Array]:
    """Return the direct sum of models, which evaluates all of them in one matrix product.

    Parameters
    ----------
    *models : mapping of token to square array-like
        One or more models. Their matrix sizes may differ.

    Returns
    -------
    dict of token to ndarray
        A block-diagonal matrix, with one block per model, for each token that is in all models.

    Raises
    ------
    QueryError
        If a model is empty, or its values are not square matrices of one size.

    Examples
    --------
    >>> combine({"a": [[2]], "b": [[5]]}, {"a": [[3]]})["a"].tolist()
    [[2, 0], [0, 3]]
    """
    sizes = [_get_matrix_size(model) for model in models]
    return {
        token: np.block(
            [
                [
                    _to_exact_array(model[token]) if i == j else np.zeros((sizes[i], size), int)
                    for j, size in enumerate(sizes)
                ]
                for i, model in enumerate(models)
            ]
        )
        for token in models[0]
        if all(token in model for model in models)
    }


@dataclass(frozen=True)
class VectorEncoding:
    """A vector composition expressed as a matrix product: ``decode(encode(u) @ encode(v))``.

    ``ADDITION``, ``HADAMARD`` (element-wise product) and ``CONVOLUTION`` (circular convolution)
    are instances.

    Parameters
    ----------
    encode : callable
        Maps a vector to a square matrix.
    decode : callable
        Maps a product of such matrices to a vector.
    """

    encode: Callable[[ArrayLike], Array]
    decode: Callable[[Array], Array]

    def compose(self, vectors: Iterable[ArrayLike]) -> Array:
        """Compose vectors by multiplying their encodings from left to right.

        Parameters
        ----------
        vectors : iterable of array-like of shape (n,)
            The operands.

        Returns
        -------
        ndarray of shape (n,)
            The decoded product.

        Raises
        ------
        QueryError
            If ``vectors`` is empty.

        Examples
        --------
        >>> CONVOLUTION.compose([[1, 2, 3], [0, 1, 0]])
        array([3, 1, 2])
        """
        matrices = [self.encode(vector) for vector in vectors]
        if not matrices:
            raise QueryError("`vectors` is empty. Composition needs at least one vector.")
        return self.decode(reduce(np.matmul, matrices))


def _create_affine_matrix(linear_map: Array, translation: ArrayLike) -> Array:
    """Return the matrix of ``x -> x @ linear_map + translation`` in homogeneous coordinates."""
    zero_column = np.zeros((len(linear_map), 1), int)
    return np.block([[linear_map, zero_column], [np.atleast_2d(translation), 1]])


def _get_translation(affine_matrix: Array) -> Array:
    return affine_matrix[-1, :-1]


ADDITION = VectorEncoding(
    lambda vector: _create_affine_matrix(np.identity(np.size(vector)), vector), _get_translation
)
HADAMARD = VectorEncoding(np.diag, np.diag)
CONVOLUTION = VectorEncoding(lambda vector: circulant(vector).T, lambda matrix: matrix[0])


def create_permutation_matrix(permutation: Sequence[int]) -> Array:
    """Return the matrix of a permutation. Such matrices can represent any finite group.

    Parameters
    ----------
    permutation : sequence of int
        A permutation of ``range(n)``.

    Returns
    -------
    ndarray of shape (n, n)
        The matrix ``P`` for which ``vector @ P`` equals ``vector[permutation]``.

    Raises
    ------
    QueryError
        If ``permutation`` is not a permutation of ``range(n)``.
    """
    size = len(permutation)
    if sorted(permutation) != list(range(size)):
        raise QueryError(
            f"`permutation` must contain each integer from 0 to {size - 1} once, "
            f"but is {permutation!r}."
        )
    return np.identity(size, int)[:, list(permutation)]


def in_context(vectors: Sequence[ArrayLike], focus: int, permutation: Sequence[int]) -> Array:
    """Sum vectors, each permuted according to its offset from a focus position.

    Parameters
    ----------
    vectors : sequence of array-like of shape (n,)
        The vectors of a token sequence.
    focus : int
        The index in ``vectors`` of the vector that is not permuted.
    permutation : sequence of int
        A permutation of ``range(n)``, with the matrix ``P``.

    Returns
    -------
    ndarray of shape (n,)
        The sum over ``i`` of ``vectors[i] @ P^(i - focus)``, computed as a matrix product.

    Raises
    ------
    QueryError
        If ``vectors`` is empty, or ``permutation`` is not a permutation of ``range(n)``.

    Notes
    -----
    The thesis misprints this identity (section 4.2.4.4). It holds if tokens are encoded with the
    inverse permutation, and the product is then permuted once for each token after the focus.

    Examples
    --------
    >>> in_context([[1, 0, 0], [0, 2, 0]], focus=0, permutation=[1, 2, 0])
    array([3, 0, 0])
    """
    permutation_matrix = create_permutation_matrix(permutation)
    inverse_encoding = VectorEncoding(
        lambda vector: _create_affine_matrix(permutation_matrix.T, vector), _get_translation
    )
    exponent = len(vectors) - 1 - focus
    return inverse_encoding.compose(vectors) @ np.linalg.matrix_power(permutation_matrix, exponent)


@dataclass(frozen=True)
class MatrixGrammar:
    """A formal language: the token sequences whose matrix product satisfies every condition.

    ``first & second`` is the grammar of the intersection of two languages.

    Parameters
    ----------
    matrices : mapping of token to array-like of shape (n, n)
        The model.
    conditions : sequence of (u, v, r)
        Two vectors of shape (n,) and a threshold. A product ``M`` satisfies the condition if
        ``u M v^T >= r``.

    Examples
    --------
    >>> transitions = [(0, "a", 0), (0, "b", 1), (1, "b", 1)]
    >>> a_then_b = MatrixGrammar.from_automaton(transitions, initial=[0], final=[1])
    >>> equal_counts = MatrixGrammar.from_equation({"a": 1, "b": -1}, total=0)
    >>> [(a_then_b & equal_counts).accepts(tokens) for tokens in ("aabb", "abab", "abb")]
    [True, False, False]
    """

    matrices: TokenMatrices
    conditions: Sequence[AcceptanceCondition]

    def accepts(self, tokens: Iterable[Hashable]) -> bool:
        """Test whether a token sequence is in the language.

        Parameters
        ----------
        tokens : iterable of hashable
            The sequence.

        Returns
        -------
        bool
            Whether the product of the tokens' matrices satisfies every condition.

        Raises
        ------
        UnknownWordError
            If a token is not in ``matrices``.
        QueryError
            If ``matrices`` is empty, or its values are not square matrices of one size.
        """
        product = compose(self.matrices, tokens)
        return all(
            _to_exact_array(u) @ product @ _to_exact_array(v) >= r for u, v, r in self.conditions
        )

    def __and__(self, other: MatrixGrammar) -> MatrixGrammar:
        """Return the grammar of the intersection of the two languages."""
        paddings = (0, _get_matrix_size(other.matrices)), (_get_matrix_size(self.matrices), 0)
        conditions = [
            (np.pad(u, padding), np.pad(v, padding), r)
            for grammar, padding in zip((self, other), paddings, strict=True)
            for u, v, r in grammar.conditions
        ]
        return MatrixGrammar(combine(self.matrices, other.matrices), conditions)

    @classmethod
    def from_automaton(
        cls,
        transitions: Collection[tuple[Hashable, Hashable, Hashable]],
        initial: Collection[Hashable],
        final: Collection[Hashable],
    ) -> MatrixGrammar:
        """Create the grammar of a non-deterministic finite automaton.

        Parameters
        ----------
        transitions : collection of (source state, token, destination state)
            The transition relation. States and tokens are any hashable values.
        initial : collection of hashable
            The start states.
        final : collection of hashable
            The accepting states.

        Returns
        -------
        MatrixGrammar
            A grammar that accepts the same sequences as the automaton.
        """
        endpoints = (
            state for source, _, destination in transitions for state in (source, destination)
        )
        states = list(dict.fromkeys([*initial, *final, *endpoints]))
        matrices = {token: np.zeros((len(states), len(states)), int) for _, token, _ in transitions}
        for source, token, destination in transitions:
            matrices[token][states.index(source), states.index(destination)] = 1
        initial_vector = [int(state in initial) for state in states]
        final_vector = [int(state in final) for state in states]
        return cls(matrices, [(initial_vector, final_vector, 1)])

    @classmethod
    def from_equation(cls, weights: Mapping[Any, float], total: float) -> MatrixGrammar:
        """Create the grammar of a linear equation over token counts.

        Parameters
        ----------
        weights : mapping of token to float
            The coefficient of each token.
        total : float
            The right-hand side of the equation.

        Returns
        -------
        MatrixGrammar
            A grammar that accepts the sequences whose token weights sum to ``total``.
        """
        matrices = {token: np.array([[1, 0], [weight, 1]]) for token, weight in weights.items()}
        return cls(matrices, [([0, 1], [1, -total], 0), ([0, -1], [1, -total], 0)])


def _to_exact_array(values: ArrayLike) -> Array:
    """Convert ``values`` to an array, storing integers as arbitrary-precision Python objects."""
    array = np.asarray(values)
    return array.astype(object) if array.dtype.kind in "iub" else array


def _get_matrix_size(matrices: TokenMatrices) -> int:
    """Return ``n`` if all matrices have shape (n, n), and otherwise raise ``QueryError``."""
    match sorted({np.shape(matrix) for matrix in matrices.values()}):
        case [(row_count, column_count)] if row_count == column_count:
            return int(row_count)
        case shapes:
            raise QueryError(
                f"A model needs square matrices of one size, but its shapes are {shapes}."
            )

"""Phrases as matrices. A rule takes the slices of a phrase's words."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from dtsm_dask.errors import QueryError
from dtsm_dask.model.algebra.protocols import (
    TARGET,
    Matrix,
    compute_matrix_cosine,
    compute_matrix_norm,
    parse_axis,
)
from dtsm_dask.model.composition.base import Composition, PhraseComparator, WordIds
from dtsm_dask.model.parsed_query import ParsedQuery
from dtsm_dask.model.representations.base import Representation
from dtsm_dask.model.validation import require_finite_score
from dtsm_dask.utils.arrays import FloatArray


def add_matrices(matrices: Sequence[Matrix]) -> Matrix:
    return reduce(operator.add, matrices)


def multiply_matrices(matrices: Sequence[Matrix]) -> Matrix:
    """Rescale each partial product, so that long phrases neither overflow nor underflow."""
    return reduce(lambda product, matrix: (product @ matrix).rescale_entries(), matrices)


class MatrixComparator(PhraseComparator[Representation]):
    """Compares compositions of slices by the matrix cosine."""

    def compare_phrases(
        self, first: ParsedQuery, second: ParsedQuery, second_composition: Composition | None = None
    ) -> float:
        first_ids, second_ids = first.word_ids, second.word_ids
        if self._is_y_slice(first_ids) and self._is_y_slice(second_ids):
            return self._representation.tensor.compute_word_cosine(
                self._representation.require_slice(first_ids[0], TARGET),
                self._representation.require_slice(second_ids[0], TARGET),
            )
        return compute_matrix_cosine(
            self._compose_matrix(first_ids, self._composition),
            self._compose_matrix(second_ids, second_composition or self._composition),
        )

    def score_vocabulary(self, phrases: Sequence[ParsedQuery]) -> Iterable[FloatArray]:
        return (self._score_phrase(phrase.word_ids) for phrase in phrases)

    def get_word_predicate(self) -> Callable[[int], bool]:
        return self._representation.has_slice

    def _score_phrase(self, word_ids: WordIds) -> FloatArray:
        tensor = self._representation.tensor
        if self._is_y_slice(word_ids):
            word_id = self._representation.require_slice(word_ids[0], TARGET)
            return tensor.compute_word_cosines(word_id)
        return tensor.compute_cosines(self._compose_matrix(word_ids, self._composition))

    def _is_y_slice(self, word_ids: WordIds) -> bool:
        return len(word_ids) == 1 and self._composition.axes is None

    def _compose_matrix(self, word_ids: WordIds, composition: Composition) -> Matrix:
        representation = self._representation
        slices = [
            representation.tensor.get_slice(representation.require_slice(word_id, axis), axis)
            for word_id, axis in zip(word_ids, _get_axes(composition, len(word_ids)), strict=True)
        ]
        matrix = slices[0] if len(slices) == 1 else composition.apply_rule("matrix", slices)
        if not require_finite_score(compute_matrix_norm(matrix)):
            raise self._create_zero_phrase_error(word_ids)
        return matrix


def _get_axes(composition: Composition, word_count: int) -> list[int]:
    """Return the slice axis of each word."""
    axes = "y" if composition.spec.is_observed else composition.axes or "y"
    if len(axes) not in (1, word_count):
        raise QueryError(
            f"axes={axes!r} names {len(axes)} axes for {word_count} words (excluding stop words). "
            "Pass one axis per word, or one for all."
        )
    return [parse_axis(name) for name in axes] * (word_count // len(axes))

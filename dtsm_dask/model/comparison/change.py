"""Rank the words that two models share by their change in meaning."""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.model.model import Model
from dtsm_dask.model.query_settings import QuerySettings
from dtsm_dask.model.senses.space import SenseSpace
from dtsm_dask.utils.arrays import FloatArray, IntArray, normalise_rows

_MAX_ANCHORS = 5000
_MAX_FREQUENCY_BANDS, _MIN_BAND_SIZE = 40, 50
_MAD_TO_STANDARD_DEVIATION = 1.4826
# Between near-identical models, smaller differences of distance would get large scores.
_MIN_DEVIATION = 0.02


class WordChange(NamedTuple):
    word: str
    change: float
    frequency_a: int
    frequency_b: int
    similarity: float


def list_changes(models: Sequence[Model], min_frequency: int) -> list[WordChange]:
    """Return the words with at least ``min_frequency`` occurrences in both, most changed first."""
    if not isinstance(min_frequency, Integral) or min_frequency < 1:
        raise QueryError(f"`min_frequency` must be 1 or more, not {min_frequency!r}.")
    first, second = get_comparable_spaces(models)
    first_ids, second_ids = _match_words(first, second, min_frequency)
    first_counts, second_counts = first.frequencies[first_ids], second.frequencies[second_ids]
    # The variances of the two estimates add, so the noise follows the harmonic mean.
    log_frequencies = -np.log(1 / first_counts + 1 / second_counts)
    anchors = np.argsort(-log_frequencies, kind="stable")[:_MAX_ANCHORS]
    cosines = _compute_aligned_cosines(
        first.vectors[first_ids], second.vectors[second_ids], anchors
    )
    changes = _standardise_by_frequency(1 - cosines, log_frequencies)
    words = [first.lexicon.words[word_id] for word_id in first_ids.tolist()]
    columns = (array.tolist() for array in (changes, first_counts, second_counts, cosines))
    return sorted(map(WordChange, words, *columns, strict=True), key=lambda row: -row.change)


def get_comparable_spaces(models: Sequence[Model]) -> list[SenseSpace]:
    """Raise ``QueryError`` if equal spellings stand for different things in two models."""
    first, second = (QuerySettings.from_stored(model.settings) for model in models)
    if (first.term, first.language) != (second.term, second.language):
        raise QueryError(
            f"Model a has term = {first.term} and language = {first.language}, but model b has "
            f"{second.term} and {second.language}. Build both with the same values."
        )
    return [model.disambiguator.space for model in models]


def _match_words(
    first: SenseSpace, second: SenseSpace, min_frequency: int
) -> tuple[IntArray, IntArray]:
    """Return the ids in each model of the frequent words that have a vector in both."""

    def index_words(space: SenseSpace) -> dict[str, int]:
        is_usable = (space.frequencies >= min_frequency) & space.vectors.any(axis=1)
        return {space.lexicon.words[i]: i for i in np.flatnonzero(is_usable).tolist()}

    first_ids, second_ids = index_words(first), index_words(second)
    pairs = [(i, second_ids[word]) for word, i in first_ids.items() if word in second_ids]
    if len(pairs) < 2:
        raise QueryError(
            f"The models share {len(pairs)} words that have a vector and occur at least "
            f"min_frequency = {min_frequency} times in each, which is too few to align them."
        )
    first_column, second_column = np.array(pairs).T
    return first_column, second_column


def _compute_aligned_cosines(
    first: FloatArray, second: FloatArray, anchors: IntArray
) -> FloatArray:
    """Return the cosines of corresponding rows after orthogonal Procrustes on the rows ``anchors``.

    Each axis is weighted by its singular value, so that one which only a single model has, as
    the model of higher rank does, counts for nothing.
    """
    covariance = first[anchors].T.astype(float) @ second[anchors]
    left, singular_values, right = np.linalg.svd(covariance, full_matrices=False)
    first_rows, second_rows = (
        normalise_rows(rows @ (axes * np.sqrt(singular_values)).astype(np.float32))
        for rows, axes in ((first, left), (second, right.T))
    )
    return np.asarray(np.vecdot(first_rows, second_rows).clip(-1, 1), float)


def _standardise_by_frequency(distances: FloatArray, log_frequencies: FloatArray) -> FloatArray:
    """Return the robust z-score of each distance among the words of similar frequency."""
    band_count = np.clip(len(distances) // _MIN_BAND_SIZE, 1, _MAX_FREQUENCY_BANDS)
    bands = np.array_split(np.argsort(log_frequencies, kind="stable"), band_count)
    centres = [np.median(log_frequencies[band]) for band in bands]

    def interpolate_medians(values: FloatArray) -> FloatArray:
        return np.interp(log_frequencies, centres, [np.median(values[band]) for band in bands])

    residuals = distances - interpolate_medians(distances)
    deviations = _MAD_TO_STANDARD_DEVIATION * interpolate_medians(np.abs(residuals))
    return np.asarray(residuals / deviations.clip(_MIN_DEVIATION))

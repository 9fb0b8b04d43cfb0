"""Two-dimensional embedding of words that approximates the distances of their unit vectors."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from dtsm_dask.model.lexicon import Phrase, split_phrase
from dtsm_dask.utils.arrays import FloatArray

_ITERATION_COUNT = 100


def embed_neighbourhood(
    phrase: Phrase,
    neighbours: Sequence[tuple[str, float]],
    compute_similarities: Callable[[list[tuple[Phrase, Phrase]]], FloatArray],
) -> pd.DataFrame:
    """Return the table of ``Model.neighbourhood``."""
    words, scores = [word for word, _ in neighbours], [score for _, score in neighbours]
    pair_scores = compute_similarities([*combinations(words, 2)])
    cosines = np.zeros((len(words) + 1,) * 2)
    cosines[np.triu_indices(len(cosines), 1)] = [*scores, *pair_scores]
    cosines += cosines.T + np.eye(len(cosines))
    points = scale_to_plane(np.sqrt((2 - 2 * cosines).clip(0)))
    x, y = (points - points[0]).T
    # The object dtype preserves ``Term`` instances, which queries match exactly.
    labels = pd.Series([" ".join(split_phrase(phrase)), *words], dtype=object)
    return pd.DataFrame({"word": labels, "score": [1.0, *scores], "x": x, "y": y})


def scale_to_plane(distances: FloatArray) -> FloatArray:
    """Return points of shape (point_count, 2), by metric multidimensional scaling.

    Stress majorisation (SMACOF) starts from the classical solution.
    """
    point_count = len(distances)
    centring = np.eye(point_count) - 1 / point_count
    eigenvalues, eigenvectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    points = np.zeros((point_count, 2))
    points[:, :point_count] = (eigenvectors * np.sqrt(eigenvalues.clip(0)))[:, ::-1][:, :2]
    for _ in range(_ITERATION_COUNT):
        offsets = points[:, None] - points
        lengths = np.linalg.norm(offsets, axis=2)
        ratios = np.divide(distances, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        points = (ratios[:, :, None] * offsets).mean(axis=1)
    return points

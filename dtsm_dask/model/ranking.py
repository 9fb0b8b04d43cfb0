"""Top-k selection."""

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.model.validation import require_finite_score
from dtsm_dask.utils.arrays import FloatArray

_SAMPLE_SIZE = 2048


def validate_result_count(count: int) -> int:
    if not isinstance(count, Integral) or count < 1:
        raise QueryError(f"The number of results must be 1 or more, not {count!r}.")
    return int(count)


def select_top_k[Label](
    scores: FloatArray, labels: Sequence[Label], count: int, excluded_indices: Iterable[int] = ()
) -> list[tuple[Label, float]]:
    """Return the ``count`` highest scores with their labels. Ties go to the lower index.

    NaN marks a label without a score, which is skipped. An infinite result is a ``QueryError``.
    """
    excluded_indices = set(excluded_indices)
    candidate_count = validate_result_count(count) + len(excluded_indices)
    # The k-th score of a sample is a lower bound of the k-th score, so few need to be sorted.
    sample = np.sort(-scores[:: 1 + len(scores) // _SAMPLE_SIZE])  # NaN sorts last.
    threshold = -sample[candidate_count - 1] if candidate_count <= len(sample) else np.nan
    candidates = np.flatnonzero(scores >= (-np.inf if np.isnan(threshold) else threshold))
    ranking = candidates[np.argsort(-scores[candidates], kind="stable")[:candidate_count]].tolist()
    top_indices = [index for index in ranking if index not in excluded_indices][:count]
    return [
        (labels[index], require_finite_score(score))
        for index, score in zip(top_indices, scores[top_indices].tolist(), strict=True)
    ]

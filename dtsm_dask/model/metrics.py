"""Similarity metrics for vectors. Higher is more similar, and equal vectors score 1."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.model.option_parsing import ParameterisedOption
from dtsm_dask.model.validation import require_finite_array
from dtsm_dask.utils.arrays import FloatArray


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A metric as a function of sums over the dimensions, so that it applies to sparse rows too.

    Attributes
    ----------
    norm_order
        Vectors are first scaled to length 1 in this p-norm. None leaves them unscaled.
    compute_terms
        Returns the per-dimension terms of each sum, given two vectors.
    combine_sums
        Returns the score, given the sums.
    is_entrywise
        Whether the metric needs ``Representation.entrywise_vectors``.
    """

    norm_order: float | None
    compute_terms: Callable[[FloatArray, FloatArray], Sequence[FloatArray]]
    combine_sums: Callable[..., FloatArray]
    is_entrywise: bool = False

    def normalise_vectors(self, vectors: FloatArray) -> FloatArray:
        if self.norm_order is None:
            return vectors
        norms = np.linalg.norm(vectors, self.norm_order, axis=-1, keepdims=True)
        # Division by an infinite norm would make all vectors equal.
        require_finite_array(norms, "vector norms")
        return vectors / np.where(norms > 0, norms, 1)

    def compare_vectors(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """Return the scores along the last axis. The other axes broadcast."""
        terms = self.compute_terms(self.normalise_vectors(first), self.normalise_vectors(second))
        return self.combine_sums(*(term.sum(axis=-1) for term in terms))


def _create_minkowski_metric(order: float = 3) -> Metric:
    """Return the metric ``1 / (1 + distance)``."""
    if order < 1:
        raise QueryError(
            f"The Minkowski order must be 1 or more, as in minkowski:3, not {order:g}."
        )
    return Metric(
        norm_order=order,
        compute_terms=lambda x, y: [np.abs(x - y) ** order],
        combine_sums=lambda total: 1 / (1 + np.maximum(total, 0) ** (1 / order)),
    )


def _compute_lin_terms(x: FloatArray, y: FloatArray) -> Sequence[FloatArray]:
    if (x < 0).any() or (y < 0).any():
        raise QueryError("metric=lin needs weights that are not negative. Use `raw`, or nmf.")
    return [(x + y) * ((x > 0) & (y > 0)), x + y]


COSINE = Metric(
    norm_order=2,
    compute_terms=lambda x, y: [x * y],
    combine_sums=lambda total: np.clip(total, -1, 1),
)
_LIN = Metric(
    norm_order=None, compute_terms=_compute_lin_terms, combine_sums=np.divide, is_entrywise=True
)

# Each factory takes the parameters that follow the colon in ``metric``.
METRICS: Mapping[str, Callable[..., Metric]] = frozendict(
    cosine=lambda: COSINE,
    euclidean=lambda: _create_minkowski_metric(2),
    manhattan=lambda: _create_minkowski_metric(1),
    minkowski=_create_minkowski_metric,
    lin=lambda: _LIN,
)


def parse_metric(text: str) -> Metric:
    option = ParameterisedOption.parse_text("metric", text, METRICS)
    return option.call_with_parameters(METRICS[option.name])

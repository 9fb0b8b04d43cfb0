"""Convert counts to weights. To add a weighting, register its formula in ``WEIGHTINGS``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dtsm_dask.utils.arrays import FloatArray, IntArray

# Differences and weights up to these bounds are treated as rounding errors.
_PROBABILITY_TOLERANCE = 1e-14
_WEIGHT_TOLERANCE = 100 * _PROBABILITY_TOLERANCE
_MIN_VARIANCE = 1e-300


@dataclass(frozen=True)
class EntryStatistics:
    """The input of a weighting formula. All arrays have shape (entry_count,).

    Attributes
    ----------
    observed, expected
        The counts ``O``, and the counts ``E`` that are expected if the axes are independent.
    marginal_probabilities
        For each axis, the probability ``p`` of each entry's id.
    total
        The sum ``N`` of all counts in the table.
    idf
        The inverse document frequencies. Empty unless ``Weighting`` received ``idf``.
    """

    observed: FloatArray
    expected: FloatArray
    marginal_probabilities: Sequence[FloatArray]
    total: float
    idf: FloatArray


def _compute_pmi(entries: EntryStatistics) -> FloatArray:
    """Return the pointwise mutual information ``log(O / E)``."""
    return np.log(entries.observed / entries.expected)


def _compute_log_likelihood(entries: EntryStatistics) -> FloatArray:
    """Return the signed log-likelihood ratio ``sign(O - E) * 2 * (O log(O / E) - (O - E))``."""
    residual = entries.observed - entries.expected
    return np.sign(residual) * 2 * (entries.observed * _compute_pmi(entries) - residual)


def _compute_correlation(entries: EntryStatistics) -> FloatArray:
    """Return the COALS weight ``sqrt(max(r, 0))``.

    ``r = (O - E) / (N * sqrt(prod(p * (1 - p))))`` is Pearson's correlation between the indicator
    variables of the entry's row and column.
    """
    variance = np.prod([p * (1 - p) for p in entries.marginal_probabilities], axis=0)
    covariance = (entries.observed - entries.expected) / entries.total
    positive_covariance = np.where(covariance > _PROBABILITY_TOLERANCE, covariance, 0)
    return np.sqrt(positive_covariance / np.sqrt(np.maximum(variance, _MIN_VARIANCE)))


def _compute_t_score(entries: EntryStatistics) -> FloatArray:
    return (entries.observed - entries.expected) / np.sqrt(entries.observed)


WEIGHTINGS: Mapping[str, Callable[[EntryStatistics], FloatArray]] = frozendict(
    {
        "count": lambda entries: entries.observed,
        "boolean": lambda entries: np.ones_like(entries.observed),
        "log": lambda entries: np.log1p(entries.observed),
        "ppmi": _compute_pmi,
        "lmi": lambda entries: entries.observed * _compute_pmi(entries),
        "t-score": _compute_t_score,
        "log-likelihood": _compute_log_likelihood,
        "tf-idf": lambda entries: entries.observed * entries.idf,
        "correlation": _compute_correlation,
    }
)


class Weighting:
    """A weighting formula, bound to the marginals of a count table.

    The expected count is ``E = shift * N * p(left) * p(target) * p(right)`` for a tensor, and
    ``E = shift * N * p(target) * p(context)`` for a matrix.

    Parameters
    ----------
    name
        A key of ``WEIGHTINGS``.
    marginals
        For each axis name, the marginal counts indexed by id.
    smoothing
        The exponent applied to the marginals of the context axes before they are normalised.
    shift
        The factor on the expected counts.
    idf
        An axis name and the inverse document frequency of each of its ids, for ``tf-idf``.
    """

    def __init__(
        self,
        name: str,
        marginals: Mapping[str, IntArray | FloatArray],
        smoothing: float = 1,
        shift: float = 1,
        idf: tuple[str, FloatArray] | None = None,
    ) -> None:
        self._formula = WEIGHTINGS[name]
        self._shift = shift
        self._idf = idf
        self._total = float(marginals["target"].sum())
        self._probabilities_by_axis = {}
        for axis, marginal in marginals.items():
            exponent = 1 if axis == "target" else smoothing
            smoothed_marginal = marginal.astype(np.float64) ** exponent
            self._probabilities_by_axis[axis] = smoothed_marginal / smoothed_marginal.sum()

    def compute_weights(
        self, counts: IntArray | FloatArray, ids: Mapping[str, IntArray]
    ) -> FloatArray:
        """Return the float32 weights of the entries with ``counts`` and, by axis name, ``ids``.

        Non-positive weights are set to 0, which is also the weight of an unobserved entry.
        """
        marginal_probabilities = [
            probabilities.take(ids[axis])
            for axis, probabilities in self._probabilities_by_axis.items()
        ]
        expected = np.full(len(counts), self._shift * self._total)
        for probabilities in marginal_probabilities:
            expected *= probabilities
        idf: FloatArray = np.empty(0)
        if self._idf:
            idf_axis, idf_by_id = self._idf
            idf = idf_by_id.take(ids[idf_axis])
        observed = counts.astype(np.float64)
        weights = self._formula(
            EntryStatistics(observed, expected, marginal_probabilities, self._total, idf)
        )
        return np.where(weights > _WEIGHT_TOLERANCE, weights, 0).astype(np.float32)

from math import copysign, log, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.weighting import Weighting

# Functions of the observed count o and the expected count e.
REFERENCE_FORMULAS = {
    "count": lambda o, e: o,
    "boolean": lambda o, e: 1,
    "log": lambda o, e: log(1 + o),
    "ppmi": lambda o, e: log(o / e),
    "lmi": lambda o, e: o * log(o / e),
    "t-score": lambda o, e: (o - e) / sqrt(o),
    "log-likelihood": lambda o, e: copysign(2 * (o * log(o / e) - (o - e)), o - e),
}


@pytest.mark.parametrize("name", REFERENCE_FORMULAS)
@given(
    seed=st.integers(0, 10**6),
    smoothing=st.sampled_from([1, 0.75]),
    shift=st.sampled_from([1, 0.5, 2]),
)
def test_compute_weights_matches_reference_formula(name, seed, smoothing, shift):
    counts = np.random.default_rng(seed).geometric(0.4, (3, 4, 3)) - 1
    marginals = {
        "left": counts.sum((1, 2)),
        "target": counts.sum((0, 2)),
        "right": counts.sum((0, 1)),
    }
    ids = np.nonzero(counts)
    weighting = Weighting(name, marginals, smoothing, shift)
    actual = weighting.compute_weights(counts[ids], dict(zip(marginals, ids, strict=True)))

    left, right = marginals["left"] ** smoothing, marginals["right"] ** smoothing
    expected_counts = shift * np.einsum(
        "i,j,k->ijk", left / left.sum(), marginals["target"], right / right.sum()
    )
    expected = [
        max(0, REFERENCE_FORMULAS[name](o, e))
        for o, e in zip(counts[ids], expected_counts[ids], strict=True)
    ]
    assert actual.tolist() == pytest.approx(expected, rel=1e-5, abs=1e-9)

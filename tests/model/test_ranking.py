import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.model.ranking import select_top_k


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 30, 9000]),
    st.sampled_from([1, 10, 5000]),
    st.floats(0, 1),
)
def test_select_top_k_matches_full_sort(seed, size, count, nan_fraction):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random(size) < nan_fraction, np.nan, rng.normal(size=size).round(2))
    excluded_indices = np.argsort(-scores)[:3:2].tolist()
    candidates = [
        (index, score)
        for index, score in enumerate(scores)
        if not np.isnan(score) and index not in excluded_indices
    ]
    assert (
        select_top_k(scores, range(size), count, excluded_indices)
        == sorted(candidates, key=lambda pair: -pair[1])[:count]
    )

import itertools

import numpy as np
import pytest

from dtsm_dask.model.algebra.regression import PhraseRegression


@pytest.mark.parametrize("functor_index", [None, 0, 1])
def test_phrase_regression_recovers_matrices(functor_index):
    rng = np.random.default_rng(0)
    vectors, matrices = list(rng.normal(size=(12, 4))), rng.normal(size=(12, 4, 4))

    def compose_reference(pair):
        if functor_index is None:
            return vectors[pair[0]] @ matrices[0] + vectors[pair[1]] @ matrices[1]
        return vectors[pair[1 - functor_index]] @ matrices[pair[functor_index]]

    test_pair, *pairs = itertools.permutations(range(12), 2)
    unit_ids = {pair: 12 + index for index, pair in enumerate(pairs)}
    regression = PhraseRegression([*vectors, *map(compose_reference, pairs)].__getitem__, unit_ids)
    expected = (
        np.vstack(matrices[:2]) if functor_index is None else matrices[test_pair[functor_index]]
    )
    np.testing.assert_allclose(
        regression.fit_regression(test_pair, functor_index, 1e-9).matrix, expected, atol=1e-6
    )
    np.testing.assert_allclose(
        regression.predict_phrase(test_pair, functor_index, 1e-9),
        compose_reference(test_pair),
        atol=1e-6,
    )

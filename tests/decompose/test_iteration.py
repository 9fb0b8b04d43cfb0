from dtsm_dask.decompose.iteration import StoppingCriterion


def test_stopping_criterion_uses_relative_tol():
    stopping = StoppingCriterion(max_iter=100, tol=1e-3)
    assert not stopping.is_met([0.001, 0.002, 0.003, 0.0040, 0.00401])
    assert stopping.is_met([0.001, 0.002, 0.003, 0.0040, 0.004001])

import numpy as np

from dtsm_dask.dashboard.widgets.labels import compute_label_positions


def test_label_positions_differ_for_coincident_points():
    positions = compute_label_positions(np.full((6, 2), 200.0), ["word"] * 6, (400, 400))
    assert len(np.unique(positions, axis=0)) == 6

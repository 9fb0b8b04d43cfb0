import numpy as np

from dtsm_dask.model.neighbourhood import scale_to_plane


def compute_distances(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


def test_scale_to_plane_preserves_planar_distances():
    expected = compute_distances(np.random.default_rng(0).random((9, 2)))
    np.testing.assert_allclose(compute_distances(scale_to_plane(expected)), expected, atol=1e-6)

"""Greedy label placement for scatter plots. All lengths are in pixels."""

from collections.abc import Sequence

import numpy as np

from dtsm_dask.utils.arrays import FloatArray

_CHARACTER_WIDTH = 7.0
_LINE_HEIGHT = 15.0
_POINT_SIZE = 10.0
_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_GAPS = (6, 14, 24, 36, 50, 70)


def compute_label_positions(
    points: FloatArray, labels: Sequence[str], plot_size: tuple[int, int]
) -> FloatArray:
    """Return the centre of each label, with the shape ``(point_count, 2)`` of ``points``.

    Labels are positioned in order. Each takes the candidate position that minimises the area that
    overlaps points and earlier labels or lies outside the plot. Ties go to the smallest gap.
    """
    box_centres = list(points)
    box_sizes = [np.full(2, _POINT_SIZE)] * len(points)
    for point, label in zip(points, labels, strict=True):
        size = np.array([_CHARACTER_WIDTH * len(label) + 4, _LINE_HEIGHT])
        candidates = np.concatenate([point + _DIRECTIONS * (size / 2 + gap) for gap in _GAPS])
        distances = np.abs(candidates[:, None] - np.array(box_centres))
        overlaps = (size + np.array(box_sizes)) / 2 - distances
        overflows = np.abs(candidates - np.divide(plot_size, 2)) + (size - plot_size) / 2
        costs = overlaps.clip(0).prod(axis=2).sum(axis=1) + overflows.clip(0) @ size[::-1]
        box_centres.append(candidates[costs.argmin()])
        box_sizes.append(size)
    return np.array(box_centres[len(points) :])

"""A word's typical observed triples."""

from typing import NamedTuple

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.utils.arrays import convert_to_numpy


class Frame(NamedTuple):
    left: str
    right: str
    count: int  # type: ignore[assignment]
    score: float


def list_frames(stored: StoredModel, word_id: int, topn: int) -> list[Frame]:
    """Return the word's counted triples by descending local mutual information.

    The score is count × log2(count / expected), with the expected count of three independent axes.
    """
    if stored.is_two_way:
        raise QueryError(
            f"Frames are triples, but space = {stored.settings.space} counts pairs. "
            "Use `get_collocations` (dtsm sketch)."
        )
    table = stored.counts
    table.require_parts()
    entries = next(table.iterate_entries("target", word_id), None)
    if entries is None:
        return []
    left_ids, right_ids, counts = (
        convert_to_numpy(entries[name]) for name in ("left", "right", table.value_column)
    )
    left_axis, target_axis, right_axis = table.axes.values()
    total = target_axis.marginal.sum(dtype=float)
    expected_counts = (left_axis.marginal[left_ids] / total) * (
        right_axis.marginal[right_ids] / total
    )
    expected_counts *= target_axis.marginal[word_id] * table.manifest.metadata.get(
        "marginal_unit", 1
    )
    scores = counts * np.log2(counts / expected_counts)
    left_labels, right_labels = (
        stored.lexicon.words
        if axis.labels == "words"
        else table.labels[axis.labels]["label"].to_pylist()
        for axis in (left_axis, right_axis)
    )
    return [
        Frame(
            left_labels[left_ids[row]],
            right_labels[right_ids[row]],
            counts[row].item(),
            scores[row].item(),
        )
        for row in np.argsort(-scores, kind="stable")[:topn]
    ]

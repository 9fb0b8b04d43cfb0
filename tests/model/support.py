"""Reference computations that the query tests share."""

import numpy as np

from tests.support import collect_entries

TENSOR_METHODS = ["ntf", "ntf-mu", "ntf-kl", "cp", "tucker", "none"]
TWO_WAY_PHRASES = ["waa wab", "waa wac", "waa wad", "wab waa", "wac waa"]


def compute_cosine(first, second):
    return (first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second))


def normalise_vectors(vectors, order=2):
    norms = np.linalg.norm(vectors, order, axis=-1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)


def to_dense_matrix(model, frame):
    """Return a two-way model's ``counts`` or ``tensor`` with a row per word."""
    entries = collect_entries(frame)
    contexts = sorted({context for _, context in entries})
    return np.array(
        [[entries.get((word, context), 0) for context in contexts] for word in model.words]
    )

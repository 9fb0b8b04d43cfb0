"""Text vectors with gensim. Call ``time_mean_vectors`` with ``call_in_peer_environment``."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.timing import measure_median_seconds

_WORD = re.compile(r"\w+")


def time_mean_vectors(vectors_path: Path, texts: Sequence[str]) -> dict[str, float]:
    """Return the seconds that each way of averaging takes. Neither lemmatises or weights words."""
    from gensim.models import KeyedVectors

    vectors = KeyedVectors.load_word2vec_format(vectors_path, binary=True)
    key_to_index, matrix = vectors.key_to_index, vectors.vectors

    def call_get_mean_vector(text: str) -> np.ndarray:
        return vectors.get_mean_vector(_WORD.findall(text.lower()) or [""], pre_normalize=False)

    def average_rows(text: str) -> np.ndarray:
        ids = [key_to_index[word] for word in _WORD.findall(text.lower()) if word in key_to_index]
        return matrix[ids].mean(axis=0) if ids else np.zeros(matrix.shape[1], np.float32)

    methods = {"get_mean_vector": call_get_mean_vector, "NumPy mean of its rows": average_rows}
    return {
        name: measure_median_seconds(lambda f: np.array(list(map(f, texts))), [method] * 3)
        for name, method in methods.items()
    }

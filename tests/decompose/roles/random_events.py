import numpy as np

from dtsm_dask.utils.arrays import normalise_rows

WORD_COUNT, VERB_COUNT = 30, 5
NO_NAMES = np.zeros(WORD_COUNT, bool)


def generate_events(seed):
    """Return the arguments of ``summarise_verbs``, up to the word vectors."""
    rng = np.random.default_rng(seed)
    rows = rng.integers([0, -3, -3], [VERB_COUNT, WORD_COUNT, WORD_COUNT], (600, 3))
    events = np.unique(rows, axis=0)
    vectors = normalise_rows(rng.standard_normal((WORD_COUNT, 8), np.float32))
    return (
        events[:, 0],
        events[:, 1:],
        events[:, 1:] == -2,
        rng.integers(1, 6, len(events)),
        vectors,
    )

import numpy as np
import pytest

from dtsm_dask.decompose.roles.animacy import compute_animacy_factors
from dtsm_dask.decompose.roles.verbs import summarise_verbs


def test_compute_animacy_factors_follows_pronouns():
    read, flood, girl, river, pronoun, boy = 0, 1, 2, 3, -2, 4
    verbs, counts = np.array([read, read, flood]), np.array([400, 400, 800])
    arguments = np.array([[pronoun, -1], [girl, -1], [river, -1]])
    vectors = np.eye(4, dtype=np.float32)[[read, flood, girl, river, girl]]
    summaries = summarise_verbs(verbs, arguments, arguments == pronoun, counts, vectors, 0)
    person_lifts, animacies = compute_animacy_factors(summaries, vectors)
    assert person_lifts[[read, flood, girl]] == pytest.approx([2, 0, 1], abs=0.02)
    assert animacies[girl] == animacies[boy] == 1
    assert animacies[river] < 0.4

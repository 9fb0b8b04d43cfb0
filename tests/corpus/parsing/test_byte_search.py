import random

import pytest

from dtsm_dask.corpus.parsing.byte_search import find_offsets_after


@pytest.mark.parametrize("match_rate", [0, 0.05, 0.5, 1])
@pytest.mark.parametrize("byte", [0, 10, 255])
def test_find_offsets_after_matches_reference(match_rate, byte):
    rng = random.Random(byte)
    for length in [*range(200), 5000]:
        data = bytes(rng.choices([byte, byte ^ 128], [match_rate, 1 - match_rate], k=length))
        expected = [0, *(i + 1 for i in range(length) if data[i] == byte)]
        assert find_offsets_after(data, byte).tolist() == expected

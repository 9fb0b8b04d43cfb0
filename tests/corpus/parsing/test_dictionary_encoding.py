from itertools import accumulate

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from dtsm_dask.corpus.parsing import dictionary_encoding

# A two-byte alphabet and common affixes produce segments that differ only in length, only in the
# middle, or only after the 24-byte prefix.
INFIXES = st.text("a\0", max_size=20).map(str.encode)
SEGMENTS = st.one_of(
    INFIXES,
    INFIXES.map(lambda infix: b"same %b tail" % infix),
    INFIXES.map(lambda infix: b"a prefix longer than 24 bytes %b" % infix),
)


def assert_encoding_matches_reference(segments):
    offsets = np.array([0, *accumulate(map(len, segments))], np.int32)
    data = b"".join(segments)
    codes, first_indices = dictionary_encoding.dictionary_encode_segments(data, offsets)
    expected_dictionary = list(dict.fromkeys(segments))
    assert [segments[index] for index in first_indices] == expected_dictionary
    assert [expected_dictionary[code] for code in codes] == segments


@given(st.lists(SEGMENTS, max_size=200))
@example([b"", b"\0", b"\0\0"])
def test_dictionary_encode_orders_codes_by_first_occurrence(segments):
    assert_encoding_matches_reference(segments)


def test_dictionary_encode_resizes_hash_table(monkeypatch):
    monkeypatch.setattr(dictionary_encoding, "_MAX_INITIAL_SLOTS", 4)
    assert_encoding_matches_reference([b"%d" % (i * i % 997) for i in range(3000)])

import pytest

from dtsm_dask.language.normaliser import Normaliser, fold_case


@pytest.mark.parametrize(
    ("word", "language", "expected"),
    [
        ("Far\xadmer\u200b", "en", "farmer"),
        ("ﬁsh", "en", "fish"),
        ("O’Brien", "en", "o'brien"),
        ("well\u2011known", "en", "well-known"),
        ("ＮＨＫ", "ja", "nhk"),
        ("İstanbul", "en", "istanbul"),
        ("IŞIK", "tr", "ışık"),
        ("I\u0307nsan", "tr", "insan"),
        ("می\u200cشود", "fa", "می\u200cشود"),
    ],
)
def test_fold_case_unifies_spellings(word, language, expected):
    assert fold_case(word, language) == expected


@pytest.mark.parametrize(
    ("word", "term"),
    [
        *[("Intel-based", "intel-base"), ("singing", "singe"), ("playing", "play")],
        *[("O’Brien", "o’brien"), ("ﬁsh", "ﬁsh"), ("İzmir", "i\u0307zmir")],
    ],
)
def test_normaliser_finds_unchecked_terms(word, term):
    assert Normaliser("lemma", "en", has_unchecked_terms=True).find_terms(word, {term}) == [term]


def test_normaliser_ignores_unrelated_lemma():
    assert Normaliser("lemma", "en").find_terms("LF", {"loaf"}) == []

import pytest

from dtsm_dask.language.pos_tags import classify_tag


@pytest.mark.parametrize(
    ("expected", "tag_pairs"),
    [
        ("noun", [("NNS", ""), ("NN1-VVB", "SUBST"), ("NN", "NOUN"), ("NOUN", "")]),
        ("proper-noun", [("NP", ""), ("NNPS", ""), ("NP0", "SUBST"), ("NE", ""), ("", "PROPN")]),
        ("verb", [("VVD", ""), ("VBZ", "AUX"), ("MD", ""), ("VAFIN", ""), ("VM0", "VERB")]),
        ("verb", [("V", ""), ("VVFIN", "V")]),
        ("adjective", [("JJ", "J"), ("ADJA", "A")]),
        ("other", [("PRF", ""), ("NN", "X"), ("IN", "SCONJ")]),
        ("adjective", [("JJR", ""), ("AJ0", "ADJ"), ("ADJA", "")]),
        ("adverb", [("RB", ""), ("AV0", "ADV")]),
        ("preposition", [("IN", ""), ("PRP", "PREP"), ("APPR", ""), ("IN", "ADP")]),
        (
            "number",
            [("CD", ""), ("CD", "NUM"), ("Mc--n", ""), ("Mdo", ""), ("Cl-P1----------", "")],
        ),
        ("noun", [("Ncmsnn", ""), ("nn-tl", ""), ("NCMS000", ""), ("NNIS1-----A----", "")]),
        ("proper-noun", [("Npmsny", ""), ("np$", ""), ("NP00000", "")]),
        ("verb", [("Vmip3s-a-e", ""), ("bedz", ""), ("hv*", ""), ("md", "")]),
        ("adjective", [("Afpmsnf", ""), ("Afp", "A"), ("AQ0MS0", ""), ("AAIS1----1A----", "")]),
        ("adverb", [("R", ""), ("Rp", ""), ("Rgp", "R"), ("Adv", ""), ("Db-------------", "")]),
        ("preposition", [("Sp-g", ""), ("Sl", "S"), ("SPS00", ""), ("RR--6----------", "")]),
        ("other", [("P-3msnn", ""), ("C", ""), ("Q", ""), ("Art", ""), ("Afp", "PRON")]),
        ("other", [("PRP", ""), ("PP$", ""), ("DT", "DET"), ("SENT", ""), ("", ""), ("X\nY", "")]),
    ],
)
def test_classify_tag_unifies_tag_sets(expected, tag_pairs):
    assert {classify_tag(*pair) for pair in tag_pairs} == {expected}

import pytest

from dtsm_dask.syntax.events import extract_events
from tests.syntax.tables import build_table, format_events


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("dogs/NOUN/2/nsubj chase/VERB/0/root cats/NOUN/2/obj", "dogs chase cats"),
        (
            "cats/NOUN/4/nsubj:pass were/AUX/4/aux:pass not/PART/4/advmod chased/VERB/0/root "
            "by/ADP/6/case dogs/NOUN/4/obl",
            "dogs not chased cats",
        ),
        (
            "cats/NOUN/0/root chased/VERB/1/acl by/ADP/4/case dogs/NOUN/2/obl:agent",
            "dogs chased cats",
        ),
        (
            "cats/NOUN/0/root which/PRON/4/obj dogs/NOUN/4/nsubj chase/VERB/1/acl:relcl",
            "dogs chase cats",
        ),
        (
            "towns/NOUN/0/root in/ADP/3/case which/PRON/5/obl we/PRON/5/nsubj "
            "live/VERB/1/acl:relcl",
            "we live -",
        ),
        (
            "he/PRON/3/nsubj was/AUX/3/cop ill/ADJ/0/root and/CCONJ/5/cc gave/VERB/3/conj "
            "up/ADP/5/compound:prt",
            "he gave_up -",
        ),
        ("dogs/NOUN/9/nsubj bark/VERB/2/conj", "- bark -"),
        ("bark/VERB/2/conj howl/VERB/1/conj", "- bark -; - howl -"),
    ],
)
def test_extract_events_reads_universal_dependencies(sentence, expected):
    assert format_events(build_table(sentence, columns="form pos head relation")) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (
            "dogs/NNS/2/SBJ will/MD/0/ROOT not/RB/2/VMOD chase/VV/2/VC cats/NNS/4/OBJ",
            "dogs chase cats",
        ),
        (
            "cats/NNS/2/SBJ have/VHP/0/ROOT been/VBN/2/VC chased/VVN/3/VC by/IN/4/LGS "
            "dogs/NNS/5/PMOD",
            "dogs chased cats",
        ),
        (
            "dogs/NNS/0/ROOT that/WDT/3/SBJ have/VHP/1/NMOD chased/VVN/3/VC cats/NNS/4/OBJ",
            "dogs chased cats",
        ),
        ("cats/NNS/0/ROOT chased/VVN/1/NMOD by/IN/2/LGS dogs/NNS/3/PMOD", "dogs chased cats"),
        (
            "dogs/NNS/2/SBJ ran/VVD/0/ROOT and/CC/2/CC gave/VVD/2/COORD up/RP/4/PRT",
            "dogs ran -; dogs gave -",
        ),
        (
            "dogs/NNS/2/SBJ ran/VVD/0/ROOT and/CC/2/COORD ate/VVD/3/CONJ",
            "dogs ran -; dogs ate -",
        ),
        ("dogs/NNS/2/SBJ are/VBP/0/ROOT big/JJ/2/PRD", ""),
    ],
)
def test_extract_events_reads_maltparser(sentence, expected):
    assert format_events(build_table(sentence, columns="form tag head relation")) == expected


def test_extract_events_rejects_unparsed_table():
    with pytest.raises(ValueError, match="annotate_table"):
        extract_events(build_table("dogs bark"))

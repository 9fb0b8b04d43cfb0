import pyarrow as pa
import pytest

from dtsm_dask.corpus.token_table import DOCUMENT_SCHEMA, TYPE_SCHEMA, TokenTable
from dtsm_dask.vocabulary.terms import TermRules, TokenRole, create_term_sequence


def create_term(form, lemma, tag="NN", **rules):
    """Return the term of a single token, or None if its role is not ``TERM``."""
    types = pa.table([[form], [lemma], [tag], [None]], schema=TYPE_SCHEMA)
    table = TokenTable(types, pa.table({"type": [0]}), [1], DOCUMENT_SCHEMA.empty_table())
    sequence = create_term_sequence(table, TermRules(**rules))
    return sequence.term[0].as_py() if sequence.role[0] == TokenRole.TERM else None


@pytest.mark.parametrize(
    ("form", "lemma", "expected"),
    [
        ("Dogs", "dog", "dog"),
        ("Xyzzy", "<unknown>", "xyzzy"),
        ("Xyzzy", None, "xyzzy"),
        ("Xyzzy", " ", "xyzzy"),
        ("lay", "lie|lay", "lie"),
        ("CAFE\u0301", "CAFE\u0301", "café"),
        ("ΟΔΟΣ", "ΟΔΟΣ", "οδος"),
        ("B52", "B52", "b52"),
        ("|", "|", None),
        ("1998", "1998", None),
        ("&", "and", None),
        ("", "dog", None),
        ("12m", "@card@", None),
        ("2nd", "@ord@", None),
    ],
)
def test_create_term_sequence_normalises_lemmas(form, lemma, expected):
    assert create_term(form, lemma) == expected


@pytest.mark.parametrize(
    ("term_setting", "expected"),
    [("lemma", "study"), ("word", "studies"), ("lemma-pos", "study-v"), ("stem", "studi")],
)
def test_create_term_sequence_applies_term_setting_and_stop_words(term_setting, expected):
    assert create_term("Studies", "study", "VVZ", term=term_setting) == expected
    assert create_term("Very", "very", term=term_setting, stop_words=frozenset({"very"})) is None

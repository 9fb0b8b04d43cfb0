import pyarrow as pa
import pytest

from dtsm_dask.corpus.lemmas import repair_types
from dtsm_dask.corpus.token_table import TYPE_SCHEMA


@pytest.mark.parametrize(
    ("lemma", "language", "expected"),
    [
        *((value, "en", "dog") for value in (None, "", "_", "-", "|")),
        *((value, "en", "dogs") for value in ("<unknown>", "(unknown)", "-PRON-", "[UNK]")),
        ("unknown", "en", "unknown"),
        ("_", "zh", None),
    ],
)
def test_repair_types_replaces_placeholder(lemma, language, expected):
    rows = [{"form": "cats", "lemma": "feline"}, {"form": "dogs", "lemma": lemma}]
    types = repair_types(pa.Table.from_pylist(rows, TYPE_SCHEMA), language)
    assert types["lemma"].to_pylist() == ["feline", expected]

import pytest

from dtsm_dask import QueryError
from dtsm_dask.model import slices

LATIN_1_WORD = b"waa\xe9".decode(errors="surrogateescape")


@pytest.mark.parametrize(
    "query",
    [
        lambda model: model.most_similar(LATIN_1_WORD),
        lambda model: model.similarity("wab", f"wac {LATIN_1_WORD}", on_unknown="skip"),
        lambda model: model.similarity("wab", ["wac", LATIN_1_WORD]),
        lambda model: model.slice(LATIN_1_WORD),
        lambda model: model.thematic_fit("wab", "wac", LATIN_1_WORD),
    ],
)
def test_query_rejects_undecodable_byte(models, query):
    with pytest.raises(QueryError, match="not valid UTF-8"):
        query(models["ntf"])


def test_top_limits_only_large_factorised_slices(models, monkeypatch):
    model = models["ntf"]
    assert len(model.slice("waa").top(10**9)) > 5
    monkeypatch.setattr(slices, "_MAX_RANKED_DENSE_ENTRIES", 5)
    assert len(model.slice("waa", raw=True).top(10**9)) > 5
    assert len(model.slice("waa").top(5)) == 5
    with pytest.raises(QueryError, match="`n` is 1,000,000,000, but at most 5 entries"):
        model.slice("waa").top(10**9)

from dataclasses import asdict, replace

import pytest

from dtsm_dask import Model, QueryError
from dtsm_dask.config.settings import Settings
from dtsm_dask.model import loader
from dtsm_dask.model.query_settings import QuerySettings


def reload_with_settings(model, settings):
    return Model(model._stored.store, replace(model._stored.index, settings=settings))


def test_query_settings_defaults_match_settings():
    defaults = asdict(QuerySettings())
    assert defaults.pop("parser") is None  # Only models of format 1 lack it, and they had none.
    assert defaults == {name: getattr(Settings(), name) for name in defaults}


def test_missing_settings_use_defaults(svd_model):
    model = reload_with_settings(svd_model, {"method": "svd"})
    assert model.most_similar("waa") == svd_model.most_similar("waa")
    assert "method='svd'" in repr(model)


def test_unknown_method_allows_only_raw_queries(svd_model):
    model = reload_with_settings(svd_model, svd_model.settings | {"method": "unreleased"})
    with pytest.raises(QueryError, match=r"method = unreleased.*Upgrade"):
        model.most_similar("waa")
    assert model.most_similar("waa", raw=True) == svd_model.most_similar("waa", raw=True)


def test_word_queries_read_only_vectors_once(thesis_model, monkeypatch):
    read_matrices, matrix_names = loader.read_matrices, []

    def record_names(store, manifest, names):
        matrix_names.extend(names)
        return read_matrices(store, manifest, names)

    monkeypatch.setattr(loader, "read_matrices", record_names)
    model = reload_with_settings(thesis_model, thesis_model.settings)
    assert "kick" in model
    assert matrix_names == []
    model.most_similar("kick")
    model.similarity("kick", "ball")
    assert matrix_names == ["vectors"]

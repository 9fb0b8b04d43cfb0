import zipfile

import pyarrow.parquet as pq
import pytest

import dtsm_dask
from dtsm_dask.cli.main import main
from tests.support import PLAIN_SETTINGS, collect_entries, generate_topical_sentences

SETTINGS = PLAIN_SETTINGS | {"rank": 6, "max_iter": 5}


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("model")


@pytest.fixture(scope="module")
def model(build, model_directory):
    return build(generate_topical_sentences(200), model_directory, **SETTINGS)


@pytest.fixture(scope="module")
def bundle_path(model, tmp_path_factory):
    model.export("bundle", path := tmp_path_factory.mktemp("bundle") / "shared")
    return path


def list_columns(path):
    with zipfile.ZipFile(path) as archive:
        tables = [name for name in archive.namelist() if name.endswith(".parquet")]
        return {column for name in tables for column in pq.read_schema(archive.open(name)).names}


@pytest.mark.parametrize("space", ["triples", "hal", "document"])
def test_bundle_omits_cooccurrence_and_token_tables(build, tmp_path, space):
    model = build(generate_topical_sentences(50), **SETTINGS, space=space, weighting="count")
    model.export("bundle", path := tmp_path / "bundle.zip")
    assert list_columns(path).isdisjoint({"left", "target", "right", "context", "type", "form"})
    assert dtsm_dask.load(path).most_similar("dog") == model.most_similar("dog")


@pytest.mark.parametrize(
    "query",
    [
        lambda model: model.most_similar("dog chase"),
        lambda model: model.most_similar("dog chase", compose="mult"),
        lambda model: model.slice("chase", "x").top().to_dict(),
        lambda model: model.fiber("dog", "chase").to_dict(),
        lambda model: model.value("dog", "chase", "mouse"),
        lambda model: model.fillers("dog", "chase"),
        lambda model: model.components().to_dict(),
        lambda model: model.vectors.tolist(),
    ],
    ids=["chain", "mult", "slice", "fiber", "value", "fillers", "components", "vectors"],
)
def test_bundle_answers_queries_on_factors(model, bundle_path, query):
    assert query(dtsm_dask.load(bundle_path)) == query(model)


@pytest.mark.parametrize(
    "query",
    [
        lambda bundle, _: bundle.counts,
        lambda bundle, _: bundle.tensor,
        lambda bundle, _: bundle.most_similar("dog", raw=True),
        lambda bundle, _: bundle.has_slice("dog", "x", raw=True),
        lambda bundle, _: bundle.matricise("w1-by-lw2"),
        lambda bundle, directory: bundle.export("counts", directory / "counts.tsv"),
        lambda bundle, directory: bundle.export("bundle", directory / "b", include_counts=True),
    ],
    ids=["counts", "tensor", "raw-similar", "raw-slice", "matricise", "export", "bundle"],
)
def test_bundle_query_on_omitted_tables_names_include_counts(bundle_path, tmp_path, query):
    with pytest.raises(dtsm_dask.QueryError, match="include_counts"):
        query(dtsm_dask.load(bundle_path), tmp_path)
    assert not list(tmp_path.iterdir())


def test_bundle_with_counts_answers_raw_queries(model, model_directory, tmp_path):
    path = tmp_path / "bundle.zip"
    assert main(["export", str(model_directory), "bundle", str(path), "--include-counts"]) == 0
    bundle = dtsm_dask.load(path)
    assert bundle.most_similar("dog", raw=True) == model.most_similar("dog", raw=True)
    assert collect_entries(bundle.counts) == collect_entries(model.counts)
    assert "type" not in list_columns(path)


def test_bundle_has_status(bundle_path, capsys):
    assert main(["status", str(bundle_path)]) == 0
    assert "Factorised by ntf-pairs" in capsys.readouterr().out


def test_bundle_without_factors_requires_include_counts(build, tmp_path):
    model = build(generate_topical_sentences(50), **PLAIN_SETTINGS, method="none")
    with pytest.raises(dtsm_dask.QueryError, match=r"no factors.*include_counts"):
        model.export("bundle", tmp_path / "bundle.zip")
    with pytest.raises(dtsm_dask.QueryError, match="only to a bundle"):
        model.export("counts", tmp_path / "counts.tsv", include_counts=True)


def test_build_in_unpacked_bundle_recomputes_tables(build, model, bundle_path, tmp_path):
    with zipfile.ZipFile(bundle_path) as archive:
        archive.extractall(tmp_path)
    rebuilt = build(generate_topical_sentences(200), tmp_path, **SETTINGS)
    assert collect_entries(rebuilt.counts) == collect_entries(model.counts)

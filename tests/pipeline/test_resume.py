import json
import shutil

import numpy as np
import pytest

import dtsm_dask
from dtsm_dask.corpus.blocks import Block
from dtsm_dask.errors import CorpusError, StoreError
from dtsm_dask.pipeline.stages import factors
from dtsm_dask.store.files import Store
from dtsm_dask.store.lock import lock_model_directory
from dtsm_dask.store.paths import INDEX_PATH
from tests.support import (
    PLAIN_SETTINGS,
    collect_entries,
    generate_random_sentences,
    join_sentences,
    read_build_status,
)

SETTINGS = PLAIN_SETTINGS | {"rank": 4, "max_iter": 6, "tol": 0}


@pytest.fixture
def corpus(tmp_path):
    (path := tmp_path / "corpus.txt").write_text(join_sentences(generate_random_sentences(0)))
    return path


@pytest.fixture
def model_directory(tmp_path):
    return tmp_path / "model"


def list_reused_groups(model_directory):
    return [
        name
        for name, stage in read_build_status(model_directory)["stages"].items()
        if stage["reused"]
    ]


def has_same_factors(model, reference):
    return all(map(np.array_equal, model.factors.factors, reference.factors.factors, strict=True))


def test_build_reuses_groups_unaffected_by_setting(build, corpus, model_directory):
    build(corpus, model_directory, **SETTINGS)
    assert list_reused_groups(model_directory) == []
    for change, stages in [
        ({"memory_limit": "1GB"}, ["tokens", "counts", "tensor", "factors"]),
        ({"rank": 3}, ["tokens", "counts", "tensor"]),
        ({"weighting": "count"}, ["tokens", "counts"]),
        ({"window": 3}, ["tokens"]),
        ({"format": "text"}, []),
    ]:
        build(corpus, model_directory, **SETTINGS | change)
        assert list_reused_groups(model_directory) == stages


def test_build_detects_changed_corpus_and_word_list(build, corpus, model_directory, tmp_path):
    (stop_list := tmp_path / "stop.txt").write_text("waa")
    options = {"term": "word", "stop_words": stop_list, "until": "counts"}
    assert "wab" in build(corpus, model_directory, **options)
    stop_list.write_text("wab")
    assert "wab" not in build(corpus, model_directory, **options)
    corpus.write_text(corpus.read_text().replace("wac", "new"))
    assert "new" in build(corpus, model_directory, **options)


def test_until_stops_early_and_build_resumes(build, corpus, model_directory):
    model = build(corpus, model_directory, **SETTINGS, until="counts")
    assert [stage["done"] for stage in read_build_status(model_directory)["stages"].values()] == [
        True,
        True,
        False,
        False,
        False,
    ]
    with pytest.raises(dtsm_dask.QueryError, match="stopped before its factors"):
        model.most_similar("waa")
    build(corpus, model_directory, **SETTINGS)
    assert list_reused_groups(model_directory) == ["tokens", "counts"]
    assert build(corpus, model_directory, **SETTINGS, until="tokens").most_similar("waa")


def test_factorisation_resumes_to_identical_factors(build, corpus, model_directory, monkeypatch):
    advance_solver, iterations, interrupts = factors.advance_solver, [], [KeyboardInterrupt]

    def advance_with_interrupt(*arguments):
        if iterations == [1, 2, 3] and interrupts:
            raise interrupts.pop()
        state = advance_solver(*arguments)
        iterations.append(len(state.fits))
        return state

    expected = build(corpus, **SETTINGS)
    monkeypatch.setattr(factors, "advance_solver", advance_with_interrupt)
    monkeypatch.setattr(factors, "CHECKPOINT_TIME_FRACTION", 1e9)
    with pytest.raises(KeyboardInterrupt):
        build(corpus, model_directory, **SETTINGS)
    assert read_build_status(model_directory)["state"] == "stopped"
    assert has_same_factors(build(corpus, model_directory, **SETTINGS), expected)
    assert iterations == [1, 2, 3, 4, 5, 6]

    longer_model = build(corpus, model_directory, **SETTINGS | {"max_iter": 8})
    assert iterations[6:] == [7, 8]
    assert has_same_factors(longer_model, build(corpus, **SETTINGS | {"max_iter": 8}))
    shorter_model = build(corpus, model_directory, **SETTINGS | {"max_iter": 2})
    assert has_same_factors(shorter_model, build(corpus, **SETTINGS | {"max_iter": 2}))


@pytest.mark.parametrize(
    "pattern",
    ["tokens/*/*.tokens.parquet", "counts/*/part*.parquet", "counts/*/words.parquet",
     "tensor/*/part*.parquet", "factors/*/target.parquet"],
)  # fmt: skip
def test_build_reports_and_repairs_corrupt_file(build, corpus, model_directory, pattern, capsys):
    settings = SETTINGS | {"method": "ntf"}
    build(corpus, model_directory, **settings)
    file = next(model_directory.glob(pattern))
    content = file.read_bytes()
    file.write_bytes(content[:40] + bytes([content[40] ^ 1]) + content[41:])
    build(corpus, model_directory, **settings, progress=True)
    assert f"{file} is missing or corrupt" in capsys.readouterr().err
    assert file.read_bytes() == content


def test_failed_build_keeps_previous_model(build, corpus, model_directory):
    neighbours = build(corpus, model_directory, **SETTINGS).most_similar("waa")
    with pytest.raises(CorpusError, match="min_count"):
        build(corpus, model_directory, **SETTINGS, min_count=10**6)
    assert read_build_status(model_directory)["state"] == "failed"
    assert dtsm_dask.load(model_directory).most_similar("waa") == neighbours


def test_model_is_relocatable_without_corpus(build, corpus, model_directory, tmp_path):
    counts = collect_entries(build(corpus, model_directory, **SETTINGS).counts)
    corpus.unlink()
    assert (
        collect_entries(dtsm_dask.load(shutil.move(model_directory, tmp_path / "moved")).counts)
        == counts
    )


def test_build_in_object_store_matches_local(build, corpus):
    assert has_same_factors(
        build(corpus, "memory://models/a", **SETTINGS), build(corpus, **SETTINGS)
    )


def test_build_rejects_foreign_directory_and_file(build, corpus, tmp_path):
    for location in (tmp_path, corpus):
        with pytest.raises(StoreError, match="is not a model"):
            build(corpus.read_text(), location)
    assert list(tmp_path.iterdir()) == [corpus]


def test_build_rejects_locked_directory(build, corpus, model_directory):
    with (
        lock_model_directory(Store.from_location(model_directory)),
        pytest.raises(StoreError, match="Another build"),
    ):
        build(corpus, model_directory)


def test_load_and_build_reject_newer_format(build, corpus, model_directory):
    build(corpus, model_directory, until="tokens")
    (model_directory / INDEX_PATH).write_text(json.dumps({"format_version": 99}))
    for action in (lambda: dtsm_dask.load(model_directory), lambda: build(corpus, model_directory)):
        with pytest.raises(StoreError, match="format version 99"):
            action()


def test_build_parses_only_new_files(build, tmp_path, model_directory, monkeypatch):
    (directory := tmp_path / "corpus").mkdir()
    for seed, name in enumerate("ac"):
        (directory / name).write_text(join_sentences(generate_random_sentences(seed)))
    build(directory, model_directory, **PLAIN_SETTINGS, until="counts")
    (directory / "b").write_text(join_sentences(generate_random_sentences(2)))
    expected = collect_entries(build(directory, **PLAIN_SETTINGS, until="counts").counts)
    parse_tokens, parsed_chunks = Block.parse_tokens, []
    monkeypatch.setattr(
        Block,
        "parse_tokens",
        lambda block: parsed_chunks.extend(block.chunks) or parse_tokens(block),
    )
    assert (
        collect_entries(build(directory, model_directory, **PLAIN_SETTINGS, until="counts").counts)
        == expected
    )
    assert [chunk.file.name[-1] for chunk in parsed_chunks] == ["b"]


def test_until_keeps_complete_model(build, corpus, model_directory):
    neighbours = build(corpus, model_directory, **SETTINGS).most_similar("waa")
    assert build(corpus, model_directory, until="tokens").most_similar("waa") == neighbours


def test_build_restores_deleted_index(build, corpus, model_directory):
    build(corpus, model_directory, **SETTINGS)
    (model_directory / INDEX_PATH).unlink()
    assert build(corpus, model_directory, **SETTINGS).most_similar("waa")
    assert len(list_reused_groups(model_directory)) == 4


@pytest.mark.parametrize(
    "options", [{"output_directory": "nosuch://x"}, {"keep_words": "nosuch://x"}]
)
def test_build_reports_unknown_scheme(build, corpus, options):
    with pytest.raises(dtsm_dask.DtsmError, match="Cannot open nosuch://x"):
        build(corpus, **options)

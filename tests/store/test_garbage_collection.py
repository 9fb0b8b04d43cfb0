import json

import pytest

import dtsm_dask
from dtsm_dask.cli.main import main
from dtsm_dask.errors import CorpusError
from dtsm_dask.store.paths import INDEX_PATH
from tests.support import (
    PLAIN_SETTINGS,
    generate_random_sentences,
    join_sentences,
    read_build_status,
)

SETTINGS = PLAIN_SETTINGS | {"rank": 3, "max_iter": 5, "parser": "none"}


@pytest.fixture
def model_directory(tmp_path):
    return tmp_path / "model [1]"


@pytest.fixture
def corpus(tmp_path):
    (path := tmp_path / "a.txt").write_text(join_sentences(generate_random_sentences(0)))
    return path


@pytest.fixture
def run_clean(model_directory, capsys):
    def run_clean(*flags):
        assert main(["clean", str(model_directory), "--json", *flags]) == 0
        return sorted(row["path"].rpartition("/")[0] for row in json.loads(capsys.readouterr().out))

    return run_clean


def test_clean_removes_only_unused_artifacts(build, corpus, model_directory, run_clean, capsys):
    build("an older corpus of words that are older words\n", model_directory, **SETTINGS)
    build(corpus, model_directory, **SETTINGS | {"rank": 2})
    neighbours = build(corpus, model_directory, **SETTINGS).most_similar("waa")
    user_files = [
        model_directory / "notes.json",
        model_directory / "factors/notes.json",
        *(f / "x.txt" for f in model_directory.glob("tensor/*")),
    ]
    for file in user_files:
        file.write_text("mine")

    # The older corpus has a selection, a vocabulary, arcs, and two tables of counts and of weights.
    unused = ["checkpoints"] * 2 + ["counts"] * 5 + ["factors"] * 2 + ["tensor"] * 2
    unused += ["tokens", "tokens", "tokens/shards"]  # The second is the postings.
    assert run_clean() == run_clean("--remove") == unused
    assert run_clean() == []
    assert all(file.exists() for file in user_files)
    assert dtsm_dask.load(model_directory).most_similar("waa") == neighbours
    build(corpus, model_directory, **SETTINGS | {"max_iter": 6, "tol": 0}, progress=True)
    assert "resuming from iteration 5" in capsys.readouterr().err
    assert read_build_status(model_directory)["stages"]["tensor"]["reused"]


def test_clean_keeps_named_models_and_unfinished_builds(build, corpus, model_directory, run_clean):
    build(corpus, model_directory, **SETTINGS)
    (model_directory / "models").mkdir()
    (model_directory / "models/first.json").write_text((model_directory / INDEX_PATH).read_text())
    build(corpus, model_directory, **SETTINGS, window=3)
    with pytest.raises(CorpusError, match="tensor is empty"):
        build(corpus, model_directory, **SETTINGS, window=4, shift=1e9)
    with pytest.raises(CorpusError, match="CoNLL"):
        build(corpus, model_directory, format="conllu")
    assert run_clean() == []


@pytest.mark.parametrize(
    "text",
    ["The dog chased the cat. A farmer fed the cow.\n", "big red house. small old garden.\n"],
)
def test_clean_keeps_syntax_and_events_of_model(build, model_directory, run_clean, text):
    build(text, model_directory, rank=2, max_iter=2)
    assert run_clean() == []
    build(text, model_directory, rank=2, max_iter=2, parser="none")
    assert {"roles", "tokens/shards"} <= set(run_clean("--remove"))
    assert not list(model_directory.glob("tokens/shards/*-syntax*"))

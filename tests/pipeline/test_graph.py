import hashlib
from dataclasses import replace
from typing import get_args

import pytest

from dtsm_dask.config import settings as settings_module
from dtsm_dask.config.methods import METHODS
from dtsm_dask.config.settings import Settings, StageGroup
from dtsm_dask.corpus.blocks import Block
from dtsm_dask.pipeline.graph import StageGraph
from dtsm_dask.pipeline.stages import (
    counts,
    events,
    factors,
    postings,
    selection,
    syntax,
    tensor,
    tokens,
    vocabulary,
)
from dtsm_dask.store.paths import STAGE_GROUPS
from dtsm_dask.syntax.parsers import RuleParser
from tests.pipeline.event_support import read_events
from tests.support import (
    collect_entries,
    generate_topical_sentences,
    join_sentences,
    read_sentences,
    read_tables,
)

SETTINGS = {"rank": 4, "max_iter": 3}
PROSE = "Dr. Smith's dogs didn't chase the cats, e.g. in the U.S. They were running home.\n"
TABLE_STAGES = {"counts", "tensor", "pair_counts", "pair_tensor"}
SOLVER_STAGES = {"factors", "roles"}
ALL_STAGES = {
    "tokens",
    "syntax",
    "selection",
    "vocabulary",
    "events",
    "arc_counts",
    "postings",
    *TABLE_STAGES,
    *SOLVER_STAGES,
}


@pytest.fixture
def corpus(tmp_path):
    (path := tmp_path / "a.txt").write_text(PROSE + join_sentences(generate_topical_sentences(80)))
    return path


@pytest.fixture
def build_stages(build, corpus, tmp_path, monkeypatch):
    """Build into one directory, and return the stages that were computed, by name."""
    computed_stages, run_stage = {}, StageGraph._run_stage

    def record_stage(graph, stage):
        computed_stages[stage.name] = stage
        return run_stage(graph, stage)

    def build_stages(**settings):
        computed_stages.clear()
        build(corpus, tmp_path / "model", **SETTINGS | settings)
        return dict(computed_stages)

    monkeypatch.setattr(StageGraph, "_run_stage", record_stage)
    return build_stages


def test_graph_recomputes_only_dependants_of_changed_setting(build_stages):
    assert build_stages().keys() == ALL_STAGES
    for changes, expected in [
        ({"memory_limit": "1GB"}, set()),
        ({"seed": 1}, SOLVER_STAGES),
        ({"method": "ntf"}, {"factors"}),
        ({"smoothing": 0.9}, {"tensor", *SOLVER_STAGES}),  # Pairs are smoothed by at most 0.75.
        ({"min_count": 2}, {"counts", "tensor", *SOLVER_STAGES}),  # For pairs it is still 1.
        ({"window": 3}, TABLE_STAGES | SOLVER_STAGES),
        ({"targets": 10}, ALL_STAGES - {"tokens", "syntax", "selection"}),
        ({"term": "word"}, ALL_STAGES - {"tokens", "syntax"}),
        ({"parser": "none"}, ALL_STAGES - {"tokens", "syntax", "events", "roles"}),
        ({"format": "text"}, ALL_STAGES),
    ]:
        assert build_stages(**changes).keys() == expected, changes


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [
        (syntax, "VERSION", ALL_STAGES - {"tokens", "selection"}),
        (selection, "VERSION", ALL_STAGES - {"tokens", "syntax"}),
        (vocabulary, "STAGE", ALL_STAGES - {"tokens", "syntax", "selection"}),
        (counts, "STAGE", {"counts", "tensor", *SOLVER_STAGES}),
        (tensor, "PAIR_STAGE", {"pair_tensor", *SOLVER_STAGES}),
        (factors, "VERSION", SOLVER_STAGES),
        (events, "VERSION", {"events", "roles"}),
        (postings, "VERSION", {"postings"}),
    ],
)
def test_graph_recomputes_dependants_of_new_version(
    build_stages, monkeypatch, module, name, expected
):
    build_stages()
    new_value = 99 if name == "VERSION" else replace(getattr(module, name), version=99)
    monkeypatch.setattr(module, name, new_value)
    assert build_stages().keys() == expected


@pytest.mark.parametrize(
    ("name", "value"), [("VERSION", 99), ("_get_library_versions", lambda: "99")]
)
def test_new_tokeniser_version_invalidates_shards(build_stages, monkeypatch, name, value):
    build_stages()
    parse_tokens, blocks = Block.parse_tokens, []
    monkeypatch.setattr(Block, "parse_tokens", lambda b: blocks.append(b) or parse_tokens(b))
    monkeypatch.setattr(tokens, name, value)
    assert build_stages().keys() == ALL_STAGES
    assert len(blocks) == 1


def test_new_solver_version_invalidates_checkpoints(build_stages, monkeypatch, capsys):
    build_stages()
    methods = METHODS | {"ntf-pairs": replace(METHODS["ntf-pairs"], version=99)}
    monkeypatch.setattr(settings_module, "METHODS", methods)
    assert build_stages(progress=True).keys() == SOLVER_STAGES
    assert "at iteration 1\n" in capsys.readouterr().err


def test_every_setting_is_in_a_cache_key(build_stages):
    declared_names = {name for stage in build_stages().values() for name in stage.settings}
    declared_names |= {name for method in METHODS.values() for name in method.specific_settings}
    assert get_args(StageGroup) == STAGE_GROUPS
    assert declared_names == Settings().to_stored_settings().keys()


def test_stage_results_match_their_versions(build_stages, build, corpus, tmp_path):
    """If a result changes on purpose, increment the version of its stage and update both here."""
    versions = {name: stage.version for name, stage in build_stages().items()}
    model = build(corpus, tmp_path / "model", **SETTINGS)
    weights = {triple: round(value, 2) for triple, value in collect_entries(model.tensor).items()}
    syntax_table = RuleParser().parse_table(*read_tables(corpus))
    results = {
        "tokens": read_sentences(corpus, "form lemma"),
        "vocabulary": list(model.words),
        "counts": collect_entries(model.counts),
        "tensor": weights,
        "syntax": (syntax_table.types.to_pydict(), syntax_table.tokens.to_pydict()),
        "events": read_events(tmp_path / "model"),
    }
    actual = {
        name: (versions[name], hashlib.sha256(repr(result).encode()).hexdigest()[:8])
        for name, result in results.items()
    }
    assert actual == {
        "tokens": (3, "304bec3b"),
        "vocabulary": (2, "0867acbd"),
        "counts": (1, "f241bda4"),
        "tensor": (1, "7b0b752b"),
        "syntax": (3, "fc466a71"),
        "events": (2, "cf91f2d3"),
    }


# The version of each solver, and the mean |dot product| of its vectors. Update both together.
METHOD_RESULTS = {
    "ntf-pairs": (3, 0.483608),
    "ntf": (1, 26.1991),
    "ntf-mu": (1, 27.0438),
    "ntf-kl": (1, 24.8143),
    "cp": (1, 26.7669),
    "tucker": (1, 26.1601),
    "svd": (1, 2.94964),
    "nmf": (1, 2.57735),
    "random-indexing": (1, 40.7618),
}


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if method.has_factors])
def test_method_result_matches_its_version(build, corpus, tmp_path, name):
    space = "triples" if 3 in METHODS[name].axis_counts else "window"
    model = build(corpus, tmp_path / "model", **SETTINGS, method=name, space=space)
    products = model.vectors @ model.vectors.T
    version, expected = METHOD_RESULTS[name]
    assert (METHODS[name].version, abs(products).mean()) == (version, pytest.approx(expected, 1e-3))

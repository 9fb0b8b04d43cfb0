from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import dtsm_dask
from dtsm_dask.errors import DtsmError
from dtsm_dask.experiment import sweep as sweep_module
from dtsm_dask.pipeline.graph import StageGraph
from dtsm_dask.store.files import Store
from dtsm_dask.store.garbage_collection import find_unused_files
from tests.support import generate_topical_sentences, join_sentences

PAIRS = "dog,cat,9\nchef,baker,8\ndog,soup,2\nboat,cake,1\n"
EVALUATE_TABLE = '[[evaluate]]\ntask = "word-similarity"\nfile = "pairs.csv"\n'


@pytest.fixture
def run_sweep(tmp_path, client):
    (tmp_path / "corpus.txt").write_text(join_sentences(generate_topical_sentences(200)))
    (tmp_path / "pairs.csv").write_text(PAIRS)

    def run_sweep(recipe, **options):
        (config := tmp_path / "grid.toml").write_text(f'term = "word"\nmax_iter = 3\n{recipe}')
        corpus, output_directory = tmp_path / "corpus.txt", tmp_path / "out"
        return dtsm_dask.sweep(corpus, output_directory, config=config, client=client, **options)

    return run_sweep


@pytest.fixture
def calls(monkeypatch):
    calls = []

    run_stage, score_model = StageGraph._run_stage, sweep_module.score_model
    monkeypatch.setattr(
        StageGraph, "_run_stage", lambda graph, s: calls.append(s.name) or run_stage(graph, s)
    )
    monkeypatch.setattr(
        sweep_module, "score_model", lambda *a: calls.append("score") or score_model(*a)
    )
    return calls


def test_sweep_shares_stages_and_resumes(run_sweep, calls, tmp_path):
    recipe = f'[grid]\nrank = [2, 3, 4]\nweighting = ["ppmi", "count"]\n{EVALUATE_TABLE}'
    table = run_sweep(recipe)
    computed_once = [
        "tokens",
        "selection",
        "vocabulary",
        "counts",
        "pair_counts",
        "arc_counts",
        "syntax",
        "events",
        "postings",
    ]
    expected = dict.fromkeys(computed_once, 1) | {"tensor": 2, "pair_tensor": 2}
    assert Counter(calls) == expected | {"factors": 6, "roles": 6, "score": 6}
    output_directory = tmp_path / "out"
    pd.testing.assert_frame_equal(pd.read_parquet(output_directory / "sweeps/grid.parquet"), table)
    assert len(pd.read_csv(output_directory / "sweeps/grid.csv")) == len(table) == 12
    assert len((output_directory / "sweeps/grid.md").read_text().splitlines()) == 2 + 6
    assert not find_unused_files(Store.from_location(output_directory))

    first_row = table.iloc[0]
    model = dtsm_dask.load(output_directory / first_row["model"])
    assert (model.settings["rank"], model.settings["weighting"]) == (2, "ppmi")
    assert (
        dtsm_dask.evaluate(model, "word-similarity", tmp_path / "pairs.csv").score
        == first_row.score
    )

    with pytest.raises(DtsmError, match=r"There is no .*absent\.json"):
        dtsm_dask.load(output_directory / "models/absent.json")

    calls.clear()
    pd.testing.assert_frame_equal(run_sweep(recipe), table)
    assert calls == []


def test_sweep_rescores_changed_gold_file(run_sweep, tmp_path):
    initial_table = run_sweep(f"{EVALUATE_TABLE}keep = false")
    (tmp_path / "pairs.csv").write_text(PAIRS + "dog,yak,5\n")
    assert (
        initial_table["coverage"][0],
        run_sweep(f"{EVALUATE_TABLE}keep = false")["coverage"][0],
    ) == (1, 0.8)


def test_sweep_ignores_more_complete_model_in_directory(run_sweep, tmp_path):
    run_sweep(EVALUATE_TABLE)
    table = run_sweep(
        f'until = "tokens"\n[grid]\nstop_words = ["none", "thesis"]\n{EVALUATE_TABLE}'
    )
    models = [dtsm_dask.load(tmp_path / "out" / path) for path in table["model"]]
    assert [model.settings["stop_words"] for model in models] == ["none", "thesis"]
    assert table["score"].isna().all()
    assert table["notes"].str.contains("stopped before").all()


def test_sweep_expands_grid_unions_and_skips_missing_files(run_sweep, capsys):
    grids = '[[grid]]\nrank = 2\n[[grid]]\nmethod = "none"\n'
    missing_set = EVALUATE_TABLE.replace("pairs", "absent")
    sets = f'{EVALUATE_TABLE}measure = ["pearson", "spearman"]\n{missing_set}'
    table = run_sweep(grids + sets).query("is_main")
    assert table["method"].tolist() == ["ntf-pairs", "ntf-pairs", "none", "none"]
    assert table["rank"].tolist() == [2, 2, pd.NA, pd.NA]
    assert "absent.csv. Its scores are skipped." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (f"[grid]\nrank = [2, 0]\n{EVALUATE_TABLE}", "rank = 0"),
        (
            f"[grid]\nstop_words = ['none', 'absent.txt']\n{EVALUATE_TABLE}",
            "cannot read the word list",
        ),
        (f"[grid]\nranks = [2]\n{EVALUATE_TABLE}", "Did you mean 'rank'"),
        (f"[grid]\nrank = []\n{EVALUATE_TABLE}", "must list the values"),
        ("[grid]\nrank = [2]\n", r"needs an \[\[evaluate\]\] table"),
        (f"{EVALUATE_TABLE}composse = 'add'", "Did you mean 'compose'"),
        (f"{EVALUATE_TABLE}compose = 'sum'", "compose = 'sum': should be one of"),
        (f"{EVALUATE_TABLE}per_item = {{ rnak = 2 }}", "Did you mean 'rank'"),
        (EVALUATE_TABLE.replace("pairs", "absent"), "None of the gold files"),
    ],
)
def test_sweep_validates_recipe_before_building(run_sweep, tmp_path, recipe, message):
    with pytest.raises(DtsmError, match=message):
        run_sweep(recipe)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "directory",
    sorted({path.parent for path in Path(__file__).parents[2].glob("pipelines/sweeps/**/*.toml")}),
    ids=lambda path: path.name,
)
def test_bundled_sweep_recipes_are_valid(directory, tmp_path):
    with pytest.raises(DtsmError, match="None of the gold files"):
        dtsm_dask.sweep("corpus", tmp_path, config=directory, data=tmp_path, progress=False)


def test_evaluate_setting_keeps_words_and_phrases(build, tmp_path):
    (gold := tmp_path / "phrases.csv").write_text("the dog chase,cat bite,7\n")
    (tmp_path / "pairs.csv").write_text(PAIRS)
    phrases = EVALUATE_TABLE.replace("word", "phrase").replace("pairs", "phrases")
    (recipe := tmp_path / "a.toml").write_text(
        f"targets = 2\ncontexts = 2\n{EVALUATE_TABLE}{phrases}"
    )
    sentences = [["the", *sentence] for sentence in generate_topical_sentences(200)]
    model = build(sentences, config=recipe, term="word", method="none")
    assert {"boat", "cake", "cat_bite"} <= set(model.words)
    assert "the" not in model
    assert "kept this set's words" in dtsm_dask.evaluate(model, "phrase-similarity", gold).notes[0]


def test_sweep_continues_after_empty_tensor(run_sweep, tmp_path):
    table = run_sweep(f"rank = 2\n[grid]\nmin_count = [1000, 1]\n{EVALUATE_TABLE}")
    empty_row, built_row = (row for _, row in table[table["is_main"]].iterrows())
    assert pd.isna(empty_row["score"])
    assert "occurs 1000 times" in empty_row["notes"]
    assert (built_row["min_count"], built_row["coverage"]) == (1, 1)
    with pytest.raises(DtsmError, match="no score"):
        dtsm_dask.sweep_results(tmp_path / "out").items(empty_row)
    with pytest.raises(DtsmError, match=r"No point has a model.*1000 times"):
        run_sweep(f"min_count = 1000\n{EVALUATE_TABLE}")

from pathlib import Path
from typing import get_args

import pytest

from dtsm_dask.config.methods import METHODS
from dtsm_dask.config.recipes import create_settings
from dtsm_dask.config.settings import MethodName, Settings
from dtsm_dask.contexts import SPACES
from dtsm_dask.corpus.formats import READERS
from dtsm_dask.errors import SettingsError
from dtsm_dask.weighting import WEIGHTINGS

ROOT = Path(__file__).parents[2]


def test_create_settings_applies_overrides_and_resolves_paths(tmp_path):
    (recipe := tmp_path / "a.toml").write_text('\ufeffwindow = 5\nrank = 9\nkeep_words = "k.txt"\n')
    settings = create_settings(recipe, {"rank": "7", "memory_limit": "2GB"})
    assert (settings.window, settings.rank, settings.memory_limit) == (5, 7, 2 * 10**9)
    assert settings.keep_words == str(tmp_path / "k.txt")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"windw": 2}, "Unknown setting 'windw'. Did you mean 'window'"),
        ({"window": 0}, "window = 0: should be greater than or equal to 1"),
        ({"window": 1001}, "less than or equal to 1000"),
        ({"rank": 4097}, "less than or equal to 4096"),
        ({"targets": 10**7 + 1}, "less than or equal to 10000000"),
        ({"window": True}, "should be a number"),
        ({"rank": "many"}, "rank = 'many': should be a valid integer"),
        ({"tol": "nan"}, "finite"),
        ({"term": "lemmas"}, "should be 'lemma', "),
        ({"columns": "pos,lemma"}, "should include word"),
        ({"context_band": "50-5"}, "such as 5-50"),
        ({"context_pos": "nuon"}, "should be some of"),
        ({"keep_words": [1]}, "a file, or a list of words"),
        ({"method": "tucker", "rank": 1000}, "core would be too large"),
        ({"method": "svd"}, "svd needs a two-way space"),
        ({"space": "hal", "method": "tucker"}, "tucker needs a three-way space"),
        ({"svd_exponent": 0.5}, "`svd_exponent` is for method = svd only"),
        ({"context_rank": 2}, "`context_rank` is for method = tucker only"),
        ({"encoding": "klingon"}, "should be an encoding"),
        ({"language": "../x"}, "should be a language code"),
    ],
)
def test_create_settings_explains_invalid_value(overrides, message):
    with pytest.raises(SettingsError, match=message):
        create_settings(None, overrides)


def test_create_settings_reports_invalid_toml_line(tmp_path):
    (recipe := tmp_path / "a.toml").write_text("window = 2\nterm = lemma\n")
    with pytest.raises(SettingsError, match=r"a\.toml.*line 2.*'term = lemma'"):
        create_settings(recipe, {})


@pytest.mark.parametrize(
    "recipe", sorted(ROOT.glob("pipelines/*.toml")), ids=lambda path: path.name
)
def test_bundled_recipes_are_valid(recipe):
    assert create_settings(recipe, {}) != Settings()


def test_setting_choices_match_registries():
    choices = {name: set(get_args(f.annotation)) for name, f in Settings.model_fields.items()}
    assert choices["format"] == {"auto", "parquet", *READERS}
    assert choices["space"] == {*SPACES}
    assert choices["weighting"] == {*WEIGHTINGS}
    assert {*get_args(MethodName)} == {*METHODS}


def test_stored_settings_omit_list_location():
    stored_settings = Settings(
        keep_words="https://me:secret@host/lists/a.txt?key=secret"
    ).to_stored_settings()
    assert stored_settings["keep_words"] == "a.txt"


def test_manual_documents_every_setting():
    manual = (ROOT / "docs/settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"| `{name}` |" not in manual] == []

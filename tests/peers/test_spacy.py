"""Build with spaCy's real English and German models. `make test-peers` installs them."""

import importlib.util
from pathlib import Path

import pytest

from dtsm_dask.errors import SettingsError
from dtsm_dask.syntax import spacy_parser
from tests.pipeline.event_support import read_events
from tests.support import collect_entries

ENGLISH = {"parser": "spacy:en_core_web_sm", "rank": 2, "max_iter": 2}


def test_spacy_finds_english_events(build, tmp_path):
    text = (
        "The cat was chased by the big dog. She gave him a book.\n"
        "The farmer who sold the horse bought a house in the village.\n"
    )
    build(text, tmp_path, **ENGLISH)
    assert read_events(tmp_path) == {
        ("dog", "chase", "cat"): 1,
        ("PERSON", "give", "book"): 1,
        ("farmer", "sell", "horse"): 1,
        ("farmer", "buy", "house"): 1,
    }
    links = collect_entries(build(text, space="dm", until="counts", **ENGLISH).counts)
    assert links["in", "village", "buy"] == links["nmod", "big", "dog"] == 1


def test_spacy_finds_german_events(build, tmp_path):
    text = (
        "Die Katze wurde von dem Hund gejagt. Der alte Hund hat die Katze im Garten gejagt.\n"
        "Der Mann, der Bücher liest, kauft ein Haus. Wir sehen das Kind, das im Garten spielt.\n"
    )
    build(text, tmp_path, **ENGLISH | {"parser": "spacy:de_core_news_sm", "language": "de"})
    assert read_events(tmp_path) == {
        ("hund", "jagen", "katze"): 2,
        ("mann", "lesen", "buch"): 1,
        ("mann", "kaufen", "haus"): 1,
        ("PERSON", "sehen", "kind"): 1,
        ("kind", "spielen", None): 1,
    }


def test_spacy_parses_long_sentence_in_segments(build, tmp_path, monkeypatch):
    monkeypatch.setattr(spacy_parser, "_MAX_SEGMENT_LENGTH", 6)
    text = "The dog chased the cat . The farmer sold the horse ."
    build([text.split()], tmp_path, **ENGLISH)
    assert read_events(tmp_path).keys() == {("dog", "chase", "cat"), ("farmer", "sell", "horse")}


def test_spacy_loads_model_directory(build, tmp_path):
    package_directory = Path(importlib.util.find_spec("en_core_web_sm").origin).parent
    (directory,) = package_directory.glob("en_core_web_sm-*")
    text = "The dog chased the cat. The farmer sold the horse.\n"
    model = build(text, tmp_path, **ENGLISH | {"parser": f"spacy:{directory}"})
    assert ("dog", "chase", "cat") in read_events(tmp_path)
    assert model.settings["parser"] == f"spacy:{directory.name}"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("en_missing_model", "python -m spacy download en_missing_model"),
        ("json", "no such spaCy model"),
        ("de_core_news_sm", "is for language = de, but `language` is en"),
    ],
)
def test_spacy_rejects_unusable_model(build, model, message):
    with pytest.raises(SettingsError, match=message):
        build("Dogs chase cats.\n", parser=f"spacy:{model}")

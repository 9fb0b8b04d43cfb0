"""Senses that were planted in a synthetic corpus."""

import numpy as np
import pytest

import dtsm_dask
from dtsm_dask.errors import QueryError, UnknownWordError
from tests.planted_senses import create_usage, list_topic_words


def get_topics(words):
    return [word[:-1] for word in words]


@pytest.mark.parametrize(
    ("word", "expected_shares"),
    [
        ("bank", {"money": 0.7, "river": 0.3}),
        ("pitch", {"music": 0.5, "sport": 0.3, "space": 0.2}),
        ("bread", {"food": 1}),
    ],
)
def test_get_senses_recovers_planted_senses(planted_model, word, expected_shares):
    senses = planted_model.get_senses(word)
    assert get_topics(senses["sense"]) == list(expected_shares)
    np.testing.assert_allclose(senses["probability"], [*expected_shares.values()], atol=0.06)
    assert senses["probability"].sum() == pytest.approx(1)
    for sense in senses.itertuples():
        topic_words = set(list_topic_words(sense.sense[:-1]))
        assert sense.words[0] == sense.sense
        assert set(sense.words) <= topic_words
        assert len(sense.examples) == 3
        for example in sense.examples:
            assert f"<b>{word}</b>" in example
            assert len(topic_words.intersection(example.split())) >= 3
            assert planted_model.predict_sense(example) == sense.sense
        assert sense.frames
        for frame in sense.frames:
            assert topic_words.intersection(frame)
            assert len(planted_model.get_concordance(word, frame=frame))


def test_get_senses_returns_independent_lists(planted_model):
    planted_model.get_senses("bank")["words"][0].clear()
    assert planted_model.get_senses("bank")["words"][0]


def test_bundle_has_same_senses_without_corpus(planted_model, tmp_path):
    planted_model.export("bundle", tmp_path / "model.zip")
    senses = dtsm_dask.load(tmp_path / "model.zip").get_senses("bank")
    assert senses["words"].tolist() == planted_model.get_senses("bank")["words"].tolist()
    assert senses["examples"].tolist() == senses["frames"].tolist() == [[], []]
    assert senses["probability"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "settings",
    [{"method": "cp"}, {"space": "window", "method": "nmf"}],
    ids=lambda settings: settings["method"],
)
def test_other_methods_recover_planted_senses(build_planted_model, settings):
    model = build_planted_model(rank=12, **settings)
    senses = model.get_senses("bank")
    assert get_topics(senses["sense"]) == ["money", "river"]
    assert bool(senses["frames"][0]) == ("space" not in settings)
    assert model.predict_sense(create_usage("bank", "river")) == senses["sense"][1]


def test_senses_require_factors(build_planted_model):
    with pytest.raises(QueryError, match=r"need word vectors.*method = none"):
        build_planted_model(method="none").get_senses("bank")


def test_predict_sense_ignores_unknown_context_words(planted_model):
    money, river = planted_model.get_senses("bank")["sense"]
    assert planted_model.predict_sense("xyzzy rivera, 12 <B> Bank </B>! riverb") == river
    assert planted_model.predict_sense("xyzzy <b>bank</b>") == money


def test_queries_reject_unknown_marked_word(planted_model):
    with pytest.raises(UnknownWordError, match="xyzzy"):
        planted_model.get_senses("xyzzy")
    with pytest.raises(UnknownWordError, match="xyzzy"):
        planted_model.get_substitutes("rivera <b>xyzzy</b>")


def test_compare_usages_follows_senses(planted_model):
    compare, river_bank = planted_model.compare_usages, create_usage("bank", "river")
    money_bank, river_word = create_usage("bank", "money"), create_usage("rivera", "river", 4)
    assert compare(river_bank, river_bank) == pytest.approx(1)
    assert compare("<b>bank</b>", "<b>bank</b>") == pytest.approx(1)
    assert compare(river_bank, money_bank) == pytest.approx(compare(money_bank, river_bank))
    assert compare(river_bank, create_usage("bank", "river", 4)) > compare(river_bank, money_bank)
    assert compare(river_bank, river_word) > compare(money_bank, river_word) + 0.2


@pytest.mark.parametrize("topic", ["river", "money"])
def test_get_substitutes_follows_sense(planted_model, topic):
    usage = create_usage("bank", topic)
    words, scores = zip(*planted_model.get_substitutes(usage, 5), strict=True)
    assert get_topics(words) == [topic] * 5
    assert set(words).isdisjoint(usage.split())
    assert list(scores) == sorted(scores, reverse=True)
    ranking = planted_model.get_substitutes(usage, candidates=["fooda", words[0].upper()])
    assert ranking[0] == (words[0].upper(), pytest.approx(scores[0]))
    assert planted_model.get_substitutes(usage, candidates=[]) == []
    with pytest.raises(QueryError, match="1 or more"):
        planted_model.get_substitutes(usage, 0)

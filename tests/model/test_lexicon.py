import pytest


def test_lexicon_normalises_query_words(thesis_model):
    assert "Balls" in thesis_model
    assert "dog" not in thesis_model
    assert 5 not in thesis_model
    assert thesis_model.similarity(
        "Kicked the 2 balls.", "kick ball", compose="add"
    ) == pytest.approx(1)


def test_term_prefers_frequent_lemma(build):
    def create_sentence(form, lemma):
        return ["big", (form, None, lemma), "bark"]

    corpus = [create_sentence("dogs", "dog")] * 20 + [create_sentence("Dogs", "Dogs")]
    corpus += [create_sentence("left", "leave")] * 5 + [create_sentence("left", "left")]
    model = build(corpus, until="counts")
    assert [model.term(word) for word in ("Dogs", "dogs", "=dogs", "left")] == [
        "dog",
        "dog",
        "dogs",
        "left",
    ]
    assert [model.term(word) for word in model.words] == model.words


def test_term_distinguishes_word_from_stem(build):
    model = build([["professional", "profession", "dog's", "bone"]], term="stem", until="counts")
    assert (model.term("profession"), model.term("professional")) == ("profess", "profession")
    assert [model.term(word) for word in model.words] == model.words


def test_lexicon_splits_clitics(build):
    model = build(
        "Big dog's bone fell.\nBig dog fell.\n", term="word", weighting="count", method="none"
    )
    assert model.similarity("dog's bone", "dog bone", compose="add") == pytest.approx(1)

import pytest

from dtsm_dask.language.lemmatiser import can_lemmatise, lemmatise_forms
from dtsm_dask.syntax.parsers import RuleParser
from tests.support import read_tables


@pytest.mark.parametrize(("language", "expected"), [("en", True), ("de", True), ("xx", False)])
def test_can_lemmatise_checks_simplemma_languages(language, expected):
    """Fails if simplemma moves ``SUPPORTED_LANGUAGES``, which is not in its public API."""
    assert can_lemmatise(language) is expected


@pytest.mark.parametrize(
    "pairs",
    [
        "Dogs:dog mice:mouse was:be oarsmen:oarsman criteria:criterion Taoists:taoist",
        "playing:play thanked:thank cancelled:cancel lenses:lens parsing:parse fantasies:fantasy",
        "singing:sing singed:singe worse:bad gone:go leaves:leaf",
        "sea-horses:seahorse co-operated:cooperate light-years:light-year re-signed:re-sign",
    ],
)
def test_lemmatise_forms_finds_english_lemmas(pairs):
    forms, expected = zip(*(pair.split(":") for pair in pairs.split()), strict=True)
    assert tuple(map(str.lower, lemmatise_forms(forms, "en"))) == expected


@pytest.mark.parametrize(
    "words",
    [
        "Intel-based well-known long-term Coca-Cola per-capita",
        "unmarried uncredited landlocked upbringing torus weed",
        "LF SAT VW AIDS km cf Galen Reed",
        "capita opera seventh negatively slang Zzyzx 1990 ? \xad",
    ],
)
def test_lemmatise_forms_invents_no_english_lemma(words):
    assert " ".join(lemmatise_forms(words.split(), "en")).lower() == words.lower()


def test_lemmatise_forms_keeps_function_word_with_homograph():
    assert lemmatise_forms(["Waren", "waren", "meine"], "de") == ["Ware", "sein", "mein"]


def test_parser_lemmatises_by_corpus_tag(tmp_path):
    rows = ["She PRP", "leaves VBZ", "the DT", "saw NN", "on IN", "leaves NNS"]
    (path := tmp_path / "a.vrt").write_text("".join(f"{row}\n" for row in rows).replace(" ", "\t"))
    table = RuleParser().parse_table(*read_tables(path, format="vertical", columns="word,pos"))
    lemmas = table.types["lemma"].take(table.tokens["type"]).to_pylist()
    assert lemmas[1:] == ["leave", "the", "saw", "on", "leaf"]

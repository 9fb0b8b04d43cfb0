import pytest

from dtsm_dask.corpus.parsing import wikitext as wikitext_module
from dtsm_dask.corpus.parsing.wikitext import extract_prose


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("'''Dogs''' chase [[cat]]s and [[House mouse|mice]]", "Dogs chase cats and mice"),
        ("{{Infobox|a={{b|[[c]]}}\n|d=e}}Dogs{{snd}}cats{{{1|x}}}", "Dogs cats"),
        ("Dogs<ref name=a/> bark<ref name='b'>{{cite|x}} <i>y</i></ref><!-- z -->", "Dogs bark"),
        ("== See also ==\nDogs __NOTOC__", "Dogs"),
        ("{| class=x\n! a\n|-\n| b || {{c}}\n|}\nDogs", "Dogs"),
        ("Dogs\n{| class=x\n| unclosed\n! table", "Dogs"),
        ("[[File:a.x|thumb|A [[b]] c]][[Bild:a.JPG|mini]][[de:Hund]]Dogs", "Dogs"),
        ("[[Star Trek: Voyager]] [[wikt:dog|dogs]]", "Star Trek: Voyager dogs"),
        ("[https://example.org A site] [https://example.org] https://example.org/a", "A site"),
        ("caf&eacute;&nbsp;&#228;&#xE4;", "café ää"),
        (
            "<span style='a'>Dogs</span><math>x^2</math><br/>bark <nowiki>[[</nowiki>",
            "Dogs bark [[",
        ),
    ],
)
def test_extract_prose_removes_markup(wikitext, expected):
    assert " ".join(extract_prose(wikitext, {"file"}).split()) == expected


def test_extract_prose_works_without_c_extension(monkeypatch):
    monkeypatch.setattr(wikitext_module, "CTokenizer", None)
    assert extract_prose("[[a|Dogs]] bark{{b}}", ()) == "Dogs bark"

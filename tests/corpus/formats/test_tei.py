import re

import pytest

from dtsm_dask.corpus.formats import tei
from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences

HEADER = "<teiHeader><fileDesc><p>No text here</p></fileDesc></teiHeader>"


def format_document(body, header=HEADER):
    return (
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:id="a">{header}'
        f'<text type="novel"><body>{body}</body></text></TEI>'
    )


def mark_words(body):
    return re.sub(r"(<[^>]*>)|\w+", lambda match: match[1] or f"<w>{match[0]}</w>", body)


@pytest.fixture
def corpus_writer(tmp_path):
    def write_corpus(text):
        (path := tmp_path / "a.xml").write_text(text, "utf-8")
        return path

    return write_corpus


@pytest.mark.parametrize("convert", [str, mark_words], ids=["untagged", "tagged"])
@pytest.mark.parametrize(
    "markup",
    [
        "<choice><sic>dgo</sic><corr>dog</corr></choice>",
        "<choice><reg>dog</reg> <orig>d og</orig></choice>",
        "<choice><sic>dog</sic><corr/></choice>",
        "<choice><unclear>dog</unclear><unclear>log</unclear></choice>",
        "<sic>dog</sic>",
        "<app><rdg>log</rdg><lem>dog</lem><rdg>fog</rdg></app>",
        "<app><rdg>dog</rdg><rdg>fog</rdg></app>",
        "<app><lem/><rdg>big</rdg></app>dog",
        "<app><rdgGrp><rdg>x</rdg></rdgGrp><lem><app><lem>dog</lem><rdg>y</rdg></app></lem></app>",
        "<subst><del>cat</del><add>dog</add></subst>",
        "dog<note><p>An aside<note>more</note></p><p>on it</p></note><note/>",
        "<pb/><fw type='header'>Chapter one</fw><hi>dog</hi>",
        "<figure><head>Map</head></figure>dog<fs><f>subst</f></fs><bibl>Od</bibl>",
        "<stage>aside</stage><seg>dog</seg>",
    ],
)
def test_tei_selects_one_reading(corpus_writer, convert, markup):
    path = corpus_writer(format_document(convert(f"<p>a {markup} ran</p>" * 2)))
    for block_bytes in (10, 10**6):
        assert read_sentences(path, block_bytes=block_bytes) == [["a", "dog", "ran"]] * 2


@pytest.mark.parametrize("convert", [str, mark_words], ids=["untagged", "tagged"])
def test_tei_ends_sentences_at_block_elements(corpus_writer, convert):
    body = "<sp><speaker>Ann</speaker><l>a b</l><l>c</l></sp><sp>d</sp><ab>e</ab><ab>f<gap/>g</ab>"
    path = corpus_writer(format_document(convert(body)))
    assert read_sentences(path) == [["a", "b"], ["c"], ["d"], ["e"], ["f"], ["g"]]


@pytest.mark.parametrize("convert", [str, mark_words], ids=["untagged", "tagged"])
def test_tei_corpus_has_one_document_per_text(corpus_writer, convert):
    document = format_document(convert("<p>a b</p><p>c d</p>"))
    path = corpus_writer(
        f"<teiCorpus>{HEADER}{document}{document.replace('"a"', '"b"')}</teiCorpus>"
    )
    documents = read_documents(path, block_bytes=10)
    assert [(start, row["id"], row["type"]) for start, row in documents] == [
        (0, "a", "novel"),
        (2, "b", "novel"),
    ]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("<w><choice><orig>dogge</orig> <reg>dog</reg></choice></w>", ["dog"]),
        ('<w>d<lb break="no"/>\n  og</w>', ["dog"]),
        ("<w>d<del>i</del><add>o</add>g</w>", ["dog"]),
        ("<w>du<w norm='de'/><w norm='le'/></w>", ["de", "le"]),
        ("<w><w>ca</w><w>n't</w></w>", ["ca", "n't"]),
        ("<w lemma='hotdog'><w>hot</w><w>dogs</w></w>", ["hotdogs"]),
    ],
)
def test_tei_reads_word_content(corpus_writer, word, expected):
    assert read_sentences(corpus_writer(format_document(f"<s>{word}</s>"))) == [expected]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("msd='UPosTag=NOUN|Number=Plur'", (None, "NOUN")),
        ("ana='mte:Ncmpn' msd='UposTag=NOUN'", ("Ncmpn", "NOUN")),
        ("msd='Ncmpn'", ("Ncmpn", None)),
        ("pos='NOUN' msd='Number=Plur'", ("NOUN", None)),
    ],
)
def test_tei_reads_tags_and_fills_missing_lemma(corpus_writer, attributes, expected):
    path = corpus_writer(format_document(f"<s><w {attributes}>dogs</w></s>"))
    assert read_sentences(path, "lemma tag pos") == [[("dog", *expected)]]


def test_tei_detects_words_after_long_header(corpus_writer):
    header = f"<teiHeader>{'<person>A name</person>' * 4000}</teiHeader>"
    path = corpus_writer(format_document("<s><w lemma='x'>dogs</w></s>", header))
    assert read_sentences(path, "lemma") == [["x"]]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>With <w>one</w> marked word in a text</p>", ["With one marked word in a text"]),
        ("<p><hi>D</hi>ogs\n   bark. Cats<lb/>purr</p>", ["Dogs bark .", "Cats purr"]),
        ('<p>bar-\n<lb break="no"/>ley and oa¬<lb/>\nts</p>', ["barley and oats"]),
        ("<u><seg>Dogs bark</seg><seg>Cats purr</seg></u>", ["Dogs bark", "Cats purr"]),
        ("<p>caf&eacute; &amp; b&#228;r<!-- no --></p>", ["café & bär"]),
        ("", []),
    ],
)
def test_untagged_tei_extracts_text(corpus_writer, monkeypatch, body, expected):
    monkeypatch.setattr(tei, "_CHUNK_BYTES", 3)
    sentences = read_sentences(corpus_writer(format_document(body)), block_bytes=10)
    assert list(map(" ".join, sentences)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_document("\n<p>a</l>"), "malformed XML.*line 2"),
        (format_document("<p>a</p>")[:-9], "malformed XML"),
        ('<!DOCTYPE TEI SYSTEM "a.dtd">' + format_document("<p>&own;</p>"), "'own' not defined"),
    ],
)
def test_untagged_tei_rejects_invalid_xml(corpus_writer, text, message):
    with pytest.raises(CorpusError, match=message):
        read_sentences(corpus_writer(text))


def test_untagged_tei_does_not_load_external_entity(corpus_writer, tmp_path):
    (other_path := tmp_path / "other.txt").write_text("other")
    declaration = f'<!DOCTYPE TEI [<!ENTITY own SYSTEM "{other_path.as_uri()}">]>'
    with pytest.raises(CorpusError, match="'own' not defined"):
        read_sentences(corpus_writer(declaration + format_document("<p>&own;</p>")))


def test_vertical_text_in_tei_elements_stays_vertical(corpus_writer):
    path = corpus_writer(
        "<TEI>\n<text>\n<s>\nDogs\tNNS\tdog\nbark\tVBP\tbark\n</s>\n</text>\n</TEI>\n"
    )
    assert read_sentences(path, "tag") == [["NNS", "VBP"]]

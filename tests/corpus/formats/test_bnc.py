import random
from xml.sax.saxutils import escape, quoteattr

import nltk.data
import pytest
from nltk.corpus.reader.bnc import BNCCorpusReader

from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences

HEADER = "<teiHeader><fileDesc><titleStmt><title>No text</title></titleStmt></fileDesc></teiHeader>"
WORDS = [
    ("Dogs", "dog", "NN2", "SUBST"),
    ("barked", "bark", "VVD-VVN", "VERB"),
    ("José", "José", "NP0", "SUBST"),
    ("R&D", "r&d", "NN1", "SUBST"),
    ("a>b", "a>b", "UNC", "UNC"),
    ("n't", "not", "XX0", "ADV"),
]


def format_word(form, lemma=None, tag="NN1", pos="SUBST"):
    return f'<w c5="{tag}" hw={quoteattr(lemma or form)} pos="{pos}">{escape(form)} </w>'


WORD_A, WORD_B, WORD_C, WORD_X = map(format_word, "abcx")


def format_document(body, element_name="wtext"):
    text_element = f'<{element_name} type="NEWS">\n{body}</{element_name}>'
    return f'<bncDoc xml:id="ZZZ">{HEADER}\n{text_element}</bncDoc>\n'


def generate_document(rng):
    def generate_element(depth):
        if depth < 2 and rng.random() < 0.2:
            name = rng.choice(["mw", "hi", "corr", "trunc"])
            return f"<{name}>{generate_element(depth + 1)}{generate_element(depth + 1)}</{name}>"
        return '<c c5="PUN">, </c>' if rng.random() < 0.1 else format_word(*rng.choice(WORDS))

    sentences = ("".join(generate_element(0) for _ in range(rng.randint(1, 8))) for _ in range(20))
    body = "\n".join(f'<s n="{i}_1">{words}</s>' for i, words in enumerate(sentences))
    return format_document(f"<div><p>{body}</p></div>")


@pytest.mark.parametrize("block_bytes", [100, 5000, 10**6])
def test_bnc_matches_nltk(tmp_path, block_bytes, monkeypatch):
    rng = random.Random(block_bytes)
    for name in "ABC":
        (tmp_path / f"{name}.xml").write_text(generate_document(rng), "utf-8")
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    reference = BNCCorpusReader(str(tmp_path), r".*\.xml", lazy=False)
    actual = read_sentences(tmp_path, "form lemma tag", block_bytes=block_bytes)
    assert len(actual) == 60
    tagged_forms = [[(form, tag) for form, _, tag in sentence] for sentence in actual]
    assert tagged_forms == list(reference.tagged_sents(c5=True))
    lemmas = [[lemma or form for form, lemma, _ in sentence] for sentence in actual]
    assert lemmas == list(reference.sents(stem=True))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"<s>{WORD_A}<gap desc='x'/>{WORD_B}<unclear/>{WORD_C}</s>", [["a"], ["b"], ["c"]]),
        (f"<s>{WORD_A}<pause dur='3'/><w hw=''/>{WORD_B}</s><s/>", [["a", "", "b"]]),
        (f"<s>{WORD_A}<!-- {WORD_X}</s> -->{WORD_B}</s>", [["a", "b"]]),
        ("<s><w hw='x>y'><hi>D</hi>og<![CDATA[<s]]></w><w>&#233;</w></s>", [["Dog<s", "é"]]),
        (f"<s>\n{WORD_A}\n{WORD_B}\n</s>", [["a", "b"]]),
        ("\n<s>\n<w hw='a'>\n a\n</w>\n</s>\n", [["a"]]),
        (f"<s>{WORD_A}<?note {WORD_X}</s> ?>{WORD_B}</s>", [["a", "b"]]),
        (f"<s>{WORD_A}<!--tei:w>B</tei:w>--><![CDATA[a:c d]]>{WORD_B}</s>", [["a", "b"]]),
        ("<s><w>as a:b <![CDATA[ c:d>]]></w></s>", [["as a:b  c:d>"]]),
        ("<s><w>a<![CDATA[</w></s>&e;]]></w></s>", [["a</w></s>&e;"]]),
        (f"<s><corr sic='x'/><trunc>{WORD_A}</trunc><w hw=' '> </w><c/></s>", [["a", "", ""]]),
        (f"<s><w>{'<hi>' * 250}a{'</hi>' * 250}</w></s>", [["a"]]),
        (f"{'<div>' * 3000}<s>{WORD_A}</s>{'</div>' * 3000}", [["a"]]),
    ],
    ids=lambda value: str(value)[:40],
)
@pytest.mark.parametrize("block_bytes", [10, 10**6])
def test_bnc_parses_xml_edge_cases(tmp_path, body, expected, block_bytes):
    (path := tmp_path / "A.xml").write_text(format_document(body))
    assert read_sentences(path, block_bytes=block_bytes) == expected


def test_bnc_counts_notes(tmp_path):
    body = f"<s>{WORD_A}</s><note><s>{WORD_B}</s></note>"
    (path := tmp_path / "A.xml").write_text(format_document(body))
    assert read_sentences(path) == [["a"], ["b"]]


def test_bnc_sets_document_attributes(tmp_path):
    (tmp_path / "A.xml").write_text(format_document(f"<s>{WORD_A}</s>"))
    (tmp_path / "B.xml").write_text(format_document(f"<u><s>{WORD_B}</s></u>", "stext"))
    attributes = {"id": "ZZZ", "mode": "written", "type": "NEWS"}
    assert read_documents(tmp_path) == [(0, attributes), (1, attributes | {"mode": "spoken"})]


def test_bnc_reads_spoken_bnc2014(tmp_path):
    word = '<w pos="NN2" lemma="dog" class="SUBST">dogs</w>\n'
    (path := tmp_path / "S.xml").write_text(f"<text>\n<u>\n{word}</u>\n<u>\n{word}</u>\n</text>")
    assert read_sentences(path, "form lemma tag pos") == [[("dogs", "dog", "NN2", "SUBST")]] * 2


def test_bnc_reads_namespaced_tei(tmp_path):
    body = '<t:s><t:w xml:id="a" t:lemma="dog">dogs</t:w><t:pc lemma="." é:lemma="1">.</t:pc></t:s>'
    (path := tmp_path / "T.xml").write_text(
        f'<t:TEI xmlns:t="urn:x" xmlns:é="urn:y"><t:text>{body}</t:text></t:TEI>', "utf-8"
    )
    assert read_sentences(path, "form lemma") == [[("dogs", "dog"), (".", ".")]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_document(f"<s>{WORD_A}</p>"), "malformed XML.*line 3"),
        (format_document(f"<s>\n<w>a{WORD_B}</s>"), "mismatch: w line 4"),
        (format_document(f"<s>{WORD_A}</s>")[:-12], "malformed XML.*line 3"),
        ('<!DOCTYPE a [<!ENTITY e "<w>x</w>">]>' + format_document(""), "line 1.*never expanded"),
        (
            '<!DOCTYPE a SYSTEM "none.dtd">' + format_document("<s>&e;</s>"),
            "line 3: .*never expanded",
        ),
        (format_document(f"<s><w>{'<hi>' * 300}{'</hi>' * 300}</w></s>"), "line 3: .*depth"),
    ],
    ids=lambda value: value[-40:],
)
def test_bnc_reports_line_of_invalid_xml(tmp_path, text, message):
    (path := tmp_path / "A.xml").write_text(text)
    with pytest.raises(CorpusError, match=f"A.xml.*{message}"):
        read_sentences(path)


def test_bnc_ignores_external_dtd(tmp_path):
    (dtd_path := tmp_path / "invalid.dtd").write_text("<!not a DTD")
    text = f'<!DOCTYPE bncDoc SYSTEM "{dtd_path.as_uri()}">' + format_document(f"<s>{WORD_A}</s>")
    (path := tmp_path / "A.xml").write_text(text)
    assert read_sentences(path) == [["a"]]


def test_bnc_honours_declared_encoding(tmp_path):
    text = '<?xml version="1.0" encoding="ISO-8859-1"?>' + format_document(
        f"<s>{format_word('é')}</s>"
    )
    (path := tmp_path / "A.xml").write_text(text, "latin-1")
    assert read_sentences(path) == [["é"]]
    path.write_text(text.partition("?>")[2], "latin-1")
    with pytest.raises(CorpusError, match=r"encoding_errors.*--encoding cp1252"):
        read_sentences(path)


def test_bnc_documents_are_independent_of_block_size(tmp_path):
    text = format_document(f"<s/><s></s><s>{WORD_A}</s>").replace(HEADER, "<p>Header</p>")
    (path := tmp_path / "A.xml").write_text(text)
    assert read_documents(path, block_bytes=10) == read_documents(path)


@pytest.mark.parametrize("body", ["<s><w>x</w></p>", "<s><w>AT&T</w></s>"])
def test_bnc_error_propagates_from_worker(build, tmp_path, body):
    (path := tmp_path / "a.xml").write_text(format_document(body))
    with pytest.raises(CorpusError, match=r"a\.xml.*Fix the file"):
        build(path)

import pytest

from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences

SPACE_SEPARATED_TEXT = """\
# newdoc id = first
# meta::genre = news
# text = Dogs don't.
1 Dogs dog NOUN NNS _ 2 nsubj _ _
2-3 don't _ _ _ _ _ _ _ _
2 do do AUX VBP _ 0 root _ _
3 n't not PART RB _ 2 advmod _ _
3.1 bark bark VERB VB _ _ _ _ _

# newdoc
1 # _ SYM _ _ 0 root _ _
"""
CONLLU_TEXT = "".join(
    line if line.startswith("#") else line.replace(" ", "\t")
    for line in SPACE_SEPARATED_TEXT.splitlines(keepends=True)
)


@pytest.mark.parametrize("block_bytes", [20, 1000])
def test_conllu_skips_ranges_and_empty_nodes(tmp_path, block_bytes):
    (path := tmp_path / "a.txt").write_text(CONLLU_TEXT)
    assert read_sentences(path, "form lemma pos tag head relation", block_bytes=block_bytes) == [
        [
            ("Dogs", "dog", "NOUN", "NNS", 2, "nsubj"),
            ("do", "do", "AUX", "VBP", 0, "root"),
            ("n't", "not", "PART", "RB", 2, "advmod"),
        ],
        [("#", None, "SYM", None, 0, "root")],
    ]
    documents = read_documents(path, block_bytes=block_bytes)
    assert documents == [(0, {"id": "first", "genre": "news"}), (1, {})]


@pytest.mark.parametrize("block_bytes", [20, 1000])
def test_conllu_reports_malformed_line(tmp_path, block_bytes):
    (tmp_path / "a.conllu").write_text(CONLLU_TEXT)
    (tmp_path / "b.conllu").write_text(CONLLU_TEXT + "2\ttoo\tshort\n")
    with pytest.raises(CorpusError, match=r"b.conllu, line 12: .*10 tab-separated"):
        read_sentences(tmp_path, block_bytes=block_bytes)


def test_conllu_is_detected_despite_invalid_first_line(tmp_path):
    (path := tmp_path / "a").write_text("Exported today\n" + CONLLU_TEXT)
    with pytest.raises(CorpusError, match=r"line 1: .*10 tab-separated"):
        read_sentences(path)


def test_conllu_accepts_trailing_tabs(tmp_path):
    (path := tmp_path / "a").write_text(CONLLU_TEXT.replace("\n", "\t\n"))
    assert read_sentences(path) == [["Dogs", "do", "n't"], ["#"]]


def test_conllu_accepts_blank_line_after_newdoc(tmp_path):
    (path := tmp_path / "a").write_text(CONLLU_TEXT.replace("# newdoc\n", "# newdoc\n\n"))
    assert read_documents(path, block_bytes=5) == read_documents(path)


WORDS = [("Dogs", "dog", "NNS", 2, "SBJ"), ("chased", "chase", "VBD", 0, "ROOT")]


def format_sentences(template, header="", separator="\t"):
    """Format ``WORDS`` twice. ``template`` receives their fields, and the ID as ``index``."""
    lines = (template.format(*word, index=index) for index, word in enumerate(WORDS, 1))
    return header + ("\n".join(lines) + "\n\n").replace(" ", separator) * 2


@pytest.mark.parametrize(
    ("template", "header"),
    [
        ("{index} {0} {1} X {2} _ {3} {4} _ _", ""),
        ("{index} {0} {1} X {2} _ {3} {4} _ _ 1:VID O punct", "# text = Dogs chased\n"),
        ("{index} {0} {1} x {2} X _ _ {3} 9 {4} X _ _", ""),
        ("{index} {0} _ {1} _ {2} _ _ _ {3} _ {4} Y chase.01 A0", ""),
        ("{index} {0} {1} {2} X {0} {1} X {3} {4} _ A0", ""),
        ("{index} {4} {3} {2} {1} {0}", "# global.columns = ID DEPREL HEAD XPOS LEMMA FORM\n"),
        ("{0} O {1} {2} {3} {4}", "# global.columns = FORM NE LEMMA XPOS HEAD DEPREL\n"),
    ],
    ids=["conllu", "further", "2009", "2009-predicted", "2008", "plus", "plus-without-id"],
)
@pytest.mark.parametrize("separator", ["\t", "   "], ids=["tab", "spaces"])
def test_conll_reads_layout(tmp_path, template, header, separator):
    (path := tmp_path / "a").write_text(format_sentences(template, header, separator))
    for block_bytes in (20, 1000):
        actual = read_sentences(path, "form lemma tag head relation", block_bytes=block_bytes)
        assert actual == [WORDS] * 2


@pytest.mark.parametrize(
    ("template", "header", "attributes"),
    [
        ("{0} {2} B-NP O", "-DOCSTART- -X- -X- O\n\n", {}),
        ("nw/a 0 {index} {0} {2} (NP*) - - -", "#begin document (nw/a); part 0\n", {"id": "nw/a"}),
    ],
    ids=["2003", "2012"],
)
def test_conll_reads_space_aligned_columns(tmp_path, template, header, attributes):
    (path := tmp_path / "a").write_text(format_sentences(template, header, "  ") * 2)
    for block_bytes in (20, 1000):
        actual = read_sentences(path, "form lemma tag", block_bytes=block_bytes)
        assert actual == [[word[:3] for word in WORDS]] * 4
        assert read_documents(path, block_bytes=block_bytes) == [(0, attributes), (2, attributes)]


def test_conll_recognises_numbered_tokens_with_lower_case_tags(tmp_path):
    (path := tmp_path / "a").write_text("1 Dogs dog nc 2\n2 ran run v 0\n3 far far adv 2\n\n" * 2)
    assert read_sentences(path, "lemma") == [["dog", "run", "far"]] * 2


def test_conll_does_not_claim_wide_table(tmp_path):
    (path := tmp_path / "a.tsv").write_text("\t".join([*"abcdefghij", "text"]) + "\n")
    path.write_text(path.read_text() + ("1\t" * 10 + "Dogs bark\n") * 3)
    assert read_sentences(path) == [["Dogs", "bark"]] * 3


def test_conll_distinguishes_number_sign_from_comment(tmp_path):
    (path := tmp_path / "a").write_text("# id 1 of 2\n# O\nParis B-LOC\nsleeps O\n\nDogs O\n")
    assert read_sentences(path) == [["#", "Paris", "sleeps"], ["Dogs"]]


def test_conll_plus_requires_form_column(tmp_path):
    (path := tmp_path / "a").write_text("# global.columns = ID UPOS\n1\tNOUN\n")
    with pytest.raises(CorpusError, match="names no FORM"):
        read_sentences(path)

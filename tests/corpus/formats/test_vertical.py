import csv

import pytest

from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences, read_tables

DOGS = [("Dogs", "NNS", "dog"), ("barked", "VVD", "bark"), (".", "SENT", ".")]
CATS = [("Cats", "NNS", "cat"), ("were", "VBD", "be"), ("asleep", "JJ", "asleep")]
FIELDS = "form tag lemma"


def format_tokens(sentence, layout="{0}\t{1}\t{2}"):
    """Format each token with ``layout``, whose fields are form, tag, lemma, index and head."""
    rows = (layout.format(*token, i + 1, i) for i, token in enumerate(sentence))
    return "".join(row + "\n" for row in rows)


DOG_LINES, CAT_LINES = map(format_tokens, (DOGS, CATS))


def format_document(layout="{0}\t{1}\t{2}"):
    sentences = "".join(f"<s>\n{format_tokens(words, layout)}</s>\n" for words in (DOGS, CATS))
    return f'<text id="ukwac:http://example.org/?a=1&b=2">\n{sentences}</text>\n'


@pytest.fixture
def corpus_writer(tmp_path):
    def write_corpus(content):
        path = tmp_path / "corpus.xml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_corpus


@pytest.mark.parametrize(
    "layout",
    [
        "{0}\t{1}\t{2}",
        "{0}\t{2}\t{1}",
        "{0}\t{2}\t{1}\t{3}\t{4}\tSBJ",
        "{0}\t{2}-n\t{1}\t{3}\t{4}\tSBJ",
        "{3}\t{0}\t{2}\t{1}\t{1}\t_\t{4}\tSBJ\t_\t_",
        "{0}\t{0}\t{2}\t{1}\t-",
    ],
)
def test_vertical_infers_columns(corpus_writer, layout):
    assert read_sentences(corpus_writer(format_document(layout)), FIELDS) == [DOGS, CATS]


def test_vertical_reads_declared_columns(corpus_writer):
    header = "<!-- #vrt positional-attributes: ref lemma/ word msd pos dephead deprel -->\n"
    path = corpus_writer(header + format_document("{3}\t|{2}|x|\t{0}\tPL\t{1}\t{4}\tdep"))
    dogs, _ = read_sentences(path, "form tag lemma head")
    assert dogs[:2] == [("Dogs", "NNS", "dog|x", 0), ("barked", "VVD", "bark|x", 1)]
    assert read_sentences(path, columns="_,_,_,word")[0] == ["PL"] * 3


@pytest.mark.parametrize("block_bytes", [9, 1000])
def test_vertical_skips_conll_comments(corpus_writer, block_bytes):
    text = f"# newdoc\n# text = Dogs barked.\n{DOG_LINES}\n-DOCSTART-\t-X-\tO\n\n{CAT_LINES}"
    path = corpus_writer(text)
    assert read_sentences(path, FIELDS, block_bytes=block_bytes) == [DOGS, CATS]
    assert read_documents(path, block_bytes=block_bytes) == [(0, {}), (1, {})]


def test_vertical_does_not_read_entity_labels_as_tags(corpus_writer):
    path = corpus_writer("Paris\tB-LOC\nsleeps\tO\n\nDogs\tO\nbark\tO\n")
    assert read_sentences(path, "form tag")[0] == [("Paris", None), ("sleeps", None)]


def test_vertical_reads_heads_and_relations(corpus_writer):
    sentences = read_sentences(
        corpus_writer(format_document("{0}\t{2}\t{1}\t{3}\t{4}\tR{3}")), "head relation"
    )
    assert sentences[0] == [(0, "R1"), (1, "R2"), (2, "R3")]


@pytest.mark.parametrize(
    "text",
    [
        f"<text>\n<s>\n{DOG_LINES}<s>\n{CAT_LINES}",
        f"<text>\n<s>\n{DOG_LINES}</text>\n</s>\n<text>\n<s>\n{CAT_LINES}</s>\n",
        f"<s n=1>\n{format_tokens(DOGS[:1])}<g/>\n<hi>\n"
        f"{format_tokens(DOGS[1:])}</hi>\n</s>\n<s>\n{CAT_LINES}",
        f"{DOG_LINES}\n{CAT_LINES}",
        f"{DOG_LINES}{CAT_LINES}".rstrip(),
        "\ufeff" + format_document().replace("\n", "\r\n"),
        f"\ufeff<s>\n{DOG_LINES}</s>\n\ufeff<s>\n{CAT_LINES}</s>\n",
        f'<s>\n{DOG_LINES}<text id="truncated\n<s>\n{CAT_LINES}',
    ],
)
@pytest.mark.parametrize("block_bytes", [9, 1000])
def test_vertical_finds_sentence_boundaries(corpus_writer, text, block_bytes):
    assert read_sentences(corpus_writer(text), FIELDS, block_bytes=block_bytes) == [DOGS, CATS]


def test_vertical_keeps_unescaped_url_attribute(corpus_writer):
    attributes = {"id": "ukwac:http://example.org/?a=1&b=2"}
    assert read_documents(corpus_writer(format_document() * 2)) == [
        (0, attributes),
        (2, attributes),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_vertical_reads_utf8_and_cp1252(corpus_writer, encoding):
    words = [("Cafés", "NNS", "café"), ("“wait…", "VV", "“wait…"), ("groß“", "JJ", "groß“")]
    text = f"<s>\n{format_tokens(words)}</s>\n".encode(encoding)
    assert read_sentences(corpus_writer(text), FIELDS) == [words]


def test_vertical_reads_tokens_resembling_markup(corpus_writer):
    unusual_tokens = [
        ("<", "SYM", "<"),
        ("<b>", "NN", "<unknown>"),
        ("&", "CC", "&"),
        ("&copy", "NN", "&copy"),
    ]
    escaped_tokens = [("Vi&#7879;t", "NP", "Vi&#7879;t"), ("&amp;", "CC", "&amp;")]
    tokens = DOGS + CATS + unusual_tokens + escaped_tokens
    (forms,) = read_sentences(corpus_writer(f"<s>\n{format_tokens(tokens)}</s>\n"))
    assert forms[6:] == ["<", "<b>", "&", "&copy", "Việt", "&"]


def test_vertical_requires_columns_if_ambiguous(corpus_writer):
    path = corpus_writer("<s>\nx1\tq\tr\ny2\ts\tt\n</s>\n")
    with pytest.raises(CorpusError, match=r"corpus.xml: cannot infer.*x1.*--columns"):
        read_tables(path)
    assert read_sentences(path, "lemma", columns="word,_,lemma") == [["r", "t"]]


def test_vertical_counts_irregular_lines_and_rejects_layout_change(corpus_writer):
    (table,) = read_tables(corpus_writer(format_document() + "<s>\nuntagged\n</s>\n"))
    assert (table.irregular_line_count, len(table.tokens)) == (1, 7)
    mixed_layouts = format_document() * 100 + format_document("{0}\t{2}\t{1}\t{3}\t{4}\tSBJ") * 10
    with pytest.raises(CorpusError, match=r"line 1203: .*columns"):
        read_tables(corpus_writer(mixed_layouts))


def test_vertical_accepts_alternative_sentence_delimiters(corpus_writer):
    penn_tokens = [*CATS, (".", ".", ".")]
    path = corpus_writer(format_tokens(penn_tokens) * 2)
    assert read_sentences(path, FIELDS) == [penn_tokens] * 2
    path = corpus_writer(f"<sentence>\n{CAT_LINES}</sentence>\n" * 2)
    assert read_sentences(path, FIELDS) == [CATS] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_document("{0} {1} {2}"), "separated by spaces"),
        (format_tokens(DOGS + CATS, "{0} {1} B-NP O"), "separated by spaces"),
        (format_document("{0},{1},{2}"), "separated by commas"),
        (format_tokens(CATS) * 1000, "no sentence boundaries"),
        (
            f"<s>\n{format_tokens([('кошки', 'N', 'кошка')] * 3)}</s>\n".encode("cp1251"),
            "--encoding",
        ),
    ],
    ids=["spaces", "conll-2003", "commas", "no boundaries", "cp1251"],
)
def test_vertical_rejects_unsupported_variants(corpus_writer, content, message):
    with pytest.raises(CorpusError, match=message):
        read_tables(corpus_writer(content))


@pytest.mark.parametrize("layout", ["{0}\t{1}\tnsubj", "{3}\t{0}\t{1}", "{2}\t{0}\t{1}"])
def test_vertical_rejects_implausible_lemma_column(corpus_writer, layout):
    verbs = [
        (stem + suffix, "VV", stem) for stem in ("bark", "walk", "jump") for suffix in ("s", "ed")
    ]
    with pytest.raises(CorpusError, match="cannot infer the columns"):
        read_tables(corpus_writer(f"<s>\n{format_tokens(verbs, layout)}</s>\n"))


def test_vertical_ignores_offset_columns(corpus_writer):
    (table,) = read_tables(corpus_writer(format_document("{0}\t{1}\t{2}\t{3}0\t{3}7")))
    assert table.tokens.column_names == ["type"]


def test_vertical_keeps_control_bytes_in_token(corpus_writer):
    unusual_tokens = b"a\x81b\tNN\tx\na\xa0b\tNN\tx\na\x0b\x1cb\tNN\tx\n&notice;\tNN\tx\n"
    sentences = read_sentences(corpus_writer(format_document().encode() + unusual_tokens))
    assert sentences[2:] == [["a\ufffdb", "a\xa0b", "a\x0b\x1cb", "&notice;"]]


def test_vertical_documents_are_independent_of_block_size(corpus_writer):
    path = corpus_writer(("\ufeff" + format_document().replace('2">\n', '2">\n<s>\n</s>\n')) * 2)
    assert read_documents(path, block_bytes=9) == read_documents(path)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_vertical_rejects_quoted_tags(tmp_path, quoting):
    with (path := tmp_path / "a.vrt").open("w", newline="") as stream:
        rows = [['<text id="a">'], ["<s>"], *DOGS, ["</s>"], ["</text>"]]
        csv.writer(stream, "excel-tab", quoting=quoting).writerows(rows)
    with pytest.raises(CorpusError, match=r"is quoted.*spreadsheet export"):
        read_sentences(path)


def test_vertical_does_not_split_at_tag_like_token(corpus_writer):
    sentence = [*DOGS, ("<s>", "SYM", "<s>"), *CATS]
    path = corpus_writer(f"<s>\n{format_tokens(sentence)}</s>\n" * 20)
    assert read_sentences(path, FIELDS, block_bytes=100) == [sentence] * 20


@pytest.mark.parametrize(
    "content",
    [
        format_document().replace("s>", "S>"),
        format_document().replace("<s>\n", "").replace("</s>", "<s/>"),
        format_document("\t{0}\t{1}\t{2}"),
    ],
    ids=["capitals", "empty elements", "indented"],
)
def test_vertical_accepts_syntax_variants(corpus_writer, content):
    assert read_sentences(corpus_writer(content), FIELDS) == [DOGS, CATS]


@pytest.mark.parametrize("block_bytes", [50, 10_000])
def test_vertical_prefers_full_stops_to_sparse_blank_lines(corpus_writer, block_bytes):
    text = format_tokens(DOGS) * 4 + format_tokens(CATS) + "\n"
    actual = read_sentences(corpus_writer(text * 3), FIELDS, block_bytes=block_bytes)
    assert actual == [DOGS, DOGS, DOGS, DOGS, CATS] * 3


def test_vertical_detects_swapped_lemma_by_capitalisation(corpus_writer):
    with pytest.raises(CorpusError, match="cannot infer the columns"):
        read_sentences(corpus_writer(format_document("{2}\t{0}\t{1}")))


def test_vertical_decodes_cp1252_that_is_valid_utf8(corpus_writer):
    words = ["CAFÉ”", "café…”", "groß“", "naïve"]
    content = "<s>\n" + "".join(f"{word}\tNN\t{word}\n" for word in words) + "</s>\n"
    assert read_sentences(corpus_writer(content.encode("cp1252"))) == [words]

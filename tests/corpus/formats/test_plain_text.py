import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.corpus import blocks, chunks
from dtsm_dask.corpus.formats import plain_text
from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences, read_tables


@pytest.fixture
def text_parser(tmp_path):
    def parse_text(text, **options):
        (path := tmp_path / "a.txt").write_bytes(text.encode())
        return [" ".join(words) for words in read_sentences(path, **options)]

    return parse_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dogs bark. Cats purr!", ["Dogs bark .", "Cats purr !"]),
        ("dogs bark . cats purr", ["dogs bark .", "cats purr"]),
        ("dogs bark\ncats purr\r\nbirds sing\r", ["dogs bark", "cats purr", "birds sing"]),
        ("\ufeffOne file\n\ufeffAnd another", ["One file", "And another"]),
        ("Dr. J. Bell paid 3.50 (e.g. cash).", ["Dr . J . Bell paid 3.50 ( e.g . cash ) ."]),
        ("It is in the U.S. The end.", ["It is in the U.S .", "The end ."]),
        ('"Why?" he said. "No." She left', ['" Why ? " he said .', '" No . "', "She left"]),
        ("A dog's well-known bark doesn’t", ["A dog 's well-known bark does n’t"]),
        ("'Cafe\u0301s' — naïve\u00a0ones", ["' Cafe\u0301s ' — naïve ones"]),
        ("The Ph.D.'s dog 's 'bark' ca n't", ["The Ph.D . 's dog 's ' bark ' ca n't"]),
        ("He shouldn't've said 's', didn 't he", ["He should n't 've said ' s ' , did n't he"]),
        ("(It barks.) It bites?! Yes", ["( It barks . )", "It bites ? !", "Yes"]),
    ],
)
def test_plain_text_splits_sentences_and_tokens(text_parser, text, expected):
    assert text_parser(text) == expected


def test_plain_text_uses_language_profile(text_parser):
    assert text_parser("Am 3. Mai lief er z. B. heim. Gut.", language="de") == [
        "Am 3 . Mai lief er z . B . heim .",
        "Gut .",
    ]
    assert text_parser("Собаки лают. Кошки спят.", language="ru", fields="lemma") == [
        "собака лаять .",
        "кошка спать .",
    ]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("fr", "Qu’a-t-il dit? M. Roy l' a vu.", ["Qu’ a -t-il dit ?", "M . Roy l' a vu ."]),
        ("fr", "aujourd'hui au rendez-vous", ["aujourd'hui au rendez-vous"]),
        ("it", "dell'acqua e un po'", ["dell' acqua e un po '"]),
        ("hr", "Rođen je 1990. godine. Živi", ["Rođen je 1990 . godine .", "Živi"]),
        ("hy", "Շունը հաչում է։ Կատուն", ["Շունը հաչում է ։", "Կատուն"]),
        (
            "zh",
            "他说：「农民种小麦。」孩子喝C.D牛奶",
            ["他 说 ： 「 农民 种 小麦 。 」", "孩子 喝 C.D 牛奶"],
        ),
        ("zh", "农民种 小麦 和 玉米 。", ["农民种 小麦 和 玉米 。"]),
        ("ja", "図書館で本を探す。犬", ["図書館 で 本 を 探す 。", "犬"]),
        ("th", "ฉันชอบกินข้าวมาก", ["ฉัน ชอบ กิน ข้าว มาก"]),
    ],
)
def test_plain_text_applies_rules_of_language(text_parser, language, text, expected):
    assert text_parser(text, language=language) == expected


def test_plain_text_joins_hard_wrapped_lines(text_parser):
    paragraph = "The quick brown fox jumped over the lazy dog near the river bank. " * 6
    wrapped_text = "\n\n".join([textwrap.fill(paragraph, 50)] * 3)
    expected = text_parser("\n".join([paragraph] * 3))
    assert text_parser(wrapped_text) == text_parser(wrapped_text, block_bytes=70) == expected


@pytest.mark.parametrize("block_bytes", [70, 10_000])
def test_plain_text_detects_wrapping_inside_document_tags(text_parser, block_bytes):
    paragraphs = ["A title", "The quick brown fox jumped over the lazy dog near the river. " * 6]
    body = "\n\n".join(textwrap.fill(paragraph, 50) for paragraph in paragraphs * 2)
    actual = text_parser(f'<doc id="1">\n{body}\n</doc>\n' * 2, block_bytes=block_bytes)
    assert actual == text_parser("\n".join(paragraphs * 4))


def test_plain_text_detects_wrapping_after_table_of_contents(text_parser):
    contents = "".join(f"Chapter {i}\n" for i in range(300))
    sentence = "The quick brown fox jumped over the lazy dog near the river bank."
    actual = text_parser(f"{contents}\n{textwrap.fill(f'{sentence} ' * 900, 50)}")
    assert actual[1:] == text_parser(sentence) * 900


def test_plain_text_rejects_jsonl_arrays(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('["caf\\u00e9", "au", "lait"]\n' * 3)
    with pytest.raises(CorpusError, match="one object per line"):
        read_sentences(path)


FRAGMENTS = [
    "elephants",
    "Dr",
    "dog's",
    "The",
    "é",
    "ж",
    ".",
    ". ",
    "?",
    '"',
    " ",
    " ",
    "\n",
    "\n\n",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=60), st.integers(1, 40))
def test_plain_text_is_independent_of_block_size(tmp_path, monkeypatch, fragments, block_bytes):
    monkeypatch.setattr(plain_text, "_MAX_UNSPLIT_LINE_BYTES", 0)
    (path := tmp_path / "a.txt").write_text("".join(fragments), "utf-8")
    assert read_sentences(path, block_bytes=block_bytes) == read_sentences(path)


@pytest.mark.parametrize("block_bytes", [8, 9, 10, 11, 12, 1000])
def test_plain_text_starts_document_after_blank_line(tmp_path, block_bytes):
    (path := tmp_path / "a.txt").write_text(
        "\nOne. Two.\n\nThree and more.\n \n\nFour and more.\n\n"
    )
    assert read_documents(path, block_bytes=block_bytes) == [(0, {}), (2, {}), (3, {})]


@pytest.mark.parametrize(
    "sentence", ["We saw two elephants. ", "we saw two dogs . ", "我们看到了狗。"]
)
def test_plain_text_splits_long_line_into_blocks(tmp_path, monkeypatch, sentence):
    monkeypatch.setattr(plain_text, "_MAX_UNSPLIT_LINE_BYTES", 10)
    (path := tmp_path / "a.txt").write_text(sentence * 1000, "utf-8")
    tables = read_tables(path, block_bytes=1000)
    assert sum(len(table.sentence_ends) for table in tables) == 1000
    assert max(len(table.tokens) for table in tables) < 300


@pytest.mark.parametrize("block_bytes", [10, 1000])
def test_plain_text_reads_untagged_ukwac(tmp_path, block_bytes):
    text = "CURRENT URL http://a.uk/x?y=1\nOne café. Two.\nCURRENT URL http://b.uk\nThree\nFour\n"
    (path := tmp_path / "ukwac_preproc").write_bytes(text.encode("cp1252"))
    expected_sentences = [["One", "café", "."], ["Two", "."], ["Three"], ["Four"]]
    assert read_sentences(path, block_bytes=block_bytes) == expected_sentences
    expected_documents = [(0, {"id": "http://a.uk/x?y=1"}), (2, {"id": "http://b.uk"})]
    assert read_documents(path, block_bytes=block_bytes) == expected_documents


@pytest.mark.parametrize(
    ("encoding", "message"), [("cp1252", "line 2: .*not UTF-8"), ("utf-16-le", "--encoding utf-16")]
)
def test_plain_text_requires_explicit_encoding(tmp_path, encoding, message):
    (path := tmp_path / "a.txt").write_bytes("one\ncafé\n".encode(encoding))
    with pytest.raises(CorpusError, match=message):
        read_sentences(path)
    assert read_sentences(path, encoding=encoding) == [["one"], ["café"]]


@pytest.mark.parametrize("text", ['[{"text": "a b"}]\n', "<?xml version='1.0'?>\n<a>b</a>"])
def test_plain_text_rejects_markup_and_json(text_parser, text):
    with pytest.raises(CorpusError, match="markup or JSON"):
        text_parser(text)


@pytest.mark.parametrize("block_bytes", [10, 1000])
def test_plain_text_parses_document_tags(tmp_path, block_bytes):
    text = '\n<doc id="1" title="A b">\nOne two three.\n\nFour x < y.\n</doc>\n'
    text += '<doc id="2">\nFive\n</doc>'
    (path := tmp_path / "wiki_00").write_text(text)
    sentences = [" ".join(words) for words in read_sentences(path, block_bytes=block_bytes)]
    assert sentences == ["One two three .", "Four x < y .", "Five"]
    expected_documents = [(0, {"id": "1", "title": "A b"}), (2, {"id": "2"})]
    assert read_documents(path, block_bytes=block_bytes) == expected_documents


def test_plain_text_keeps_text_between_tags_on_one_line(text_parser):
    text = '<doc id="1">\nOne\n<p id="2">Two</p>\n</doc>\n'
    assert text_parser(text) == ["One", "Two"]


def test_plain_text_overrides_obsolete_lemmas(text_parser):
    assert text_parser("playing developed", fields="lemma") == ["play develop"]


def test_plain_text_enforces_max_token_bytes(text_parser):
    token = "x" * blocks.MAX_TOKEN_BYTES
    assert text_parser(f"one\n{token} two") == ["one", f"{token} two"]
    with pytest.raises(CorpusError, match="line 2: a token is longer than 1 MB"):
        text_parser(f"one\n{token}x two")


def test_plain_text_enforces_max_sentence_bytes(text_parser, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_SENTENCE_BYTES", 1 << 20)
    sentence = " ".join(["x" * 999] * 1000)
    assert text_parser(sentence, block_bytes=300_000) == [sentence]
    with pytest.raises(CorpusError, match="no sentence boundary within 1 MB"):
        text_parser(sentence * 3, block_bytes=300_000)

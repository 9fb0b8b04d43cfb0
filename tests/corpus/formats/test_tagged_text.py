import pytest

from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences, read_tables

DOGS = [("Dogs", "NNS", "dog"), ("and/or", "CC", "and/or"), ("barked", "VBD", "bark")]
CATS = [("Cats", "NNS", "cat"), ("sleep", "VBP", "sleep"), (".", ".", ".")]


def format_tokens(sentence, template="{0}/{1}"):
    return " ".join(template.format(*token) for token in sentence)


@pytest.mark.parametrize("template", ["{0}/{1}", "{0}_{1}", "{0}_{1}_{2}", "{0}|{2}|{1}"])
@pytest.mark.parametrize("block_bytes", [9, 1000])
def test_tagged_text_splits_fields(tmp_path, template, block_bytes):
    sentences = [CATS, DOGS, CATS] * 2
    text = "".join(f"\t{format_tokens(sentence, template)}\r\n" for sentence in sentences)
    (path := tmp_path / "a.txt").write_text(text)
    actual = read_sentences(path, "form tag", block_bytes=block_bytes)
    assert actual == [[token[:2] for token in sentence] for sentence in sentences]
    assert read_sentences(path, "lemma")[1][::2] == ["dog", "bark"]


@pytest.mark.parametrize(
    "text",
    [
        "*x* Copyright (C) 1990 *x*\n=====\n\n[ Dogs/NNS ]\n\n[ 1\\/2/CD ]\nbark/VBP\n./.\n",
        "Dogs_NN2 1/2_MF\nbark_VV0 ._. ",
        "Dogs/NNS\n1/2/CD\nbark/VBP\n./.\n",
        '<text id="a b">\n<s n="1">Dogs_NN2 1/2_MF bark_VV0 ._.</s>\n</text>\n',
        "# Source: a/b report\nA01 ^ Dogs/nns 1/2/cd bark/vb ./.\n",
    ],
    ids=["penn", "wrapped", "one-per-line", "markup", "line-numbers"],
)
@pytest.mark.parametrize("block_bytes", [9, 1000])
def test_tagged_text_skips_structure(tmp_path, text, block_bytes):
    (path := tmp_path / "a.txt").write_text(text * 3)
    assert read_sentences(path, block_bytes=block_bytes) == [["Dogs", "1/2", "bark", "."]] * 3


def test_tagged_text_splits_blocks_only_at_full_stops(tmp_path):
    (path := tmp_path / "a").write_text("run/VB ./a.out/NN now/RB ./. " * 3)
    assert read_sentences(path, block_bytes=3) == [["run", "./a.out", "now", "."]] * 3


def test_tagged_text_reads_document_attributes(tmp_path):
    (path := tmp_path / "a").write_text(f'<doc id="a b">\n{format_tokens(CATS)}\n</doc>\n' * 2)
    assert read_documents(path, block_bytes=9) == [(0, {"id": "a b"}), (1, {"id": "a b"})]


def test_tagged_text_keeps_and_counts_untagged_words(tmp_path):
    (path := tmp_path / "a").write_text(f"{format_tokens(CATS)}\n" * 4 + "New York/NNP\n")
    assert read_sentences(path, "form tag")[-1] == [("New", None), ("York", "NNP")]
    assert read_tables(path)[0].irregular_line_count == 1


@pytest.mark.parametrize(
    "text",
    [
        "He and/or she uses TCP/IP at 9 km/h.\n",
        "new_york hot_dog ice_cream\nLos_Angeles big_apple\n",
    ],
)
def test_tagged_text_does_not_claim_prose(tmp_path, text):
    (path := tmp_path / "a.txt").write_text(text)
    assert read_sentences(path) == read_sentences(path, format="text")


def test_tagged_format_rejects_untagged_text(tmp_path):
    (path := tmp_path / "a.txt").write_text("Dogs bark.\n")
    with pytest.raises(CorpusError, match="expected tokens such as dog/NN"):
        read_sentences(path, format="tagged")

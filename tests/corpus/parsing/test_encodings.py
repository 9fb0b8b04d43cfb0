import gzip

import pytest

from dtsm_dask.corpus.parsing.encodings import transcode_with_cp1252_fallback
from dtsm_dask.errors import CorpusError
from tests.support import read_sentences

CONTENTS = {
    "a.txt": "café {}crêpe\n",
    "a.csv": "id,text\n1,café {}crêpe\n",
    "a.jsonl": '{{"text": "café {}crêpe"}}\n',
    "a.xml": "<TEI><s><w>café</w><w>{}crêpe</w></s></TEI>",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("setting", [None, "cp1251"])
def test_byte_order_mark_determines_encoding(tmp_path, encoding, setting):
    for name, content in CONTENTS.items():
        (tmp_path / name).write_text("\ufeff" + content.format(""), encoding)
    for name in CONTENTS:
        assert read_sentences(tmp_path / name, encoding=setting) == [["café", "crêpe"]]


def test_transcoded_file_is_read_once_across_spans(tmp_path):
    (path := tmp_path / "a.txt").write_text("Ёж спит 𝒳\n" * 9000, "utf-16")
    assert read_sentences(path, block_bytes=70_000) == [["Ёж", "спит", "𝒳"]] * 9000


@pytest.mark.parametrize("name", CONTENTS)
@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_encoding_errors_replaces_only_invalid_bytes(tmp_path, name, encoding):
    data = CONTENTS[name].format("\udcff").encode(errors="surrogateescape")
    (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress(data))
    with pytest.raises(CorpusError, match="encoding_errors"):
        read_sentences(path, encoding=encoding)
    (forms,) = read_sentences(path, encoding=encoding, encoding_errors="replace")
    assert "".join(forms) == "café\ufffdcrêpe"


def test_truncated_utf16_is_rejected(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("dogs bark".encode("utf-16")[:-1])
    with pytest.raises(CorpusError, match=r"Cannot decode .*a\.txt.*truncated"):
        read_sentences(path)


@pytest.mark.parametrize(
    ("declared", "actual", "setting"),
    [("KOI8-R", "koi8-r", None), ("UTF-16", "utf-8", None), ("KOI8-R", "cp1251", "cp1251")],
)
def test_xml_declaration_is_default_encoding(tmp_path, declared, actual, setting):
    text = f"<?xml version='1.0' encoding='{declared}'?><TEI><s><w>ёж</w></s></TEI>"
    (path := tmp_path / "a.xml").write_text(text, actual)
    assert read_sentences(path, encoding=setting) == [["ёж"]]


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_unknown_declared_encoding_is_rejected(tmp_path, name):
    (path := tmp_path / "a.xml").write_text(f"<?xml version='1.0' encoding='{name}'?><TEI/>")
    with pytest.raises(CorpusError, match=f"unknown encoding '{name}'"):
        read_sentences(path)


@pytest.mark.parametrize(
    ("utf8_text", "cp1252_text"),
    [("В\nт.\nČech\n" * 4, "café\n"), ("naïve\n", "café\nüber\n“so”\nÄra\ngroß“\n")],
)
def test_cp1252_fallback_decodes_concatenated_encodings(utf8_text, cp1252_text):
    data = utf8_text.encode() + cp1252_text.encode("cp1252")
    assert transcode_with_cp1252_fallback(data).decode() == utf8_text + cp1252_text

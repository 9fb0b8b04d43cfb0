from unittest.mock import Mock

import pytest
from fsspec.implementations.local import LocalFileSystem

from dtsm_dask.errors import SettingsError
from dtsm_dask.vocabulary.word_lists import read_entries


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("a.txt", "\ufeffword\r\n\r\n hot\u00a0dog \r\n'tis"),
        ("a.txt", "# A list\nword, hot dog; 'tis  # old\n"),
        ("a.txt", " | A list\nword  | a noun, mostly\nhot dog\n'tis\n"),
        ("a.txt", """["word", 'hot dog', "'tis"]"""),
        ("a.txt", "word\t1.2e3\nhot dog\t4\n'tis\t1\n"),
        ("a.txt", 'Report\n\nCount;Word;Tag\n"1;200";word;NN\n4;"hot dog";NN\n1;\'tis;VB\n;;\n'),
        ("a.csv", "word,count\nword,3\nhot dog,4\n'tis,1\nTotal,8\n"),
        ("a.CSV", "lemma,pos\nword,noun\nhot dog,noun\n'tis,verb\n"),
    ],
)
def test_read_entries_parses_common_formats(tmp_path, file_name, text):
    (path := tmp_path / file_name).write_bytes(text.encode())
    assert read_entries(str(path), "keep_words") == ["'tis", "hot dog", "word"]


def test_read_entries_keeps_total_row_without_column_sum(tmp_path):
    (path := tmp_path / "a.txt").write_text("dog\t9\ncat\t4\ntotal\t3\n")
    assert read_entries(str(path), "keep_words") == ["cat", "dog", "total"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_read_entries_rejects_non_utf8_file(tmp_path, encoding):
    (path := tmp_path / "a.txt").write_text("café", encoding)
    with pytest.raises(SettingsError, match=r"keep_words: .*a\.txt is not UTF-8"):
        read_entries(str(path), "keep_words")


@pytest.mark.parametrize("text", ["", "# A list\n\n", "word,count\n", "word,count\n,3\n,4\n"])
def test_read_entries_rejects_file_without_words(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(SettingsError, match=r"stop_words: .*a\.csv has no words"):
        read_entries(str(path), "stop_words")


@pytest.mark.parametrize("error", [PermissionError("Access Denied"), RuntimeError("Access Denied")])
def test_read_entries_reports_cause_of_read_error(tmp_path, monkeypatch, error):
    monkeypatch.setattr(LocalFileSystem, "cat_file", Mock(side_effect=error))
    with pytest.raises(SettingsError, match="Access Denied"):
        read_entries(str(tmp_path / "words.txt"), "keep_words")

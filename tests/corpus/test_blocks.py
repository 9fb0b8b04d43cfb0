from tests.support import read_tables


def test_block_batches_small_files_and_reports_empty_files(tmp_path):
    for name, text in {"a": "one two", "b": "", "c": " \n", "d": "three"}.items():
        (tmp_path / name).write_text(text)
    (table,) = read_tables(tmp_path)
    assert table.sentence_ends.tolist() == [2, 3]
    assert [name[-1] for name in table.empty_files] == ["b", "c"]
    assert [name[-1] for name in table.documents["file"].to_pylist()] == ["a", "d"]

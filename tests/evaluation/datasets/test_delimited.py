import pytest

from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.datasets.delimited import read_bytes
from tests.corpus.sample_archives import write_archive
from tests.evaluation.support import load_gold_set


@pytest.mark.parametrize(
    "content",
    [
        "dog cat 7.5\ncafé soup 1",
        "dog-n cat-n 7.500000\ncafé-n soup-n 1.000000\n",
        "\ufeffWord 1,Word 2,Human (mean),1,2\r\ndog,cat,7.5,7,8\r\ncafé,soup,1,1,1\r\n",
        "word1\tword2\tPOS\tSimLex999\tconcQ\ndog\tcat\tN\t7.5\t4\ncafé\tsoup\tN\t1\t3\n",
        "# Our ratings\n#a\tb\tc\ndog\tcat\t7.5\n\ncafé\tsoup\t1\n",
        'Our ratings;;\n;;\nWort A;Wort B;Wert\n"dog"; cat ;7,5;\n;;\ncafé;soup;1\n',
        "sep=;\rdog;cat;7.5\rcafé;soup;1\r",
        ",score,word2,word1\n0,7.5,cat,dog\n1,1,soup,café\n",
        ',,\n,dog,cat,"7,5"\n,café,soup,1e0\n',
        '"dog"\t"cat"\t"7.5"\n"café"\t"soup"\t"1"\n',
    ],
)
def test_read_rows_accepts_common_dialects(read_items, content):
    items = read_items("word-similarity", content)
    assert [(str(item), item.gold) for item in items] == [("dog / cat", 7.5), ("café / soup", 1)]


def test_read_bytes_reports_corrupt_archive(write_file):
    gold_path = write_file("dog,cat,1\n" * 9, "pairs.csv.xz")
    with pytest.raises(EvaluationError, match=r"Cannot read .*pairs\.csv\.xz"):
        load_gold_set("word-similarity", gold_path)


def test_read_bytes_requires_single_file_zip(tmp_path):
    path = write_archive(tmp_path / "a.zip", {"__MACOSX/._a": b"\0", "a": b"one"})
    assert read_bytes(str(path)) == b"one"
    with pytest.raises(EvaluationError, match="several files"):
        read_bytes(str(write_archive(path, {"a": b"one", "b": b"two"})))
    with pytest.raises(EvaluationError, match="no file"):
        read_bytes(str(write_archive(path, {})))

import pytest

from dtsm_dask.errors import CorpusError
from tests.support import read_sentences


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("NeGra", "%% word tag\n#BOS 1 0\nHunde\tNN\t--\tSB\t500\n#EOS 1\n"),
        ("WebAnno", "#FORMAT=WebAnno TSV 3.3\n\n#Text=Dogs\n1-1\t0-4\tDogs\t_\n"),
        ("brat", "T1\tAnimal 0 4\tDogs\n"),
        ("CHAT", "@UTF8\n@Begin\n*CHI:\tdogs bark .\n%mor:\tn|dog-PL v|bark .\n"),
        ("AMR", "# ::id 1\n# ::snt Dogs bark\n(b / bark-01\n  :ARG0 (d / dog))\n"),
        ("Constraint Grammar", '"<Dogs>"\n\t"dog" N PL\n'),
        ("Apertium", "^Dogs/dog<n><pl>$ ^bark/bark<vblex>$\n"),
        ("TextGrid", 'File type = "ooTextFile"\nObject class = "TextGrid"\n'),
        ("Shakti", "<Sentence id='1'>\n1\t((\tNP\n1.1\tDogs\tNN\n\t))\n"),
    ],
)
def test_unsupported_annotation_is_refused_by_name(tmp_path, name, text):
    (path := tmp_path / "a.txt").write_text(text)
    with pytest.raises(CorpusError, match=f"is in the .*{name}.* format"):
        read_sentences(path)


@pytest.mark.parametrize("prefix", ["deu_news_2020_1M-", "deu-at_web_2019_100K/", "ara_web_2017-"])
def test_leipzig_tables_are_skipped(tmp_path, prefix):
    (tmp_path / prefix.rpartition("/")[0]).mkdir(exist_ok=True)
    for name in ("words", "sources", "meta", "co_s", "inv_so"):
        (tmp_path / f"{prefix}{name}.txt").write_text("1\tTable\t7\n")
    (tmp_path / f"{prefix}sentences.txt").write_text("1\tBark!\n2\tPurr!\n")
    (tmp_path / "old_english-words.txt").write_text("Hund\n")
    forms = {form for sentence in read_sentences(tmp_path) for form in sentence if form.isalpha()}
    assert forms == {"Bark", "Purr", "Hund"}

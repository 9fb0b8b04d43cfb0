import pytest

from dtsm_dask.errors import EvaluationError
from tests.evaluation.support import load_gold_set


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,1\n\nc,d,high\n", r"line 3: rating is 'high', not a number.*word1, word2, rating"),
        ("a,b,1\nc,d\n", "line 2: rating is missing"),
        ("a,b\nc,d,1\n", "line 1: rating is missing"),
        ("a,b,n/a\nc,d,1\n", "line 1: rating is 'n/a'"),
        ("a,b,1\n,d,2\n", "line 2: word1 is missing"),
        ("a,b,1\nc,d,nan\n", "line 2: rating is 'nan'"),
        ("a,b,1\nc,d,3,5\n", "line 2: it has 4 columns, not 3"),
        ('a,b,1\n"c,d,2\ne,f,3\n', "line 2: a quotation mark is not closed"),
        ("word1,word2,score\n", "has no items"),
        ("\n", "has no items"),
        ("a,b,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_read_table_reports_malformed_file(read_items, content, message):
    with pytest.raises(EvaluationError, match=message):
        read_items("word-similarity", content)


def test_read_table_notes_unrecognised_header(write_file):
    gold_set = load_gold_set("word-similarity", write_file("mot,autre,note\na,b,1\n"))
    assert gold_set.notes == ["Line 1 was skipped as a heading: mot autre note"]


def test_read_table_uses_partially_recognised_header(read_items):
    (item,) = read_items("thematic-fit", "verb,subject,object,plausibility\ncook,chef,soup,7\n")
    assert (str(item), item.gold) == ("chef cook soup", 7)


def test_read_table_selects_gold_column(read_items):
    content = "noun\tclass1\tclass2\ndog\tpet\tanimal\n"
    assert read_items("categorisation", content, column="class2")[0].gold == "animal"
    with pytest.raises(EvaluationError, match="no header with a column 'class9'"):
        read_items("categorisation", content, column="class9")


def test_read_table_ignores_non_distractor_columns(write_file):
    content = ",id,target,answer,wrong 1,wrong 2,remark\n0,q1,big,large,red,slow,easy\n"
    gold_set = load_gold_set("multiple-choice", write_file(content))
    assert str(gold_set.items[0]) == "big / large / red / slow"
    assert gold_set.notes == ["The column 'id' was ignored.", "The column 'remark' was ignored."]


@pytest.mark.parametrize(
    "header", ["target,answer,d1,d2", "stem,key,option 1,option 2", "answer ,Target ,x,y"]
)
def test_read_table_recognises_header_of_word_columns(read_items, header):
    (item,) = read_items("multiple-choice", f"{header}\nbig,large,red,slow\n")
    assert set(item.words) == {"big", "large", "red", "slow"}


@pytest.mark.parametrize(
    "content", ["answer,reply,red,slow\nbig,large,red,slow\n", "b1,b2,dog,cat\nh1,h2,red,slow\n"]
)
def test_read_table_keeps_items_that_resemble_header(read_items, content):
    assert len(read_items("multiple-choice", content)) == 2


def test_read_table_trims_header_cells(read_items):
    (item,) = read_items(
        "phrase-similarity", "rating , type ,phrase1,phrase2\n3,noun-noun,a b,c d\n"
    )
    assert (item.gold, item.relation) == (3, "noun-noun")

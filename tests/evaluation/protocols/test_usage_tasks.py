"""The tasks on words in context."""

import numpy as np
import pytest

from dtsm_dask import evaluate
from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.protocols.substitution import compute_generalised_average_precision
from dtsm_dask.evaluation.request import EvaluationRequest
from tests.evaluation.support import create_unit_vectors, load_gold_set
from tests.planted_senses import create_usage

WIC_ROWS = 'bank\tN\t1-2\trivera banks\t" moneya bank , moneyb "\nrun\tV\t0-0\tRun .\tRun\n'
LEXSUB_ROWS = "bar.n.v\t7\t1\tthe bars ; a , b\nbar.n\t8\t0\tbar\nbar.n\t9\t0\tbar café\n"


def test_wic_reader_joins_labels(write_file):
    label_path = write_file(b"\xef\xbb\xbfF\r\nT\r\n\r\n", "dev.gold.txt")
    path = write_file(WIC_ROWS, "dev.data.txt")
    first, second = load_gold_set("word-in-context", path).items
    assert str(first) == 'rivera <b>banks</b> / " moneya <b>bank</b> , moneyb "'
    assert (first.gold, first.group, second.gold) == ("different", "noun", "same")
    assert str(label_path) in EvaluationRequest(task="word-in-context", file=path).files


def test_lexsub_reader_keeps_single_word_substitutes(write_file):
    write_file("bar.n 7 :: pub 3;wine bar 2;inn 1;\nbar.n 8 :: well-lit 1;\n", "trial.gold")
    path = write_file(LEXSUB_ROWS.encode("latin-1"), "trial.preprocessed")
    (item,) = load_gold_set("lexical-substitution", path).items
    assert item.usages == ("the <b>bars</b> ; a , b",)
    assert (item.texts, item.ratings, item.group) == ((("bar",), ("pub", "inn")), (3, 1), "verb")


@pytest.mark.parametrize(
    ("name", "rows", "labels", "message"),
    [
        ("other.data.txt", WIC_ROWS, "", "answers are missing.*other.gold.txt"),
        ("dev.tsv", WIC_ROWS, "", "must be named NAME.data.txt beside NAME.gold.txt"),
        ("dev.data.txt", WIC_ROWS, "T\n", "2 items, but .* has 1 labels"),
        ("dev.data.txt", WIC_ROWS, "T\nmaybe\n", "line 2 of .* is not T or F"),
        ("dev.data.txt", "a\tN\t0-1\ta\ta\n", "T\n", "index is 1, but example2 has 1 tokens"),
        ("dev.tsv", "<b>a</b>\tb\tyes\n", "", "usage2 is 'b', not a text with one word between"),
    ],
)
def test_wic_reader_reports_invalid_files(write_file, name, rows, labels, message):
    write_file(labels, "dev.gold.txt")
    with pytest.raises(EvaluationError, match=message):
        load_gold_set("word-in-context", write_file(rows, name))


@pytest.mark.parametrize(
    ("column", "same", "different", "measure"),
    [("same", "yes", "no", "accuracy"), ("rating", 9, 2, "spearman")],
)
def test_word_in_context_separates_planted_senses(
    planted_model, write_file, column, same, different, measure
):
    lines = [f"usage1,usage2,{column}", f"<b>xyzzy</b>,<b>xyzzy</b>,{same}"]
    for word, topic, other_topic in (("bank", "river", "money"), ("pitch", "music", "sport")):
        usage = create_usage(word, topic)
        lines.append(f"{usage},{create_usage(word, topic, 4)},{same}")
        lines.append(f"{usage},{create_usage(word, other_topic)},{different}")
    result = evaluate(planted_model, "word-in-context", write_file("\n".join(lines)))
    assert (result.measure, result.coverage, list(result.missing_words)) == (
        measure,
        0.8,
        ["xyzzy"],
    )
    assert result.score > 0.89


def test_lexical_substitution_pools_candidates(planted_model, write_file):
    river, money = create_usage("bank", "river"), create_usage("Bank", "money")
    rows = f"usage,substitute,weight\n{river},riverk,2\n{money},moneyk,\n{money},xyzzy,1\n"
    items = evaluate(planted_model, "lexical-substitution", write_file(rows)).items
    assert items["gap"].tolist() == [1, 0.5]
    assert items["out_of_ten"].tolist() == [1, 0.5]


def test_usage_tasks_accept_outside_vectors(write_file, write_vectors):
    vectors = write_vectors(**create_unit_vectors(bank=45, water=0, shore=20, loan=90, lender=70))
    rows = "water <b>bank</b>,shore\nloan <b>bank</b>,lender\n"
    result = evaluate(vectors, "lexical-substitution", write_file(rows))
    assert result.measures == {"gap": 1, "out-of-ten": 1, "precision-at-1": 1}
    rows = "water <b>bank</b>,loan <b>bank</b>,2.5\nwater <b>bank</b>,<b>bank</b> water,9\n"
    items = evaluate(vectors, "word-in-context", write_file(rows)).items
    np.testing.assert_allclose(items["prediction"], [0.5, 1], atol=1e-6)


def test_generalised_average_precision_matches_formula():
    actual = compute_generalised_average_precision(np.array([0, 3, 0, 1]), np.array([1, 3, 2]))
    assert actual == pytest.approx((3 / 2 + 4 / 4) / (3 / 1 + 5 / 2 + 6 / 3))

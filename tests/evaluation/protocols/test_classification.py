import numpy as np
import pytest

from dtsm_dask import evaluate
from dtsm_dask.errors import EvaluationError
from tests.evaluation.support import create_unit_vectors


@pytest.fixture
def association_paths(write_vectors, write_file):
    """The paths of the vectors, the training set and the test set."""
    angles = {"a": 10, "b": 20, "c": 40, "d": 50, "e": 70, "f": 80, "g": 35}
    vectors_path = write_vectors(**create_unit_vectors(cue=0, **angles))
    train_path = write_file("cue,a,FIRST\ncue,c,HAPAX\ncue,e,RANDOM\n", "train.csv")
    return (
        vectors_path,
        train_path,
        write_file("cue,b,FIRST\ncue,d,HAPAX\ncue,f,RANDOM\ncue,g,FIRST\n"),
    )


def test_free_association_fits_thresholds_on_training_items(association_paths):
    vectors_path, train_path, test_path = association_paths
    result = evaluate(vectors_path, "free-association", test_path, train=train_path)
    assert result.items["prediction"].tolist() == ["first", "hapax", "random", "hapax"]
    midpoint = np.cos(np.radians([10, 40])).mean()
    assert result.figures["threshold, hapax to first"] == pytest.approx(midpoint)
    with pytest.raises(EvaluationError, match="same items as the gold file"):
        evaluate(vectors_path, "free-association", test_path, train=test_path)


def test_free_association_notes_fixed_proportions(association_paths):
    vectors_path, train_path, _ = association_paths
    result = evaluate(vectors_path, "free-association", train_path, thresholds="equal")
    assert result.score == 1
    assert "not fitted on training data" in result.notes[0]


def test_free_association_cross_validates_without_train(write_vectors, write_file):
    vectors_path = write_vectors(**create_unit_vectors(a=0, b=10, c=80))
    result = evaluate(vectors_path, "free-association", write_file("a,b,first\nc,a,random\n"))
    assert result.score == 0
    assert "cross-validated" in result.notes[0]


def test_multiword_units_report_retrieval_measures(phrase_vectors_path, write_file):
    train_path = write_file("a b,no\na c,yes\n", "train.csv")
    result = evaluate(
        phrase_vectors_path,
        "multiword-units",
        write_file("b c,yes\nc a,yes\nb a,no\n"),
        train=train_path,
    )
    assert result.measures == pytest.approx({"f": 2 / 3, "precision": 1, "recall": 0.5})
    assert result.missing_words == ["b a"]
    assert result.problems == {"A word or phrase has no vector as a unit.": 1}
    assert result.tables["thresholds"]["recall"].tolist() == [0.5] * 8 + [1] * 2


@pytest.mark.parametrize("task", ["figurative-unseen", "figurative-known"])
def test_figurative_tasks_classify_usage_by_context(model, write_file, task):
    format_line = "1\tbake cake\t{}\tThe {} <b>bake</b> <b>cake</b> .\n".format
    train_path = write_file(
        format_line("literally", "chef soup") + format_line("figuratively", "fox bird"), "train.txt"
    )
    test_path = write_file(
        format_line("literally", "waiter")
        + format_line("figuratively", "cat")
        + format_line("both", "yak")
    )
    result = evaluate(model, task, test_path, train=train_path)
    assert (result.score, result.scored) == (1, 2)

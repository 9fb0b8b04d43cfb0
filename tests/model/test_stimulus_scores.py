import numpy as np
import pandas as pd
import pytest

from dtsm_dask import QueryError, UnknownWordError


def test_score_table_keeps_rows_and_explains_missing_scores(english_model):
    table = pd.DataFrame(
        {
            "Word 1": ["Dogs", "the big cake", "xyzzy", None, "dog", "the", "dog " * 3000],
            "Word 2": ["cat", "bread", "cat", "cat", "cat plugh", "cat", "cat"],
            "list": ["007", "b", "b", "c", "c", "d", "d"],
        },
        index=[5, 5, 3, 2, 1, 0, 9],
    )
    original = table.copy()
    scores = english_model.score_table(table)
    pd.testing.assert_frame_equal(scores.iloc[:, :3], original)
    pd.testing.assert_frame_equal(table, original)
    expected = english_model.similarities([("dog", "cat"), ("the big cake", "bread")])
    np.testing.assert_allclose(scores["score"], [*expected, *[np.nan] * 5])
    assert scores["frequency_Word 1"].tolist()[:3] == [110, 60, pd.NA]
    problems = scores["problem"].tolist()
    assert problems[:5] == ["", "", "Unknown: xyzzy.", "Empty: Word 1.", "Unknown: plugh."]
    assert "stop word" in problems[5]
    assert "10,000 characters" in problems[6]


def test_score_table_applies_unknown_policy(english_model):
    table = {"a": ["dog", "xyzzy"], "b": ["cat plugh", "cat"]}
    scores = english_model.score_table(table, on_unknown="skip")
    np.testing.assert_allclose(scores["score"], [english_model.similarity("dog", "cat"), np.nan])
    assert scores["problem"][0] == "Scored with words skipped. Unknown: plugh."
    with pytest.raises(UnknownWordError):
        english_model.score_table(table, on_unknown="raise")


def test_score_table_scores_events(english_model):
    events = [("dog", "bit", "the mouse"), ("chef", "cook", None), ("dog", "plugh", "mouse")]
    table = pd.DataFrame(events, columns=["Agent", "Verb", "Patient"]).iloc[:, ::-1]
    scores = english_model.score_table(table)
    expected = english_model.thematic_fits(events, on_unknown="nan")
    np.testing.assert_allclose(scores["score"], expected)
    assert scores["frequency_Verb"][0] == 90
    assert scores["problem"].tolist() == ["", "Scored without: Patient.", "Unknown: plugh."]
    scores = english_model.score_table(table, [None, "Verb", "Patient"])
    assert scores["score"][0] == english_model.thematic_fit(None, "bit", "the mouse")


def test_score_table_keeps_existing_score_column(svd_model):
    table = pd.DataFrame({"x": ["waa"], "y": ["wab"], "score": [7.5]})
    scores = svd_model.score_table(table, metric="manhattan")
    expected = svd_model.similarity("waa", "wab", metric="manhattan")
    assert scores.loc[0, ["score", "score_2", "problem_2"]].tolist() == [7.5, expected, ""]


def test_score_table_accepts_no_rows(svd_model):
    scores = svd_model.score_table(pd.DataFrame(columns=["word1", "word2"]))
    assert scores.shape == (0, 6)


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["x", "y", "z"], {}, "Cannot tell which"),
        (["x", "y", "z"], {"columns": ["x", "w"]}, "the table has 'x', 'y', 'z'"),
        (["x", "y", "z"], {"columns": ["x"]}, "must name two columns"),
        (["word1", "word2", "word2"], {}, "2 columns named"),
        (["word1", "word2", "verb", "object"], {}, "word1,word2; _,verb,object"),
        (["word1", "word2"], {"metric": "chebyshev"}, "metric"),
        (["subject", "verb", "object"], {}, "two-way"),
    ],
)
def test_score_table_rejects_invalid_requests(svd_model, names, options, message):
    table = pd.DataFrame([["waa"] * len(names)], columns=names)
    with pytest.raises(QueryError, match=message):
        svd_model.score_table(table, **options)

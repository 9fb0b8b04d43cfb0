import json

import numpy as np
import pandas as pd
import pytest

from dtsm_dask import evaluate
from dtsm_dask.errors import EvaluationError
from tests.evaluation.support import TOPIC_BY_WORD, WORD_PAIRS_TSV


def test_compare_uses_items_scored_by_both(model, write_vectors, write_file):
    rng, gold_path = np.random.default_rng(0), write_file(WORD_PAIRS_TSV)
    random_vectors_path = write_vectors(
        **{word: rng.normal(size=4) for word in list(TOPIC_BY_WORD)[1:]}
    )
    result, baseline = (
        evaluate(source, "word-similarity", gold_path) for source in (model, random_vectors_path)
    )
    comparison = result.compare(baseline)
    assert (comparison.items, comparison.other_score) == (baseline.scored, baseline.score)
    assert comparison.interval[0] > 0
    assert comparison.p < 0.01
    assert result.compare(result).p == 1
    with pytest.raises(EvaluationError, match="one task on one file"):
        result.compare(evaluate(model, "word-similarity", write_file("dog,cat,1\n", "other.csv")))


@pytest.mark.parametrize(
    ("task", "content"),
    [
        ("phrase-similarity", "yak gnu,elk gnu,1"),
        ("sentence-relatedness", "yak gnu,elk gnu,1"),
        ("thematic-fit", "yak,gnu,elk,yes\nyak,gnu,emu,no"),
        ("selectional-preference", "yak,gnu,1,object"),
        ("role-reversal", "The yak chased the gnu.,The gnu chased the yak."),
        ("paraphrase-choice", "yak,gnu,elk"),
        ("relative-clauses", "yak,gnu elk"),
        ("free-association", "yak,gnu,first"),
        ("multiword-units", "yak gnu,yes"),
        ("compositionality", "yak gnu,50"),
        ("figurative-unseen", "yak gnu,literal,dog"),
        ("multiple-choice", "yak,gnu,elk"),
        ("categorisation", "yak,animal"),
        ("analogies", "yak,gnu,elk,emu"),
        ("analogies", "yak,gnu"),
        ("relations", "yak,animal,coord,gnu"),
        ("priming", "yak,gnu"),
    ],
)
def test_result_serialises_with_zero_coverage(model, write_file, tmp_path, task, content):
    result = evaluate(model, task, write_file(content))
    report = json.loads(json.dumps(result.to_json(), allow_nan=False))
    assert (report["score"], report["coverage"], report["scored"]) == (None, 0, 0)
    assert report["missing_words"]
    result.save_items(tmp_path / "items.parquet")
    assert all(pd.read_parquet(tmp_path / "items.parquet")["problem"])

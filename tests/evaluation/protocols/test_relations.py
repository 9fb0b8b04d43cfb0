import numpy as np
import pytest
from scipy import stats

from dtsm_dask import evaluate
from tests.evaluation.support import create_unit_vectors


def test_relations_report_auc_and_profile(write_vectors, write_file):
    vectors_path = write_vectors(**create_unit_vectors(dog=0, cat=10, fox=70, pet=30, tax=60))
    relata = {"cat": "coord", "fox": "coord", "pet": "hyper", "tax": "random-n"}
    gold_path = write_file(
        "".join(f"dog-n\tanimal\t{relation}\t{word}-n\n" for word, relation in relata.items())
    )
    result = evaluate(vectors_path, "relations", gold_path)
    assert result.score == pytest.approx(2 / 3)
    expected = stats.zscore(np.cos(np.radians([10, 30, 60])), ddof=1)
    assert result.tables["relations"]["mean_z"].tolist() == pytest.approx(expected)

import numpy as np
import pytest

from dtsm_dask import evaluate


def test_compositionality_reports_disco_measures(phrase_vectors_path, write_file):
    gold_path = write_file("EN_V_OBJ\ta c\t40\nEN_V_OBJ\tb c\t70\nEN_V_OBJ\tb a\t100\n")
    result = evaluate(phrase_vectors_path, "compositionality", gold_path)
    errors = 10, 70 - 100 * np.cos(np.radians(85))
    expected = {"spearman": -1, "kendall": -1, "difference": np.mean(errors), "coarse": 1}
    assert result.measures == pytest.approx(expected)
    assert result.figures["difference, zero-response baseline"] == pytest.approx(80 / 3)
    assert result.figures["coarse, with 50 for unscored items"] == 0.5

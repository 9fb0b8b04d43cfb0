import subprocess
import sys

import pytest

from dtsm_dask import evaluate
from dtsm_dask.errors import EvaluationError
from tests.evaluation.support import TOPIC_BY_WORD


def test_categorisation_reports_purity(model, write_file):
    lines = "".join(f"{word},topic {topic}\n" for word, topic in TOPIC_BY_WORD.items())
    result = evaluate(model, "categorisation", write_file(f"{lines}dog,topic 1\nyak,topic 0\n"))
    assert result.score == pytest.approx(27 / 28)
    with pytest.raises(EvaluationError, match="needs word vectors"):
        evaluate(model, "categorisation", write_file(lines), raw=True)


def test_categorisation_reports_missing_extra(write_vectors, write_file):
    # A new interpreter is required, because a lazy import is resolved only once.
    script = (
        "import sys; sys.modules['dask_ml'] = None; import dtsm_dask; "
        "dtsm_dask.evaluate(sys.argv[1], 'categorisation', sys.argv[2])"
    )
    paths = write_vectors(dog=(1, 0), soup=(0, 1)), write_file("dog,pet\nsoup,food\n")
    process = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert "EvaluationError: Categorisation requires the extra `clustering`" in process.stderr

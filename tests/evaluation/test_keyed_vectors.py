import pytest

from dtsm_dask import evaluate
from dtsm_dask.errors import EvaluationError
from tests.evaluation.support import WORD_PAIRS_TSV


@pytest.mark.parametrize("content", ["3 2\na 1 2\nb 1 2\n", "a 1 2\nb 1 nan\n", "a 1 2\nb 1\n", ""])
def test_read_vectors_rejects_malformed_file(write_file, content):
    with pytest.raises(EvaluationError, match="neither a model nor whole word vectors"):
        evaluate(write_file(content, "vectors.txt"), "word-similarity", write_file(WORD_PAIRS_TSV))

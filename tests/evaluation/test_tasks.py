import pytest

from dtsm_dask import evaluate
from dtsm_dask.errors import EvaluationError
from tests.evaluation.support import WORD_PAIRS_TSV, load_gold_set


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("wordsimilarity", {}, "Did you mean 'word-similarity'"),
        ("word-similarity", {"messure": "f"}, "Did you mean 'measure'"),
        ("word-similarity", {"measure": "f"}, "are spearman, pearson, not 'f'"),
        ("word-similarity", {"thresholds": "equal"}, "does not support `thresholds`"),
    ],
)
def test_benchmark_rejects_invalid_options(model, write_file, task, options, message):
    with pytest.raises(EvaluationError, match=message):
        evaluate(model, task, write_file(WORD_PAIRS_TSV), **options)


def test_benchmark_skips_auxiliary_files_in_directory(write_file):
    directory = write_file("dog,cat,1\n", "gold/animals.CSV").parent
    write_file("Synthetic ratings.\n", "gold/README.txt")
    write_file("dog,cat,1\n", "gold/.ipynb_checkpoints/animals-checkpoint.csv")
    (item,) = load_gold_set("word-similarity", directory).items
    assert item.group == "animals"

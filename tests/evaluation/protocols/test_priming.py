import pytest

from dtsm_dask import evaluate


def test_priming_compares_with_unrelated_primes(model, write_file):
    gold_path = write_file("dog,cat,coord\nchef,baker,coord\nboat,truck,coord\n")
    result = evaluate(model, "priming", gold_path)
    control_score = model.similarities([("dog", "baker"), ("dog", "truck")]).mean()
    assert result.items["effect"][0] == pytest.approx(
        model.similarity("dog", "cat") - control_score
    )
    assert result.figures["p of the effect, all"] < 0.05
    unrelated_path = write_file("TargetWord,Unrelated\nboat,TRUCK\ndog,DOG\n", "unrelated.csv")
    result = evaluate(model, "priming", gold_path, unrelated=unrelated_path)
    assert result.items["correct"].dropna().tolist() == [0, 0.5]
    assert result.problems == {"The `unrelated` file has no prime for the item's target.": 1}

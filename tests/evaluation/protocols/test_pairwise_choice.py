import pytest

from dtsm_dask import evaluate
from dtsm_dask.errors import EvaluationError
from tests.evaluation.support import create_unit_vectors, format_events_adapt


def test_role_reversal_scores_both_voices_by_thematic_fit(model, write_file):
    content = format_events_adapt(
        ("waiter", "cooked", "soup", "AI"),
        ("boat", "parked", "sailor", "AI"),
        ("dog", "chased", "rabbit", "AAN"),
        ("yak", "chased", "rabbit", "AAN"),
    )
    result = evaluate(model, "role-reversal", write_file(content))
    expected = model.thematic_fit("waiter", "cook", "soup") - model.thematic_fit(
        "soup", "cook", "waiter"
    )
    assert result.items["prediction"][0] == pytest.approx(expected)
    assert result.groups[["group", "score", "coverage"]].values.tolist() == [
        ["animate-inanimate", 0.5, 1],
        ["animate-animate", 1, 0.5],
    ]
    names = ["accuracy", "accuracy-active", "accuracy-passive"]
    assert result.measures == pytest.approx(dict.fromkeys(names, 2 / 3))
    assert result.missing_words == ["yak"]


def test_role_reversal_prefers_phrases_and_falls_back_to_heads(write_vectors, write_file):
    vectors = create_unit_vectors(officer=0, police_officer=5, arrest=20, thief=40, dog=60)
    gold_path = write_file(
        "plausible,implausible\n"
        "The police officer arrested the thief.,The thief arrested the police officer.\n"
        "The police officer arrested the old thief.,The old thief arrested the police officer.\n"
    )
    assert evaluate(write_vectors(**vectors), "role-reversal", gold_path).items[
        "events"
    ].tolist() == [
        "police officer arrest thief / thief arrest police officer",
        "officer arrest thief / thief arrest officer",
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("The soup.,The waiter.", "found no verb"),
        ("The waiter cooked the soup.,The soup cooked.", "different numbers of arguments"),
    ],
)
def test_role_reversal_reports_unusable_parse(model, write_file, row, message):
    (problem,) = evaluate(model, "role-reversal", write_file(row)).problems
    assert message in problem


def test_role_reversal_reverses_events_and_counts_tie_as_half(model, write_file):
    gold_path = write_file(
        "subject,verb,object\nwaiter,cook,soup\nsoup,cook,waiter\nfox,cook,boat\n"
    )
    result = evaluate(model, "role-reversal", gold_path, raw=True)
    assert result.items["correct"].tolist() == [1, 0, 0.5]


def test_thematic_fit_contrasts_objects(model, write_file):
    gold_path = write_file(
        "subject\tverb\tplausible_object\trelated_object\n"
        "waiter\tcook\tsoup\tbaker\nwaiter\tcook\tboat\tsoup\nwaiter\tcook\tboat\tplane\n"
    )
    result = evaluate(model, "thematic-fit", gold_path, raw=True)
    assert result.items["correct"].tolist() == [1, 0, 0.5]


def test_thematic_fit_does_not_read_invalid_rating_as_object(model, write_file):
    with pytest.raises(EvaluationError, match="line 2: rating is 'high'"):
        evaluate(model, "thematic-fit", write_file("waiter,cook,soup,7\nwaiter,cook,cake,high\n"))


def test_paraphrase_choice_counts_tie_as_half(write_vectors, write_file):
    vectors_path = write_vectors(**create_unit_vectors(a=0, b=10, c=80))
    gold_path = write_file("event,paraphrase,reversal\na,b,c\na,c,b\na,b c,c b\n")
    result = evaluate(vectors_path, "paraphrase-choice", gold_path)
    assert result.items["correct"].tolist() == [1, 0, 0.5]

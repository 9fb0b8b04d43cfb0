from dtsm_dask import evaluate


def test_multiple_choice_selects_most_similar_option(model, write_file):
    gold_path = write_file("target,answer,wrong1,wrong2\ndog,cat,soup,boat\ndog,soup,cat,boat\n")
    assert evaluate(model, "multiple-choice", gold_path).items["correct"].tolist() == [1, 0]


def test_thematic_fit_groups_contrasts_by_role(model, write_file):
    gold_path = write_file("chef,cook,soup,yes\nchef,cook,boat,no\nfox,cook,soup,no\n")
    result = evaluate(model, "thematic-fit", gold_path)
    assert result.groups[["group", "score"]].values.tolist() == [["agent", 1], ["patient", 1]]


def test_thematic_fit_skips_tied_contrast(model, write_file):
    gold_path = write_file("fox,cook,boat,yes\npilot,cook,boat,no\n")
    result = evaluate(model, "thematic-fit", gold_path, raw=True)
    assert result.problems == {"All options have the same score.": 1}

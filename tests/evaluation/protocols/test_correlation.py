import pytest
from scipy import stats

from dtsm_dask import evaluate


@pytest.mark.parametrize("options", [{}, {"compose": "add", "raw": True}, {"axes": "relation"}])
def test_transitive_sentences_correlate_individual_ratings(model, write_file, options):
    rows = [("chase", "bite", 7), ("chase", "bite", 3), ("chase", "bake", 4), ("eat", "park", 1)]
    lines = "".join(
        f"p {verb} fox bird {landmark} {rating} HIGH\n" for verb, landmark, rating in rows
    )
    gold_path = write_file(f"participant verb subject object landmark input hilo\n{lines}")
    options = {"compose": "add"} | options
    scores = [
        model.similarity(
            f"fox {verb} bird", f"fox {landmark} bird", relation="subject-verb-object", **options
        )
        for verb, landmark, _ in rows
    ]
    result = evaluate(model, "transitive-sentences", gold_path, **options)
    assert len(result.items) == 3
    assert result.score == pytest.approx(stats.spearmanr(scores, [7, 3, 4, 1]).statistic)


def test_transitive_sentences_report_stop_word_as_missing(model, write_file):
    result = evaluate(model, "transitive-sentences", write_file("fox,have,bird,eat,3\n"))
    assert (result.coverage, result.missing_words) == (0, ["have"])
    assert result.to_json()["score"] is None


def test_phrase_similarity_reports_groups_and_observed_scores(model, write_file):
    gold_path = write_file(
        "the dog chase,cat bite,7,subject-verb\ndog chase,chef cook,1,subject-verb\n"
        "chef cook,baker serve,6,subject-verb\nbake cake,cook soup,6,verb-object\n"
    )
    result = evaluate(model, "phrase-similarity", gold_path)
    assert result.groups["group"].tolist() == ["subject-verb", "verb-object"]
    assert result.items["observed"][2] == model.similarity(
        "chef cook", "baker serve", compose="mwu"
    )
    assert result.measures["spearman-observed"] >= 0.5
    assert evaluate(model, "phrase-similarity", gold_path, compose="mwu").coverage < 1


def test_sentence_relatedness_skips_missing_words(model, write_file):
    gold_path = write_file("The fox eat a yak.\tcat bite\t5\nfox eat\tchef bake\t1\nyak\tfox\t3\n")
    result = evaluate(model, "sentence-relatedness", gold_path)
    assert result.items["prediction"][0] == model.similarity("fox eat", "cat bite")
    assert (result.score, result.scored) == (pytest.approx(1), 2)
    assert result.missing_words == ["yak"]


def test_thematic_fit_marginalises_open_slot(model, write_file):
    result = evaluate(model, "thematic-fit", write_file("cook,chef,A0,7\ncook,boat,A1,1\n"))
    expected = [model.fiber("chef", "cook").sum(), model.fiber(target="cook", right="boat").sum()]
    assert result.items["prediction"].tolist() == pytest.approx(expected)


def test_selectional_preference_scores_subjects_and_objects_only(model, write_file):
    rows = [("cook", "chef", 9), ("cook", "soup", 2), ("park", "pilot", 7), ("park", "cat", 1)]
    for relation in ("amod", "dobj", "nsubj"):
        content = "".join(f"{verb}\t{noun}\t{rating}\n" for verb, noun, rating in rows)
        directory = write_file(content, f"gold/{relation}_annotation.txt").parent
    result = evaluate(model, "selectional-preference", directory)
    expected = [
        stats.spearmanr(fits, [rating for *_, rating in rows]).statistic
        for fits in (
            [model.thematic_fit(None, verb, noun) for verb, noun, _ in rows],
            [model.thematic_fit(noun, verb, None) for verb, noun, _ in rows],
        )
    ]
    assert result.groups["score"][1:].tolist() == pytest.approx(expected)
    assert result.groups["coverage"].tolist() == [0, 1, 1]
    (problem,) = result.problems
    assert "adjective" in problem


def test_phrase_similarity_groups_transposed_bird_pairs(model, write_file):
    rows = [
        ("dog cake", "cake dog", "Wikipedia_transposed", 0.4),
        ("dog cake", "bread", "WordNet_is-a", 0.9),
        ("dog cake", "sailor boat", "PhraseTable_co-aligned", 0.1),
    ]
    lines = "".join(f"({a}, {b})\t{a}\t{b}\t{source}\tNone\t{r}\n" for a, b, source, r in rows)
    gold_path = write_file(f"pair\tterm1\tterm2\tsource\trelation\trelatedness score\n{lines}")
    result = evaluate(model, "phrase-similarity", gold_path, compose="add")
    scores = [model.similarity(first, second, compose="add") for first, second, *_ in rows]
    assert result.score == pytest.approx(stats.pearsonr(scores, [0.4, 0.9, 0.1]).statistic)
    assert result.groups[["group", "items"]].values.tolist() == [["transposed", 1], ["other", 2]]

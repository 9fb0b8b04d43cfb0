import math

import pytest

from tests.model.lexicography.support import (
    WORDS,
    count_collocates,
    format_line,
    iterate_links,
    list_phrase_lines,
    list_rows,
)


@pytest.mark.parametrize("word", WORDS)
def test_sketch_equals_reference_and_published_log_dice(treebank_model, treebank, word):
    expected = count_collocates(treebank, word)
    relations = {relation for relation, _ in expected}
    assert {"subject", "object_of", "conjunct", "left"} < relations
    rows = [
        row for name in relations for row in list_rows(treebank_model.get_collocations(word, name))
    ]
    assert {(relation, collocate): count for relation, collocate, count, _ in rows} == expected
    frequencies = {name: len(list_phrase_lines(treebank, [name])) for name in WORDS}
    for _, collocate, count, log_dice in rows:
        dice = 2 * count / (frequencies[word] + frequencies[collocate])
        assert log_dice == pytest.approx(14 + math.log2(dice))


def test_sketch_has_the_top_rows_of_each_relation(treebank_model):
    sketch = treebank_model.get_collocations("waa", topn=2)
    assert sketch["log_dice"].is_monotonic_decreasing
    assert {"subject", "object", "modifier", "left", "right"} < set(sketch["relation"])
    for relation, rows in sketch.groupby("relation"):
        assert list_rows(rows) == list_rows(treebank_model.get_collocations("waa", relation))[:2]


def test_collocation_leads_to_its_lines(treebank_model, treebank):
    for relation, collocate in count_collocates(treebank, "wab"):
        if collocate not in ("waa", "wab"):
            continue
        expected = {
            (number, min(i, j), max(i, j) + 1)
            for number, (_, tokens) in enumerate(treebank)
            for i, name, j in iterate_links(tokens)
            if (tokens[i].lemma, name, tokens[j].lemma) == ("wab", relation, collocate)
        }
        lines = treebank_model.get_concordance("wab", None, collocate=collocate, relation=relation)
        assert list_rows(lines) == [
            format_line(treebank[n], *span) for n, *span in sorted(expected)
        ]


def test_difference_has_the_collocates_of_both_sketches(english_model):
    table = english_model.compare_collocations("eat", "bake", "object").set_index("collocate")
    assert table["difference"].is_monotonic_decreasing
    assert set(table.index[:4]) == {"mouse", "rabbit", "bird", "red_herring"}
    assert set(table.index[4:]) == {"bread", "soup", "cake"}
    sketch = english_model.get_collocations("eat", "object").set_index("collocate")
    mouse = table.loc["mouse"]
    assert (mouse["count_a"], mouse["log_dice_a"]) == tuple(sketch.loc["mouse"][1:])
    assert mouse["count_b"] == 0
    assert math.isnan(mouse["log_dice_b"])
    frequency = english_model.get_frequency("bake") + english_model.get_frequency("mouse")
    assert mouse["difference"] == pytest.approx(mouse["log_dice_a"] - 14 + math.log2(frequency))


def test_sketch_of_plain_english_has_parsed_relations(english_model):
    rows = {row[:3] for row in list_rows(english_model.get_collocations("take"))}
    assert {
        ("subject", "chef", 60),
        ("object", "cake", 60),
        ("phrasal_verb", "take_off", 60),
    } < rows
    lines = english_model.get_concordance("take", 1, collocate="cake", relation="object")
    assert lines["match"].tolist() == ["took the big cake"]

"""Synthetic items in the formats of EventsAdapt, SP-10K and RELPRON."""

import pytest

from dtsm_dask.errors import EvaluationError
from tests.evaluation.support import format_events_adapt, load_gold_set


def test_events_adapt_orders_sentences_and_omits_reversible_items(read_items):
    header, *rows = format_events_adapt(
        ("chef", "cooked", "soup", "AI"), ("dog", "chased", "cat", "AAR")
    ).splitlines(keepends=True)
    (item,) = read_items("role-reversal", "".join([header, *reversed(rows)]))
    assert item.group == "animate-inanimate"
    assert item.texts == (
        "The chef cooked the soup.",
        "The soup cooked the chef.",
        "The soup was cooked by the chef.",
        "The chef was cooked by the soup.",
    )


@pytest.mark.parametrize("row_indices", [[1, 2, 3], [1, 2, 3, 3], [1, 2, 3, 4, 4]])
def test_events_adapt_rejects_missing_or_repeated_sentence(read_items, row_indices):
    lines = format_events_adapt(("chef", "cooked", "soup", "AI")).splitlines(keepends=True)
    with pytest.raises(EvaluationError, match="line 2: ItemNum '1' must have one plausible"):
        read_items("role-reversal", "".join(lines[index] for index in [0, *row_indices]))


@pytest.mark.parametrize(
    ("file_name", "content", "expected"),
    [
        ("nsubj_annotation.txt", "cook\tchef\t7.5\n", ("chef cook _", "subject")),
        ("dobj_annotation.txt", "cook\tsoup\t7.5\n", ("_ cook soup", "object")),
        ("amod_annotation.txt", "soup\thot\t7.5\n", ("soup hot", "amod")),
        ("wino_dobj_amod_annotation.txt", "cook\thot\t7.5\n", ("cook hot", "dobj-amod")),
        ("dobj.csv", "cook,chef,7.5,subject\n", ("chef cook _", "subject")),
        ("own.csv", "role,noun,verb,rating\nobject,soup,cook,7.5\n", ("_ cook soup", "object")),
    ],
)
def test_dependency_item_takes_relation_from_column_or_file_name(
    write_file, file_name, content, expected
):
    (item,) = load_gold_set("selectional-preference", write_file(content, file_name)).items
    assert (str(item), item.group, item.gold) == (*expected, 7.5)


def test_dependency_item_ignores_directory_name(write_file):
    with pytest.raises(EvaluationError, match="line 1: relation is missing"):
        load_gold_set("selectional-preference", write_file("cook,soup,7\n", "dobj/gold.csv"))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("SBJ fox_N: animal_N that chase_V hen_N ", "animal that chases the hen"),
        ("OBJ fox_N: animal_N that hound_N catch_V", "animal that the hound catches"),
        ("SBJ fox_N: animal_N that have_V tail_N", "animal that has the tail"),
        ("SBJ fox_N: animal_N that bury_V bone_N", "animal that buries the bone"),
        ("SBJ fox_N: animal_N that slay_V hen_N", "animal that slays the hen"),
        ("OBJ fox_N: animal_N that hare_N outdo_V", "animal that the hare outdoes"),
    ],
)
def test_relpron_item_inflects_property(read_items, row, expected):
    (item,) = read_items("relative-clauses", row)
    assert (item.texts[0], item.surface_text) == (("fox",), expected)


def test_relpron_item_rejects_wrong_word_order(read_items):
    with pytest.raises(EvaluationError, match=r"line 1: .* OBJ row must end in _N, _N, _N, _V"):
        read_items("relative-clauses", "OBJ fox_N: animal_N that chase_V hen_N\n")

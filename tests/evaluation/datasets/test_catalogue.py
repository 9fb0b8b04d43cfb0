"""Gold files with synthetic items in the formats of the public data sets."""

import pytest

from dtsm_dask.errors import EvaluationError


@pytest.mark.parametrize(
    ("task", "content", "expected"),
    [
        (
            "phrase-similarity",
            "participant verb noun landmark input hilo\np1 run dog dash 7 high\n"
            "p2 run dog dash 4 high\n",
            [("dog run / dog dash", 5.5)],
        ),
        (
            "phrase-similarity",
            "participant type ver s1lemma1 s1lemma2 s2lemma1 s2lemma2 rating\n"
            "p1 verbobjects 2 soup cook bread bake 5\np1 adjectivenouns 0 red fox old dog 2\n",
            [("cook soup / bake bread", 5), ("red fox / old dog", 2)],
        ),
        (
            "transitive-sentences",
            "participant verb subject object landmark input hilo\n"
            "p1 eat cat bird bite 6 HIGH\np1 eat cat bird bite 2 LOW\n",
            [("cat eat bird / cat bite bird", 6), ("cat eat bird / cat bite bird", 2)],
        ),
        (
            "transitive-sentences",
            "sentence_id annotator_id adj_subj subj landmark verb adj_obj obj annotator_score\n"
            "1 1 old chef make cook hot soup 5\n",
            [("old chef make hot soup / old chef cook hot soup", 5)],
        ),
        (
            "thematic-fit",
            "verb,noun,role,score\ncook,chef,A0,6.5\ncook,soup,A1,7\n",
            [("chef cook _", 6.5), ("_ cook soup", 7)],
        ),
        (
            "thematic-fit",
            "SUBJECT\tVERB\tOBJECT\ttypicality\tmean_rat\tstd_rat\nchef\tcook\tsoup\tT\t6.5\t1\n",
            [("chef cook soup", 6.5)],
        ),
        (
            "thematic-fit",
            "cat-n\teat-v\tbird-n\tyes\t0.1\t['a-n','b-n']\ncat-n\teat-v\tcake-n\tno\t0.9\t[]\n"
            "chef-n\teat-v\tbird-n\tno\t0.5\t[]\n",
            [("cat eat bird / chef eat bird", ""), ("cat eat bird / cat eat cake", "")],
        ),
        (
            "compositionality",
            "#word\tWord1_mean Word1_std\nhot-j dog-n\t1.0 0.1 0.5 0.1 1.5 0.2 0.5\n",
            [("hot dog", 30)],
        ),
        ("compositionality", "EN_V_OBJ\tcook soup\t90\n", [("cook soup", 90)]),
        ("compositionality", "EN_ADJ_NN\thot dog\tlow\n", [("hot dog", "low")]),
        (
            "multiword-units",
            '"","PP","verb","is.colloc","is.SVC","is.figur"\n"1","auf:Eis","legen",TRUE,FALSE,TRUE\n',
            [("auf Eis legen", "figurative")],
        ),
        (
            "figurative-unseen",
            '7\thot dog\tliterally\t" A <b>hot</b> <b>dog</b> pants\n8\thot dog\tboth\tEat it .\n',
            [("hot dog", "literal"), ("hot dog", "both")],
        ),
        ("word-similarity", "#dog cat 1\n#cat dog 2\n", [("#dog / cat", 1), ("#cat / dog", 2)]),
        (
            "word-similarity",
            "cook\tbake\tV\t7.5\tCOHYPONYMS\neat\tpark\tV\t0.5\n",
            [("cook / bake", 7.5), ("eat / park", 0.5)],
        ),
        (
            "sentence-relatedness",
            'A dog barks.,"A dog, ""Rex"", barks.",4.5\r\n',
            [('A dog barks. / A dog, "Rex", barks.', 4.5)],
        ),
        (
            "sentence-relatedness",
            "main-news\tMSRpar\t2012test\t0001\t4.500\tA dog barks.\tIt barks.\tsource\tsource\n",
            [("A dog barks. / It barks.", 4.5)],
        ),
        ("relations", "dog-n\tpet\tRandom-n\tsoup-n\n", [("dog / soup", "random-n")]),
        ("categorisation", ",category,word\n0,Pet,dog\n1,pet,\n", [("dog", "pet")]),
        ("analogies", ": family\nboy girl son daughter\n", [("boy / girl / son / daughter", "")]),
        ("analogies", "dog\tanimal/pet/\n", [("dog / animal pet", "")]),
        ("priming", "TargetWord,Prime,Length,Relation1\ncat,DOG,3,\n", [("cat / dog", "")]),
    ],
)
def test_schemas_parse_public_formats(read_items, task, content, expected):
    assert [(str(item), item.gold) for item in read_items(task, content)] == expected


def test_bless_schema_rejects_misplaced_relation(read_items):
    with pytest.raises(EvaluationError, match="line 2: the relation is in column 2"):
        read_items("relations", "cat-n\tcoord\tpet\tdog-n\nsoup-n\trandom-n\tpet\tdog-n\n")

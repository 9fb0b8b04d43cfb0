import random

import pytest
from nltk import Tree

from dtsm_dask.errors import CorpusError
from tests.support import read_sentences

LEAVES = [("NNS", "dogs"), ("VBD", "ran"), ("#", "#"), ("JJ", "naïve"), ("-NONE-", "*T*-1")]


def generate_tree(rng, depth=0):
    if depth and (depth > 3 or rng.random() < 0.4):
        tag, form = rng.choice(LEAVES)
        return Tree(tag, [form])
    children = [generate_tree(rng, depth + 1) for _ in range(rng.randint(1, 3))]
    return Tree(rng.choice(["S", "NP-SBJ"]) if depth else rng.choice(["", "ROOT"]), children)


@pytest.mark.parametrize("margin", [30, 10_000])
@pytest.mark.parametrize("block_bytes", [300, 10**6])
def test_trees_match_nltk(tmp_path, margin, block_bytes):
    rng = random.Random(0)
    trees = [generate_tree(rng) for _ in range(30)]
    text = "*x* Copyright (C) 1990 *x*\n" + "\n".join(tree.pformat(margin) for tree in trees)
    (path := tmp_path / "a.mrg").write_text(text, "utf-8")
    expected = [[leaf for leaf in tree.pos() if leaf[1] != "-NONE-"] for tree in trees]
    assert read_sentences(path, "form tag", block_bytes=block_bytes) == list(filter(None, expected))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(S (-LRB- -LRB-) (NNS dogs))", [("(", "(", "-LRB-"), ("dogs", "dog", "NNS")]),
        ("(3 (2 dogs) (4 ran))", [("dogs", "dog", None), ("ran", "run", None)]),
        ("( (IP (NS menn-maður) (C 0) (NP *con*)) (ID A,.1))", [("menn", "maður", "NS")]),
    ],
)
def test_trees_read_leaf_conventions(tmp_path, text, expected):
    (path := tmp_path / "a").write_text(text, "utf-8")
    assert read_sentences(path, "form lemma tag") == [expected]


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("(S (NN dog)", "unbalanced"),
        ("(S (NN dog)))", "unbalanced"),
        ("(S (NP the dog))", "without part-of-speech tags"),
        ("(S (PP of (NP dogs)))", "without part-of-speech tags"),
    ],
)
def test_trees_report_line_of_invalid_tree(tmp_path, tree, message):
    (path := tmp_path / "a").write_text(f"(S (NN cat))\n{tree}\n(S (NN cat))\n")
    with pytest.raises(CorpusError, match=f"line 2: .*{message}"):
        read_sentences(path)


def test_trees_do_not_claim_prose(tmp_path):
    (path := tmp_path / "a").write_text("(See (a) below.) Dogs bark at all the cats in town.\n")
    assert read_sentences(path) == read_sentences(path, format="text")

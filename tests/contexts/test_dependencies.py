import random
from collections import Counter

import pytest

import dtsm_dask
from dtsm_dask import QueryError
from dtsm_dask.errors import CorpusError
from tests.support import PLAIN_SETTINGS, THESIS_CORPUS, collect_entries, generate_random_sentences

# The same sentences in both annotation schemes. Each token is "lemma tag head relation".
UD_SENTENCES = [
    "the DET 3 det, big ADJ 3 amod, dog NOUN 5 nsubj, have AUX 5 aux, chase VERB 0 root, "
    "cat NOUN 5 obj, into ADP 8 case, garden NOUN 5 obl",
    "bird NOUN 2 nsubj, sing VERB 0 root",
    "mouse NOUN 3 nsubj:pass, be AUX 3 aux:pass, catch VERB 0 root",
]
MALT_SENTENCES = [
    "the DT 3 NMOD, big JJ 3 NMOD, dog NN 4 SBJ, have VHZ 0 ROOT, chase VVN 4 VC, "
    "cat NN 5 OBJ, into IN 5 ADV, garden NN 7 PMOD",
    "bird NN 2 SBJ, sing VVZ 0 ROOT",
    "mouse NN 2 SBJ, be VBZ 0 ROOT, catch VVN 2 VC",
]


def parse_trees(sentences):
    return [[token.split() for token in sentence.split(", ")] for sentence in sentences]


def format_tree(tree, line_template):
    return "".join(
        line_template.format(index=index, lemma=lemma, tag=tag, head=head, relation=relation)
        for index, (lemma, tag, head, relation) in enumerate(tree, 1)
    )


def format_conllu(trees):
    line_template = "{index}\t{lemma}\t{lemma}\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"
    return "\n".join(format_tree(tree, line_template) for tree in trees)


def format_pukwac(trees):
    line_template = "{lemma}\t{lemma}\t{tag}\t{index}\t{head}\t{relation}\n"
    return "".join(f"<s>\n{format_tree(tree, line_template)}</s>\n" for tree in trees)


def generate_random_trees(seed):
    rng = random.Random(seed)
    trees = []
    for words in generate_random_sentences(seed, 60):
        nodes = rng.sample(range(1, len(words) + 1), len(words))
        heads = {node: rng.choice(nodes[:i]) if i else 0 for i, node in enumerate(nodes)}
        trees.append(
            [(word, "X", heads[node], rng.choice("abc")) for node, word in enumerate(words, 1)]
        )
    return trees


def find_ancestors(tree, node):
    """Return the 1-based indices on the path from ``node`` to the root, inclusive."""
    if not node:
        return set()
    _, _, head, _ = tree[node - 1]
    return {node} | find_ancestors(tree, head)


@pytest.fixture(params=["ud", "malt"])
def parsed_corpus(request):
    if request.param == "ud":
        return format_conllu(parse_trees(UD_SENTENCES))
    return format_pukwac(parse_trees(MALT_SENTENCES))


def test_svo_space_counts_transitive_clauses(build, parsed_corpus):
    model = build(parsed_corpus, space="svo", weighting="count", rank=1)
    assert collect_entries(model.counts) == {("dog", "chase", "cat"): 1}
    assert model.fillers("dog", "chase", topn=1) == [("cat", pytest.approx(1))]


def test_dm_space_counts_and_matricises_links(build, parsed_corpus):
    triples = [
        ("big", "nmod", "dog"),
        ("dog", "sbj_tr", "chase"),
        ("cat", "obj", "chase"),
        ("dog", "verb", "cat"),
        ("garden", "into", "chase"),
        ("bird", "sbj_intr", "sing"),
        ("mouse", "obj", "catch"),
    ]
    triples += [(word2, f"{link}-1", word1) for word1, link, word2 in triples]
    model = build(parsed_corpus, space="dm", weighting="count", method="none")
    expected_counts = {(link, word1, word2): 1 for word1, link, word2 in triples}
    assert collect_entries(model.counts) == expected_counts

    expected_cells = {
        "w1-by-lw2": {(word1, (link, word2)) for word1, link, word2 in triples},
        "w1w2-by-l": {((word1, word2), link) for word1, link, word2 in triples},
        "w1l-by-w2": {((word1, link), word2) for word1, link, word2 in triples},
        "l-by-w1w2": {(link, (word1, word2)) for word1, link, word2 in triples},
    }
    for name, expected in expected_cells.items():
        matricisation = model.matricise(name)
        indices = zip(*matricisation.matrix.nonzero(), strict=True)
        assert {(matricisation.rows[i], matricisation.columns[j]) for i, j in indices} == expected
    neighbours = model.matricise("w1w2-by-l").most_similar(("cat", "chase"), 1)
    assert neighbours == [(("mouse", "catch"), 1)]
    assert model.similarity("dog", "cat") == model.matricise("w1-by-lw2").similarity("dog", "cat")
    with pytest.raises(QueryError, match="links on one axis"):
        model.slice("dog")


def test_dependency_space_matches_reference(build):
    trees = generate_random_trees(0)
    expected = Counter()
    for tree in trees:
        for word, _, head, relation in tree:
            if head and "wab" not in (word, head_word := tree[head - 1][0]):
                expected[head_word, f"{relation}:{word}"] += 1
                expected[word, f"{relation}-of:{head_word}"] += 1
    text = format_conllu(trees)
    model = build(text, term="word", stop_words=["wab"], space="dependency", until="counts")
    assert collect_entries(model.counts) == expected


@pytest.mark.parametrize("window", [1, 2, 4])
def test_path_space_matches_reference(build, window):
    trees = generate_random_trees(window)
    reference_counts = Counter()
    for tree in trees:
        for i, (target, *_) in enumerate(tree, 1):
            for j, (context, *_) in enumerate(tree, 1):
                path_length = len(find_ancestors(tree, i) ^ find_ancestors(tree, j))
                if 0 < path_length <= window:
                    reference_counts[target, context] += 1 / path_length
    text = format_conllu(trees)
    model = build(text, **PLAIN_SETTINGS, space="path", window=window, min_count=2, until="counts")
    expected = {pair: count for pair, count in reference_counts.items() if count > 1.999}
    assert collect_entries(model.counts) == pytest.approx(expected)


@pytest.mark.parametrize("space", ["dependency", "path", "dm", "svo"])
def test_syntactic_space_rejects_unparsed_corpus(build, space):
    with pytest.raises(CorpusError, match="is not parsed"):
        build(THESIS_CORPUS, space=space, parser="none")


def test_svo_summary_explains_empty_targets(build, tmp_path):
    build(format_conllu(parse_trees(UD_SENTENCES)), tmp_path, space="svo", until="counts")
    assert "only verbs that occur with a subject" in dtsm_dask.status(tmp_path).summary[-1]

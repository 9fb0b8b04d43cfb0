from collections import Counter
from functools import partial

import pytest

from dtsm_dask.corpus import shards
from dtsm_dask.pipeline.stages import counts as counts_stage
from dtsm_dask.pipeline.stages import tokens
from tests.support import PLAIN_SETTINGS, collect_entries, generate_random_sentences, join_sentences

# For each space, a function from (word, offset, window) to the context's label and weight.
REFERENCE_CONTEXTS = {
    "window": lambda word, offset, window: (word, 1),
    "coals": lambda word, offset, window: (word, window - abs(offset) + 1),
    "hal": lambda word, offset, window: (
        f"{offset // abs(offset):+}:{word}",
        window - abs(offset) + 1,
    ),
    "positions": lambda word, offset, window: (f"{offset:+}:{word}", 1),
}


@pytest.fixture
def small_blocks_and_partitions(monkeypatch):
    monkeypatch.setattr(tokens, "plan_shards", partial(shards.plan_shards, block_bytes=900))
    monkeypatch.setattr(counts_stage, "compute_partition_capacity", lambda *_: 120)


def format_count_matrix(model, words, context_template="{}"):
    """Return the single-digit counts between ``words``, with spaces between the rows."""
    counts = collect_entries(model.counts)
    contexts = [context_template.format(word) for word in words]
    rows = [[counts.get((target, context), 0) for context in contexts] for target in words]
    return " ".join("".join(map(str, row)) for row in rows)


def test_window_space_matches_thesis_table_1_2(build):
    text = "Paul kicked the ball slowly. Peter hit the ball slowly.\n"
    model = build(text, space="window", window=2, until="counts")
    actual = format_count_matrix(model, ["peter", "paul", "kick", "hit", "ball", "slowly"])
    assert actual == "000110 001010 010011 100011 111102 001120"


@pytest.mark.parametrize(
    ("space", "window", "context_template", "expected"),
    [
        ("window", 2, "{}", "011000 101100 110110 011011 001101 000110"),
        ("hal", 4, "-1:{}", "000000 400000 340000 234000 123400 012340"),
        ("coals", 2, "{}", "021000 202100 120210 012021 001202 000120"),
    ],
)
def test_window_spaces_match_thesis_matrices(build, space, window, context_template, expected):
    """The expected values are matrices 3.2.1 to 3.2.3 of the thesis."""
    text = "The minister copied from his supervisor.\n"
    words = ["the", "minister", "copied", "from", "his", "supervisor"]
    model = build(text, **PLAIN_SETTINGS, space=space, window=window, until="counts")
    assert format_count_matrix(model, words, context_template) == expected


@pytest.mark.usefixtures("small_blocks_and_partitions")
@pytest.mark.parametrize("space", REFERENCE_CONTEXTS)
@pytest.mark.parametrize(("window", "min_count"), [(1, 1), (11, 7)])
def test_window_spaces_match_reference(build, space, window, min_count):
    sentences = generate_random_sentences(window, word_count=20)
    model = build(
        join_sentences(sentences),
        term="word",
        stop_words=["wab"],
        space=space,
        window=window,
        min_count=min_count,
        targets=12,
        contexts=7,
        until="counts",
    )
    reference_counts = Counter()
    for sentence in sentences:
        words = [word for word in sentence if word != "wab"]
        for i, target in enumerate(words):
            for j, word in enumerate(words):
                if 0 < abs(i - j) <= window and target in model.words and word in model.words[:7]:
                    context, weight = REFERENCE_CONTEXTS[space](word, j - i, window)
                    reference_counts[target, context] += weight
    expected = {pair: count for pair, count in reference_counts.items() if count >= min_count}
    assert collect_entries(model.counts) == expected


def test_pairs_space_adds_nearest_names_of_sentence_to_hal(build):
    text = "Ann met old Bob in rainy Cork near grey Derry. Eve slept.\n"
    hal_counts, pair_counts = (
        Counter(collect_entries(build(text, **PLAIN_SETTINGS, space=space, until="counts").counts))
        for space in ("hal", "pairs")
    )
    names = [
        pair.split() for pair in ("ann bob", "ann cork", "bob cork", "bob derry", "cork derry")
    ]
    expected = Counter((left, f"name:{right}") for left, right in names)
    expected += Counter((right, f"name:{left}") for left, right in names)
    assert pair_counts == hal_counts + expected


@pytest.mark.usefixtures("small_blocks_and_partitions")
def test_document_space_counts_across_blocks(build):
    documents = [generate_random_sentences(seed, 70) for seed in range(4)]
    text = "\n".join(map(join_sentences, documents))
    model = build(text, **PLAIN_SETTINGS, space="document", until="counts")
    expected = Counter(
        (word, str(document_number))
        for document_number, sentences in enumerate(documents, 1)
        for sentence in sentences
        for word in sentence
    )
    assert collect_entries(model.counts) == expected

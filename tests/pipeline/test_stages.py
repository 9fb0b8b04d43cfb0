import math
from collections import Counter
from functools import partial

import numpy as np
import pytest
import tensorly as tl

from dtsm_dask.corpus import shards
from dtsm_dask.errors import CorpusError, SettingsError
from dtsm_dask.pipeline.stages import counts, tokens
from tests.support import (
    PLAIN_SETTINGS,
    THESIS_CORPUS,
    collect_entries,
    count_triples_reference,
    generate_random_sentences,
    join_sentences,
    read_build_status,
)


@pytest.mark.parametrize("stop_words", ["default", "thesis"])
def test_tensor_matches_thesis_tables_4_1_and_4_2(build, stop_words):
    model = build(THESIS_CORPUS, window=1, weighting="count", stop_words=stop_words, until="tensor")
    words = ["peter", "paul", "kick", "ball", "slowly"]
    assert sorted(model.words) == sorted(words)

    def read_slice(word):
        matrix = model.slice(word, raw=True)
        order = [matrix.rows.index(word) for word in words]
        return matrix.to_numpy()[np.ix_(order, order)].tolist()

    zeros = [0, 0, 0, 0, 0]
    assert read_slice("kick") == [[0, 0, 0, 1, 0], [1, 0, 0, 1, 0], zeros, zeros, zeros]
    assert read_slice("ball") == [zeros, zeros, [0, 0, 0, 0, 2], zeros, zeros]


@pytest.mark.parametrize(
    ("seed", "window", "min_count", "block_bytes", "capacity"),
    [(0, 1, 1, 10**6, 10**6), (1, 2, 2, 700, 150), (2, 13, 5, 1500, 60), (3, 4, 1, 300, 400)],
)
def test_counts_and_ppmi_match_definitions(
    build, monkeypatch, tmp_path, seed, window, min_count, block_bytes, capacity
):
    monkeypatch.setattr(tokens, "plan_shards", partial(shards.plan_shards, block_bytes=block_bytes))
    monkeypatch.setattr(tokens, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(counts, "compute_partition_capacity", lambda *_: capacity)
    sentences = generate_random_sentences(seed, word_count=20)
    (tmp_path / "stop").write_text("WAB\nwaf\nwag\n")
    (tmp_path / "keep").write_text("wag\nwat\nabsent\n")
    model = build(
        join_sentences(sentences),
        tmp_path / "m",
        term="word",
        stop_words=tmp_path / "stop",
        keep_words=tmp_path / "keep",
        targets=10,
        contexts=6,
        window=window,
        min_count=min_count,
        until="tensor",
    )

    sentences = [[word for word in words if word not in ("wab", "waf")] for words in sentences]
    frequency = Counter(word for words in sentences for word in words)
    ranked_words = sorted(frequency, key=lambda word: (-frequency[word], word))
    targets, contexts = ({*ranked_words[:size], "wag", "wat"} for size in (10, 6))
    assert model.words == [word for word in ranked_words if word in targets]
    all_counts = count_triples_reference(
        sentences, window, targets.__contains__, contexts.__contains__
    )
    kept_counts = {triple: n for triple, n in all_counts.items() if n >= min_count}
    assert collect_entries(model.counts) == kept_counts

    marginals = [Counter() for _ in range(3)]
    for triple, n in all_counts.items():
        for marginal, word in zip(marginals, triple, strict=True):
            marginal[word] += n
    pmi = {
        (a, b, c): math.log(
            n * all_counts.total() ** 2 / (marginals[0][a] * marginals[1][b] * marginals[2][c])
        )
        for (a, b, c), n in kept_counts.items()
    }
    assert collect_entries(model.tensor) == pytest.approx(
        {t: v for t, v in pmi.items() if v > 0}, rel=1e-5
    )
    metadata = read_build_status(tmp_path / "m")["stages"]["counts"]
    assert (metadata["triples"], metadata["not_in_corpus"]) == (all_counts.total(), ["absent"])


def test_reported_fit_matches_stored_factors(build, tmp_path):
    model = build(
        join_sentences(generate_random_sentences(0)),
        tmp_path,
        **PLAIN_SETTINGS,
        contexts=8,
        rank=5,
        method="ntf",
    )
    dense = np.zeros((len(model.words),) * 3)
    for triple, value in collect_entries(model.tensor).items():
        dense[tuple(map(model.words.index, triple))] = value
    error = np.linalg.norm(dense - tl.cp_to_tensor(model.factors)) / np.linalg.norm(dense)
    assert read_build_status(tmp_path)["stages"]["factors"]["fit"][-1] == pytest.approx(
        1 - error, abs=1e-5
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("\n \n", {}, "no sentences in .*corpus"),
        ("the of 12 .\n", {}, "No word is left"),
        ("dogs bark\ncats purr\n", {}, "No triple was counted"),
        (THESIS_CORPUS, {"min_count": 9}, "Lower `min_count`"),
        ("dogs chase cats\n", {}, "No entry has a positive ppmi"),
        (THESIS_CORPUS, {"term": "lemma-pos", "parser": "none"}, "needs a tagged corpus"),
    ],
)
def test_build_explains_empty_tensor(build, text, options, message):
    with pytest.raises(CorpusError, match=message):
        build(text, **options)


def test_build_requires_stop_list_for_unknown_language(build):
    with pytest.raises(SettingsError, match="no default stop list"):
        build(THESIS_CORPUS, language="und")

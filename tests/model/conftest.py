from itertools import chain, product, starmap

import numpy as np
import pytest
import tensorly as tl

from tests.model.support import TENSOR_METHODS, TWO_WAY_PHRASES
from tests.support import (
    PLAIN_SETTINGS,
    THESIS_CORPUS,
    TOPICS,
    collect_entries,
    generate_random_sentences,
)


@pytest.fixture(scope="package")
def models(build, tmp_path_factory):
    """A small model per method, whose contexts are not a prefix of its vocabulary."""
    directory = tmp_path_factory.mktemp("models")
    options = {"contexts": 8, "keep_words": ["wal"], "phrases": ["waa wab", "wac waa"], "rank": 6}
    sentences = generate_random_sentences(0, 600, word_count=14)
    return {
        method: build(sentences, directory, **PLAIN_SETTINGS, **options, method=method)
        for method in TENSOR_METHODS
    }


@pytest.fixture(scope="package")
def dense_tensors(models):
    """The tensors of ``models`` as NumPy arrays, by method and ``raw``."""
    words = models["none"].words
    raw_tensor = np.zeros((len(words),) * 3)
    for triple, value in collect_entries(models["none"].tensor).items():
        raw_tensor[tuple(map(words.index, triple))] = value
    tensors = {(method, True): raw_tensor for method in TENSOR_METHODS}
    tensors["none", False] = raw_tensor
    for method in TENSOR_METHODS[:-1]:
        core, factors = models[method].factors
        reconstruct = tl.tucker_to_tensor if method == "tucker" else tl.cp_to_tensor
        float_factors = [factor.astype(float) for factor in factors]
        tensors[method, False] = reconstruct((core.astype(float), float_factors))
    return tensors


@pytest.fixture(scope="package")
def thesis_model(build):
    return build(THESIS_CORPUS, window=1, rank=3)


@pytest.fixture(scope="package")
def two_way_factory(build, tmp_path_factory):
    """A function that builds a two-way model from settings, reusing the shared stages."""
    directory = tmp_path_factory.mktemp("two-way")
    sentences = generate_random_sentences(0, 400, word_count=60, max_length=6)
    defaults = PLAIN_SETTINGS | {"space": "window"}
    return lambda **settings: build(sentences, directory, **defaults | settings)


@pytest.fixture(scope="package")
def svd_model(two_way_factory):
    return two_way_factory(method="svd", rank=8, phrases=TWO_WAY_PHRASES)


@pytest.fixture(scope="package")
def english_model(build):
    """A default model of English text, with homographs, a phrasal verb and a listed phrase."""
    lines = [
        f"The {subject} will {verb} the {object}."
        for subject, verb, object in chain.from_iterable(starmap(product, TOPICS))
    ] * 10
    lines += ["The plane took off quickly.", "The chef took the big cake."] * 60
    lines += ["The police officer saw a large coal mine.", "The small boat house was good."] * 20
    lines += ["The US pilot read a free will.", "The dog ate a red herring."] * 20
    return build("\n".join([*lines, "Hermit."]) + "\n", rank=12, phrases=["red herring"])

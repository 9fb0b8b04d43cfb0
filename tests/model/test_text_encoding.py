import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtsm_dask import QueryError, UnknownWordError
from dtsm_dask.model.encoding import batches
from dtsm_dask.model.encoding.kernel import HASH_MULTIPLIER
from tests.model.support import normalise_vectors
from tests.support import generate_topical_sentences

# The term or the spelling of each token. Terms are in the vocabulary.
TERMS = {"dog": "dog", "Dogs": "dog", "chased": "chase", "US": "US", "cake": "cake"}
SPELLINGS = {"Xyzzy": "xyzzy", "жук": "жук", "1999": "1999", "never": "not", "not": "not"}
IGNORED_TOKENS = ["the", "us", "will", ",", "!", "\n", "\r\n", "\ufeff", ""]


def hash_spelling(word, dimension_count):
    text, vector = f"<{word}>", np.zeros(dimension_count)
    ngrams = [text[i : i + n] for n in (2, 3, 4) for i in range(len(text) - n + 1)]
    for ngram in ngrams:
        state = 0
        for character in ngram:
            state = (state ^ state >> 32 ^ ord(character)) * HASH_MULTIPLIER % 2**64
        vector[(state >> 32) * dimension_count >> 32] += -1 if state >> 31 & 1 else 1
    return vector / math.sqrt(len(ngrams))


def encode_reference(model, tokens, spelling):
    """Return the vector of ``tokens`` by the formula of docs/embeddings.md."""
    frequencies = model._stored.counts.labels["words"]["frequency"].to_numpy()
    weights = 0.0005 / (0.0005 + frequencies / frequencies.sum())
    size = model.vector_size
    scale, total = spelling * 0.8 * size / 64, np.zeros(size)
    for token in tokens:
        if term := TERMS.get(token):
            index = model.key_to_index[term]
            vector = model.get_vector(index, norm=True) + scale * hash_spelling(term, size)
            total += weights[index] * vector
        elif token in SPELLINGS:
            total += 1.35 * np.median(weights) * scale * hash_spelling(SPELLINGS[token], size)
    return normalise_vectors(total) * any(token in TERMS for token in tokens)


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.sampled_from([*TERMS, *SPELLINGS, *IGNORED_TOKENS]), max_size=8)),
    st.booleans(),
)
def test_encode_texts_matches_reference(english_model, token_lists, spelling):
    vectors = english_model.encode_texts(map(" ".join, token_lists), spelling=spelling)
    assert (vectors.shape, vectors.dtype) == ((len(token_lists), english_model.vector_size), "f4")
    for vector, tokens in zip(vectors, token_lists, strict=True):
        expected = encode_reference(english_model, tokens, spelling)
        np.testing.assert_allclose(vector, expected, atol=1e-5)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.text(), st.text()).map(" dog ".join), max_size=4))
def test_encode_texts_is_independent_of_other_texts(english_model, texts):
    for vector, text in zip(english_model.encode_texts(texts), texts, strict=True):
        np.testing.assert_array_equal(vector, english_model.encode_texts([text])[0])


def test_encode_texts_is_independent_of_batch_size(english_model, monkeypatch):
    texts = ["The dog.", "", "A cake \ud800", "<b", "cat>", "pilot"]
    expected = english_model.encode_texts(texts)
    monkeypatch.setattr(batches, "_MAX_BATCH_TEXTS", 4)
    np.testing.assert_array_equal(english_model.encode_texts(np.array(texts)), expected)


def test_encode_texts_applies_unknown_policy(english_model):
    texts = ["the dog", "the xyzzy dog"]
    known, hashed = english_model.encode_texts(texts)
    assert not np.allclose(known, hashed)
    np.testing.assert_array_equal(english_model.encode_texts(texts, on_unknown="skip"), [known] * 2)
    vectors = english_model.encode_texts(texts, on_unknown="nan")
    np.testing.assert_array_equal(vectors, [known, known * np.nan])
    with pytest.raises(UnknownWordError, match="xyzzy"):
        english_model.encode_texts(texts, on_unknown="raise")


@pytest.mark.parametrize("term", ["word", "stem", "lemma-pos"])
def test_encode_texts_normalises_as_the_corpus(build, term):
    text = "".join(f"{' '.join(words)}.\n" for words in generate_topical_sentences(60))
    model = build(text, term=term, space="window", method="svd", rank=4)
    word = "Rabbit" if term == "word" else "Rabbits"
    (vector,) = model.encode_texts([f"The {word}!"], spelling=False)
    np.testing.assert_allclose(vector, model.get_vector("rabbit", norm=True), atol=1e-6)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ("dog", {}, r"pass \[text\]"),
        (np.array([["dog"]]), {}, "several dimensions"),
        (["dog", None], {}, "index 1 is None"),
        ([["dog"]], {}, "Join a list"),
        (["dog"], {"on_unknown": "zero"}, "must be one of hash"),
    ],
)
def test_encode_texts_rejects_invalid_arguments(english_model, texts, options, message):
    with pytest.raises(QueryError, match=message):
        english_model.encode_texts(texts, **options)

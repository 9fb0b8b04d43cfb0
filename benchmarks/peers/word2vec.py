"""gensim's training and queries. Call these functions with ``call_in_peer_environment``."""

import os
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.timing import Timing, measure_median_seconds, time_call


class QueryResults(NamedTuple):
    """``cosines`` holds the scores of the nearest neighbours of the first 50 ``words``."""

    vocabulary_size: int
    words: list[str]
    cosines: list[list[float]]
    seconds_per_word: float
    seconds_per_batch: float


def train_skip_gram(corpus_path: Path, vectors_path: Path, vocabulary_size: int) -> float:
    """Train on ``corpus_path``, write binary ``vectors_path`` and return the training seconds."""
    from gensim.models import Word2Vec

    def train_model() -> Any:
        return Word2Vec(
            corpus_file=str(corpus_path),
            sg=1,
            vector_size=100,
            window=5,
            epochs=5,
            workers=os.cpu_count(),
            max_final_vocab=vocabulary_size,
            seed=0,
        )

    timing = time_call(train_model)
    timing.result.wv.save_word2vec_format(str(vectors_path), binary=True)
    return timing.seconds


def time_default_training(corpus_path: Path, thread_count: int, seed: int) -> Timing[None]:
    """Time ``Word2Vec`` with its defaults: CBOW, 100 dimensions, window 5 and five epochs."""
    from gensim.models import Word2Vec

    train_model = partial(Word2Vec, corpus_file=str(corpus_path), workers=thread_count, seed=seed)
    return Timing(time_call(train_model).seconds)


def time_queries(vectors_path: Path) -> QueryResults:
    """Time ``most_similar`` on a sample of 1,000 of the first 5,000 words in ``vectors_path``."""
    from gensim.models import KeyedVectors

    vectors = KeyedVectors.load_word2vec_format(vectors_path, binary=True)
    words = np.random.default_rng(0).choice(vectors.index_to_key[:5000], 1000).tolist()
    return QueryResults(
        len(vectors),
        words,
        [[score for _, score in vectors.most_similar(word)] for word in words[:50]],
        measure_median_seconds(vectors.most_similar, words),
        measure_median_seconds(lambda batch: list(map(vectors.most_similar, batch)), [words] * 3),
    )

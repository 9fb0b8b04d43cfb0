"""Synthetic corpora whose sentences each have one topic, with words planted in chosen topics."""

import random

TOPIC_NAMES = ("river", "money", "music", "sport", "food", "space")
TOPIC_SIZE = 12
_SENTENCES_PER_TOPIC, _SENTENCE_LENGTH = 500, 7


def list_topic_words(topic):
    return [f"{topic}{chr(97 + index)}" for index in range(TOPIC_SIZE)]


def create_usage(word, topic, offset=0):
    """Return ``word``, marked, between four words of ``topic``."""
    context = list_topic_words(topic)[offset : offset + 4]
    return " ".join([*context[:2], f"<b>{word}</b>", *context[2:]])


def generate_planted_sentences(seed, **counts_by_word):
    """Return shuffled sentences. Each keyword gives a word's number of occurrences per topic."""
    rng = random.Random(seed)
    sentences = []
    for topic in TOPIC_NAMES:
        words = list_topic_words(topic)
        rows = [rng.choices(words, k=_SENTENCE_LENGTH) for _ in range(_SENTENCES_PER_TOPIC)]
        for word, counts in counts_by_word.items():
            for row in rng.sample(rows, counts.get(topic, 0)):
                row.insert(rng.randrange(1, _SENTENCE_LENGTH), word)
        sentences += rows
    rng.shuffle(sentences)
    return sentences

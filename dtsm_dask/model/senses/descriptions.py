"""Describe a word's senses with the corpus: their shares, frames and examples."""

from typing import NamedTuple

import numpy as np

from dtsm_dask.model.lexicography.queries import LexicographyQueries
from dtsm_dask.model.senses.inventory import CONTEXT_WINDOW, SenseInventory
from dtsm_dask.utils.arrays import FloatArray

_SAMPLE_SIZE = 200
_CONTEXT_TOKENS = 2 * CONTEXT_WINDOW  # About half of all tokens are vocabulary words.
_CANDIDATE_FRAME_COUNT, _FRAME_COUNT = 300, 5
_EXAMPLE_COUNT, _MAX_EXAMPLE_WORDS = 3, 9


class Sense(NamedTuple):
    sense: str
    probability: float
    words: list[str]
    frames: list[tuple[str, str]]
    examples: list[str]


def describe_senses(inventory: SenseInventory, lexicography: LexicographyQueries) -> list[Sense]:
    """Return the senses by descending probability, with what the model's files show of them."""
    shares, examples = _sample_corpus(inventory, lexicography)
    frames = _assign_frames(inventory, lexicography)
    words = map(list, inventory.words)  # Copies, because the inventory is cached.
    senses = map(Sense, inventory.labels, shares.tolist(), words, frames, examples, strict=True)
    return sorted(senses, key=lambda sense: -sense.probability)


def _sample_corpus(
    inventory: SenseInventory, lexicography: LexicographyQueries
) -> tuple[FloatArray, list[list[str]]]:
    """Return each sense's mean posterior in a sample of occurrences, and its examples."""
    if not inventory.space.has_corpus:
        return inventory.shares, [[] for _ in inventory.shares]
    corpus = lexicography.corpus
    matches = lexicography.sample_occurrences(inventory.word_id, _SAMPLE_SIZE)
    contexts = [
        [*left[left >= 0][-CONTEXT_WINDOW:].tolist(), *right[right >= 0][:CONTEXT_WINDOW].tolist()]
        for left, right in zip(*corpus.read_contexts(matches, _CONTEXT_TOKENS), strict=True)
    ]
    posteriors = inventory.compute_posteriors(contexts)
    # Otherwise the best examples would be long enumerations of related words.
    excess_lengths = np.array([[max(len(context) - _MAX_EXAMPLE_WORDS, 0)] for context in contexts])
    scores = posteriors * inventory.compute_typicalities(contexts) / (1 + excess_lengths / 2)
    row_groups = _select_top_rows(posteriors, scores, _EXAMPLE_COUNT + 1)
    lines = iter(corpus.read_lines(matches.select_rows([row for g in row_groups for row in g])))
    examples = []
    for rows in row_groups:
        usages = [_format_usage(*next(lines)[:3]) for _ in rows]
        examples.append([*dict.fromkeys(usages)][:_EXAMPLE_COUNT])
    return posteriors.mean(axis=0), examples


def _assign_frames(
    inventory: SenseInventory, lexicography: LexicographyQueries
) -> list[list[tuple[str, str]]]:
    """Return the most typical observed triples that each sense explains best."""
    lexicon = inventory.space.lexicon
    frames = []
    if inventory.space.has_word_triples:
        frames = lexicography.list_frames(lexicon.words[inventory.word_id], _CANDIDATE_FRAME_COUNT)
    contexts = [[lexicon.get_id(frame.left), lexicon.get_id(frame.right)] for frame in frames]
    posteriors = inventory.compute_posteriors(contexts)
    scores = posteriors**2 * np.array([frame.score for frame in frames])[:, None]
    return [
        [(frames[row].left, frames[row].right) for row in rows]
        for rows in _select_top_rows(posteriors, scores, _FRAME_COUNT)
    ]


def _select_top_rows(posteriors: FloatArray, scores: FloatArray, count: int) -> list[list[int]]:
    """Return, for each sense, the rows with the top ``scores`` among those of that sense."""
    senses = posteriors.argmax(axis=1)
    return [
        [row for row in np.argsort(-column, kind="stable").tolist() if senses[row] == sense][:count]
        for sense, column in enumerate(scores.T)
    ]


def _format_usage(left: str, match: str, right: str) -> str:
    return f"{left} <b>{match}</b> {right}".strip()

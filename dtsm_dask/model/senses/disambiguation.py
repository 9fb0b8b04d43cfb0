"""The meaning of a word in a usage: its sense, its similarity to another, and its substitutes."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from dtsm_dask.model.ranking import select_top_k, validate_result_count
from dtsm_dask.model.senses.inventory import SenseInventory
from dtsm_dask.model.senses.space import SenseSpace
from dtsm_dask.model.senses.usages import Usage
from dtsm_dask.model.validation import clip_cosine
from dtsm_dask.utils.arrays import FloatArray, IntArray, normalise_rows

_MAX_CACHED_INVENTORIES = 4096

# The terms of `compare_usages`. A context word's weight is its distance to the power -decay.
_WORD_WEIGHT, _CONTEXT_WEIGHT, _ADJACENT_FORM_WEIGHT = 0.6, 0.33, 0.035
_COMPARISON_DECAY = 0.3
_SENSE_WEIGHT = 0.5  # Relative to the word's own vector.

# The terms of a substitute's score, relative to its cosine with the word in its sense.
_SUBSTITUTE_CONTEXT_WEIGHT, _SUBSTITUTE_FREQUENCY_WEIGHT = 1.0, 0.025
_SUBSTITUTE_DECAY = 1
_MIN_WORD_WEIGHT = 0.3  # That of the word's own vector, relative to its sense's.
# Substitutes are drawn from the nearest words, because others would only share the context's topic.
_MIN_SUBSTITUTE_CANDIDATES = 50


class Disambiguator:
    """Answers queries on usages. ``get_inventory`` returns the cached senses of a word id."""

    def __init__(self, space: SenseSpace) -> None:
        self.space = space
        self.get_inventory = lru_cache(_MAX_CACHED_INVENTORIES)(partial(SenseInventory, space))

    def rank_senses(self, usage: Usage) -> list[tuple[str, float]]:
        """Return the label and the probability of each sense, by descending probability."""
        labels = self.get_inventory(usage.word_id).labels
        return select_top_k(self._compute_posteriors(usage), labels, len(labels))

    def compare_usages(self, first: Usage, second: Usage) -> float:
        """Return the cosine of the usages' concatenated word, context and adjacent forms."""
        first_vector, second_vector = map(self._embed_usage, (first, second))
        form_pairs = zip(first.adjacent_forms, second.adjacent_forms, strict=True)
        match_count = sum(first_form == second_form for first_form, second_form in form_pairs)
        first_square, second_square = (
            vector @ vector + 2 * _ADJACENT_FORM_WEIGHT for vector in (first_vector, second_vector)
        )
        inner_product = first_vector @ second_vector + _ADJACENT_FORM_WEIGHT * match_count
        return clip_cosine(float(inner_product / np.sqrt(first_square * second_square)))

    def find_substitutes(self, usage: Usage, count: int) -> list[tuple[str, float]]:
        """Return the best of the word's neighbours, other than the words of its context."""
        cosines = self.space.compute_cosines(self._isolate_sense(usage), usage.word_id)
        is_in_class = self.space.word_classes.get(usage.pos)
        # If the word itself is not in the class, its tag is wrong or its events are too few.
        if is_in_class is not None and is_in_class[usage.word_id]:
            cosines *= is_in_class[: len(cosines)]
        cosines[[word_id for word_id in usage.context_ids if word_id < len(cosines)]] = 0
        candidate_count = max(validate_result_count(count), _MIN_SUBSTITUTE_CANDIDATES)
        word_ids = np.argsort(-cosines, kind="stable")[:candidate_count]
        word_ids = word_ids[cosines[word_ids] > 0]
        words = [self.space.lexicon.words[word_id] for word_id in word_ids.tolist()]
        return select_top_k(self.score_substitutes(usage, word_ids), words, count)

    def score_substitutes(self, usage: Usage, word_ids: IntArray | Sequence[int]) -> FloatArray:
        """Return how well each of ``word_ids`` replaces the marked word."""
        space, word_ids = self.space, np.asarray(word_ids, int)
        context = _SUBSTITUTE_CONTEXT_WEIGHT * self._embed_context(usage, _SUBSTITUTE_DECAY)
        log_ratios = np.log1p(space.frequencies[word_ids]) - np.log1p(space.frequencies[0])
        scores = space.vectors[word_ids] @ (self._isolate_sense(usage) + context)
        return np.asarray(scores + _SUBSTITUTE_FREQUENCY_WEIGHT * log_ratios)

    def _compute_posteriors(self, usage: Usage) -> FloatArray:
        inventory = self.get_inventory(usage.word_id)
        return np.asarray(inventory.compute_posteriors([usage.context_ids])[0])

    def _embed_usage(self, usage: Usage) -> FloatArray:
        sense = self._compute_posteriors(usage) @ self.get_inventory(usage.word_id).vectors
        word = normalise_rows(self.space.vectors[usage.word_id] + _SENSE_WEIGHT * sense)
        context = self._embed_context(usage, _COMPARISON_DECAY)
        return np.concatenate([_WORD_WEIGHT**0.5 * word, _CONTEXT_WEIGHT**0.5 * context])

    def _isolate_sense(self, usage: Usage) -> FloatArray:
        """Return the marked word's unit vector, without the senses that the context excludes."""
        posteriors = self._compute_posteriors(usage)
        residual = posteriors @ self.get_inventory(usage.word_id).word_vectors
        # A context that fits no sense may show one that was not induced.
        word_weight = _MIN_WORD_WEIGHT + 1 - posteriors.max()
        return normalise_rows(residual + word_weight * self.space.vectors[usage.word_id])

    def _embed_context(self, usage: Usage, decay: float) -> FloatArray:
        """Return the direction of the context words' weighted sum, or zero if there are none."""
        word_ids = np.array(usage.context_ids, int)
        weights = self.space.context_weights[word_ids] / np.power(usage.context_distances, decay)
        return normalise_rows(weights @ self.space.vectors[word_ids])

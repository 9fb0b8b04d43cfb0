"""The word vectors, component loadings and frequencies from which senses are induced."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.model.representations.base import Representation
from dtsm_dask.store.postings import POSTINGS_STAGE
from dtsm_dask.utils.arrays import BoolArray, FloatArray, IntArray, convert_to_numpy, normalise_rows

# Only the most frequent words describe a sense or substitute a word. The others are mostly names.
_MAX_CANDIDATE_WORDS = 30_000
_MAX_CENTRING_WORDS = 10_000
# The relative frequency at which a context word has half the weight of a rare one. It is at least
# `_MIN_SMOOTHING_RATIO` times the mean, so that not all words of a small vocabulary are damped.
_CONTEXT_SMOOTHING, _MIN_SMOOTHING_RATIO = 1e-3, 5
_SATURATION_FREQUENCY = 3e-4
_MAX_ANCHOR_CANDIDATES = 500
# The arguments per occurrence from which a word is a verb, and the occurrences as one for a noun.
_MIN_VERB_RATIO, _MIN_NOUN_RATIO = 0.06, 0.05

type LoadingsFunction = Callable[[IntArray], FloatArray]
"""Maps word ids to an array of shape (word_count, component_count)."""


class SenseSpace:
    """A model's words as centred unit vectors, which are read on first access."""

    def __init__(self, stored: StoredModel, representation: Representation) -> None:
        if not stored.method.has_factors:
            raise QueryError(
                "Senses, substitutes and model comparison need word vectors, but this model was "
                f"built with method = {stored.settings.method}. Use a method with factors."
            )
        self._stored, self.representation = stored, representation
        self.lexicon, self.has_corpus = stored.lexicon, "tokens" in stored.index.stages
        self.has_index = POSTINGS_STAGE in stored.index.stages

    @cached_property
    def vectors(self) -> FloatArray:
        """A unit vector per word, or a zero vector. Unrelated words have a cosine near 0."""
        dense_vectors = self.representation.dense_vectors
        if self._stored.method.representation == "coupled":  # They are stored in this form.
            return dense_vectors.matrix
        vectors, has_vector = normalise_rows(dense_vectors.matrix), dense_vectors.is_non_zero
        sample = vectors[np.flatnonzero(has_vector)[:_MAX_CENTRING_WORDS]]
        # The + 1 shrinks the centre, so that no centred vector is zero.
        vectors[has_vector] -= sample.sum(axis=0) / (len(sample) + 1)
        return normalise_rows(vectors)

    @property
    def has_word_triples(self) -> bool:
        """Whether the model holds counts that have words on three axes."""
        return self._stored.axis_labels == ("words",) * 3 and self._stored.counts.has_parts

    @cached_property
    def frequencies(self) -> IntArray:
        return convert_to_numpy(self._stored.counts.labels["words"]["frequency"])

    @cached_property
    def context_weights(self) -> FloatArray:
        """Each word's smooth inverse frequency, a / (a + p), or 0 if it has no vector."""
        smoothing = max(_CONTEXT_SMOOTHING, _MIN_SMOOTHING_RATIO / len(self.frequencies))
        weights = smoothing / (smoothing + self.frequencies / self.frequencies.sum())
        return np.asarray(weights * self.representation.dense_vectors.is_non_zero, np.float32)

    @cached_property
    def familiarities(self) -> FloatArray:
        """Each candidate word's frequency as a fraction of a common word's, at most 1."""
        common_frequency = _SATURATION_FREQUENCY * self.frequencies.sum()
        ratios = self.frequencies[:_MAX_CANDIDATE_WORDS] / common_frequency
        return np.asarray(ratios.clip(1e-6, 1), np.float32)

    @cached_property
    def word_classes(self) -> dict[str, BoolArray]:
        """By Universal tag, which words can have it, judged by their roles in events, if any."""
        if (roles := self._stored.read_role_factors()) is None:
            return {}
        cumulative_weights = np.append(0, roles.filler_weights.cumsum(dtype=float))
        verb_totals = np.diff(cumulative_weights[roles.filler_offsets[::2]])
        is_verb = verb_totals > _MIN_VERB_RATIO * self.frequencies
        is_noun = roles.role_totals.sum(axis=0) > _MIN_NOUN_RATIO * self.frequencies
        return {"VERB": is_verb, "NOUN": is_noun, "ADJ": ~is_noun, "ADV": ~is_noun & ~is_verb}

    def compute_cosines(self, vectors: FloatArray, excluded_id: int) -> FloatArray:
        """Return the cosines of a vector or rows with each candidate, and 0 for ``excluded_id``."""
        cosines = self.vectors[:_MAX_CANDIDATE_WORDS] @ normalise_rows(vectors).astype(np.float32).T
        cosines[excluded_id : excluded_id + 1] = 0
        return np.asarray(cosines.T)

    def select_components(self, word_id: int, count: int) -> LoadingsFunction:
        """Return the non-negative loadings on the word's ``count`` heaviest components.

        Signed components are not topics, so the cosines with diverse neighbours replace them.
        """
        if not self._stored.method.is_non_negative:
            anchors = self._select_diverse_neighbours(word_id, count)
            return lambda word_ids: (self.vectors[word_ids] @ anchors.T).clip(0) ** 2
        factor, weights = self._target_factor
        columns = np.argsort(-factor[word_id] * weights, kind="stable")[:count]
        return lambda word_ids: normalise_rows(factor[word_ids] * weights)[:, columns]

    def _select_diverse_neighbours(self, word_id: int, count: int) -> FloatArray:
        """Return the vectors of near words, each chosen to differ from those before it."""
        cosines = self.compute_cosines(self.vectors[word_id], word_id)
        neighbour_ids = np.argsort(-cosines, kind="stable")[:_MAX_ANCHOR_CANDIDATES]
        vectors, scores, indices = self.vectors[neighbour_ids], cosines[neighbour_ids], []
        for _ in range(min(count, len(neighbour_ids))):
            indices.append(scores.argmax())
            scores = scores * (1 - (vectors @ vectors[indices[-1]]).clip(0) ** 2)
        return vectors[indices]

    @cached_property
    def _target_factor(self) -> tuple[FloatArray, FloatArray]:
        """The factor with a row per word, and the weight of each of its columns."""
        matrices = self._stored.read_factors(["pair_target", "sides", "weights"])
        # In format version 1, the coupled factors are the CP factors.
        factor = matrices.get("pair_target")
        if factor is None:
            factor = self._stored.read_factors(["target"])["target"]
        weights = np.hypot(*matrices["sides"]) if "sides" in matrices else matrices["weights"]
        return self._stored.counts.axes["target"].scatter_rows(factor), weights

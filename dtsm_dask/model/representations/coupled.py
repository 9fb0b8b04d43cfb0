"""The representation of a decomposition that was fitted to pairs as well as triples."""

from functools import cached_property

import numpy as np

from dtsm_dask.decompose.pair_scales import compute_pair_scales
from dtsm_dask.errors import NoRepresentationError, QueryError
from dtsm_dask.model.algebra.pair_factors import ALL_WORDS, PairFactors
from dtsm_dask.model.algebra.protocols import AXES, TARGET
from dtsm_dask.model.algebra.word_vectors import DenseWordVectors
from dtsm_dask.model.event_slots import ResolvedPhrase, resolve_argument, resolve_verb
from dtsm_dask.model.metrics import COSINE, Metric
from dtsm_dask.model.representations.base import Triple, require_one_open_slot
from dtsm_dask.model.representations.factorised import FactorisedTensorRepresentation
from dtsm_dask.model.validation import require_finite_score
from dtsm_dask.utils.arrays import FloatArray, convert_to_numpy
lazy from dtsm_dask.model.roles.role_tensor import RoleTensor


class CoupledRepresentation(FactorisedTensorRepresentation):
    """A word is a stored unit vector, and a phrase is a chain of words with their roles.

    Queries on single words read only the vectors, not the factors.
    """

    operands = frozenset({"chain", "matrix", "vector"})

    def get_default_composition(self, metric: Metric, axes: str | None) -> str:
        if metric is COSINE and axes is None:
            return "chain"
        return super().get_default_composition(metric, axes)

    @cached_property
    def dense_vectors(self) -> DenseWordVectors:
        return DenseWordVectors(self._stored.read_word_vectors())

    @cached_property
    def roles(self) -> RoleTensor | None:
        """The role tensor. Without one, thematic fit is estimated from the window pairs."""
        if (factors := self._stored.read_role_factors()) is None:
            return None
        return RoleTensor(factors, self.dense_vectors.matrix, self.relative_frequencies)

    @cached_property
    def relative_frequencies(self) -> FloatArray:
        """Each word's fraction of the occurrences of all words in the vocabulary."""
        frequencies = convert_to_numpy(self._stored.counts.labels["words"]["frequency"])
        return np.asarray(frequencies / frequencies.sum())

    @cached_property
    def entrywise_vectors(self) -> DenseWordVectors:
        """The square roots of the component loadings, because the stored vectors are whitened."""
        loadings = _require_non_negative(self._read_pair_matrices("target")["pair_target"])
        return DenseWordVectors(np.sqrt(self._stored.counts.axes["target"].scatter_rows(loadings)))

    @cached_property
    def pair_factors(self) -> PairFactors:
        axes = self._stored.counts.axes
        matrices = self._read_pair_matrices(*AXES)
        scales = compute_pair_scales(matrices["sides"])
        factors = [matrices[f"pair_{a}"] * scale for a, scale in zip(AXES, scales, strict=True)]
        return PairFactors(
            [
                axis.scatter_rows(_require_non_negative(factor))
                for axis, factor in zip(axes.values(), factors, strict=True)
            ],
            self.dense_vectors.matrix,
            is_context=axes["left"].positions >= 0,
        )

    def compute_thematic_fit(self, words: Triple) -> float:
        if words.count(None) > 1:
            raise QueryError("Pass at least two of the three words.")
        if words[TARGET] is None:
            raise QueryError("`verb` must be a word. Use `fillers` to leave it open.")
        phrases = self._resolve_event(words)
        if self.roles:
            return require_finite_score(self.roles.compute_fit(*phrases))
        word_ids = _list_head_ids(phrases)
        fit = float(self.pair_factors.compute_thematic_fit(*word_ids))
        if np.isnan(fit):
            raise NoRepresentationError(
                f"{words[TARGET]!r} and an argument are outside the contexts, so they have no "
                "link. Raise `contexts` or use `keep_words`."
            )
        return require_finite_score(fit)

    def score_fillers(self, words: Triple) -> FloatArray:
        require_one_open_slot(words)
        phrases = self._resolve_event(words)
        word_ids = _list_head_ids(phrases)
        if self.roles:
            scores = self.roles.score_fillers(*phrases)
        else:
            scores = self.pair_factors.compute_thematic_fit(
                *(ALL_WORDS if word_id is None else word_id for word_id in word_ids)
            )
        scores[~self.dense_vectors.is_non_zero] = 0
        scores[[word_id for word_id in word_ids if word_id is not None]] = 0
        return scores

    def _read_pair_matrices(self, *axes: str) -> dict[str, FloatArray]:
        """Return ``sides`` and the coupled factors, which were the CP model in version 1."""
        matrices = self._stored.read_factors(["sides", *(f"pair_{axis}" for axis in axes)])
        if f"pair_{axes[0]}" not in matrices:
            factors = self._stored.read_factors(axes)
            matrices |= {f"pair_{axis}": factor for axis, factor in factors.items()}
        return matrices

    def _resolve_event(self, words: Triple) -> list[ResolvedPhrase | None]:
        """Return the semantic subject, the verb and the semantic object."""
        resolvers = resolve_argument, resolve_verb, resolve_argument
        phrases = [
            None if text is None else resolve(self._stored.lexicon, text)
            for resolve, text in zip(resolvers, words, strict=True)
        ]
        for phrase in filter(None, phrases):
            self.require_vector(phrase.head_id)
        verb = phrases[TARGET]
        return phrases[::-1] if verb and verb.is_passive else phrases


def _list_head_ids(phrases: list[ResolvedPhrase | None]) -> list[int | None]:
    return [None if phrase is None else phrase.head_id for phrase in phrases]


def _require_non_negative(factor: FloatArray) -> FloatArray:
    if (minimum := factor.min(initial=0)) < 0:
        raise QueryError(
            "This query takes roots or logarithms of the factors, so they must be non-negative, "
            f"but their minimum is {minimum:.3g}. Use compose=add or `raw`."
        )
    return factor

"""The plausibility of events."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.model.mixins.core import ModelCore
from dtsm_dask.model.ranking import select_top_k
from dtsm_dask.model.unknown_policy import UnknownPolicy, score_triples
from dtsm_dask.utils.arrays import FloatArray


class EventsMixin(ModelCore):
    """The queries on a subject, a verb and an object."""

    def thematic_fit(
        self, subject: str | None, verb: str, object: str | None = None, *, raw: bool = False
    ) -> float:
        """Return the plausibility of an event.

        The default model computes it from its role tensor (docs/roles.md), or from window pairs if
        it has none. For other methods it is the tensor's entry, summed over an open slot.

        Parameters
        ----------
        subject, verb, object
            The words of the event. Either ``subject`` or ``object`` may be None. With
            ``ntf-pairs``, each may be a phrase, such as "the police officer" or "take off".
        raw
            Whether to use the weighted tensor instead of its decomposition.

        Returns
        -------
        float
            A score without a unit, comparable among the events of one verb. A role tensor gives a
            score from 0 to 1.

        Raises
        ------
        UnknownWordError
            If a word is not in the vocabulary.
        QueryError
            If both arguments are None, the model is not a tensor of words, a word's slice is zero,
            or the verb and an argument have no link.
        """
        return self._get_representation(raw).compute_thematic_fit((subject, verb, object))

    def thematic_fits(
        self,
        triples: Iterable[Sequence[str]],
        *,
        raw: bool = False,
        on_unknown: UnknownPolicy = "raise",
    ) -> FloatArray:
        """Return ``thematic_fit`` for many events.

        Parameters
        ----------
        triples
            Sequences of a subject, a verb and an object.
        raw
            Whether to use the weighted tensor instead of its decomposition.
        on_unknown
            ``raise``, or ``nan`` for NaN where a triple has an unknown word. ``skip`` first removes
            the unknown words from a slot that has several words.

        Returns
        -------
        numpy.ndarray
            One score per triple.

        Raises
        ------
        UnknownWordError, QueryError
            As for ``thematic_fit``.
        """
        compute_fit = partial(self.thematic_fit, raw=raw)
        return score_triples(compute_fit, triples, self._stored.lexicon, on_unknown)

    def fillers(
        self,
        subject: str | None = None,
        verb: str | None = None,
        object: str | None = None,
        topn: int = 10,
        *,
        raw: bool = False,
    ) -> list[tuple[str, float]]:
        """Return the words with the highest ``thematic_fit`` in an open slot.

        Parameters
        ----------
        subject, verb, object
            Two words, and None for the open slot.
        topn
            The maximum number of words, at least 1.
        raw
            Whether to use the weighted tensor instead of its decomposition.

        Returns
        -------
        list of (str, float)
            Words with a positive fit, by descending fit.

        Raises
        ------
        UnknownWordError
            If a word is not in the vocabulary.
        QueryError
            If not exactly one slot is open, the model is not a tensor of words, a word's slice is
            zero, or no word has a positive fit.
        """
        scores = self._get_representation(raw).score_fillers((subject, verb, object))
        is_positive = scores > 0
        if not is_positive.any():
            raise QueryError("No word has a positive fit in the open slot.")
        return select_top_k(np.where(is_positive, scores, np.nan), self._stored.lexicon.words, topn)

"""Scores for tables of stimuli."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

lazy import pandas as pd

from dtsm_dask.errors import QueryError
from dtsm_dask.model.mixins.core import ModelCore
from dtsm_dask.model.unknown_policy import UnknownPolicy
lazy from dtsm_dask.model.stimulus_scores import TableScorer


class StimuliMixin(ModelCore):
    """The query that scores a user's table."""

    def score_table(
        self,
        table: pd.DataFrame,
        columns: Sequence[Hashable | None] | None = None,
        *,
        raw: bool = False,
        on_unknown: UnknownPolicy = "nan",
        **options: Any,
    ) -> pd.DataFrame:
        """Return a table of pairs or events with a score for each row.

        Parameters
        ----------
        table
            A DataFrame, or columns or records that ``pandas.DataFrame`` accepts.
        columns
            The names of two columns, for ``similarity``; or of a subject, a verb and an object,
            for ``thematic_fit``, with None for an absent argument. By default, conventional names
            such as ``word1`` and ``word2``, or else the only two columns of text.
        raw, **options
            The keywords of ``similarity``. Events take only ``raw``.
        on_unknown
            For a row with an unknown word: ``nan`` for no score, ``skip`` for the score without
            the word, or ``raise``.

        Returns
        -------
        pandas.DataFrame
            The rows, index and columns of ``table``; then ``score``, ``frequency_NAME`` for each
            scored column, and ``problem``, which is empty if there is none. If ``table`` has one
            of these names, they all get a suffix such as ``_2``.

        Raises
        ------
        QueryError
            If the columns are missing or ambiguous, or the model does not support the query.
        """
        if not isinstance(table, pd.DataFrame | Mapping | list):
            raise QueryError(f"`table` must be a pandas DataFrame, not {type(table).__name__}.")
        scorer = TableScorer(self._stored, self._get_representation(raw), on_unknown, options)
        return scorer.score_table(pd.DataFrame(table), columns)

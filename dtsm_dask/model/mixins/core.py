"""The state and the word lookup that all queries share."""

from functools import cached_property
from typing import Any, Self

lazy import pandas as pd

from dtsm_dask.credentials import redact_credentials
from dtsm_dask.errors import QueryError
from dtsm_dask.model.composition.query import SimilarityQuery
from dtsm_dask.model.lexicon import Phrase
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.model.parsed_query import QueryToken
from dtsm_dask.model.query_parser import find_unknown_words
from dtsm_dask.model.representations.base import Representation
from dtsm_dask.model.representations.registry import create_representation
from dtsm_dask.model.unknown_policy import UnknownPolicy
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import TokensMetadata
from dtsm_dask.store.model_index import ModelIndex

_REPR_SETTINGS = ("space", "term", "window", "weighting", "method", "rank")


class ModelCore:
    """A stored model, its vocabulary and its representations."""

    def __init__(self, store: Store, index: ModelIndex | None = None) -> None:
        self._stored = StoredModel(store, index)

    def __reduce__(self) -> tuple[type, tuple[Store, ModelIndex]]:
        return type(self), (self._stored.store, self._stored.index)

    def __deepcopy__(self, memo: object) -> Self:
        # A model is read-only, and each copy that scikit-learn makes would read the files again.
        return self

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={self.settings.get(name)!r}" for name in _REPR_SETTINGS)
        return f"<Model at {redact_credentials(self._stored.store.root) or 'a bundle'}: {settings}>"

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._stored.lexicon.find_id(word) is not None

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the build, with corpus-dependent defaults resolved."""
        return dict(self._stored.index.settings)

    @property
    def words(self) -> list[str]:
        """The vocabulary, by descending frequency. A word's index is its id on every axis."""
        return list(self._stored.lexicon.words)

    @property
    def token_tables(self) -> tuple[Store, Manifest[TokensMetadata]]:
        """The store and the manifest of the parsed corpus. For use within this package.

        Raises
        ------
        QueryError
            If the model is a bundle.
        """
        if "tokens" not in self._stored.index.stages:
            raise QueryError("A bundle does not hold the corpus. Use the model's directory.")
        return self._stored.store, self._stored.load_manifest("tokens")

    def term(self, word: str) -> str:
        """Return the vocabulary entry that a query word resolves to.

        Parameters
        ----------
        word
            A word in any inflection or case. The prefix ``=`` requests an exact match.

        Returns
        -------
        str
            An element of ``words``.

        Raises
        ------
        UnknownWordError
            If ``word`` is not in the vocabulary.
        QueryError
            If ``word`` is blank or not a string.
        """
        lexicon = self._stored.lexicon
        return lexicon.words[lexicon.get_id(word)]

    def unknown_words(self, phrase: Phrase) -> list[str]:
        """Return the words for which a query on a phrase would raise ``UnknownWordError``.

        Parameters
        ----------
        phrase
            A word or a phrase.

        Returns
        -------
        list of str
            The unknown words. Stop words are included only if ``phrase`` has no other words.

        Raises
        ------
        QueryError
            If ``phrase`` is empty, or has an element that is not a string.
        """
        return find_unknown_words(self._stored.lexicon, phrase)

    def parse_query(self, text: Phrase) -> pd.DataFrame:
        """Return how ``similarity`` reads a text, with the default options.

        Parameters
        ----------
        text
            A word, a phrase or sentences.

        Returns
        -------
        pandas.DataFrame
            A row per token, in order. ``status`` is ``used``, ``stop word`` (also for numbers and
            punctuation) or ``unknown``. ``term`` is None unless the token is used. The tokens of a
            listed phrase or a phrasal verb share their term, and that of a negation is ``not``.

        Raises
        ------
        QueryError
            If ``text`` is too long, or has an element that is not a string.
        """
        # The object dtype preserves None, and ``Term`` instances, which queries match exactly.
        return pd.DataFrame(self.list_query_tokens(text), columns=QueryToken._fields, dtype=object)

    def list_query_tokens(self, text: Phrase, **options: Any) -> list[QueryToken]:
        """Return the rows of ``parse_query``, without pandas. For use within this package.

        Parameters
        ----------
        text
            A word, a phrase or sentences.
        **options
            The keywords of ``similarity``, other than ``on_unknown``.

        Returns
        -------
        list of QueryToken
            Named tuples of ``token``, ``term`` and ``status``.
        """
        return list(self._create_query(**options).parse_phrases([text])[0].tokens)

    def _create_query(
        self,
        compose: str | None = None,
        axes: str | None = None,
        relation: str | None = None,
        metric: str = "cosine",
        raw: bool = False,
        on_unknown: UnknownPolicy = "raise",
    ) -> SimilarityQuery:
        representation = self._get_representation(raw)
        return SimilarityQuery(representation, compose, axes, relation, metric, on_unknown)

    def _get_representation(self, raw: bool) -> Representation:
        return self._raw_representation if raw else self._representation

    @cached_property
    def _representation(self) -> Representation:
        return create_representation(self._stored)

    @cached_property
    def _raw_representation(self) -> Representation:
        return create_representation(self._stored, raw=True)

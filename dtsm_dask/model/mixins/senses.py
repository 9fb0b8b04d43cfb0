"""A word's senses, and its meaning in a sentence."""

from collections.abc import Iterable
from functools import cached_property

lazy import pandas as pd

from dtsm_dask.model.mixins.lexicography import LexicographyMixin
from dtsm_dask.model.ranking import select_top_k
lazy from dtsm_dask.model.senses.descriptions import Sense, describe_senses
lazy from dtsm_dask.model.senses.disambiguation import Disambiguator
lazy from dtsm_dask.model.senses.space import SenseSpace
lazy from dtsm_dask.model.senses.usages import Usage, parse_usage


class SensesMixin(LexicographyMixin):
    """The queries on senses and usages. They need a model with factors; see docs/senses.md."""

    def get_senses(self, word: str) -> pd.DataFrame:
        """Return the senses that a word has in the corpus.

        Parameters
        ----------
        word
            A word.

        Returns
        -------
        pandas.DataFrame
            A row per sense, by descending ``probability``, its share of the word's occurrences.
            ``sense`` is the first of its related ``words``. ``frames`` lists observed (left, right)
            pairs, and ``examples`` usages from the corpus. Either is empty if the model lacks the
            data, as a bundle does; the shares are then estimated from the factors.

        Raises
        ------
        UnknownWordError
            If ``word`` is not in the vocabulary.
        QueryError
            If the model has no factors, or ``word`` has no vector.
        """
        return pd.DataFrame(self.list_senses(word), columns=Sense._fields)

    def list_senses(self, word: str) -> list[Sense]:
        """Return the rows of ``get_senses``, without pandas. For use within this package.

        Parameters
        ----------
        word
            A word.

        Returns
        -------
        list of Sense
            Named tuples with the columns of ``get_senses``.
        """
        inventory = self.disambiguator.get_inventory(self._stored.lexicon.get_id(word))
        return describe_senses(inventory, self.lexicography)

    def predict_sense(self, usage: str) -> str:
        """Return the most probable sense of a word in a text.

        Parameters
        ----------
        usage
            A text with one word between ``<b>`` and ``</b>``. Other unknown words are ignored.

        Returns
        -------
        str
            A ``sense`` of the word's ``get_senses``.

        Raises
        ------
        UnknownWordError
            If the marked word is not in the vocabulary.
        QueryError
            If not exactly one word is marked, it has no vector, or the model has no factors.
        """
        return self.disambiguator.rank_senses(self.parse_usage(usage))[0][0]

    def compare_usages(self, usage_a: str, usage_b: str) -> float:
        """Return how similar two marked words are in their contexts.

        Parameters
        ----------
        usage_a, usage_b
            As for ``predict_sense``. The marked words may differ.

        Returns
        -------
        float
            A cosine, from -1 to 1. Usages of one word in unrelated contexts have about 0.6.

        Raises
        ------
        UnknownWordError, QueryError
            As for ``predict_sense``.
        """
        return self.disambiguator.compare_usages(*map(self.parse_usage, (usage_a, usage_b)))

    def get_substitutes(
        self, usage: str, topn: int = 10, *, candidates: Iterable[str] | None = None
    ) -> list[tuple[str, float]]:
        """Return the words that can best replace a marked word.

        Parameters
        ----------
        usage
            As for ``predict_sense``.
        topn
            The maximum number of words, at least 1.
        candidates
            The words to rank. By default, near words of the same word class that are not in the
            context.

        Returns
        -------
        list of (str, float)
            Terms, or ``candidates``, by descending score. Scores are comparable within one usage.

        Raises
        ------
        UnknownWordError
            If the marked word or a candidate is not in the vocabulary.
        QueryError
            As for ``predict_sense``, or if a candidate has no vector.
        """
        disambiguator, parsed_usage = self.disambiguator, self.parse_usage(usage)
        if candidates is None:
            return disambiguator.find_substitutes(parsed_usage, topn)
        words = [candidates] if isinstance(candidates, str) else list(candidates)
        word_ids = map(self._representation.require_vector, map(self._stored.lexicon.get_id, words))
        return select_top_k(disambiguator.score_substitutes(parsed_usage, [*word_ids]), words, topn)

    def parse_usage(self, usage: str) -> Usage:
        """Return the marked word of a usage, and its context. For use within this package.

        Parameters
        ----------
        usage
            As for ``predict_sense``.

        Returns
        -------
        Usage
            A named tuple of word ids and tokens.
        """
        return parse_usage(self._stored.lexicon, usage)

    @cached_property
    def disambiguator(self) -> Disambiguator:
        """The senses of this model's words. For use within this package."""
        return Disambiguator(SenseSpace(self._stored, self._representation))

"""Corpus evidence: frequencies, concordances, word sketches, frames and phrases."""

from functools import cached_property

lazy import pandas as pd

from dtsm_dask.errors import UnknownWordError
from dtsm_dask.model.lexicon import Phrase, split_phrase
from dtsm_dask.model.mixins.core import ModelCore
from dtsm_dask.progress import show_progress
lazy from dtsm_dask.model.lexicography.corpus import ConcordanceLine
lazy from dtsm_dask.model.lexicography.frames import Frame
lazy from dtsm_dask.model.lexicography.phrases import Expression
lazy from dtsm_dask.model.lexicography.queries import LexicographyQueries
lazy from dtsm_dask.model.lexicography.sketches import Collocation, CollocationContrast


class LexicographyMixin(ModelCore):
    """The queries that read the corpus or its counts. See docs/lexicography.md."""

    @cached_property
    def lexicography(self) -> LexicographyQueries:
        """These queries as lists of named tuples, without pandas. For use within this package."""
        return LexicographyQueries(self._stored, lambda: self._representation.dense_vectors)

    def get_frequency(self, word: Phrase, *, documents: str | None = None) -> int:
        """Return the number of occurrences of a word or a phrase in the corpus.

        Parameters
        ----------
        word
            A ``query`` of ``get_concordance``.
        documents
            A filter in the syntax of the setting ``documents``, such as ``type=NEWS``.

        Returns
        -------
        int
            The number of lines of the concordance. A bundle has it only for the vocabulary.

        Raises
        ------
        UnknownWordError
            If a word is not in the corpus, or ``word`` is not in a bundle's vocabulary.
        QueryError
            If ``documents`` is invalid, or is used with a bundle.
        """
        return self.lexicography.count_occurrences(word, documents)

    def get_concordance(
        self,
        query: Phrase,
        max_rows: int | None = 20,
        *,
        collocate: str | None = None,
        relation: str | None = None,
        frame: tuple[str, str] | None = None,
        documents: str | None = None,
    ) -> pd.DataFrame:
        """Return the corpus lines of a word, a phrase, a collocation or a frame.

        Parameters
        ----------
        query
            A word in any inflection, or a phrase, whose tokens must be consecutive.
        max_rows
            The maximum number of lines, at least 1, or None for all.
        collocate, relation
            Those of a row of ``get_collocations(query)``. By default, any relation matches.
        frame
            The ``left`` and ``right`` of a row of ``get_frames(query)``.
        documents
            A filter in the syntax of the setting ``documents``, such as ``type=NEWS``.

        Returns
        -------
        pandas.DataFrame
            A row per match, in corpus order. ``left``, ``match`` and ``right`` are the original
            tokens of its sentence, separated by spaces. ``document`` is the document's title or
            id, or else its file name and its number in the corpus.

        Raises
        ------
        UnknownWordError
            If a word is not in the corpus.
        QueryError
            If an option is invalid, or the model is a bundle.
        """
        lines = self.lexicography.list_lines(query, max_rows, collocate, relation, frame, documents)
        return pd.DataFrame(lines, columns=ConcordanceLine._fields)

    def get_collocations(
        self, word: str, relation: str | None = None, topn: int = 10
    ) -> pd.DataFrame:
        """Return a word sketch: the word's most typical collocates in each relation.

        Parameters
        ----------
        word
            A word.
        relation
            One relation, such as ``subject``, ``object``, ``object_of``, ``modifier``,
            ``prep_with``, ``left`` or ``right``. By default, all that are frequent for ``word``.
        topn
            The maximum number of collocates per relation, at least 1.

        Returns
        -------
        pandas.DataFrame
            The columns ``relation``, ``collocate``, ``count`` and ``log_dice``, by descending
            ``log_dice``, which is 14 + log2(2 × count / the sum of the two words' frequencies).

        Raises
        ------
        UnknownWordError
            If ``word`` is not in the vocabulary.
        QueryError
            If ``relation`` is invalid or needs parses that the corpus lacks, or the model is a
            bundle.
        """
        rows = self.lexicography.list_collocations(word, relation, topn)
        return pd.DataFrame(rows, columns=Collocation._fields)

    def compare_collocations(
        self, a: str, b: str, relation: str | None = None, topn: int = 10
    ) -> pd.DataFrame:
        """Return the difference between the sketches of two words.

        Parameters
        ----------
        a, b
            Words.
        relation, topn
            As for ``get_collocations``. The result has the collocates of both sketches.

        Returns
        -------
        pandas.DataFrame
            The columns ``relation``, ``collocate``, ``count_a``, ``count_b``, ``log_dice_a``,
            ``log_dice_b`` and ``difference``, from the most typical of ``a`` to that of ``b``.
            For a count of 0, the logDice is NaN, and ``difference`` assumes a count of 0.5.

        Raises
        ------
        UnknownWordError, QueryError
            As for ``get_collocations``.
        """
        rows = self.lexicography.list_contrasts(a, b, relation, topn)
        table = pd.DataFrame(rows, columns=CollocationContrast._fields)
        return table.astype({"log_dice_a": float, "log_dice_b": float})

    def get_frames(self, word: str, topn: int = 10) -> pd.DataFrame:
        """Return the most typical observed triples that have a word as their target.

        Parameters
        ----------
        word
            A word.
        topn
            The maximum number of triples, at least 1.

        Returns
        -------
        pandas.DataFrame
            The columns ``left``, ``right``, ``count`` (as in ``counts``) and ``score``, by
            descending ``score``, which is count × log2(count / expected count).

        Raises
        ------
        UnknownWordError
            If ``word`` is not in the vocabulary.
        QueryError
            If the model is two-way, or is a bundle without counts.
        """
        return pd.DataFrame(self.lexicography.list_frames(word, topn), columns=Frame._fields)

    def find_phrases(
        self,
        topn: int = 100,
        *,
        min_count: int | None = None,
        names: bool = False,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Discover the corpus's multiword expressions, in one pass over its tokens.

        Parameters
        ----------
        topn
            The maximum number of phrases, at least 1.
        min_count
            The minimum number of occurrences. By default, one per 4 million tokens, and at least 3.
        names
            Whether capitalised phrases are ranked among the others, instead of after them.
        progress
            Whether to show progress on stderr.

        Returns
        -------
        pandas.DataFrame
            The columns ``phrase`` (its most frequent spelling), ``count``, ``association``
            (logDice), ``compositionality``, ``score`` and ``is_name``, by descending ``score``,
            which is association + log2(count) / 4 + 2 × (1 - max(compositionality, 0)). Without
            word vectors, ``compositionality`` is NaN, and the last term is 0.

        Raises
        ------
        QueryError
            If an option is invalid, or the model is a bundle.
        """
        with show_progress(progress):
            rows = self.lexicography.list_expressions(topn, min_count, names)
        return pd.DataFrame(rows, columns=Expression._fields).astype({"compositionality": float})

    def compositionality(
        self,
        phrase: Phrase,
        *,
        compose: str | None = None,
        axes: str | None = None,
        relation: str | None = None,
        metric: str = "cosine",
        raw: bool = False,
    ) -> float:
        """Return the similarity of a phrase as composed and as observed.

        A phrase that the setting ``phrases`` listed is observed as a term of the model. Any other
        is observed as the mean vector of its contexts in the corpus; see docs/lexicography.md.

        Parameters
        ----------
        phrase
            A listed phrase, or one that occurs at least 3 times in the corpus.
        compose, axes, relation, metric, raw
            As for ``similarity``. A phrase that was not listed is always composed by ``add``, and
            compared by the cosine of word vectors.

        Returns
        -------
        float
            A score in the range of ``similarity``. It is low for idioms.

        Raises
        ------
        UnknownWordError
            If one of the words is unknown or ``phrase`` does not occur; or if it was not listed,
            and the model is a bundle, has no factors, or is given other options.
        QueryError
            If ``phrase`` is too rare, and as for ``similarity``.
        """
        query = self._create_query(compose, axes, relation, metric, raw)
        try:
            self._stored.lexicon.get_unit_id(phrase)
        except UnknownWordError as error:
            has_files = {"tokens", "factors"} <= self._stored.index.stages.keys()
            has_defaults = compose in (None, "add") and (axes, metric, raw) == (
                None,
                "cosine",
                False,
            )
            if len(split_phrase(phrase)) == 1:
                raise
            if not (has_files and has_defaults):
                reason = (
                    f"{error.reason}. Without that, it needs the model's directory, its factors, "
                    "and the default `compose`, `axes`, `metric` and `raw`"
                )
                raise UnknownWordError(error.word, (), reason) from None
            return self.lexicography.compute_compositionality(phrase)
        return query.compute_compositionality(phrase)

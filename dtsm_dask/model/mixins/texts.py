"""Vectors of texts, and search of documents."""

import os
from collections.abc import Iterable
from functools import cached_property

lazy import pandas as pd

from dtsm_dask.errors import NoRepresentationError
from dtsm_dask.model.mixins.core import ModelCore
from dtsm_dask.progress import show_progress
from dtsm_dask.tracebacks import redact_exceptions
from dtsm_dask.utils.arrays import FloatArray
lazy from dtsm_dask.model.encoding.batches import encode_in_batches
lazy from dtsm_dask.model.encoding.documents import DocumentVectors
lazy from dtsm_dask.model.encoding.encoder import EncodingPolicy, TextEncoder
lazy from dtsm_dask.model.encoding.search import rank_documents
lazy from dtsm_dask.model.encoding.vector_files import read_vectors


class TextsMixin(ModelCore):
    """The queries that represent a text of any length by one vector."""

    @cached_property
    def text_encoder(self) -> TextEncoder:
        """The encoder behind ``encode_texts``. For use within this package."""
        return TextEncoder(self._stored, self._representation.dense_vectors)

    @cached_property
    def document_vectors(self) -> DocumentVectors:
        """The vectors of the corpus's documents. For use within this package."""
        return DocumentVectors(self._stored, self.text_encoder)

    def encode_texts(
        self,
        texts: Iterable[str],
        *,
        spelling: bool = True,
        on_unknown: EncodingPolicy = "hash",
        progress: bool = False,
    ) -> FloatArray:
        """Return a vector for each text. The inner product of two rows is their cosine.

        Parameters
        ----------
        texts
            Raw sentences or documents, each of at most 128 MB.
        spelling
            Whether to add hashed character n-grams, with which names, numbers and negations
            match. If False, a row is a weighted sum of word vectors.
        on_unknown
            For a word without a vector: ``hash`` its spelling, ``skip`` it, return a row of
            ``nan``, or ``raise`` an error.
        progress
            Whether to report on stderr.

        Returns
        -------
        numpy.ndarray
            Unit vectors of type float32 and shape (len(texts), vector_size). The row of a text in
            which no word has a vector is zero. A row does not depend on the other texts.

        Raises
        ------
        QueryError
            If a text is not a string, or the model has no factors.
        """
        with show_progress(progress):
            return encode_in_batches(self.text_encoder, texts, on_unknown, spelling)

    @redact_exceptions
    def search_documents(
        self,
        query: str,
        topn: int = 10,
        *,
        vectors: str | os.PathLike[str] | None = None,
        documents: str | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Return the documents whose vectors have the highest cosine with that of a text.

        Parameters
        ----------
        query
            Raw text.
        topn
            The maximum number of documents, at least 1.
        vectors
            A Parquet file that ``encode_corpus`` wrote with this model, whose rows are searched.
            By default, the model's corpus is encoded, and cached in memory up to 1 GiB.
        documents
            A filter such as ``type=NEWS``. For the model's corpus, the default is the setting.
        progress
            Whether to report on stderr while the corpus is encoded.

        Returns
        -------
        pandas.DataFrame
            The columns ``document``, ``score``, ``text`` and ``file``, by descending score. The
            ``text`` of a document is its first 200 characters.

        Raises
        ------
        UnknownWordError, QueryError
            If no word of ``query`` has a vector, the filter matches nothing, ``vectors`` is from
            another model, or the model is a bundle and ``vectors`` is None.
        """
        (query_vector,) = self.encode_texts([query])
        if not query_vector.any():
            self.encode_texts([query], on_unknown="raise")
            raise NoRepresentationError(f"{query!r:.200} has no word with a vector.")
        if vectors is None:
            tables = self.document_vectors.iterate_tables()
            documents = documents or self.settings.get("documents")
        else:
            tables = read_vectors(os.fspath(vectors), self.text_encoder.key)
        with show_progress(progress):
            return pd.DataFrame(rank_documents(tables, query_vector, topn, documents))

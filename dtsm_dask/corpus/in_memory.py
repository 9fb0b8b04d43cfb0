"""Build token tables from in-memory sentences: lists of tokens, or an NLTK corpus reader."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from dtsm_dask.corpus.lemmas import repair_types
from dtsm_dask.corpus.token_table import DOCUMENT_SCHEMA, TYPE_SCHEMA, TokenTable
from dtsm_dask.errors import CorpusError

_TOKENS_PER_TABLE = 1 << 22


def get_sentences(corpus: Any) -> Iterable[Any]:
    """Return an NLTK corpus reader's sentences, tagged if available, or else ``corpus`` itself."""
    read_sentences = getattr(corpus, "tagged_sents", None) or getattr(corpus, "sents", None)
    return read_sentences() if read_sentences else corpus


def iterate_token_tables(sentences: Iterable[Any], language: str) -> Iterator[TokenTable]:
    """Yield ``sentences`` as token tables that form a single document.

    A token is a string, ``(word, tag)`` or ``(word, tag, lemma)``. Missing lemmas are filled in
    if there is a lemmatiser for ``language``. Empty sentences are dropped.
    """
    type_ids: dict[Any, int] = {}
    token_type_ids: list[int] = []
    sentence_ends: list[int] = []
    is_first_table = True
    for sentence_number, sentence in enumerate(sentences, 1):
        try:
            if isinstance(sentence, str):  # Iterating over it would yield characters.
                raise TypeError
            token_type_ids += [type_ids.setdefault(token, len(type_ids)) for token in sentence]
        except TypeError:
            raise CorpusError(
                f"Sentence {sentence_number} is not a list of tokens: {sentence!r:.60}"
            ) from None
        if len(token_type_ids) > (sentence_ends[-1] if sentence_ends else 0):
            sentence_ends.append(len(token_type_ids))
        if len(token_type_ids) >= _TOKENS_PER_TABLE:
            yield _build_table(type_ids, token_type_ids, sentence_ends, language, is_first_table)
            type_ids, token_type_ids, sentence_ends, is_first_table = {}, [], [], False
    if token_type_ids:
        yield _build_table(type_ids, token_type_ids, sentence_ends, language, is_first_table)


def _build_table(
    distinct_tokens: Iterable[Any],
    token_type_ids: list[int],
    sentence_ends: list[int],
    language: str,
    is_first_table: bool,
) -> TokenTable:
    forms, tags, lemmas = zip(*map(_unpack_token, distinct_tokens), strict=True)
    type_columns = [list(forms), list(lemmas), list(tags), [None] * len(forms)]
    documents = [{"sentence": 0, "file": "", "attributes": []}] if is_first_table else []
    return TokenTable(
        repair_types(pa.table(type_columns, schema=TYPE_SCHEMA), language),
        pa.table({"type": pa.array(token_type_ids, pa.int32())}),
        np.array(sentence_ends),
        pa.Table.from_pylist(documents, DOCUMENT_SCHEMA),
    )


def _unpack_token(token: Any) -> tuple[str, str | None, str | None]:
    """Return the form, tag and lemma of ``token``."""
    match token:
        case str():
            return token.strip(), None, None
        case (str() as form, str() | None as tag):
            return form.strip(), tag, None
        case (str() as form, str() | None as tag, str() | None as lemma):
            return form.strip(), tag, lemma
    raise CorpusError(
        f"A token must be a string, (word, tag) or (word, tag, lemma), not {token!r:.60}."
    )

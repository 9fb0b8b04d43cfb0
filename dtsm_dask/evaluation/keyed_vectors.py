"""Word vectors from other tools, in the formats of word2vec and GloVe."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from dtsm_dask.credentials import redact_credentials
from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.datasets.delimited import read_bytes
from dtsm_dask.evaluation.datasets.items import OPEN_SLOT, Text, is_tagged, join_words, split_words
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.evaluation.scorers import Scorer
from dtsm_dask.language.normaliser import fold_case
from dtsm_dask.model.composition.query import SimilarityQuery
from dtsm_dask.model.composition.registry import list_compositions
from dtsm_dask.model.representations.vectors import KeyLexicon, VectorRepresentation
from dtsm_dask.store.external_files import ExternalFile
from dtsm_dask.utils.arrays import FloatArray

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(\d+) (\d+) *\r?\n")
_ZIP_SIGNATURE = b"PK\x03\x04"
_TAG_SAMPLE_SIZE = 1000


class VectorScorer(Scorer):
    """Scores with a file of word vectors. The request's ``raw`` and ``axes`` have no effect.

    Case is ignored. Of keys that differ only in case the first is used, as in gensim.
    """

    def __init__(self, path: str, request: EvaluationRequest) -> None:
        _check_request(request)
        vectors: dict[str, FloatArray] = {}
        for word, vector in read_vectors(path):
            vectors.setdefault(fold_case(word), vector)
        self._request, self._lexicon = request, KeyLexicon(list(vectors))
        self._representation = VectorRepresentation(self._lexicon, np.array([*vectors.values()]))
        self._observed_query = SimilarityQuery(self._representation, "mwu")
        self._get_query = cache(self._create_query)
        self.has_tags = is_tagged(self._lexicon.words[:_TAG_SAMPLE_SIZE])

    def find_term(self, word: str) -> str | None:
        word_id = self._lexicon.find_id(word)
        return None if word_id is None else self._lexicon.words[word_id]

    def find_missing_words(self, text: Text) -> list[str]:
        words = [join_words(text)] if self._request.compose == "mwu" else split_words(text)
        return [word for word in words if word != OPEN_SLOT and self.find_term(word) is None]

    def select_usable_words(self, text: str) -> tuple[str, ...]:
        return tuple(filter(None, map(self.find_term, text.split())))

    def score_similarity(self, first: Text, second: Text, relation: str | None = None) -> float:
        return self._get_query(relation).compute_similarity(first, second)

    def score_observed_similarity(self, first: Text, second: Text) -> float:
        return self._observed_query.compute_similarity(first, second)

    def score_compositionality(self, phrase: Text, relation: str | None) -> float:
        return self._get_query(relation).compute_compositionality(phrase)

    def score_context_similarity(self, phrase: Text, context: Sequence[str]) -> float:
        return self._get_query(None).compute_context_similarity(phrase, context)

    def score_thematic_fit(self, subject: str, verb: str, object: str) -> float:
        """Return the similarity of the last word to the composition of those before it."""
        *first_words, last_word = (word for word in (subject, verb, object) if word != OPEN_SLOT)
        return self.score_similarity(tuple(first_words), (last_word,))

    def get_word_vectors(self) -> tuple[list[str], FloatArray]:
        return self._lexicon.words, self._representation.dense_vectors.matrix

    def _create_query(self, item_relation: str | None) -> SimilarityQuery:
        return SimilarityQuery(
            self._representation,
            self._request.compose,
            relation=self._request.relation or item_relation,
            metric=self._request.metric or "cosine",
        )


def _check_request(request: EvaluationRequest) -> None:
    if request.per_item is not None:
        raise EvaluationError("`per_item` samples a model's corpus, and word vectors have none.")
    valid_names = list_compositions(VectorRepresentation.operands)
    if request.compose is not None and request.compose.partition(":")[0] not in valid_names:
        raise EvaluationError(
            f"For word vectors, `compose` must be one of {', '.join(valid_names)}, "
            f"not {request.compose!r}."
        )


def is_vector_file(path: str) -> bool:
    """Return whether ``path`` is a file other than a bundle or the index of a sweep's model."""
    file = ExternalFile(path)
    if not file.is_file() or redact_credentials(path).endswith(".json"):
        return False
    return file.read_prefix(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE


def read_vectors(path: str) -> list[tuple[str, FloatArray]]:
    """Read the binary format if ``path`` has ``.bin``, otherwise text with an optional header."""
    content = read_bytes(path)
    header = _HEADER.match(content)
    if header and re.search(r"\.bin(\.\w+)?$", redact_credentials(path)):
        records = _parse_binary_records(content, header)
    else:
        records = _parse_text_records(content, header)
    entries: list[tuple[str, FloatArray]] = []
    try:
        for word, vector in records:
            if not len(vector) or not np.isfinite(vector).all():
                raise ValueError
            entries.append((word.decode("utf-8-sig", "replace").strip(), vector))
        if not entries or (header and len(entries) != int(header[1])):
            raise ValueError
    except ValueError:
        raise EvaluationError(
            f"{path} is neither a model nor whole word vectors: entry {len(entries) + 1} is "
            "missing, or is not a word followed by finite numbers (word2vec text, or binary as "
            ".bin)."
        ) from None
    return entries


def _parse_text_records(
    content: bytes, header: re.Match[bytes] | None
) -> Iterator[tuple[bytes, FloatArray]]:
    dimension_count = int(header[2]) if header else None
    for line in filter(bytes.strip, content.splitlines()[bool(header) :]):
        dimension_count = dimension_count or len(line.split()) - 1
        word, *values = line.rsplit(None, dimension_count)
        if len(values) != dimension_count:
            raise ValueError
        yield word, np.array(values, np.float32)


def _parse_binary_records(
    content: bytes, header: re.Match[bytes]
) -> Iterator[tuple[bytes, FloatArray]]:
    offset, dimension_count = header.end(), int(header[2])
    for _ in range(int(header[1])):
        word_end = content.index(b" ", offset)
        yield content[offset:word_end], np.frombuffer(content, "<f4", dimension_count, word_end + 1)
        offset = word_end + 1 + 4 * dimension_count

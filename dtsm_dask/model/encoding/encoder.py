"""Text vectors: weighted sums of word vectors and of hashed character n-grams.

docs/embeddings.md has the formula.
"""

import posixpath
from collections.abc import Sequence
from itertools import repeat
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.texts import tokenise_texts
from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.errors import QueryError
from dtsm_dask.language.profiles import load_language_profile
from dtsm_dask.model.algebra.word_vectors import DenseWordVectors
from dtsm_dask.model.encoding.kernel import hash_ngrams, sum_text_vectors
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.model.query_terms import NEGATIONS
from dtsm_dask.model.unknown_policy import UNKNOWN_POLICIES
from dtsm_dask.utils.arrays import BoolArray, FloatArray, IntArray, convert_to_numpy
from dtsm_dask.utils.arrow import is_in, match_pattern
from dtsm_dask.vocabulary.terms import TermRules, TokenRole, create_term_sequence

VERSION = 1
"""Increment it when the same model gives other vectors. Files of vectors record it."""

# The relative frequency at which a word's weight is 1/2.
_HALF_WEIGHT_FREQUENCY = 5e-4
# The length of a word's spelling vector, if there are `_FULL_SPELLING_DIMENSIONS` or more.
# With fewer, unrelated spellings collide more, so the length is reduced.
_SPELLING_WEIGHT, _FULL_SPELLING_DIMENSIONS = 0.8, 64
# The spelling of a token without a vector is its only contribution, so it is longer by this factor.
_SPELLING_ONLY_FACTOR = 1.35
_MAX_SPELLING_LENGTH = 30

type EncodingPolicy = Literal["hash", "skip", "nan", "raise"]


class TextSums(NamedTuple):
    """The unnormalised vector of each text, and its number of tokens that have a word vector."""

    sums: FloatArray
    word_counts: IntArray


class _Types(NamedTuple):
    """The interpretation of each type of a token table. A word id of -1 means no vector."""

    word_ids: IntArray
    spellings: pa.Array
    is_unknown: BoolArray
    is_symbol: BoolArray
    """Numbers and negations, which count by their spelling."""


class TextEncoder:
    """Resolves each distinct token once, without tags, and sums the tokens in a kernel.

    ``key`` is equal for a model and its bundle, and differs if the vectors can differ.
    """

    def __init__(self, stored: StoredModel, vectors: DenseWordVectors) -> None:
        self._stored, self._vectors = stored, vectors
        self.language, self._term = stored.settings.language, stored.settings.term
        self.key = f"{VERSION}:{posixpath.dirname(stored.index.stages['factors'])}"
        words = stored.counts.labels["words"]
        labels = words["label"].combine_chunks()
        if self._term == "lemma-pos":  # The first match of a lemma is its most frequent tag.
            self._term, labels = "lemma", pc.replace_substring_regex(labels, "-[a-z]$", "")
        self._labels, self._stop_words = labels, stored.read_stop_words()
        self._ids = {label: i for i, label in reversed([*enumerate(labels.to_pylist())])}
        self._is_kept = words["is_kept"].to_numpy()
        frequencies = convert_to_numpy(words["frequency"])
        relative_frequencies = frequencies / frequencies.sum()
        self._weights = _HALF_WEIGHT_FREQUENCY / (_HALF_WEIGHT_FREQUENCY + relative_frequencies)
        self._median_weight = float(np.median(self._weights))
        self.dimension_count: int = vectors.matrix.shape[1]
        dimension_fraction = min(1, self.dimension_count / _FULL_SPELLING_DIMENSIONS)
        self._spelling_weight = _SPELLING_WEIGHT * dimension_fraction

    def sum_texts(
        self, texts: Sequence[bytes], on_unknown: EncodingPolicy = "hash", spelling: bool = True
    ) -> TextSums:
        """Return the sums of UTF-8 ``texts``, which are tokenised as one block."""
        return self.sum_tokens(*tokenise_texts(texts, self.language), on_unknown, spelling)

    def sum_tokens(
        self,
        table: TokenTable,
        text_offsets: IntArray,
        on_unknown: EncodingPolicy = "hash",
        spelling: bool = True,
    ) -> TextSums:
        """Return the sums of the tokens between consecutive ``text_offsets``."""
        types, tokens = self._resolve_types(table), table.tokens["type"].to_numpy()
        unknown_positions = np.empty(0, int)
        if on_unknown in ("raise", "nan"):
            unknown_positions = np.flatnonzero(types.is_unknown[tokens])
        if on_unknown == "raise" and len(unknown_positions):
            form = table.types["form"][int(tokens[unknown_positions[0]])].as_py()
            if (word_id := self._stored.lexicon.find_id(form)) is not None:
                raise QueryError(f"{self._stored.lexicon.words[word_id]!r} has no vector.")
            raise self._stored.lexicon.create_unknown_word_error(form)
        has_vector = types.word_ids >= 0
        word_weights = self._weights[types.word_ids] * has_vector
        is_spelling_only = types.is_symbol | (types.is_unknown & (on_unknown == "hash"))
        other_weights = is_spelling_only * (_SPELLING_ONLY_FACTOR * self._median_weight)
        text_count = len(text_offsets) - 1
        result = TextSums(
            np.zeros((text_count, self.dimension_count), np.float32), np.zeros(text_count, int)
        )
        sum_text_vectors(
            tokens,
            text_offsets.astype(int),
            types.word_ids,
            word_weights * self._vectors.inverse_norms[types.word_ids],
            (word_weights + other_weights) * (self._spelling_weight * spelling),
            *hash_ngrams(*_list_code_points(types.spellings), self.dimension_count),
            self._vectors.matrix,
            np.zeros(len(types.word_ids), int),
            *result,
        )
        if on_unknown == "nan":
            result.sums[np.searchsorted(text_offsets, unknown_positions, "right") - 1] = np.nan
        return result

    def _resolve_types(self, table: TokenTable) -> _Types:
        terms, roles = self._compute_terms(table, self._term)
        word_ids = self._find_ids(terms)
        forms = table.types["form"].combine_chunks()
        folded_forms = terms if self._term == "word" else self._compute_terms(table, "word")[0]
        if self._term == "lemma":
            # Without a tag, "building" may be its own lemma. The lower id is the more frequent.
            word_ids = np.minimum(word_ids, self._find_ids(folded_forms))
        is_name = is_in(forms, load_language_profile(self.language).cased_names)
        name_ids = self._find_ids(forms.filter(is_name))
        is_name[is_name] = has_entry = name_ids < len(self._labels)
        word_ids[is_name] = name_ids[has_entry]

        is_entry = word_ids < len(self._labels)
        word_ids[~is_entry] = 0
        is_word = (roles == TokenRole.TERM) | is_name
        is_word |= (roles == TokenRole.STOP_WORD) & is_entry & self._is_kept[word_ids]
        is_negation = is_in(folded_forms, NEGATIONS if self.language == "en" else ())
        is_word &= ~is_negation
        has_vector = is_word & is_entry & self._vectors.is_non_zero[word_ids]
        is_number = roles == TokenRole.NO_WORD
        is_number[is_number] = match_pattern(forms.filter(is_number), r"\pN")
        spellings = pc.if_else(has_vector, self._labels.take(word_ids), terms)
        spellings = pc.if_else(is_negation, "not", pc.if_else(is_number, folded_forms, spellings))
        return _Types(
            np.where(has_vector, word_ids, -1),
            spellings,
            is_word & ~has_vector,
            is_number | is_negation,
        )

    def _compute_terms(self, table: TokenTable, term: str) -> tuple[pa.Array, IntArray]:
        """Return the term and the ``TokenRole`` of each type."""
        sequence = create_term_sequence(table, TermRules(term, self.language, self._stop_words))
        return sequence.term[: len(table.types)], sequence.role[: len(table.types)]

    def _find_ids(self, terms: pa.Array) -> IntArray:
        """Return the id of each term, or the size of the vocabulary for an unknown one."""
        word_ids = map(self._ids.get, terms.to_pylist(), repeat(len(self._labels)))
        return np.fromiter(word_ids, int, len(terms))


def validate_policy(on_unknown: str) -> None:
    if on_unknown not in (policies := ("hash", *UNKNOWN_POLICIES)):
        raise QueryError(f"`on_unknown` must be one of {', '.join(policies)}, not {on_unknown!r}.")


def normalise_sums(text_sums: TextSums) -> FloatArray:
    """Scale the sums to unit length, in place. A text without a word vector becomes zero."""
    sums, word_counts = text_sums
    norms = np.sqrt(np.einsum("td,td->t", sums, sums))
    sums /= np.where((word_counts > 0) & (norms > 0), norms, np.inf)[:, None]
    return sums


def _list_code_points(spellings: pa.Array) -> tuple[IntArray, IntArray]:
    """Return the concatenated code points of each "<spelling>", and their offsets."""
    prefixes = pc.utf8_slice_codeunits(spellings, 0, _MAX_SPELLING_LENGTH)
    offsets = np.cumulative_sum(pc.utf8_length(prefixes).to_numpy() + 2, include_initial=True)
    text = f"<{'><'.join(prefixes.to_pylist())}>"
    return np.frombuffer(text.encode("utf-32-le"), np.uint32), offsets

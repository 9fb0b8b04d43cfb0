"""Count terms, and select a vocabulary from the counts."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.language.normaliser import Normaliser
from dtsm_dask.language.pos_tags import PARTS_OF_SPEECH
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.utils.arrow import is_in, match_pattern, to_bool_array
from dtsm_dask.utils.jit import compile_kernel, to_unsigned
from dtsm_dask.vocabulary.terms import TermSequence, TokenRole, fold_case_array
from dtsm_dask.vocabulary.vocabulary import Vocabulary

_KEY_COLUMNS = ["term", "inflected", "role", "pos", "bare_verb"]
# A lemma is spurious if its spelling is at least this many times as frequent as an inflected form
# of another lemma.
_MIN_DOMINANCE_RATIO = 20
# Tags make terms of many inflected spellings, such as the noun "kicking" and the name "Women".
_INFLECTED_SPELLING_PATTERN = r"(ing|ed|s|men|children)$"
_MIN_INFLECTED_DOMINANCE_RATIO = 2
# With fewer occurrences, the bare verb is the better estimate.
MIN_PHRASAL_VERB_COUNT = 50


@dataclass(frozen=True)
class VocabularyRules:
    """The settings of the same names, with word lists loaded. ``keep_words`` includes phrases.

    ``uses_syntax`` is that of ``TermRules``.
    """

    targets: int
    contexts: int
    min_word_count: int = 1
    keep_words: tuple[str, ...] = ()
    context_band: tuple[int, int] | None = None
    context_pos: tuple[str, ...] | None = None
    context_words: tuple[str, ...] = ()
    uses_syntax: bool = False


@dataclass(frozen=True)
class VocabularySelection:
    """A vocabulary and corpus statistics. ``missing_words`` has the listed words with no token."""

    vocabulary: Vocabulary
    token_counts: dict[TokenRole, int]
    distinct_term_count: int
    missing_words: list[str]


def count_terms(sequence: TermSequence) -> pa.Table:
    """Return the token ``count`` by ``term``, ``inflected``, ``role``, ``pos`` and ``bare_verb``.

    ``inflected`` is the case-folded form of a term if that differs from the term, and else empty.
    ``bare_verb`` is the term of a phrasal verb without its particle, and else empty.
    Keys may repeat until ``merge_term_counts`` is applied.
    """
    counts = _count_occurrences(sequence.tokens, len(sequence.term))
    terms = pc.if_else(sequence.role <= TokenRole.STOP_WORD, sequence.term, "")
    forms = fold_case_array(sequence.form)
    is_uninflected = to_bool_array(pc.equal(forms, terms)) | (sequence.role != TokenRole.TERM)
    inflected_forms = pc.if_else(is_uninflected, "", forms)
    bare_verbs = pa.concat_arrays(
        [pa.repeat("", sequence.first_phrasal_type), sequence.term.take(sequence.bare_verb_types)]
    )
    columns = [terms, inflected_forms, sequence.role, sequence.pos, bare_verbs, counts]
    return pa.table(columns, names=[*_KEY_COLUMNS, "count"]).filter(counts > 0)


def merge_term_counts(tables: Iterable[pa.Table]) -> pa.Table:
    """Sum results of ``count_terms`` into one table with distinct keys."""
    return _sum_counts(pa.concat_tables(tables), _KEY_COLUMNS)


def select_vocabulary(
    counts: pa.Table, rules: VocabularyRules, normaliser: Normaliser
) -> VocabularySelection:
    """Select the targets and contexts from ``counts``, a result of ``merge_term_counts``."""
    keep_terms, missing_keep_words = find_listed_terms(rules.keep_words, counts["term"], normaliser)
    context_terms, missing_context_words = find_listed_terms(
        rules.context_words, counts["term"], normaliser
    )
    lemma_corrections = _find_spurious_lemmas(counts, rules, normaliser)
    keep_terms |= {lemma_corrections.get(term, term) for term in keep_terms}
    context_terms |= {lemma_corrections.get(term, term) for term in context_terms}

    roles = np.where(is_in(counts["term"], keep_terms), TokenRole.TERM, counts["role"].to_numpy())
    row_counts = counts["count"].to_numpy()
    token_counts = {role: int(row_counts[roles == role].sum()) for role in TokenRole}
    counts = counts.filter(roles == TokenRole.TERM)

    counts = _merge_rare_phrasal_verbs(counts, rules, keep_terms | context_terms)
    term_totals = _sum_counts(counts, ["term"])
    terms, frequency = term_totals["term"], term_totals["count"].to_numpy()
    is_kept = is_in(terms, keep_terms)
    is_frequent = frequency >= rules.min_word_count
    is_context_candidate = is_frequent.copy()
    if rules.context_band:
        min_frequency, max_frequency = rules.context_band
        is_context_candidate &= (min_frequency <= frequency) & (frequency <= max_frequency)
    if rules.context_pos:
        pos_indices = [PARTS_OF_SPEECH.index(name) for name in rules.context_pos]
        is_context_candidate &= np.isin(_find_most_frequent_pos(counts, terms), pos_indices)
    is_target = _select_most_frequent(term_totals, is_frequent, rules.targets) | is_kept
    is_context = _select_most_frequent(term_totals, is_context_candidate, rules.contexts)
    is_context |= is_kept | is_in(terms, context_terms)

    rows = _rank_by_frequency(term_totals, is_target | is_context)
    labels = terms.take(rows).combine_chunks()
    vocabulary = Vocabulary(
        label=labels,
        frequency=frequency[rows],
        is_target=is_target[rows],
        is_context=is_context[rows],
        is_kept=is_kept[rows],
        stands_for=_resolve_query_ids(labels, lemma_corrections),
    )
    missing_words = sorted({*missing_keep_words, *missing_context_words})
    return VocabularySelection(vocabulary, token_counts, len(term_totals), missing_words)


def find_listed_terms(
    words: Collection[str], terms: pa.ChunkedArray, normaliser: Normaliser
) -> tuple[set[str], list[str]]:
    """Return the ``terms`` to which ``words`` resolve, and the ``words`` that resolve to none."""
    candidates = {term for word in words for term in normaliser.list_candidate_terms(word)}
    corpus_terms = set(terms.filter(is_in(terms, candidates)).to_pylist())
    terms_by_word = {word: normaliser.find_terms(word, corpus_terms) for word in words}
    missing_words = [word for word, matches in terms_by_word.items() if not matches]
    return set().union(*terms_by_word.values()), missing_words


def _merge_rare_phrasal_verbs(
    counts: pa.Table, rules: VocabularyRules, listed_terms: set[str]
) -> pa.Table:
    """Count as its bare verb each unlisted phrasal verb that is rare or would not be a target."""
    is_phrasal = to_bool_array(pc.not_equal(counts["bare_verb"], ""))
    if not is_phrasal.any():
        return counts
    totals = _sum_counts(counts, ["term"])
    is_frequent = totals["count"].to_numpy() >= max(MIN_PHRASAL_VERB_COUNT, rules.min_word_count)
    targets = totals["term"].filter(_select_most_frequent(totals, is_frequent, rules.targets))
    is_rare = is_phrasal & ~is_in(counts["term"], {*targets.to_pylist(), *listed_terms})
    terms = pc.if_else(is_rare, counts["bare_verb"], counts["term"])
    return counts.set_column(0, "term", terms)


def _find_spurious_lemmas(
    counts: pa.Table, rules: VocabularyRules, normaliser: Normaliser
) -> dict[str, str]:
    """Map each term whose spelling is nearly always a form of another lemma to that lemma."""
    if normaliser.term != "lemma":
        return {}
    inflections = _sum_counts(
        counts.filter(pc.not_equal(counts["inflected"], "")), ["inflected", "term"]
    )
    spellings = inflections["inflected"].combine_chunks()
    homographs = _sum_counts(counts.filter(pc.is_in(counts["term"], spellings)), ["term"])
    homograph_rows = pc.index_in(spellings, homographs["term"].combine_chunks())
    is_inflected = match_pattern(spellings, _INFLECTED_SPELLING_PATTERN) & rules.uses_syntax
    ratios = np.where(is_inflected, _MIN_INFLECTED_DOMINANCE_RATIO, _MIN_DOMINANCE_RATIO)
    thresholds = pc.multiply(homographs["count"].take(homograph_rows), ratios)
    corrections = inflections.filter(pc.greater_equal(inflections["count"], thresholds))
    # The last row of a spelling takes precedence in the dictionary.
    corrections = corrections.sort_by([("count", "ascending"), ("term", "descending")])
    lemmas = dict(
        zip(corrections["inflected"].to_pylist(), corrections["term"].to_pylist(), strict=True)
    )
    if rules.uses_syntax:  # An irregular form that is also a dictionary word, such as "left".
        for spelling in set(spellings.filter(~is_inflected).to_pylist()) & lemmas.keys():
            if normaliser.get_base_form(spelling) == spelling:
                del lemmas[spelling]
    return lemmas


def _resolve_query_ids(labels: pa.Array, lemma_corrections: dict[str, str]) -> IntArray:
    """Return the index of each label's correction in ``labels``, or else of the label itself."""
    correction_indices = pc.index_in(labels, pa.array(list(lemma_corrections), pa.string()))
    corrected_labels = pa.array(lemma_corrections.values(), pa.string()).take(correction_indices)
    word_ids = np.arange(len(labels), dtype=np.int32)
    return pc.coalesce(pc.index_in(corrected_labels, labels), word_ids).to_numpy()


def _find_most_frequent_pos(counts: pa.Table, terms: pa.ChunkedArray) -> IntArray:
    """Return each term's most frequent part of speech, as an index in ``PARTS_OF_SPEECH``."""
    pos_totals = _sum_counts(counts, ["term", "pos"])
    pos_totals = pos_totals.sort_by([("count", "descending"), ("pos", "ascending")])
    first_rows = pc.index_in(terms, pos_totals["term"].combine_chunks()).to_numpy()
    return pos_totals["pos"].to_numpy()[first_rows]


def _sum_counts(table: pa.Table, key_columns: list[str]) -> pa.Table:
    totals = table.group_by(key_columns, use_threads=False).aggregate([("count", "sum")])
    return totals.select([*key_columns, "count_sum"]).rename_columns([*key_columns, "count"])


def _select_most_frequent(term_totals: pa.Table, is_candidate: BoolArray, limit: int) -> BoolArray:
    """Return a mask of the ``limit`` most frequent candidate rows."""
    frequency = term_totals["count"].to_numpy()
    # Most terms are rare, so a frequency cutoff avoids sorting their strings.
    top_frequencies = np.sort(frequency[is_candidate])[::-1][:limit]
    min_frequency = top_frequencies.min(initial=np.iinfo(np.int64).max)
    rows = _rank_by_frequency(term_totals, is_candidate & (frequency >= min_frequency))
    is_selected = np.zeros_like(is_candidate)
    is_selected[rows[:limit]] = True
    return is_selected


def _rank_by_frequency(term_totals: pa.Table, row_mask: BoolArray) -> IntArray:
    """Return the indices of the rows in ``row_mask``, by descending count and then by term."""
    sort_keys = [("count", "descending"), ("term", "ascending")]
    order = pc.sort_indices(term_totals.filter(row_mask), sort_keys)
    return np.flatnonzero(row_mask)[order.to_numpy()]


@compile_kernel
def _count_occurrences(tokens: IntArray, type_count: int) -> IntArray:
    """Compute ``np.bincount(tokens)`` without NumPy's 64-bit copy of ``tokens``."""
    counts = np.zeros(type_count, np.int64)
    for token in tokens:
        counts[to_unsigned(token)] += 1
    return counts

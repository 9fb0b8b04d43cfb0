"""Apply a model's settings to a token table, giving each token a term and a role."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.errors import CorpusError
from dtsm_dask.language.characters import has_dotless_i
from dtsm_dask.language.normaliser import (
    PHRASE_INTERNAL_PUNCTUATION,
    PHRASE_JOINER,
    fold_case,
    get_stemmer,
)
from dtsm_dask.language.pos_tags import PARTS_OF_SPEECH, POS_SUFFIXES, classify_tag
from dtsm_dask.language.profiles import load_language_profile
from dtsm_dask.utils.arrays import BoolArray, IntArray
from dtsm_dask.utils.arrow import is_in, match_pattern, to_bool_array
from dtsm_dask.vocabulary.phrases import PhraseMatcher

_NUMERAL_LEMMAS = frozenset({"@card@", "@ord@"})
_MISSING_LEMMAS = frozenset({"", "<unknown>", "_"})


class TokenRole(IntEnum):
    """How a token is counted. The lower-cased member names are keys in stored manifests.

    Only terms, and stop words listed in ``keep_words``, occupy a position in a context window.
    """

    TERM = 0
    STOP_WORD = 1
    NO_WORD = 2  # Punctuation or a numeral.
    INSIDE_PHRASE = 3  # Any token of a phrase match except the first.
    NOT_SELECTED = 4  # In a sentence outside the sub-corpus.


@dataclass(frozen=True)
class TermRules:
    """The settings that map tokens to terms.

    If ``setting_requiring_tags`` is set, untagged text raises an error that quotes it. With
    ``uses_syntax``, tags separate function words from their homographs, such as the noun "will",
    and a verb and its particle are one term.
    """

    term: str = "lemma"
    language: str = "en"
    stop_words: frozenset[str] = frozenset()
    phrases: PhraseMatcher | None = None
    setting_requiring_tags: str | None = None
    uses_syntax: bool = False


def should_use_syntax(parser: str, language: str, stop_words: object, term: str) -> bool:
    """Return ``TermRules.uses_syntax`` for these settings."""
    is_default_english = language == "en" and stop_words == "default"
    return parser != "none" and is_default_english and term in ("lemma", "lemma-pos")


@dataclass(frozen=True)
class TermSequence:
    """The dictionary-encoded terms of one block of the corpus.

    Attributes
    ----------
    form, term, role, pos
        Shape (type_count,). Each type's surface form, term, ``TokenRole`` and index in
        ``PARTS_OF_SPEECH``.
    tokens
        Shape (token_count,). Each token's type index.
    sentence_ends
        Shape (sentence_count,). Each sentence's exclusive end offset in ``tokens``.
    bare_verb_types
        The last types are phrasal verbs. For each of them, the type of its verb, whose term is
        counted instead if the phrasal verb is not in the vocabulary.
    """

    form: pa.Array
    term: pa.Array
    role: IntArray
    pos: IntArray
    tokens: IntArray
    sentence_ends: IntArray
    bare_verb_types: IntArray

    @property
    def first_phrasal_type(self) -> int:
        return len(self.term) - len(self.bare_verb_types)


def create_term_sequence(
    table: TokenTable, rules: TermRules, sentence_mask: BoolArray | None = None
) -> TermSequence:
    """Apply ``rules`` to ``table``. ``sentence_mask`` selects the sentences; by default, all."""
    types = table.types
    is_untagged = types["tag"].null_count == types["pos"].null_count == len(types) > 0
    if rules.setting_requiring_tags and is_untagged:
        raise CorpusError(
            f"{rules.setting_requiring_tags} needs a tagged corpus, but part of the corpus has no "
            "part-of-speech tags. Set `parser` to auto for English, or to spacy:MODEL."
        )
    forms = types["form"].combine_chunks()
    lemmas = _resolve_lemmas(types["lemma"].combine_chunks(), forms)
    base_terms = fold_case_array(
        forms if rules.term in ("word", "stem") else lemmas, rules.language
    )
    is_stop_word = is_in(base_terms, rules.stop_words)
    pos_indices = _classify_tags(types)
    spellings = base_terms
    if rules.uses_syntax:
        is_homograph, is_name = _match_homographs(forms, base_terms, pos_indices, rules.language)
        is_stop_word &= ~(is_homograph | is_name)
        base_terms = pc.if_else(is_name, forms, base_terms)
    is_non_word = ~_has_letter(forms) | ~_has_letter(base_terms) | is_in(lemmas, _NUMERAL_LEMMAS)
    roles = np.where(is_stop_word, TokenRole.STOP_WORD, TokenRole.TERM).astype(np.int8)
    roles[is_non_word] = TokenRole.NO_WORD
    if rules.term == "stem":
        stems = map(get_stemmer(rules.language), base_terms.to_pylist())
        base_terms = spellings = pa.array(stems, pa.string())
    terms = base_terms
    if rules.term == "lemma-pos":
        suffixes = pa.array([POS_SUFFIXES[name] for name in PARTS_OF_SPEECH])
        terms = pc.binary_join_element_wise(base_terms, suffixes.take(pos_indices), "-")

    # Two sentinel types for excluded tokens, then one type per phrase, follow the table's types.
    inside_phrase_type, not_selected_type, first_phrase_type = range(len(types), len(types) + 3)
    phrase_labels = rules.phrases.labels if rules.phrases else []
    extra_terms = pa.array(["", "", *phrase_labels])
    extra_roles = [TokenRole.INSIDE_PHRASE, TokenRole.NOT_SELECTED]
    extra_roles += [TokenRole.TERM] * len(phrase_labels)

    tokens = table.tokens["type"].to_numpy()
    if rules.phrases:
        is_skippable = (roles == TokenRole.STOP_WORD) | is_in(forms, PHRASE_INTERNAL_PUNCTUATION)
        tokens = rules.phrases.replace_matches(
            tokens,
            table.sentence_ends,
            type_spellings=(spellings, fold_case_array(forms, rules.language)),
            is_skippable=is_skippable,
            first_phrase_type=first_phrase_type,
            inside_phrase_type=inside_phrase_type,
        )
    if sentence_mask is not None:
        token_mask = sentence_mask.repeat(np.diff(table.sentence_ends, prepend=0))
        tokens = np.where(token_mask, tokens, np.int32(not_selected_type))
    other_pos_index = PARTS_OF_SPEECH.index("other")
    sequence = TermSequence(
        form=pa.concat_arrays([forms, extra_terms]),
        term=pa.concat_arrays([terms, extra_terms]),
        role=np.append(roles, np.array(extra_roles, np.int8)),
        pos=np.pad(pos_indices, (0, len(extra_roles)), constant_values=other_pos_index),
        tokens=tokens,
        sentence_ends=table.sentence_ends,
        bare_verb_types=np.empty(0, np.int32),
    )
    if not rules.uses_syntax or not table.particles:
        return sequence
    suffix = f"-{POS_SUFFIXES['verb']}" if rules.term == "lemma-pos" else ""
    return _join_particles(sequence, table.particles, base_terms, suffix, inside_phrase_type)


def fold_case_array(words: pa.Array, language: str = "") -> pa.Array:
    """Apply ``fold_case`` to each word."""
    # Arrow's lower-casing agrees with `fold_case` only for ASCII.
    is_special = pc.invert(pc.string_is_ascii(words))
    if has_dotless_i(language):
        is_special = pc.or_(is_special, pc.match_substring(words, "I"))
    replacements = [fold_case(word, language) for word in words.filter(is_special).to_pylist()]
    return pc.replace_with_mask(
        pc.ascii_lower(words), is_special, pa.array(replacements, pa.string())
    )


def _match_homographs(
    forms: pa.Array, terms: pa.Array, pos_indices: IntArray, language: str
) -> tuple[BoolArray, BoolArray]:
    """Mask the nouns and verbs that are spelt like function words, and the cased names."""
    profile = load_language_profile(language)
    is_noun, is_name, is_verb = (
        pos_indices == PARTS_OF_SPEECH.index(name) for name in ("noun", "proper-noun", "verb")
    )
    is_homograph = is_noun & is_in(terms, profile.noun_homographs)
    is_homograph |= is_verb & is_in(terms, profile.verb_homographs)
    return is_homograph, (is_noun | is_name) & is_in(forms, profile.cased_names)


def _join_particles(
    sequence: TermSequence,
    particles: pa.Table,
    base_terms: pa.Array,
    suffix: str,
    inside_phrase_type: int,
) -> TermSequence:
    """Append a type for each pair of a verb and a particle, and assign it to the verb's tokens."""
    verb_positions, particle_positions = (column.to_numpy() for column in particles.columns)
    verbs, others = sequence.tokens[verb_positions], sequence.tokens[particle_positions]
    # Tokens of listed phrases and of unselected sentences have types beyond `base_terms`.
    is_pair = (np.maximum(verbs, others) < len(base_terms)) & (
        sequence.role[verbs] == TokenRole.TERM
    )
    is_pair &= sequence.pos[verbs] == PARTS_OF_SPEECH.index("verb")
    is_pair &= sequence.role[others] != TokenRole.NO_WORD
    keys = verbs[is_pair].astype(np.int64) * len(base_terms) + others[is_pair]
    pair_keys, pair_indices = np.unique(keys, return_inverse=True)
    verb_types, particle_types = np.divmod(pair_keys, len(base_terms))
    terms = pc.binary_join_element_wise(
        base_terms.take(verb_types), PHRASE_JOINER, base_terms.take(particle_types), suffix, ""
    )
    tokens = sequence.tokens.copy()
    tokens[verb_positions[is_pair]] = len(sequence.term) + pair_indices
    # A particle such as "away" is not a stop word, and would be its own verb's main context.
    is_content_particle = is_pair & (sequence.role[others] == TokenRole.TERM)
    tokens[particle_positions[is_content_particle]] = inside_phrase_type
    return replace(
        sequence,
        form=pa.concat_arrays([sequence.form, terms]),
        term=pa.concat_arrays([sequence.term, terms]),
        role=np.append(sequence.role, sequence.role[verb_types]),
        pos=np.append(sequence.pos, sequence.pos[verb_types]),
        tokens=tokens,
        bare_verb_types=verb_types,
    )


def _resolve_lemmas(lemmas: pa.Array, forms: pa.Array) -> pa.Array:
    """Return each type's first ``|``-separated lemma, or its form if the lemma is missing."""
    alternatives = pc.split_pattern(lemmas, "|", max_splits=1)
    first_lemmas = pc.utf8_trim_whitespace(pc.list_element(alternatives, 0))
    is_missing = is_in(first_lemmas.fill_null(""), _MISSING_LEMMAS)
    return pc.if_else(is_missing, forms, first_lemmas)


def _has_letter(words: pa.Array) -> BoolArray:
    # Most words are purely alphabetic, and that test is much faster than a regular expression.
    has_letter = to_bool_array(pc.utf8_is_alpha(words))
    has_letter[~has_letter] = match_pattern(words.filter(~has_letter), r"\pL")
    return has_letter


def _classify_tags(types: pa.Table) -> IntArray:
    """Return each type's index in ``PARTS_OF_SPEECH``, classifying each distinct tag pair once."""
    tag_columns = (types[name].combine_chunks().fill_null("") for name in ("tag", "pos"))
    tag_pairs = pc.binary_join_element_wise(*tag_columns, "\t").dictionary_encode()
    pos_names = [classify_tag(*pair.split("\t", 1)) for pair in tag_pairs.dictionary.to_pylist()]
    pos_indices = np.array([PARTS_OF_SPEECH.index(name) for name in pos_names], np.int8)
    return pos_indices[tag_pairs.indices.to_numpy()]

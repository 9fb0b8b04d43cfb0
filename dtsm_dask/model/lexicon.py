"""Mapping from the words of a query to the ids of a model."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Protocol
lazy import difflib

from dtsm_dask.errors import NoRepresentationError, QueryError, UnknownWordError
from dtsm_dask.language.normaliser import (
    PHRASE_INTERNAL_PUNCTUATION,
    PHRASE_JOINER,
    Normaliser,
    fold_case,
)
from dtsm_dask.language.pos_tags import POS_SUFFIXES, classify_tag
from dtsm_dask.utils.arrays import IntArray
lazy from dtsm_dask.syntax.lemmas import guess_lemma

type Phrase = str | Sequence[str]
"""Words separated by whitespace, or a sequence of words."""

MAX_QUERY_LENGTH = 10_000
"""The maximum number of characters in a phrase or text."""

_EXACT_MATCH_PREFIX = "="
_MAX_CACHED_WORDS = 1 << 16
_OUTER_PUNCTUATION = re.compile(r"^[\W_]+|[^\w]+$")


class Term(str):
    """A word that a model returned. In a query it matches exactly, without normalisation."""

    __slots__ = ()


class WordLookup(Protocol):
    """What a representation needs of a vocabulary. A word's id is its index in ``words``."""

    words: list[str]

    def get_id(self, word: str) -> int: ...

    def get_phrase_ids(self, phrase: Phrase) -> list[int]:
        """Return the ids of the phrase's words: at least one."""

    def get_unit_id(self, phrase: Phrase) -> int:
        """Return the id of a phrase that was counted as one term."""

    def find_two_word_units(self) -> dict[tuple[int, ...], int]:
        """Return the id of each unit that has two known content words, keyed by their ids."""


class Lexicon:
    """The vocabulary of a stored model, which normalises query words as the corpus was.

    ``canonical_ids[i]`` is the id that an inexact match of ``words[i]`` resolves to.
    ``read_kept_flags`` returns, for each word, whether ``keep_words`` or ``phrases`` lists it.
    ``read_stop_words`` is called only after a lookup fails, which saves most queries a file read.
    """

    def __init__(
        self,
        words: list[str],
        canonical_ids: IntArray,
        read_kept_flags: Callable[[], list[bool]],
        normaliser: Normaliser,
        read_stop_words: Callable[[], frozenset[str]],
    ) -> None:
        self.words: list[str] = list(map(Term, words))
        self._ids = {word: word_id for word_id, word in enumerate(words)}
        self._canonical_ids, self._normaliser = canonical_ids, normaliser
        self._read_kept_flags, self._read_stop_words = read_kept_flags, read_stop_words
        self.language = normaliser.language
        # Evaluations repeat their words. ``typed`` distinguishes a ``Term`` from an equal string.
        memoise = lru_cache(_MAX_CACHED_WORDS, typed=True)
        self.find_id = memoise(self._find_id)
        self._split_clitic_cached = memoise(self._split_clitic)
        self.find_tagged_id = memoise(self._find_tagged_id)
        self.is_ignored = memoise(self._is_ignored)
        self.get_base_form = memoise(normaliser.get_base_form)

    def _find_id(self, word: str) -> int | None:
        """Return the id of ``word``; for tagged terms, that of its most frequent tag."""
        _check_query_text(word)
        if isinstance(word, Term) and word in self._ids:
            return self._ids[word]
        if word.startswith(_EXACT_MATCH_PREFIX) and word[1:] in self._ids:
            return self._ids[word[1:]]
        if len(word.split()) > 1 or PHRASE_JOINER in word:
            unit_id = self._find_unit_id(word.replace(PHRASE_JOINER, " ").split())
            if unit_id is not None:
                return unit_id
        for spelling in dict.fromkeys([word, _OUTER_PUNCTUATION.sub("", word)]):
            if terms := self._normaliser.find_terms(spelling, self._ids):
                return int(self._canonical_ids[min(self._ids[term] for term in terms)])
        return self._find_tagger_lemma_id(fold_case(word))

    def _find_tagger_lemma_id(self, word: str) -> int | None:
        """Look up the tagger's lemma of a form that simplemma keeps, such as "thanked"."""
        if self._normaliser != Normaliser("lemma", "en") or not word.endswith(("ed", "ing", "s")):
            return None
        return self._ids.get(guess_lemma(word))

    def get_id(self, word: str) -> int:
        if not isinstance(word, str) or not word.strip():
            raise QueryError(f"Expected a word, but got {word!r}.")
        word_id = self.find_id(word)
        if word_id is not None:
            return word_id
        raise self.create_unknown_word_error(word)

    def create_unknown_word_error(self, word: str) -> UnknownWordError:
        if self._is_stop_word(word):
            return UnknownWordError(word, (), "is a stop word; `keep_words` would keep it")
        return UnknownWordError(word, self._suggest_spellings(word))

    def is_entry(self, word: str) -> bool:
        """Return whether ``word`` is in the vocabulary up to case, or is a unit's words."""
        if " " in word:
            return self._find_unit_id(word.split()) is not None
        return fold_case(word) in self._ids

    def find_lemma_id(self, lemma: str, pos: str) -> int | None:
        """Return the id of the case-folded ``lemma``, given its Universal tag ``pos``."""
        if self._normaliser.term != "lemma-pos":
            return self._ids.get(lemma)
        return self._ids.get(f"{lemma}-{POS_SUFFIXES[classify_tag('', pos)]}")

    def _find_tagged_id(self, form: str, lemma: str, pos: str) -> int | None:
        """Return the id of ``form``, given the lemma and the Universal tag from its context."""
        term, folded_form, lemma = self._normaliser.term, fold_case(form), fold_case(lemma)
        if term == "lemma-pos" or (term == "lemma" and lemma != folded_form):
            word_id = self.find_lemma_id(lemma, pos)
            if word_id is not None:
                return word_id
        return self.find_id(form)

    def is_homograph(self, word_id: int) -> bool:
        """Return whether the entry is spelled as a stop word, and `keep_words` does not list it."""
        spelling = self.words[word_id]
        if self._normaliser.term == "lemma-pos":
            spelling = spelling.rpartition("-")[0]
        return spelling.lower() in self._stop_words and not self._kept_flags[word_id]

    def has_context_dependent_terms(self, words: Iterable[str]) -> bool:
        """Return whether the terms of ``words`` can depend on their tags or their neighbours."""
        if self._normaliser.term == "lemma-pos" or self._listed_phrases:
            return True
        return any(map(self.is_ignored, words))

    def match_listed_phrase(self, forms: Sequence[str], start: int) -> tuple[int, int] | None:
        """Return the id and the end index of the longest listed phrase at ``forms[start]``."""
        if not self._listed_phrases or is_exact_word(forms[start]):
            return None
        for unit_id, words in self._listed_phrases.get(self.get_base_form(forms[start]), ()):
            matched_count = 0
            for end in range(start, len(forms)):
                if self.get_base_form(forms[end]) == words[matched_count]:
                    matched_count += 1
                elif not self._is_skippable(forms[end]):
                    break
                if matched_count == len(words):
                    return unit_id, end + 1
        return None

    def _is_skippable(self, form: str) -> bool:
        return form in PHRASE_INTERNAL_PUNCTUATION or self._is_stop_word(form)

    @cached_property
    def _listed_phrases(self) -> dict[str, list[tuple[int, list[str]]]]:
        """The id and the base forms of each listed phrase, longest first, by first base form."""
        phrases = [
            (word_id, self._normaliser.split_tokens(word.replace(PHRASE_JOINER, " ")))
            for word_id, word in enumerate(self.words)
            if self._kept_flags[word_id] and PHRASE_JOINER in word.strip(PHRASE_JOINER)
        ]
        groups: dict[str, list[tuple[int, list[str]]]] = {}
        for word_id, words in sorted(phrases, key=lambda phrase: -len(phrase[1])):
            base_forms = list(map(self.get_base_form, words))
            groups.setdefault(base_forms[0], []).append((word_id, base_forms))
        return groups

    @cached_property
    def _kept_flags(self) -> list[bool]:
        return self._read_kept_flags()

    def get_phrase_ids(self, phrase: Phrase) -> list[int]:
        """Drop stop words, numbers and punctuation, as the build did, and return the other ids."""
        words = self._tokenise_phrase(phrase)
        content_words = [
            word for word in words if self.find_id(word) is not None or not self._is_ignored(word)
        ]
        if not content_words and len(words) > 1:
            raise QueryError(f"{' '.join(words)!r} has only stop words, numbers and punctuation.")
        return [self.get_id(word) for word in content_words or words]

    def get_unit_id(self, phrase: Phrase) -> int:
        words = split_phrase(phrase)
        if len(words) == 1:
            return self.get_id(words[0])
        unit_id = self._find_unit_id(words)
        if unit_id is None:
            reason = "was not observed as a unit; list it in `phrases` when you build the model"
            raise UnknownWordError(" ".join(words), (), reason)
        return unit_id

    def find_two_word_units(self) -> dict[tuple[int, ...], int]:
        unit_ids: dict[tuple[int, ...], int] = {}
        for group in self._unit_ids_by_key.values():
            for unit_id in group:
                words = self.words[unit_id].split(PHRASE_JOINER)
                word_ids = [word_id for word_id in map(self.find_id, words) if word_id is not None]
                is_known = all(self.find_id(w) is not None or self.is_ignored(w) for w in words)
                # A phrasal verb such as "go_back" is a unit that the user did not list.
                if len(word_ids) == 2 and is_known and self._kept_flags[unit_id]:
                    unit_ids.setdefault(tuple(word_ids), unit_id)
        return unit_ids

    def _suggest_spellings(self, word: str) -> Iterator[str]:
        """Yield similar words. As a generator, it searches only if the error is displayed."""
        yield from difflib.get_close_matches(fold_case(word)[:50], self.words, n=3, cutoff=0.7)

    def _tokenise_phrase(self, phrase: Phrase) -> list[str]:
        return [token for word in split_phrase(phrase) for token in self._split_clitic_cached(word)]

    def _split_clitic(self, word: str) -> list[str]:
        """Split off a clitic as the tokeniser does, unless ``word`` is in the vocabulary."""
        tokens = self._normaliser.split_tokens(word)
        return [word] if fold_case(word) in self._ids or len(tokens) != 2 else tokens

    def _find_unit_id(self, words: Sequence[str]) -> int | None:
        """Return the closest unit that equals ``words`` up to inflection and inner stop words."""
        if (exact_id := self._ids.get(PHRASE_JOINER.join(map(fold_case, words)))) is not None:
            return exact_id
        if not self._unit_ids_by_key:
            return None
        unit_ids = self._unit_ids_by_key.get(self._compute_unit_key(words), [])
        return min(
            unit_ids, key=lambda unit_id: self._count_mismatches(unit_id, words), default=None
        )

    def _count_mismatches(self, unit_id: int, words: Sequence[str]) -> int:
        return len({*self.words[unit_id].split(PHRASE_JOINER)} ^ {*map(fold_case, words)})

    @cached_property
    def _unit_ids_by_key(self) -> dict[tuple[str, ...], list[int]]:
        unit_ids: dict[tuple[str, ...], list[int]] = {}
        for word_id, word in enumerate(self.words):
            if PHRASE_JOINER in word:
                key = self._compute_unit_key(word.split(PHRASE_JOINER))
                unit_ids.setdefault(key, []).append(word_id)
        return unit_ids

    def _compute_unit_key(self, words: Sequence[str]) -> tuple[str, ...]:
        """Return the base forms. Stop words are kept only at the ends, as in "in the bag"."""
        return tuple(
            self._normaliser.get_base_form(word)
            for index, word in enumerate(words)
            if index in (0, len(words) - 1) or not self._is_ignored(word)
        )

    def _is_ignored(self, word: str) -> bool:
        return not any(map(str.isalpha, word)) or self._is_stop_word(word)

    def _is_stop_word(self, word: str) -> bool:
        spellings = self._normaliser.iterate_spellings(_OUTER_PUNCTUATION.sub("", word))
        return fold_case(word) in self._stop_words or not self._stop_words.isdisjoint(spellings)

    @cached_property
    def _stop_words(self) -> frozenset[str]:
        return self._read_stop_words()


def is_exact_word(word: str) -> bool:
    """Return whether ``word`` requests a vocabulary entry without normalisation."""
    return isinstance(word, Term) or (word.startswith(_EXACT_MATCH_PREFIX) and len(word) > 1)


def split_phrase(phrase: Phrase) -> list[str]:
    """Return the words of ``phrase``, which must have 1 to ``MAX_QUERY_LENGTH`` characters."""
    if isinstance(phrase, str):
        _check_query_text(phrase)
        words: list[str] = [phrase] if isinstance(phrase, Term) else phrase.split()
    else:
        words = (
            [*islice(phrase, MAX_QUERY_LENGTH + 1)] if isinstance(phrase, Iterable) else [phrase]
        )
        if not all(isinstance(word, str) for word in words):
            raise QueryError(f"Expected a word or a phrase, but got {phrase!r:.200}.")
        _check_query_length(sum(map(len, words)) + len(words) - 1)
        _check_query_text("".join(words))
    if not words:
        raise NoRepresentationError("The phrase is empty.")
    return words


def _check_query_text(text: str) -> None:
    _check_query_length(len(text))
    try:
        text.encode()
    except UnicodeEncodeError:  # Python decodes an invalid byte of an argument to a surrogate.
        raise QueryError(
            f"The query {text!r:.200} is not valid UTF-8. Convert the input to UTF-8, or set the "
            "terminal's encoding to it."
        ) from None


def _check_query_length(character_count: int) -> None:
    if character_count > MAX_QUERY_LENGTH:
        raise QueryError(
            f"A query may have at most {MAX_QUERY_LENGTH:,} characters, but this one has "
            f"{character_count:,} or more. Split it into shorter texts."
        )

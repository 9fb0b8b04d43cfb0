"""Map user-supplied words to vocabulary terms by case folding, lemmatising or stemming."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache

lazy from nltk.stem.snowball import SnowballStemmer

from dtsm_dask.language.characters import convert_to_lower_case, normalise_characters
from dtsm_dask.language.lemmatiser import can_lemmatise, find_unchecked_lemma, lemmatise_forms
from dtsm_dask.language.pos_tags import POS_SUFFIXES
from dtsm_dask.language.profiles import load_language_profile
from dtsm_dask.language.query_tokeniser import split_clitics

PHRASE_JOINER = "_"
PHRASE_INTERNAL_PUNCTUATION = frozenset("-‐\"'“”‘’„«»")
STEMMERS = frozendict(
    ar="arabic",
    da="danish",
    de="german",
    en="english",
    es="spanish",
    fi="finnish",
    fr="french",
    hu="hungarian",
    it="italian",
    nb="norwegian",
    nl="dutch",
    pt="portuguese",
    ro="romanian",
    ru="russian",
    sv="swedish",
)
"""The name of the Snowball stemmer for each language code."""

_MAX_CACHED_STEMS = 500_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def fold_case(word: str, language: str = "") -> str:
    """Return ``word`` with normalised characters, in lower case by the rules of ``language``."""
    return unicodedata.normalize("NFC", convert_to_lower_case(normalise_characters(word), language))


@cache
def get_stemmer(language: str) -> Callable[[str], str]:
    """Return a memoised stemming function for ``language``, a key of ``STEMMERS``."""
    return lru_cache(maxsize=_MAX_CACHED_STEMS)(SnowballStemmer(STEMMERS[language]).stem)


@dataclass(frozen=True)
class Normaliser:
    """Maps words to the terms of a model that has the settings ``term`` and ``language``.

    With ``has_unchecked_terms``, the model's terms have neither normalised characters nor checked
    lemmas, as in storage format 1.
    """

    term: str
    language: str
    has_unchecked_terms: bool = field(default=False, compare=False)

    def split_tokens(self, text: str) -> list[str]:
        """Split ``text`` at whitespace, and split off clitics as the corpus tokeniser does."""
        return [token for word in text.split() for token in split_clitics(word, self.language)]

    def iterate_spellings(self, word: str) -> Iterator[str]:
        """Yield the normalised spellings of ``word``, the most likely first.

        The lemmatiser is loaded only if the caller iterates past the case-folded form.
        """
        word = word.strip()
        if word in load_language_profile(self.language).cased_names:
            yield word
        # The stem takes precedence, since a word may equal another's stem: "condition(er)".
        if self.term == "stem":
            yield self.get_base_form(word)
        if self.has_unchecked_terms:
            yield from self._iterate_unchecked_spellings(word)
        yield (folded_word := fold_case(word, self.language))
        if self._should_lemmatise(word):
            for lemma in lemmatise_forms([word, folded_word], self.language):
                yield fold_case(lemma, self.language)

    def get_base_form(self, word: str) -> str:
        """Return the case-folded stem, lemma or form of ``word``, depending on ``term``."""
        word = fold_case(word, self.language)
        if self.term == "stem":
            return get_stemmer(self.language)(word)
        if self._should_lemmatise(word):
            return fold_case(lemmatise_forms([word], self.language)[0], self.language)
        return word

    def find_terms(self, word: str, vocabulary: Container[str]) -> list[str]:
        """Return the terms in ``vocabulary`` for the first spelling of ``word`` that has any.

        With ``term="lemma-pos"``, there may be one term per part of speech.
        """
        for spelling in self.iterate_spellings(word):
            if terms := [term for term in self._list_pos_variants(spelling) if term in vocabulary]:
                return terms
        return []

    def list_candidate_terms(self, word: str) -> list[str]:
        """Return every term that ``find_terms`` can return for ``word``, in any vocabulary."""
        spellings = self.iterate_spellings(word)
        return [term for spelling in spellings for term in self._list_pos_variants(spelling)]

    def _iterate_unchecked_spellings(self, word: str) -> Iterator[str]:
        yield (lower_word := unicodedata.normalize("NFC", word.lower()))
        if self._should_lemmatise(word):
            for form in (word, lower_word):
                yield find_unchecked_lemma(form, self.language).lower()

    def _should_lemmatise(self, word: str) -> bool:
        # Undecodable command-line arguments have surrogates, on which simplemma raises an error.
        is_valid = bool(word) and not _SURROGATE.search(word)
        return self.term.startswith("lemma") and is_valid and can_lemmatise(self.language)

    def _list_pos_variants(self, spelling: str) -> list[str]:
        """Return ``spelling``, followed by its suffixed variants if ``term="lemma-pos"``."""
        suffixes = sorted(set(POS_SUFFIXES.values())) if self.term == "lemma-pos" else []
        return [spelling, *(f"{spelling}-{suffix}" for suffix in suffixes)]

"""The representation of plain word vectors, such as those of a word2vec file."""

import re

from dtsm_dask.errors import QueryError, UnknownWordError
from dtsm_dask.language.normaliser import PHRASE_JOINER, fold_case
from dtsm_dask.model.algebra.word_vectors import DenseWordVectors
from dtsm_dask.model.lexicon import Phrase, WordLookup, split_phrase
from dtsm_dask.model.representations.base import Representation
from dtsm_dask.utils.arrays import FloatArray

_OUTER_PUNCTUATION = re.compile(r"^\W+|\W+$")


class KeyLexicon:
    """A vocabulary of case-folded keys, without lemmatisation or stop words.

    The key ``red_herring`` is the unit of the phrase "red herring".
    """

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self._ids = {word: word_id for word_id, word in enumerate(words)}

    def find_id(self, word: str) -> int | None:
        key = fold_case(word).replace(" ", PHRASE_JOINER)
        if key in self._ids:
            return self._ids[key]
        return self._ids.get(_OUTER_PUNCTUATION.sub("", key))

    def get_id(self, word: str) -> int:
        if (word_id := self.find_id(word)) is None:
            raise QueryError(f"{word!r} has no vector.")
        return word_id

    def get_phrase_ids(self, phrase: Phrase) -> list[int]:
        return [self.get_id(word) for word in split_phrase(phrase)]

    def get_unit_id(self, phrase: Phrase) -> int:
        text = " ".join(split_phrase(phrase))
        if (unit_id := self.find_id(text)) is None:
            raise UnknownWordError(text, (), "has no vector as a unit")
        return unit_id

    def find_two_word_units(self) -> dict[tuple[int, ...], int]:
        return {
            tuple(self._ids[word] for word in words): unit_id
            for unit_id, key in enumerate(self.words)
            if len(words := key.split(PHRASE_JOINER)) == 2 and self._ids.keys() >= set(words)
        }


class VectorRepresentation(Representation):
    """Word ``lexicon.words[i]`` is row ``i`` of ``matrix``."""

    def __init__(self, lexicon: WordLookup, matrix: FloatArray) -> None:
        self._lexicon, self._vectors = lexicon, DenseWordVectors(matrix)

    @property
    def lexicon(self) -> WordLookup:
        return self._lexicon

    @property
    def dense_vectors(self) -> DenseWordVectors:
        return self._vectors

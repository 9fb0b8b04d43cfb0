"""The result of parsing a query: its terms, and the relations between them."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

type TokenStatus = Literal["used", "stop word", "unknown"]
type UnitMatching = Literal["all", "inner", "none"]


class ParseOptions(NamedTuple):
    """How a composition needs its phrases to be parsed.

    Attributes
    ----------
    units
        Which listed phrases in a string become one term; ``inner`` excludes one that is the entire
        string. The words of a sequence never do.
    uses_syntax
        Whether roles, negations and markers count.
    relation
        The phrase type, which replaces the tagger if the phrase has one word for each slot.
    is_usable
        If set, unknown words are removed, as are those whose id it rejects.
    """

    units: UnitMatching = "none"
    uses_syntax: bool = False
    relation: str | None = None
    is_usable: Callable[[int], bool] | None = None


class QueryToken(NamedTuple):
    """A row of ``Model.parse_query``. ``term`` is None unless the token is used."""

    token: str
    term: str | None
    status: TokenStatus


class QueryWord(NamedTuple):
    """A vocabulary entry in a query.

    Attributes
    ----------
    word_id
        The entry's id.
    marker
        A word without a vector that changes this one's meaning, such as the particle of a phrasal
        verb that is not in the vocabulary. Usually empty.
    is_negated
        Whether a negation applies to the word.
    """

    word_id: int
    marker: str = ""
    is_negated: bool = False


class Event(NamedTuple):
    """A verb and its semantic subject and object, which are None if they are absent."""

    subject: int | None
    verb: int
    object: int | None


class ParsedQuery(NamedTuple):
    """A parsed phrase or text.

    Attributes
    ----------
    tokens
        All tokens, in order.
    words
        The vocabulary entries, in order.
    events
        Indices in ``words``.
    modifiers
        The indices in ``words`` of each modifier and of its head noun.
    complements
        The indices in ``words`` of a subject and of each of its predicate's other nouns, such as an
        indirect object or the noun of a prepositional phrase.
    has_relative_clause
        Whether a clause modifies a noun.
    is_tagged
        False if the order of ``words`` is the only known structure.
    error
        What ``require_words`` raises, if the phrase has an unknown word or no word at all.
    """

    tokens: Sequence[QueryToken]
    words: Sequence[QueryWord]
    events: Sequence[Event] = ()
    modifiers: Sequence[tuple[int, int]] = ()
    complements: Sequence[tuple[int, int]] = ()
    has_relative_clause: bool = False
    is_tagged: bool = False
    error: Exception | None = None

    @classmethod
    def from_word_ids(cls, word_ids: Sequence[int]) -> ParsedQuery:
        return cls((), tuple(map(QueryWord, word_ids)))

    @property
    def word_ids(self) -> list[int]:
        return [word.word_id for word in self.words]

    @property
    def has_negation(self) -> bool:
        return any(word.is_negated for word in self.words)

    def require_words(self) -> ParsedQuery:
        if self.error is not None:
            raise self.error
        return self

    def get_single_event(self) -> Event | None:
        """Return the word ids of the only event, or None unless there is exactly one."""
        if len(self.events) != 1:
            return None
        subject, verb, object = self.events[0]
        return Event(
            self._get_word_id(subject), self.words[verb].word_id, self._get_word_id(object)
        )

    def _get_word_id(self, index: int | None) -> int | None:
        return None if index is None else self.words[index].word_id

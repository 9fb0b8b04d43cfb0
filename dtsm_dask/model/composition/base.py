"""The types in which compositions and their operands are declared."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from dtsm_dask.errors import NoRepresentationError, QueryError
from dtsm_dask.model.metrics import Metric
from dtsm_dask.model.option_parsing import ParameterisedOption
from dtsm_dask.model.parsed_query import ParsedQuery
from dtsm_dask.model.representations.base import Representation
from dtsm_dask.utils.arrays import FloatArray

type WordIds = Sequence[int]


@dataclass(frozen=True, kw_only=True)
class CompositionSpec:
    """One value of ``compose``.

    Attributes
    ----------
    rules
        The function that composes a phrase, by operand type, in order of preference. The
        operand's comparator supplies the first argument; the option's parameters follow.
    is_observed
        Whether the phrase is looked up as a single term.
    is_entrywise
        Whether the vector rule needs ``Representation.entrywise_vectors``.
    delegates
        The composition to use for each value of ``relation``, which is then required.
    """

    rules: Mapping[str, Callable[..., Any]] = frozendict()
    is_observed: bool = False
    is_entrywise: bool = False
    delegates: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Composition:
    """The validated options ``compose``, ``axes`` and ``relation`` of a query."""

    spec: CompositionSpec
    option: ParameterisedOption
    axes: str | None = None
    relation: str | None = None

    def apply_rule(self, operand: str, *arguments: Any) -> Any:
        return self.option.call_with_parameters(self.spec.rules[operand], *arguments)


class PhraseComparator[R: Representation](ABC):
    """Composes phrases into one type of operand, and compares those."""

    # Whether roles, negations and markers affect the scores.
    uses_syntax: ClassVar[bool] = False

    def __init__(self, representation: R, composition: Composition, metric: Metric) -> None:
        self._representation, self._composition, self._metric = representation, composition, metric

    @abstractmethod
    def compare_phrases(
        self, first: ParsedQuery, second: ParsedQuery, second_composition: Composition | None = None
    ) -> float:
        """Return the similarity. ``second_composition``, if any, is ``add`` or ``mwu``."""

    @abstractmethod
    def score_vocabulary(self, phrases: Sequence[ParsedQuery]) -> Iterable[FloatArray]:
        """Return each phrase's similarity to every word; NaN where the word has no operand."""

    def get_word_predicate(self) -> Callable[[int], bool]:
        """Return a test of whether a word id can be composed. Equal queries return equal tests."""
        return self._representation.word_vectors.has_vector

    def _create_zero_phrase_error(self, word_ids: WordIds) -> QueryError:
        words = self._representation.lexicon.words
        phrase = " ".join(words[word_id] for word_id in word_ids)
        return NoRepresentationError(
            f"{phrase!r} composes to zero: its words share no context, or cancel out. "
            "Try another value of `compose`."
        )


@dataclass(frozen=True, kw_only=True)
class OperandSpec:
    """A type of object that phrases are composed into.

    Attributes
    ----------
    create_comparator
        Returns the comparator, given a representation that provides the operand.
    requirement
        Completes the error message "compose=NAME ...", for a query that cannot use the operand.
    accepts_axes
        Whether the option ``axes`` is allowed.
    accepts_any_metric
        Whether metrics other than the cosine are allowed.
    """

    create_comparator: Callable[[Any, Composition, Metric], PhraseComparator[Any]]
    requirement: str
    accepts_axes: bool = False
    accepts_any_metric: bool = False

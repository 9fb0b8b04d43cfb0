"""The metadata of each kind of manifest. The keys are part of the storage format."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict


class StageMetadata(TypedDict):
    seconds: NotRequired[float]
    """Wall time, including that of the inputs which were computed on demand."""


class EmptyMetadata(TypedDict):
    pass


class TokenBlockMetadata(TypedDict):
    empty_files: list[str]
    irregular_lines: int
    removed: NotRequired[dict[str, int]]
    """The number of items of each kind that were removed from plain text."""


class ShardMetadata(TokenBlockMetadata):
    spans: Sequence[Sequence[object]]
    options: Mapping[str, object]
    files: int
    left_out: list[str]


class TokensMetadata(StageMetadata, TokenBlockMetadata):
    files: int
    left_out: list[str]
    tokens: int
    sentences: int
    documents: int


class SyntaxBlockMetadata(TypedDict):
    parsed_tokens: int
    """The size of the token tables that have heads and relations."""


class SyntaxMetadata(TokensMetadata, SyntaxBlockMetadata):
    pass


class SelectionMetadata(StageMetadata):
    tokens: int


class VocabularyMetadata(StageMetadata):
    tokens: dict[str, int]
    """The token count of each ``TokenRole``, by its name in lower case."""
    distinct_terms: int
    targets: int
    contexts: int
    vocabulary_share: float
    context_share: float
    not_in_corpus: list[str]
    occurrences: int
    """The total frequency of the targets."""
    terms_per_sentence: float


class SlotsMetadata(TypedDict):
    slots: list[str]


class PartMetadata(TypedDict):
    sum: float
    squares: float
    index: str
    """``id entry_count fiber_count`` of each target in the part, separated by spaces."""


class TableMetadata(StageMetadata):
    axes: dict[str, str]
    """The name of each axis's label table."""
    value: str
    nnz: int
    filled_targets: int
    sum: float
    squares: float


class CountsMetadata(TableMetadata, VocabularyMetadata, SlotsMetadata):
    partition_capacity: int
    triples: int
    """The co-occurrences before ``min_count`` is applied. In a two-way space, these are pairs."""
    marginal_unit: float


class ConvergenceMetadata(TypedDict):
    fit: Sequence[float]
    score: Sequence[float]


class CheckpointMetadata(ConvergenceMetadata):
    """``partitioned`` has the row count of each context matrix, and None for a target matrix."""

    numbers: Mapping[str, float]
    small: Sequence[str]
    partitioned: Mapping[str, int | None]


class FactorsMetadata(StageMetadata, ConvergenceMetadata):
    checkpoints: str


class EventSpillMetadata(TypedDict):
    first_verbs: list[int]
    """The first verb of each row group."""


class EventsMetadata(StageMetadata, SyntaxBlockMetadata):
    events: int
    distinct_events: int
    verbs: int


class RolesMetadata(EventsMetadata):
    pass

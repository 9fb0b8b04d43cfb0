"""Tags, heads and events for the tokens of English queries."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from dtsm_dask.syntax.events import extract_events
from dtsm_dask.syntax.queries import parse_forms


class TaggedToken(NamedTuple):
    """``pos`` is a Universal tag, and ``head`` an index in the query's tokens, or negative."""

    lemma: str
    pos: str
    head: int
    relation: str | None


class TaggedQuery(NamedTuple):
    """Each event holds the token indices of a subject, a verb and an object; negative if absent."""

    tokens: list[TaggedToken]
    events: list[tuple[int, int, int]]


def tag_queries(queries: Sequence[Sequence[Sequence[str]]]) -> list[TaggedQuery]:
    """Tag ``queries``, each a list of sentences of forms, in one table to share its overhead."""
    table = parse_forms([sentence for query in queries for sentence in query])
    offsets = [0, *accumulate(sum(map(len, query)) for query in queries)]
    query_starts = np.repeat(offsets[:-1], np.diff(offsets))
    sentence_lengths = np.diff(table.sentence_ends, prepend=0)
    sentence_starts = (table.sentence_ends - sentence_lengths).repeat(sentence_lengths)
    local_heads = table.tokens["head"].fill_null(0).to_numpy()
    heads = np.where(local_heads > 0, sentence_starts - query_starts + local_heads - 1, -1)
    types = table.types.take(table.tokens["type"])
    relations = table.tokens["relation"].cast("string")
    columns = types["lemma"].to_pylist(), types["pos"].to_pylist(), heads.tolist()
    tokens = list(map(TaggedToken, *columns, relations.to_pylist(), strict=True))

    events = extract_events(table)
    indices = np.array([events.subject, events.verb, events.object]) - query_starts[events.verb]
    rows = list(zip(*indices.tolist(), strict=True))
    event_offsets = np.searchsorted(events.verb, offsets).tolist()
    return [
        TaggedQuery(tokens[start:end], rows[first_event:last_event])
        for (start, end), (first_event, last_event) in zip(
            pairwise(offsets), pairwise(event_offsets), strict=True
        )
    ]

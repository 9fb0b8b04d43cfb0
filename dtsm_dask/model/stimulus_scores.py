"""Score each row of a table of pairs or events, and explain each missing score."""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import batched, count
from typing import Any, NamedTuple

import pandas as pd

from dtsm_dask.errors import NoRepresentationError, QueryError, UnknownWordError
from dtsm_dask.model.algebra.protocols import TARGET
from dtsm_dask.model.composition.query import SimilarityQuery
from dtsm_dask.model.event_slots import resolve_argument, resolve_verb
from dtsm_dask.model.lexicon import MAX_QUERY_LENGTH
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.model.representations.base import Representation
from dtsm_dask.model.stimulus_columns import ColumnIndices, select_columns
from dtsm_dask.model.unknown_policy import UnknownPolicy, get_suppressed_errors, score_triples
from dtsm_dask.progress import track_progress
from dtsm_dask.utils.arrays import convert_to_numpy

_BATCH_SIZE = 256


class _Cell(NamedTuple):
    """A text and its frequency, which is None if the text has only stop words or is empty."""

    text: str
    frequency: int | None = None
    unknown_words: Sequence[str] = ()


class TableScorer:
    """Scores rows. ``options`` are ``compose``, ``axes``, ``relation`` and ``metric``."""

    def __init__(
        self,
        stored: StoredModel,
        representation: Representation,
        on_unknown: UnknownPolicy,
        options: dict[str, Any],
    ) -> None:
        self._lexicon, self._representation = stored.lexicon, representation
        self._frequencies = convert_to_numpy(stored.counts.labels["words"]["frequency"])
        self._suppressed_errors = get_suppressed_errors(on_unknown)
        self._on_unknown, self._options = on_unknown, options
        self._strict_query = SimilarityQuery(representation, **options)
        self._skipping_query = SimilarityQuery(representation, **options, on_unknown="skip")

    def score_table(
        self, table: pd.DataFrame, requested_names: Sequence[Hashable | None] | None
    ) -> pd.DataFrame:
        """Implement ``Model.score_table``."""
        names = list(table.columns)
        columns = [_list_texts(table.iloc[:, index]) for index in range(len(names))]
        indices = select_columns(names, columns, requested_names)
        if len(indices) == 3 and self._options:
            raise QueryError(f"`{next(iter(self._options))}` applies to pairs, not to events.")
        slots = [[""] * len(table) if index is None else columns[index] for index in indices]
        rows, scores, problems = [], [], []
        errors: list[Exception] = []
        with track_progress("scoring", len(table), "rows") as progress:
            for batch in batched(zip(*slots, strict=True), _BATCH_SIZE, strict=False):
                for cells in self._describe_rows(batch):
                    score, problem = self._score_row(cells, names, indices, errors)
                    rows.append(cells)
                    scores.append(score)
                    problems.append(problem)
                progress.advance(len(batch))
        if errors and all(map(math.isnan, scores)):  # The model or an option is at fault.
            raise errors[0]
        results = {"score": pd.array(scores, "float64")}
        for slot, index in enumerate(indices):
            if index is not None:
                frequencies = pd.array([cells[slot].frequency for cells in rows], "Int64")
                results[f"frequency_{str(names[index]).strip()}"] = frequencies
        results["problem"] = pd.array(problems, "str")
        suffix = _choose_suffix(list(results), names)
        return table.assign(**{name + suffix: values for name, values in results.items()})

    def _describe_rows(self, rows: Sequence[Sequence[str]]) -> Iterator[list[_Cell]]:
        texts = [*{text for row in rows for text in row if 0 < len(text) <= MAX_QUERY_LENGTH}]
        cells = {}
        # One call tags the whole batch. The representation caches the parses for the scores.
        for text, query in zip(texts, self._parse_texts(texts), strict=True):
            unknown_words = [token.token for token in query.tokens if token.status == "unknown"]
            frequency = min(self._frequencies[query.word_ids].tolist(), default=None)
            cells[text] = _Cell(text, None if unknown_words else frequency, unknown_words)
        for row in rows:
            row_cells = [cells.get(text, _Cell(text)) for text in row]
            if len(row) == 3 and "chain" in self._representation.operands:
                row_cells = [self._describe_head(*item) for item in enumerate(row_cells)]
            yield row_cells

    def _parse_texts(self, texts: Sequence[str]) -> list[Any]:
        if self._options.get("compose") == "mwu":  # It raises instead of deferring its errors.
            query = SimilarityQuery(self._representation, **self._options, on_unknown="nan")
            return query.parse_phrases(texts)
        return self._strict_query.parse_phrases(texts)

    def _describe_head(self, slot: int, cell: _Cell) -> _Cell:
        """Return ``cell`` with the frequency of its head, so that the verb "bit" is "bite"."""
        resolve_phrase = resolve_verb if slot == TARGET else resolve_argument
        with suppress(QueryError, UnknownWordError):
            head_id = resolve_phrase(self._lexicon, cell.text).head_id
            return _Cell(cell.text, int(self._frequencies[head_id]))
        return cell

    def _score_row(
        self,
        cells: Sequence[_Cell],
        names: Sequence[Hashable],
        indices: ColumnIndices,
        errors: list[Exception],
    ) -> tuple[float, str]:
        """Return the score and the problem. Append to ``errors`` any that is not about a word."""
        texts = [cell.text for cell in cells]
        empty_names = [
            str(names[index]).strip()
            for text, index in zip(texts, indices, strict=True)
            if not text and index is not None
        ]
        try:
            if not (texts[1] and any(texts[::2])):
                raise NoRepresentationError(f"Empty: {', '.join(empty_names)}.")
            if max(map(len, texts)) > MAX_QUERY_LENGTH:
                raise NoRepresentationError(f"A text has over {MAX_QUERY_LENGTH:,} characters.")
            score = self._compute_score(texts, "raise")
        except self._suppressed_errors as error:
            problem = _describe_error(error, cells)
            if self._on_unknown == "skip" and texts[1] and any(texts[::2]):
                with suppress(QueryError):
                    if not math.isnan(score := self._compute_score(texts, "skip")):
                        return score, f"Scored with words skipped. {problem}"
            return math.nan, problem
        except QueryError as error:
            if self._on_unknown == "raise":
                raise
            errors.append(error)
            return math.nan, str(error)
        # A fit with an open slot is on another scale than that of a complete event.
        return score, f"Scored without: {', '.join(empty_names)}." if empty_names else ""

    def _compute_score(self, texts: Sequence[str], on_unknown: UnknownPolicy) -> float:
        if len(texts) == 2:
            query = self._skipping_query if on_unknown == "skip" else self._strict_query
            return query.compute_similarity(texts[0], texts[1])

        def compute_fit(*slots: str | None) -> float:
            return self._representation.compute_thematic_fit(slots)

        slots = [text or None for text in texts]
        return float(score_triples(compute_fit, [slots], self._lexicon, on_unknown)[0])


def _list_texts(column: pd.Series) -> list[str]:
    """Return the cells as strings, with single spaces. A ``Term`` keeps its exact match."""
    cells = column.astype(object).where(column.notna(), "").tolist()
    texts = (" ".join(str(cell).split()) for cell in cells)
    return [cell if cell == text else text for cell, text in zip(cells, texts, strict=True)]


def _describe_error(error: Exception, cells: Sequence[_Cell]) -> str:
    # The message of an `UnknownWordError` would search the vocabulary for similar spellings.
    if not isinstance(error, UnknownWordError):
        return str(error)
    if error.reason:
        return f"The text {error.word!r} {error.reason}."
    words = [word for cell in cells for word in cell.unknown_words] or [error.word]
    return f"Unknown: {', '.join(dict.fromkeys(words))}."


def _choose_suffix(new_names: Sequence[str], names: Sequence[Hashable]) -> str:
    """Return the first of "", "_2", "_3" and so on with which no column is overwritten."""
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    return next(s for s in suffixes if not any(name + s in names for name in new_names))

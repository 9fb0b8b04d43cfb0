"""The base classes of the representations that read a stored model."""

from collections.abc import Sequence
from functools import cache

from dtsm_dask.errors import NoRepresentationError, QueryError
from dtsm_dask.model.algebra.protocols import AXES, TARGET, WordTensor
from dtsm_dask.model.lexicon import Lexicon, Phrase
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.model.metrics import COSINE, Metric
from dtsm_dask.model.parsed_query import ParsedQuery, ParseOptions
from dtsm_dask.model.query_parser import parse_queries
from dtsm_dask.model.representations.base import Representation
lazy from dtsm_dask.model.algebra.sparse_tensor import has_entries

_MAX_CACHED_TEXTS = 2048


class StoredRepresentation(Representation):
    """A representation whose errors name the build settings to change."""

    def __init__(self, stored: StoredModel) -> None:
        self._stored = stored
        self._parsed_texts: dict[tuple[str, ParseOptions], ParsedQuery] = {}
        self._has_raw_entries = cache(
            lambda word_id, axis: has_entries(stored.tensor, word_id, axis)
        )

    @property
    def lexicon(self) -> Lexicon:
        return self._stored.lexicon

    def parse_phrases(self, phrases: Sequence[Phrase], options: ParseOptions) -> list[ParsedQuery]:
        # Evaluations repeat their texts. A ``Term`` is not a key, because it equals its string.
        parsed_texts = self._parsed_texts
        keys = [(phrase, options) if type(phrase) is str else None for phrase in phrases]
        queries = [parsed_texts.get(key) if key else None for key in keys]
        if indices := [index for index, query in enumerate(queries) if query is None]:
            if len(parsed_texts) > _MAX_CACHED_TEXTS:
                parsed_texts.clear()
            new_queries = parse_queries(self.lexicon, [phrases[i] for i in indices], options)
            for index, query in zip(indices, new_queries, strict=True):
                queries[index] = query
                if (key := keys[index]) and query.error is None:
                    parsed_texts[key] = query
        return [query for query in queries if query is not None]

    @property
    def tensor(self) -> WordTensor:
        reason = "is two-way" if self._stored.is_two_way else "has links on one axis"
        raise QueryError(
            f"This model (space = {self._stored.settings.space}) {reason}, so it has no slices, "
            "fibres or entries of three words. Those need space = triples or svo."
        )

    def _create_zero_word_error(self, word_id: int, axis: int) -> QueryError:
        counts = self._stored.counts
        operand = f"{'XYZ'[axis]} slice" if "matrix" in self.operands else "vector"
        prefix = f"{self.lexicon.words[word_id]!r} has no {operand}"
        if word_id not in counts.axes[AXES[axis]].ids:
            setting = "targets" if axis == TARGET else "contexts"
            return NoRepresentationError(
                f"{prefix}: it is not among the {setting}. Raise `{setting}` or use `keep_words`."
            )
        if not counts.has_parts:
            return NoRepresentationError(
                f"{prefix} in the decomposition. Raise `rank`, lower `min_count`, or use more text."
            )
        if self._has_raw_entries(word_id, axis):
            return NoRepresentationError(
                f"{prefix} in the decomposition. Raise `rank`, or query the raw tensor."
            )
        return NoRepresentationError(
            f"{prefix}: no entry of the tensor has it as {AXES[axis]} word. "
            "Lower `min_count`, or use more text."
        )


class TensorRepresentation(StoredRepresentation):
    """A representation with words on all three axes. Subclasses override ``tensor``."""

    operands = frozenset({"matrix", "vector"})

    def get_default_composition(self, metric: Metric, axes: str | None) -> str:
        return "mult" if metric is COSINE else "add"

"""A model's corpus, as blocks in which words and phrases can be located and read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from dtsm_dask.errors import QueryError
from dtsm_dask.language.normaliser import PHRASE_JOINER
from dtsm_dask.language.pos_tags import POS_SUFFIXES
from dtsm_dask.model.lexicography.block import CorpusBlock, format_document_name
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.progress import track_progress
from dtsm_dask.store.postings import POSTINGS_STAGE, split_blocks
from dtsm_dask.utils.arrays import BoolArray, IntArray, convert_to_numpy
from dtsm_dask.vocabulary.document_filter import DocumentFilter
lazy from dtsm_dask.model.lexicography.temporary_postings import open_unindexed_blocks

MAX_CONTEXT_TOKENS = 60
"""The maximum length of each side of a concordance line."""

_MIN_SAMPLED_BLOCKS = 24

type Spans = tuple[IntArray, IntArray]
"""The first position and the exclusive end of each match in a block, in corpus order."""
type Matcher = Callable[[CorpusBlock], Spans]


class Matches(NamedTuple):
    """Token spans. ``blocks`` holds indices in ``Corpus.blocks``."""

    blocks: IntArray
    starts: IntArray
    stops: IntArray

    @classmethod
    def from_spans(cls, spans: Iterable[tuple[int, Spans]]) -> Self:
        """Concatenate pairs of a block's index and its spans."""
        parts = [np.stack([np.full(len(span[0]), index), *span]) for index, span in spans]
        return cls(*np.concatenate([np.empty((3, 0), int), *parts], axis=1))

    def select_rows(self, rows: IntArray | BoolArray | slice | Sequence[int]) -> Self:
        return type(self)(*(column[rows] for column in self))


class ConcordanceLine(NamedTuple):
    """A match in its sentence. Tokens have their original forms, and are separated by spaces."""

    left: str
    match: str
    right: str
    document: str


class Corpus:
    """The text of ``stored``. Raises ``QueryError`` if the model is a bundle."""

    def __init__(self, stored: StoredModel) -> None:
        self.stored = stored
        self.verb_suffix = f"-{POS_SUFFIXES['verb']}" if stored.settings.term == "lemma-pos" else ""
        if "tokens" not in stored.index.stages:
            raise QueryError(
                "This needs the corpus, which a bundle does not hold. Use the model's directory."
            )
        if POSTINGS_STAGE in stored.index.stages:
            file_groups = split_blocks(stored.load_manifest(POSTINGS_STAGE))
            self.blocks = [CorpusBlock(stored.store, files) for files in file_groups]
        else:
            self.blocks = open_unindexed_blocks(stored, self.match_documents)
        document_counts = (block.files["documents"].rows for block in self.blocks)
        self._document_offsets = np.array([*accumulate(document_counts, initial=0)])

    @cached_property
    def frequencies(self) -> IntArray:
        return convert_to_numpy(self.stored.counts.labels["words"]["frequency"])

    @cached_property
    def word_ids(self) -> dict[str, int]:
        return {word: word_id for word_id, word in enumerate(self.stored.lexicon.words)}

    @cached_property
    def units_by_word(self) -> dict[str, list[int]]:
        """The ids of the listed phrases and phrasal verbs that begin with each word."""
        unit_ids: dict[str, list[int]] = {}
        for word_id, word in enumerate(self.stored.lexicon.words):
            if PHRASE_JOINER in word:
                unit_ids.setdefault(word.partition(PHRASE_JOINER)[0], []).append(word_id)
        return unit_ids

    @cached_property
    def inner_unit_words(self) -> set[str]:
        """The words that follow the first one in a listed phrase or phrasal verb."""
        words = self.stored.lexicon.words
        units = (words[unit_id] for group in self.units_by_word.values() for unit_id in group)
        return {w for u in units for w in u.removesuffix(self.verb_suffix).split(PHRASE_JOINER)[1:]}

    def iterate_blocks(self, label: str) -> Iterator[CorpusBlock]:
        """Yield all blocks, and report the progress of a job that reads each in full."""
        token_count = sum(block.token_count for block in self.blocks)
        with track_progress(label, token_count, "tokens") as progress:
            for block in self.blocks:
                yield block
                progress.advance(block.token_count)

    def iterate_spans(
        self, matcher: Matcher, documents: str | None = None
    ) -> Iterator[tuple[int, Spans]]:
        """Yield each block's index and matches, in the documents that the filter accepts."""
        document_filter = None if documents is None else self._parse_filter(documents)
        for index, block in enumerate(self.blocks):
            if document_filter is None:
                yield index, matcher(block)
            elif (is_accepted := self.match_documents(document_filter, index)).any():
                starts, stops = matcher(block)
                is_selected = is_accepted[block.find_documents(starts)]
                yield index, (starts[is_selected], stops[is_selected])

    def find_matches(
        self, matcher: Matcher, max_count: int | None = None, documents: str | None = None
    ) -> Matches:
        """Return the first ``max_count`` matches in corpus order, or all."""
        found, count = [], 0
        for index, spans in self.iterate_spans(matcher, documents):
            found.append((index, spans))
            count += len(spans[0])
            if max_count is not None and count >= max_count:
                break
        return Matches.from_spans(found).select_rows(slice(max_count))

    def sample_matches(self, matcher: Matcher, count: int) -> Matches:
        """Return at most ``count`` evenly spaced matches, in corpus order.

        In a corpus of more than 24 blocks, a fixed permutation of the blocks is searched only
        until 24 of them have ``count`` matches, so the time does not grow with the corpus.
        """
        found, found_count = {}, 0
        for index in np.random.default_rng(0).permutation(len(self.blocks)).tolist():
            found[index] = matcher(self.blocks[index])
            found_count += len(found[index][0])
            if found_count >= count and len(found) >= _MIN_SAMPLED_BLOCKS:
                break
        matches = Matches.from_spans((index, found[index]) for index in sorted(found))
        sample_size = min(count, found_count)
        return matches.select_rows(np.arange(sample_size) * found_count // max(sample_size, 1))

    def read_contexts(self, matches: Matches, width: int) -> tuple[IntArray, IntArray]:
        """Return the word ids of the ``width`` tokens before each match, and of those after it.

        Both have shape (match_count, width), in text order. Stop words, punctuation, unknown
        words and positions outside the sentence have negative ids.
        """
        word_ids = np.empty((len(matches.starts), 2 * width), np.int32)
        for index, rows in _group_rows(matches.blocks):
            starts, stops = matches.starts[rows, None], matches.stops[rows, None]
            positions = np.hstack([starts + np.arange(-width, 0), stops + np.arange(width)])
            word_ids[rows] = self.blocks[index].read_windows(starts[:, 0], positions)
        return word_ids[:, :width], word_ids[:, width:]

    def read_lines(self, matches: Matches) -> list[ConcordanceLine]:
        """Return the text of each match, with the rest of its sentence and its document's name."""
        lines: dict[int, ConcordanceLine] = {}
        for index, rows in _group_rows(matches.blocks):
            block_lines = self._read_block_lines(index, matches.starts[rows], matches.stops[rows])
            lines.update(zip(rows.tolist(), block_lines, strict=True))
        return [lines[row] for row in range(len(lines))]

    def match_documents(self, document_filter: DocumentFilter, index: int) -> BoolArray:
        """Mask the documents of a block. The last element is for ``find_documents``'s -1."""
        offset, stop = self._document_offsets[index : index + 2]
        # The first block has no earlier document, so its last element is never indexed.
        numbers = [*range(offset, stop), *([offset - 1] if offset else [])]
        attributes = map(self._get_attributes, numbers)
        return np.fromiter(map(document_filter.accepts_document, attributes), bool)

    def _read_block_lines(
        self, index: int, starts: IntArray, stops: IntArray
    ) -> Iterator[ConcordanceLine]:
        block = self.blocks[index]
        sentences = block.find_sentences(starts)
        line_starts = np.maximum(block.sentence_bounds[sentences], starts - MAX_CONTEXT_TOKENS)
        line_stops = np.minimum(block.sentence_bounds[sentences + 1], stops + MAX_CONTEXT_TOKENS)
        lengths = line_stops - line_starts
        # The offset from a position to its index in the concatenated lines.
        shifts = np.cumsum(lengths) - line_stops
        positions = np.arange(lengths.sum()) - shifts.repeat(lengths)
        forms = block.read_strings("form", block.read_types(positions))
        bounds = np.column_stack([line_starts, starts, stops, line_stops]) + shifts[:, None]
        numbers = (self._document_offsets[index] + block.find_documents(starts)).tolist()
        names = {n: format_document_name(self._get_attributes(n), n + 1) for n in set(numbers)}
        for line_bounds, number in zip(bounds.tolist(), numbers, strict=True):
            left, match, right = (" ".join(forms[a:b]) for a, b in pairwise(line_bounds))
            yield ConcordanceLine(left, match, right, names[number])

    def _get_attributes(self, number: int) -> dict[str, str]:
        """Return the attributes of the document with this index in the whole corpus."""
        if number < 0:
            return {"file": ""}
        index = int(self._document_offsets.searchsorted(number, "right")) - 1
        return self.blocks[index].get_attributes(number - int(self._document_offsets[index]))

    def _parse_filter(self, documents: str) -> DocumentFilter:
        """Return the filter, or raise ``QueryError`` if no document has one of its attributes."""
        if not isinstance(documents, str) or not documents.strip():
            raise QueryError(f"`documents` must be a filter such as type=NEWS, not {documents!r}.")
        document_filter, names = DocumentFilter(documents), {"file"}
        for block in self.blocks:
            if document_filter.attribute_names <= names:
                break
            names.update(block.documents["attributes"].combine_chunks().keys.unique().to_pylist())
        if missing_names := document_filter.attribute_names - names:
            raise QueryError(
                f"documents = {documents!r}: no document has the attribute "
                f"{min(missing_names)!r}. The corpus has {', '.join(sorted(names)[:20])}."
            )
        return document_filter


def join_samples(samples: Sequence[Matches]) -> tuple[Matches, list[slice]]:
    """Concatenate ``samples``, and return the rows of each."""
    bounds = np.cumsum([0, *(len(sample.starts) for sample in samples)]).tolist()
    matches = Matches(*np.concatenate([np.empty((3, 0), int), *samples], axis=1))
    return matches, [slice(*pair) for pair in pairwise(bounds)]


def _group_rows(values: IntArray) -> Iterator[tuple[int, IntArray]]:
    """Yield each distinct value with the indices at which it occurs."""
    order = np.argsort(values, kind="stable")
    distinct_values, starts = np.unique(values[order], return_index=True)
    return zip(distinct_values.tolist(), np.split(order, starts[1:]), strict=False)

"""Random access to one token table and its postings."""

import posixpath
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.keyed_table import KeyedRows, read_keyed_rows
from dtsm_dask.store.postings import NO_WORD_ID, hash_spelling
from dtsm_dask.utils.arrays import BoolArray, IntArray, convert_to_numpy

_DOCUMENT_NAME_ATTRIBUTES = ("title", "id")

type PostingsFiles = tuple[Store, Mapping[str, StoredFile]]


class CorpusBlock:
    """A token table. A position is a token's row in it.

    If ``files`` lacks the postings, ``create_postings`` is called on first use, and returns their
    store and files.
    """

    def __init__(
        self,
        store: Store,
        files: Mapping[str, StoredFile],
        create_postings: Callable[[], PostingsFiles] | None = None,
    ) -> None:
        self._store, self.files, self._create_postings = store, files, create_postings
        self.token_count = files["tokens"].rows
        self._footers: dict[str, tuple[pq.FileMetaData, IntArray]] = {}

    @cached_property
    def sentence_bounds(self) -> IntArray:
        """The first position of each sentence, followed by ``token_count``."""
        lengths = convert_to_numpy(self._store.read_table(self.files["sentences"])["length"])
        return np.cumulative_sum(lengths, dtype=np.int32, include_initial=True)

    @cached_property
    def documents(self) -> pa.Table:
        return self._store.read_table(self.files["documents"])

    @cached_property
    def type_words(self) -> IntArray:
        """The word id of each type, or a negative id of ``store.postings``."""
        return convert_to_numpy(self._read_postings_table("type_words")["word"])

    @cached_property
    def units(self) -> tuple[IntArray, ...]:
        """The position, end and word id of each token of a listed phrase or phrasal verb."""
        return tuple(map(convert_to_numpy, self._read_postings_table("units").columns))

    @cached_property
    def excluded_sentences(self) -> IntArray:
        """The sentences that are outside the model's sub-corpus."""
        return convert_to_numpy(self._read_postings_table("excluded")["sentence"])

    def read_occurrences(self, word_id: int) -> KeyedRows:
        store, files = self._postings
        return read_keyed_rows(store, files["occurrences"], word_id)

    def read_dependents(self, word_id: int) -> KeyedRows:
        store, files = self._postings
        return read_keyed_rows(store, files["dependents"], word_id)

    def look_up_spelling(self, spelling: str) -> tuple[IntArray, IntArray]:
        """Return the tokens outside the vocabulary that have this term or lower-case form.

        Also return the ids of the words, spelt differently, that the corpus gives this form.
        """
        store, files = self._postings
        columns = read_keyed_rows(
            store, files["spellings"], hash_spelling(spelling.encode())
        ).columns
        positions, word_ids = columns["position"], columns["word"]
        return positions[positions >= 0], word_ids[word_ids >= 0]

    def find_sentences(self, positions: IntArray) -> IntArray:
        return self.sentence_bounds.searchsorted(positions.astype(np.int32), "right") - 1

    def find_documents(self, positions: IntArray) -> IntArray:
        """Return rows of ``documents``, or -1 for the document that began in an earlier block."""
        first_sentences = convert_to_numpy(self.documents["sentence"])
        return first_sentences.searchsorted(self.find_sentences(positions), "right") - 1

    def find_unit_stops(self, positions: IntArray) -> IntArray:
        """Return the exclusive end of the word, listed phrase or phrasal verb at each position."""
        stops = positions + 1
        unit_positions, unit_stops, _ = self.units
        is_unit, rows = find_sorted(unit_positions, positions)
        stops[is_unit] = unit_stops[rows]
        return stops

    def get_attributes(self, row: int) -> dict[str, str]:
        """Return the attributes of a row of ``documents``, including ``file``."""
        return {
            "file": self.documents["file"][row].as_py(),
            **dict(self.documents["attributes"][row].as_py()),
        }

    def read_types(self, positions: IntArray) -> IntArray:
        """Return the type of each position, in the shape of ``positions``."""
        column, rows = self._read_row_groups("tokens", "type", positions)
        return convert_to_numpy(column).take(rows)

    def read_all_types(self) -> IntArray:
        return convert_to_numpy(self._store.read_table(self.files["tokens"], ["type"])["type"])

    def read_type_table(self, columns: list[str]) -> pa.Table:
        return self._store.read_table(self.files["types"], columns)

    def read_strings(self, column_name: str, types: IntArray) -> list[str]:
        """Return the ``form`` or ``lemma`` of each of ``types``, or "" where it is missing."""
        distinct_types, indices = np.unique(types, return_inverse=True)
        column, rows = self._read_row_groups("types", column_name, distinct_types)
        strings = np.array([column[row].as_py() or "" for row in rows.tolist()], object)
        return list(strings[indices].tolist())

    def read_word_ids(self, positions: IntArray) -> IntArray:
        """Return the word id of each position, in the shape of ``positions``."""
        word_ids = self.type_words.take(self.read_types(positions))
        unit_positions, _, unit_words = self.units
        is_unit, rows = find_sorted(unit_positions, positions)
        word_ids[is_unit] = unit_words[rows]
        return word_ids

    def read_windows(self, anchors: IntArray, positions: IntArray) -> IntArray:
        """Return the word ids at ``positions[i, :]``, within the sentence of ``anchors[i]``."""
        sentences = self.find_sentences(anchors)[:, None]
        starts, stops = self.sentence_bounds[sentences], self.sentence_bounds[sentences + 1]
        word_ids = self.read_word_ids(np.clip(positions, starts, stops - 1))
        word_ids[(positions < starts) | (positions >= stops)] = NO_WORD_ID
        return word_ids

    @cached_property
    def _postings(self) -> PostingsFiles:
        return self._create_postings() if self._create_postings else (self._store, self.files)

    def _read_postings_table(self, role: str) -> pa.Table:
        store, files = self._postings
        return store.read_table(files[role])

    def _read_row_groups(
        self, role: str, column_name: str, rows: IntArray
    ) -> tuple[pa.ChunkedArray, IntArray]:
        """Return the row groups that hold ``rows``, and the index of each row within them."""
        file = self.files[role]
        with self._store.open_file(file.path) as source:
            if role not in self._footers:
                self._footers[role] = _read_footer(source, file)
            footer, bounds = self._footers[role]
            groups = bounds.searchsorted(rows, "right") - 1
            is_read = np.bincount(groups.ravel(), minlength=len(bounds) - 1) > 0
            reader = pq.ParquetFile(source, metadata=footer, page_checksum_verification=True)
            table = reader.read_row_groups(
                np.flatnonzero(is_read).tolist(), [column_name], use_threads=False
            )
        skipped_counts = np.cumsum(np.diff(bounds) * ~is_read)
        return table[column_name], rows - skipped_counts[groups]


def format_document_name(attributes: Mapping[str, str], number: int) -> str:
    """Return the title or the id. Without either, return the file name and ``number``."""
    names = (attributes.get(name) for name in _DOCUMENT_NAME_ATTRIBUTES)
    file_name = posixpath.basename((attributes["file"] or "").replace("\\", "/"))
    return next(filter(None, names), f"{file_name}#{number}")


def find_sorted(sorted_values: IntArray, values: IntArray) -> tuple[BoolArray, IntArray]:
    """Return a mask of the ``values`` that are in ``sorted_values``, and their indices there."""
    indices = sorted_values.searchsorted(values)
    is_found = indices < len(sorted_values)
    is_found[is_found] = sorted_values[indices[is_found]] == values[is_found]
    return is_found, indices[is_found]


def _read_footer(source: pa.NativeFile, file: StoredFile) -> tuple[pq.FileMetaData, IntArray]:
    """Return the metadata, and the first row of each row group followed by the row count."""
    footer = pq.read_metadata(source)
    size = source.seek(0, 2)
    if (footer.num_rows, size) != (file.rows, file.size):
        # Inside `open_file`, an ArrowInvalid is reported as a corrupt file.
        raise pa.ArrowInvalid(
            f"it has {footer.num_rows} rows and {size} bytes, but the manifest lists "
            f"{file.rows} and {file.size}"
        )
    row_counts = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
    return footer, np.cumsum([0, *row_counts])

"""A process-wide cache of lemmas, with batch lookups in Arrow that release the GIL."""

from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.language.lemmatiser import lemmatise_forms

_SCHEMA = pa.schema({"form": pa.string(), "lemma": pa.string()})


class LemmaCache:
    """A thread-safe cache with one table of forms and their lemmas per language.

    Parameters
    ----------
    max_bytes
        The size at which a language's table stops growing. Nothing is evicted, because frequent
        forms occur early in a corpus.
    max_scanned_rows_per_form
        The number of cached rows that can be scanned in the time it takes to lemmatise one form.
        A lookup scans the entire table, so a batch that would exceed this bypasses the cache.
    """

    def __init__(self, max_bytes: int = 64 << 20, max_scanned_rows_per_form: int = 200) -> None:
        self._max_bytes = max_bytes
        self._max_scanned_rows_per_form = max_scanned_rows_per_form
        self._tables: dict[str, pa.Table] = {}
        # Concurrent calls would only contend for the GIL and lemmatise the same forms.
        self._lock = Lock()

    def lemmatise_forms(self, forms: pa.Array, language: str) -> pa.Array:
        """Return the lemma of each of ``forms``, computing only those that are not cached."""
        with self._lock:
            table = self._tables.get(language, _SCHEMA.empty_table())
            if len(table) > self._max_scanned_rows_per_form * len(forms):
                return _compute_lemmas(forms, language)
            # ``index_in`` builds its hash table from ``forms``, normally the smaller operand.
            form_indices = pc.index_in(table["form"], forms)
            hit_lemmas = table["lemma"].filter(form_indices.is_valid())
            hit_indices = form_indices.drop_null().to_numpy()
            miss_indices = np.delete(np.arange(len(forms)), hit_indices)
            miss_forms = forms.take(miss_indices)
            miss_lemmas = _compute_lemmas(miss_forms, language)
            if table.nbytes < self._max_bytes:
                new_rows = pa.table([miss_forms, miss_lemmas], schema=_SCHEMA)
                self._tables[language] = pa.concat_tables([table, new_rows]).combine_chunks()
        result_indices = np.append(hit_indices, miss_indices)
        permutation = np.empty(len(forms), int)
        permutation[result_indices] = np.arange(len(result_indices))
        return pa.concat_arrays([*hit_lemmas.chunks, miss_lemmas]).take(permutation)

    def clear_tables(self) -> None:
        # No lock: this is atomic, and may run on a worker's event loop, which must not block.
        self._tables.clear()


_PROCESS_CACHE = LemmaCache()


def lemmatise_cached(forms: pa.Array, language: str) -> pa.Array:
    """Return the lemma of each of ``forms``, using the process-wide cache."""
    return _PROCESS_CACHE.lemmatise_forms(forms, language)


def clear_lemma_cache() -> None:
    """Release the memory of the process-wide cache."""
    _PROCESS_CACHE.clear_tables()


def _compute_lemmas(forms: pa.Array, language: str) -> pa.Array:
    return pa.array(lemmatise_forms(forms.to_pylist(), language), pa.string())

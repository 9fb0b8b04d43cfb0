"""The vectors of the documents of a model's own corpus."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from dtsm_dask.errors import QueryError
from dtsm_dask.model.encoding.encoder import TextEncoder
from dtsm_dask.model.encoding.rows import encode_token_table, finalise_rows
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.progress import track_progress
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import EmptyMetadata
from dtsm_dask.store.token_tables import read_token_table, split_parts

_MAX_THREADS = 4
_MAX_CACHED_BYTES = 1 << 30


class DocumentVectors:
    """Encodes the stored token tables, and caches the result if it has at most 1 GiB."""

    def __init__(self, stored: StoredModel, encoder: TextEncoder) -> None:
        if "tokens" not in stored.index.stages:
            raise QueryError(
                "A bundle does not hold the corpus. Use the model's directory, or encode the "
                "corpus files with `dtsm encode`."
            )
        self._stored, self._encoder = stored, encoder
        self._cached_tables: list[pa.Table] | None = None

    def iterate_tables(self) -> Iterator[pa.Table]:
        """Yield tables as ``finalise_rows`` does, with a row per document."""
        if self._cached_tables is not None:
            yield from self._cached_tables
            return
        tables: list[pa.Table] = []
        byte_count = 0
        for table in finalise_rows(self._iterate_partial_tables()):
            byte_count += table.nbytes
            tables.append(table)
            if byte_count > _MAX_CACHED_BYTES:
                tables.clear()
            yield table
        self._cached_tables = tables or None

    def _iterate_partial_tables(self) -> Iterator[pa.Table]:
        manifest = self._stored.load_manifest("tokens")
        parts, thread_count = split_parts(manifest), min(os.process_cpu_count() or 1, _MAX_THREADS)
        with (
            track_progress("encoding documents", manifest.metadata["tokens"], "tokens") as progress,
            ThreadPoolExecutor(thread_count) as pool,
        ):
            results = pool.map(self._encode_part, parts, buffersize=thread_count)
            for part, tables in zip(parts, results, strict=True):
                yield from tables
                progress.advance(part.files["tokens"].rows)

    def _encode_part(self, part: Manifest[EmptyMetadata]) -> list[pa.Table]:
        table = read_token_table(self._stored.store, part)
        return list(encode_token_table(self._encoder, table, is_sentence=False))

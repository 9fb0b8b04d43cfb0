"""Encode corpus files in parallel: workers write a part per shard, and the driver joins them."""

import posixpath
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, get_args

import pyarrow as pa
lazy from distributed import Client

from dtsm_dask.config.recipes import create_settings
from dtsm_dask.corpus.blocks import read_blocks
from dtsm_dask.corpus.discovery import find_files
from dtsm_dask.corpus.formats.base import ReadOptions
from dtsm_dask.corpus.shards import Shard, plan_shards
from dtsm_dask.errors import CorpusError, SettingsError
from dtsm_dask.model.encoding.encoder import TextEncoder
from dtsm_dask.model.encoding.job_settings import JOB_SETTINGS
from dtsm_dask.model.encoding.rows import Unit, encode_block, finalise_rows
from dtsm_dask.model.encoding.vector_files import VECTOR_SUFFIXES, write_vectors
from dtsm_dask.model.model import Model
from dtsm_dask.progress import log_message, track_progress
from dtsm_dask.store.files import Store
from dtsm_dask.store.paths import INDEX_PATH, TEMPORARY_SUFFIX
lazy from dtsm_dask.execution.cluster import Cluster, report_progress
lazy from dtsm_dask.execution.connection import check_worker_access, connect_cluster

# Fixed, because the block size determines the order of summation in a long document.
_BLOCK_BYTES = 8 << 20
_TASK_BYTES = 400 << 20

# The tasks of a job share an encoder in each worker process, so the vectors are read once.
_encoders: dict[str, TextEncoder] = {}
_encoders_lock = threading.Lock()


def run_encode_job(
    model: Model,
    locations: Sequence[str] | None,
    output_path: str,
    unit: Unit | None,
    client: Client | None,
    overrides: Mapping[str, Any],
) -> int:
    """Implement ``dtsm_dask.encode_corpus``."""
    if unit not in (None, *(units := get_args(Unit.__value__))):
        raise SettingsError(f"`unit` must be one of {', '.join(units)}, not {unit!r}.")
    if invalid_names := overrides.keys() - set(JOB_SETTINGS):
        raise SettingsError(
            f"Encoding takes the settings {', '.join(JOB_SETTINGS)}, not {min(invalid_names)}."
        )
    encoder = model.text_encoder
    if locations is None:
        if unit not in (None, "document") or overrides or client:
            raise SettingsError(
                "Without corpus files, the model's own documents are encoded in this process. "
                "Pass the files to use another `unit`, a cluster or any setting."
            )
        destination = model.open_output_file(output_path, VECTOR_SUFFIXES, [])
        return write_vectors(destination, model.document_vectors.iterate_tables(), encoder.key)

    settings = create_settings(None, {**overrides, "language": encoder.language})
    if not locations:
        raise CorpusError("`corpus` is an empty list. Pass at least one path.")
    shards, skipped_files = _plan_ordered_shards(locations)
    input_paths = (span.file.outermost.name for shard in shards for span in shard)
    destination = model.open_output_file(output_path, VECTOR_SUFFIXES, input_paths)
    options = ReadOptions(**settings.get_group_settings("tokens"))
    encode_shard = partial(_encode_shard, options, unit or "line")
    with ExitStack() as stack:
        if len(shards) == 1 and client is None and settings.scheduler is None:
            progress = stack.enter_context(track_progress("encoding", _sum_sizes(shards), "B"))
            parts = encode_shard(encoder, shards[0], progress.advance, skipped_files.append)
        else:
            store = _create_parts_store(output_path)
            stack.callback(store.remove_path, "")
            with connect_cluster(settings, client) as cluster:
                skipped_files += _write_parts(cluster, store, model, encode_shard, shards)
            parts = _read_parts(store, shards)
        tables = finalise_rows(parts)
        if (first_table := next(tables, None)) is None:
            raise CorpusError(f"There is no text in {locations[0]}. Check it, and `format`.")
        row_count = write_vectors(destination, chain([first_table], tables), encoder.key)
    if skipped_files:
        log_message(f"Skipped {len(skipped_files):,} files, such as {min(skipped_files)}.")
    return row_count


def _plan_ordered_shards(locations: Sequence[str]) -> tuple[list[Shard], list[str]]:
    """Return the shards in the order of ``locations``, and the names of the skipped files."""
    listings = [find_files([location], marker_name=INDEX_PATH) for location in locations]
    files = {file.name: file for listing in listings for file in listing.files}
    ranks = {name: rank for rank, name in enumerate(files)}
    shards = sorted(plan_shards(files.values()), key=lambda shard: ranks[shard[0].file.name])
    return shards, [name for listing in listings for name in listing.skipped_files]


def _create_parts_store(output_path: str) -> Store:
    """Return a new, hidden directory beside the output."""
    output = Store.from_location(output_path)
    name = f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
    return Store(output.fs, posixpath.join(posixpath.dirname(output.root), name))


def _sum_sizes(shards: Sequence[Shard]) -> int:
    return sum(span.size for shard in shards for span in shard)


def _encode_shard(
    options: ReadOptions,
    unit: Unit,
    encoder: TextEncoder,
    shard: Shard,
    on_read: Callable[[int], None],
    on_skip: Callable[[str], None],
) -> Iterator[pa.Table]:
    for block in read_blocks(shard, options, _BLOCK_BYTES, on_read, on_skip):
        yield from encode_block(encoder, block, unit)


def _write_parts(
    cluster: Cluster,
    store: Store,
    model: Model,
    encode_shard: Callable[..., Iterator[pa.Table]],
    shards: Sequence[Shard],
) -> list[str]:
    """Write the partial tables of each shard to ``store``, and return the skipped files."""
    store.write_json("job.json", {})
    check_worker_access(cluster, store.root, partial(_is_job_visible, store))
    max_concurrency = cluster.get_memory_budget().compute_max_concurrency(
        _TASK_BYTES, operation="Encoding"
    )
    task = partial(_write_part, store, model, encode_shard)
    try:
        with track_progress("encoding", _sum_sizes(shards), "B") as progress:
            results = cluster.map_tasks(
                task, [*enumerate(shards)], progress.advance, max_concurrency
            )
    finally:
        cluster.run_on_workers(partial(_release_encoder, store.root))
    return list(chain.from_iterable(results))


def _is_job_visible(store: Store) -> bool:
    return store.read_json("job.json") is not None


def _release_encoder(job_key: str) -> None:
    _encoders.pop(job_key, None)


def _write_part(
    store: Store,
    model: Model,
    encode_shard: Callable[..., Iterator[pa.Table]],
    item: tuple[int, Shard],
) -> list[str]:
    index, shard = item
    skipped_files: list[str] = []
    with _encoders_lock:
        if store.root not in _encoders:
            _encoders[store.root] = model.text_encoder
        encoder = _encoders[store.root]

    def write_tables(file: BinaryIO) -> int:
        writer = None
        for table in encode_shard(encoder, shard, report_progress, skipped_files.append):
            writer = writer or pa.ipc.new_stream(file, table.schema)
            writer.write_table(table)
        return 0

    store.write_file(f"{index}.arrow", write_tables, sync=False)
    return skipped_files


def _read_parts(store: Store, shards: Sequence[Shard]) -> Iterator[pa.Table]:
    """Yield the tables of the parts in order. Each part is removed after it is read."""
    sizes = store.list_sizes("")
    with track_progress("writing", len(shards), "shards") as progress:
        for index in range(len(shards)):
            if sizes[path := f"{index}.arrow"]:
                with store.open_file(path) as source:
                    yield from map(pa.table, pa.ipc.open_stream(source))
            store.remove_path(path)
            progress.advance(1)

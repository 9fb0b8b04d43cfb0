"""The worker side of the counts stage: a shuffle through spill files.

``spill_windows`` maps a batch of corpus partitions to one spill file. ``count_part`` reduces one
range of targets, from all spill files, to one part of the table.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from dtsm_dask.config.defaults import ResolvedSettings
from dtsm_dask.contexts.axis_layout import AxisLayout
from dtsm_dask.contexts.base import TextBlock
from dtsm_dask.counting.entries import EntrySorter
from dtsm_dask.counting.partitions import Partitions, plan_partitions
from dtsm_dask.counting.triples import count_triples
from dtsm_dask.counting.windows import WindowExtractor
from dtsm_dask.execution.cluster import report_progress
from dtsm_dask.pipeline.corpus_partitions import CorpusPartition, count_tokens
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest, compute_fingerprint, load_or_compute
from dtsm_dask.store.metadata import EmptyMetadata, PartMetadata
from dtsm_dask.store.paths import StepPaths, get_part_paths, get_spill_directory, get_step_paths
from dtsm_dask.store.sparse_writer import write_part
from dtsm_dask.store.spill import read_windows, write_windows
from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.vocabulary.terms import TermRules
from dtsm_dask.vocabulary.vocabulary import Vocabulary

type Marginals = list[IntArray]
"""The co-occurrence counts by left index, by word id and by right index."""


@dataclass(frozen=True)
class CountingSpec:
    """The arguments that all tasks share. It refers to files, so it is cheap to serialise."""

    store: Store
    directory: str
    settings: ResolvedSettings
    words_file: StoredFile
    slot_names: list[str]
    document_count: int
    partition_capacity: int

    def load_layout(self) -> AxisLayout:
        vocabulary = Vocabulary.from_table(self.store.read_table(self.words_file))
        space, window = self.settings.space, self.settings.window
        return AxisLayout(space, window, vocabulary, self.slot_names, self.document_count)

    def partition_targets(self, layout: AxisLayout) -> Partitions:
        vocabulary = layout.vocabulary
        # Enumerated co-occurrences are aggregated before the spill, so no target is too large.
        can_split_targets = layout.space.find_cooccurrences is None
        return plan_partitions(
            vocabulary.frequency,
            vocabulary.is_target,
            vocabulary.is_context,
            self.partition_capacity,
            can_split_targets,
        )

    def get_spill_paths(self, batch: Sequence[CorpusPartition]) -> StepPaths:
        key = compute_fingerprint([partition.files["tokens"].path for partition in batch])
        return get_step_paths(get_spill_directory(self.directory), key)


def write_marginals(store: Store, paths: StepPaths, marginals: Marginals) -> StoredFile:
    table = pa.table({"marginal": pa.array(marginals, pa.list_(pa.int64()))})
    return store.write_table(paths.table, table)


def read_marginals(store: Store, file: StoredFile) -> Marginals:
    return [row.values.to_numpy() for row in store.read_table(file)["marginal"]]


def sum_marginals(summands: Iterable[Marginals]) -> Marginals:
    return [np.sum(arrays, axis=0) for arrays in zip(*summands, strict=True)]


def spill_windows(
    spec: CountingSpec, rules: TermRules, buffer_bytes: int, batch: Sequence[CorpusPartition]
) -> Marginals:
    """Write the windows of ``batch``, at most ``buffer_bytes`` at a time. Return its marginals."""
    store, paths = spec.store, spec.get_spill_paths(batch)

    def extract_windows() -> Manifest[EmptyMetadata]:
        layout = spec.load_layout()
        blocks = (partition.read_text_block(store, rules, layout) for partition in batch)
        target_partitions = spec.partition_targets(layout)
        if layout.space.find_cooccurrences:
            entries = chain.from_iterable(map(layout.iterate_entries, blocks))
            sorter = EntrySorter(entries, layout.sizes, target_partitions)
            marginals, windows = sorter.marginals, sorter.iterate_partitions()
        else:
            extractor = WindowExtractor(
                *_encode_blocks(blocks),
                layout.vocabulary.is_context,
                target_partitions,
                layout.window,
            )
            marginals, windows = extractor.marginals, extractor.iterate_partitions(buffer_bytes)
        files = {
            "windows": write_windows(store, paths.spill, windows),
            "marginals": write_marginals(store, paths, marginals),
        }
        return Manifest(files, {})

    manifest = load_or_compute(store, paths.manifest, extract_windows)
    report_progress(count_tokens(batch))
    return read_marginals(store, manifest.files["marginals"])


def count_part(
    spec: CountingSpec, spill_paths: list[str], marginals_file: StoredFile, part_index: int
) -> Manifest[PartMetadata]:
    """Write the counts of one part from the spill files, unless they are already stored."""
    store, paths = spec.store, get_part_paths(spec.directory, part_index)

    def count_windows() -> Manifest[PartMetadata]:
        layout = spec.load_layout()
        scale = layout.space.get_weight_scale(layout.window)
        count_type = pa.int64() if scale == 1 else pa.float64()
        schema = pa.schema([*((axis, pa.int32()) for axis in layout.axes), ("count", count_type)])
        *_, right_marginal = read_marginals(store, marginals_file)
        batches = count_triples(
            read_windows(store, spill_paths, part_index),
            layout.get_label_ids(right_marginal),
            spec.settings.min_count * scale,
        )
        tables = (
            pa.table(
                [*ids[-len(layout.axes) :], counts if scale == 1 else counts / scale], schema=schema
            )
            for *ids, counts in batches
        )
        return write_part(store, paths.table, tables, schema)

    manifest = load_or_compute(store, paths.manifest, count_windows)
    report_progress(1)
    return manifest


def _encode_blocks(blocks: Iterable[TextBlock]) -> tuple[IntArray, IntArray]:
    """Return the concatenated word ids and sentence ends of ``blocks``."""
    id_arrays, end_arrays, offset = [], [], 0
    for block in blocks:
        ids, sentence_ends = block.vocabulary.encode_sequence(block.sequence)
        id_arrays.append(ids)
        end_arrays.append(sentence_ends + offset)
        offset += len(ids)
    return np.concatenate(id_arrays), np.concatenate(end_arrays)

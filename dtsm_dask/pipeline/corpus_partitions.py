"""The unit of work after the tokens stage: a token table and its selected sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dtsm_dask.contexts.axis_layout import AxisLayout
from dtsm_dask.contexts.base import TextBlock
from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.execution.cluster import Cluster
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import EmptyMetadata, TokensMetadata
from dtsm_dask.store.token_tables import read_token_table, split_parts
from dtsm_dask.utils.arrays import BoolArray
from dtsm_dask.vocabulary.document_filter import DocumentFilter
from dtsm_dask.vocabulary.terms import TermRules, TermSequence, create_term_sequence

_READ_BYTES_PER_TOKEN = 20
_READ_BYTES_PER_TYPE = 400


@dataclass(frozen=True)
class CorpusPartition:
    """A token table and its sentence filter.

    Attributes
    ----------
    document_offset
        The number of documents that start in earlier partitions.
    starts_selected
        Whether ``document_filter`` accepts the document that is open at the first token.
    sentence_indices
        The sampled sentences. If set, ``document_filter`` has already been applied.
    """

    index: int
    manifest: Manifest[EmptyMetadata]
    document_offset: int = 0
    document_filter: DocumentFilter | None = None
    starts_selected: bool = True
    sentence_indices: tuple[int, ...] | None = None

    @property
    def files(self) -> Mapping[str, StoredFile]:
        return self.manifest.files

    @property
    def token_count(self) -> int:
        return self.files["tokens"].rows

    def read_terms(self, store: Store, rules: TermRules) -> tuple[TokenTable, TermSequence]:
        table = read_token_table(store, self.manifest)
        return table, create_term_sequence(table, rules, self.select_sentences(table))

    def read_text_block(self, store: Store, rules: TermRules, layout: AxisLayout) -> TextBlock:
        table = read_token_table(store, self.manifest, layout.space.is_syntactic)
        sequence = create_term_sequence(table, rules, self.select_sentences(table))
        return TextBlock(table, sequence, layout.vocabulary, self.document_offset)

    def select_sentences(self, table: TokenTable) -> BoolArray | None:
        """Return a mask over the sentences of ``table``, or None if all are selected."""
        sentences = np.arange(len(table.sentence_ends))
        if self.sentence_indices is not None:
            return np.isin(sentences, self.sentence_indices)
        if self.document_filter is None:
            return None
        is_accepted = map(self.document_filter.accepts_document, list_attributes(table.documents))
        document_starts = table.documents["sentence"].to_numpy()
        document_indices = np.searchsorted(document_starts, sentences, "right")
        return np.array([self.starts_selected, *is_accepted])[document_indices]


def list_partitions(tokens: Manifest[TokensMetadata]) -> list[CorpusPartition]:
    """Return an unfiltered partition for each token table."""
    partitions, document_offset = [], 0
    for index, manifest in enumerate(split_parts(tokens)):
        partitions.append(CorpusPartition(index, manifest, document_offset))
        document_offset += manifest.files["documents"].rows
    return partitions


def count_tokens(partitions: Sequence[CorpusPartition]) -> int:
    """Return the size of ``partitions``, including the sentences that are not selected."""
    return sum(partition.token_count for partition in partitions)


def compute_read_concurrency(
    cluster: Cluster, partitions: Sequence[CorpusPartition], extra_bytes: int = 0
) -> int:
    """Return how many tasks fit on a worker if each holds a partition plus ``extra_bytes``."""
    read_bytes = max(
        _READ_BYTES_PER_TOKEN * partition.token_count
        + _READ_BYTES_PER_TYPE * partition.files["types"].rows
        for partition in partitions
    )
    return cluster.get_memory_budget().compute_max_concurrency(
        read_bytes + extra_bytes, operation="Reading the token tables"
    )


def list_attributes(documents: pa.Table) -> list[dict[str, str]]:
    """Return the attributes of each document, including ``file``."""
    return [{"file": row["file"], **dict(row["attributes"])} for row in documents.to_pylist()]

"""The token table: a block of a corpus, parsed once and independent of model settings."""

from dataclasses import dataclass, field

import pyarrow as pa

from dtsm_dask.utils.arrays import IntArray

TYPE_SCHEMA = pa.schema([(name, pa.string()) for name in ("form", "lemma", "tag", "pos")])
DOCUMENT_SCHEMA = pa.schema(
    [
        ("sentence", pa.int32()),
        ("file", pa.string()),
        ("attributes", pa.map_(pa.string(), pa.string())),
    ]
)


@dataclass(frozen=True)
class TokenTable:
    """All tokens of a block, including punctuation and stop words.

    Attributes
    ----------
    types
        The distinct tokens: ``form``, ``lemma``, the fine ``tag`` and the coarse ``pos``. Values
        are not normalised, and are null if the corpus does not provide them.
    tokens
        One row per token: ``type`` (a row index into ``types``) and, in dependency-parsed corpora,
        ``head`` (the 1-based position in the sentence; 0 is the root) and ``relation``.
    sentence_ends
        For each sentence, its exclusive end index in ``tokens``. No sentence is empty.
    documents
        One row per document that starts in the block, with the index of its first ``sentence``.
        Any earlier sentences belong to the last document of the previous block.
    empty_files
        The names of the files without tokens, for the build summary.
    irregular_line_count
        The number of token lines with an unexpected column count, for the build summary.
    particles
        The token indices of each phrasal ``verb`` and of its ``particle``, after the syntax stage.
    removal_counts
        The number of items of each kind that were removed from the text, for the build summary.
    """

    types: pa.Table
    tokens: pa.Table
    sentence_ends: IntArray
    documents: pa.Table
    empty_files: list[str] = field(default_factory=list)
    irregular_line_count: int = 0
    particles: pa.Table | None = None
    removal_counts: dict[str, int] = field(default_factory=dict)

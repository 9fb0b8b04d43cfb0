"""Tokenise texts in memory, with the reader of plain text files."""

import codecs
from collections.abc import Sequence

import numpy as np

from dtsm_dask.corpus.formats.plain_text import PlainTextReader
from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.utils.arrays import IntArray


def tokenise_texts(texts: Sequence[bytes], language: str) -> tuple[TokenTable, IntArray]:
    """Return the tokens of the UTF-8 ``texts``, and the ``len(texts) + 1`` offsets between them."""
    reader = PlainTextReader(language)
    # The replacements keep the byte offsets.
    data = b"\n".join([*texts, b""]).replace(b"\r", b"\n").replace(codecs.BOM_UTF8, b"   ")
    block = reader.parse_block(data)
    sizes = np.fromiter(map(len, texts), np.int32, len(texts)) + 1
    byte_offsets = np.cumulative_sum(sizes, dtype=np.int32, include_initial=True)
    segments = block.segments
    token_counts = np.bincount(block.segment_indices, minlength=len(segments.distinct))
    token_offsets = np.cumulative_sum(token_counts[segments.codes], include_initial=True)
    table = reader.finalise_table(block.to_table([0], [("", True)]))
    return table, token_offsets[np.searchsorted(segments.offsets, byte_offsets)]

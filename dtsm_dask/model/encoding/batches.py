"""Encode any number of texts, in batches of bounded size."""

from collections.abc import Iterable, Iterator

import numpy as np

from dtsm_dask.corpus.formats.base import MAX_SENTENCE_BYTES
from dtsm_dask.errors import QueryError
from dtsm_dask.model.encoding.encoder import (
    EncodingPolicy,
    TextEncoder,
    normalise_sums,
    validate_policy,
)
from dtsm_dask.progress import track_progress
from dtsm_dask.utils.arrays import FloatArray

_BATCH_BYTES = 16 << 20
_MAX_BATCH_TEXTS = 1 << 17


def encode_in_batches(
    encoder: TextEncoder, texts: Iterable[str], on_unknown: EncodingPolicy, spelling: bool
) -> FloatArray:
    """Implement ``Model.encode_texts``."""
    validate_policy(on_unknown)
    # Iterating over a string or a DataFrame would yield characters or column names.
    is_table = getattr(texts, "ndim", 1) != 1
    if isinstance(texts, str | bytes) or is_table or not isinstance(texts, Iterable):
        raise QueryError(
            f"`texts` must be a list or a column of strings, not {type(texts).__name__}"
            f"{' with several dimensions' if is_table else ''}. For one text, pass [text]."
        )
    texts = list(texts)
    vectors, start = np.empty((len(texts), encoder.dimension_count), np.float32), 0
    with track_progress("encoding", len(texts), "texts") as progress:
        for batch in _iterate_batches(texts):
            batch_vectors = normalise_sums(encoder.sum_texts(batch, on_unknown, spelling))
            if len(batch) == len(texts):
                return batch_vectors
            vectors[start : start + len(batch)] = batch_vectors
            start += len(batch)
            progress.advance(len(batch))
    return vectors


def _iterate_batches(texts: Iterable[str]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    byte_count = 0
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise QueryError(
                f"The text at index {index} is {text!r:.60}, not a string. Join a list of tokens "
                'with spaces, and replace a missing value by "".'
            )
        batch.append(data := text.encode("utf-8", "replace"))
        byte_count += len(data)
        if byte_count > _BATCH_BYTES or len(batch) == _MAX_BATCH_TEXTS:
            if len(data) > MAX_SENTENCE_BYTES:
                raise QueryError(
                    f"The text at index {index} has over {MAX_SENTENCE_BYTES >> 20} MB. Split it."
                )
            yield batch
            batch, byte_count = [], 0
    if batch:
        yield batch

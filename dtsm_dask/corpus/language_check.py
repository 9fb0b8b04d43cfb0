"""Refuse to read a corpus in another language with the English defaults."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from dtsm_dask.corpus.blocks import read_blocks
from dtsm_dask.corpus.formats.base import ReadOptions
from dtsm_dask.corpus.shards import Shard
from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.errors import CorpusError
from dtsm_dask.language.detection import detect_foreign_language
from dtsm_dask.language.normaliser import fold_case
from dtsm_dask.utils.arrays import divide_rounding_up

_MAX_SAMPLED_SPANS = 8
_SAMPLE_BYTES = 32 << 10
_MAX_SAMPLE_TOKENS = 20_000


def select_sample_spans(shards: Sequence[Shard]) -> Shard:
    """Return evenly spaced spans of ``shards``."""
    spans = [span for shard in shards for span in shard]
    return tuple(spans[:: divide_rounding_up(len(spans), _MAX_SAMPLED_SPANS)])


def read_sample_words(options: ReadOptions, spans: Shard) -> Counter[str]:
    """Count the words at the start of each of ``spans``."""
    word_counts: Counter[str] = Counter()
    for span in spans:
        for block in islice(read_blocks((span,), options, _SAMPLE_BYTES), 1):
            word_counts += count_sample_words(block.parse_forms())
    return word_counts


def count_sample_words(table: TokenTable) -> Counter[str]:
    """Count the case-folded words among the first tokens of ``table``."""
    type_ids = table.tokens["type"][:_MAX_SAMPLE_TOKENS].to_numpy()
    type_ids, counts = np.unique(type_ids, return_counts=True)
    word_counts: Counter[str] = Counter()
    forms = table.types["form"].take(type_ids).fill_null("").to_pylist()
    for form, count in zip(forms, counts.tolist(), strict=True):
        if any(map(str.isalpha, form)):
            word_counts[fold_case(form)] += count
    return word_counts


def check_default_language(word_counts: Counter[str]) -> None:
    """Raise ``CorpusError`` if the sample ``word_counts`` is plainly not English."""
    language = detect_foreign_language(word_counts)
    if language is not None:
        finding = f"appears to be in language {language}" if language else "is not English"
        raise CorpusError(
            f"The corpus {finding}, but `language` is not set. Set it (--language "
            f"{language or 'CODE'}), or use the English rules anyway with --language en."
        )

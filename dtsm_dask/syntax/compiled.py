"""The loops of ``sentences``, compiled with the rules. Only this module imports Numba."""

from dataclasses import fields
from typing import Any

import numpy as np

from dtsm_dask.syntax import (
    attachment,
    chunker,
    noun_attachment,
    records,
    sentences,
    tagger,
    verb_tagger,
)
from dtsm_dask.utils.jit import compile_kernel_no_refcount, register_module_functions

register_module_functions(
    records, verb_tagger, tagger, chunker, noun_attachment, attachment, sentences
)
parse_sentences = compile_kernel_no_refcount(sentences.parse_sentences)
split_types = compile_kernel_no_refcount(sentences.split_types)


def allocate_records(record_class: Any, count: int) -> Any:
    """Return ``count`` zeroed records with the fields of the dataclass ``record_class``."""
    dtype = np.dtype([(field.name, np.int64) for field in fields(record_class)], align=True)
    return np.zeros(count, dtype)

"""The terms of a built model as text, which is gensim's fastest form of input."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.model_files import iterate_token_tables
from dtsm_dask.config.settings import Settings
from dtsm_dask.pipeline.plan import BuildPlan
from dtsm_dask.vocabulary.terms import TokenRole, create_term_sequence


def write_term_lines(model_directory: Path, output_path: Path) -> None:
    with output_path.open("w", encoding="utf-8") as file:
        file.writelines(iterate_term_lines(model_directory))


def iterate_term_lines(model_directory: Path) -> Iterator[str]:
    """Yield each sentence of a model's corpus as a line of the terms under default settings."""
    term_rules = BuildPlan.from_settings(Settings()).term_rules
    for table in iterate_token_tables(model_directory):
        sequence = create_term_sequence(table, term_rules)
        is_term = sequence.role[sequence.tokens] == TokenRole.TERM
        terms = sequence.term.take(sequence.tokens[is_term]).to_pylist()
        sentence_ends = np.append(0, np.cumsum(is_term))[sequence.sentence_ends]
        for start, end in pairwise([0, *sentence_ends]):
            if start < end:
                yield " ".join(terms[start:end]) + "\n"

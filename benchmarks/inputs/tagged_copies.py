"""Enlarge English plain text to a tagged corpus of vertical files, like ukWaC."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.inputs.corpora import permute_within_bands
from benchmarks.inputs.formats import iterate_parsed_blocks
from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.language.profiles import load_language_profile
from dtsm_dask.syntax.parsers import RuleParser

_OPEN_CLASSES = ("NOUN", "PROPN", "VERB", "ADJ")


def write_tagged_copies(
    corpus_files: Sequence[Path], output_directory: Path, copy_count: int
) -> None:
    """Tag the corpus once, and write each copy with the lemmas of each open class permuted.

    The copies have new triples and events, but the same sentence structures and word frequencies.
    """
    tables = list(map(RuleParser().parse_table, iterate_parsed_blocks(corpus_files)))
    lemmas_by_class = dict(_rank_lemmas(tables))
    for copy_index in range(copy_count):
        replacements = {}
        for word_class, lemmas in lemmas_by_class.items():
            for rank, new_rank in enumerate(permute_within_bands(len(lemmas), copy_index)):
                replacements[word_class, lemmas[rank]] = lemmas[new_rank]
        for table_index, table in enumerate(tables):
            with pa.output_stream(output_directory / f"{copy_index}-{table_index}.vrt.zst") as file:
                file.write(b"<s>\n")
                file.write(_format_table(table, replacements)[: -len("<s>\n")])


def _rank_lemmas(tables: Sequence[TokenTable]) -> Iterator[tuple[str, list[str]]]:
    """Yield each open class with its lemmas, in descending order of frequency."""
    frequencies: Counter[tuple[str, str]] = Counter()
    for table in tables:
        counts = np.bincount(table.tokens["type"], minlength=len(table.types)).tolist()
        classes, lemmas = table.types.select(["pos", "lemma"]).to_pydict().values()
        for word_class, lemma, count in zip(classes, lemmas, counts, strict=True):
            frequencies[word_class, lemma] += count
    function_words = load_language_profile("en").function_words
    ranked = [key for key, _ in frequencies.most_common() if key[1] not in function_words]
    for word_class in _OPEN_CLASSES:
        yield word_class, [lemma for pos, lemma in ranked if pos == word_class and lemma.isalpha()]


def _format_table(table: TokenTable, replacements: dict[tuple[str, str], str]) -> pa.Buffer:
    """Return a line per token, with ``</s>`` and ``<s>`` after each sentence."""
    lines = [
        f"{replacements.get((pos, lemma), form)}\t{tag}\t{replacements.get((pos, lemma), lemma)}\n"
        for form, lemma, tag, pos in zip(*table.types.to_pydict().values(), strict=True)
    ]
    line_ids = np.insert(table.tokens["type"].to_numpy(), table.sentence_ends, len(lines))
    text = pa.array([*lines, "</s>\n<s>\n"]).take(line_ids)
    return pc.binary_join(pa.ListArray.from_arrays([0, len(text)], text), "")[0].as_buffer()

"""Derive corpora of other sizes and file layouts from a directory of plain text."""

import gzip
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.parsing.segments import EncodedSegments
from dtsm_dask.corpus.parsing.tokeniser import find_token_offsets
from dtsm_dask.language.profiles import load_language_profile

SAMPLE_SENTENCE_COUNT = 1000
_WORDS_PER_FREQUENCY_BAND = 2000
_FILES_PER_DIRECTORY = 1000


def write_sample_corpus(source_path: Path, output_directory: Path) -> None:
    """Write the first ``SAMPLE_SENTENCE_COUNT`` sentences of ``source_path``."""
    text = pa.input_stream(source_path).read().decode()
    sentences = text.split(". ", SAMPLE_SENTENCE_COUNT)[:-1]
    (output_directory / "sample.txt").write_text(". ".join(sentences), "utf-8")


def write_relabelled_copies(
    source_directory: Path, output_directory: Path, copy_count: int
) -> None:
    """Write copy ``i`` of the corpus to ``output_directory/i``, with its content words permuted.

    Words are permuted within frequency bands, so that each copy has new triples while a
    vocabulary of a fixed size covers the same fraction of the tokens.
    """
    texts = [
        EncodedSegments.from_offsets(content, find_token_offsets(content).copy())
        for content in _read_files(source_directory)
    ]
    words = _rank_content_words(texts)
    for copy_index in range(copy_count):
        replacements = words.take(permute_within_bands(len(words), copy_index))
        copy_directory = output_directory / str(copy_index)
        copy_directory.mkdir(parents=True)
        for file_index, text in enumerate(texts):
            with pa.output_stream(copy_directory / f"{file_index:03}.txt.zst") as file:
                file.write(_replace_words(text, words, replacements))


def permute_within_bands(word_count: int, seed: int) -> np.ndarray:
    """Return a permutation of frequency ranks that keeps each rank in its band."""
    bands = np.arange(word_count) // _WORDS_PER_FREQUENCY_BAND
    return np.argsort(bands + np.random.default_rng(seed).random(word_count))


def write_gzip_file(copies_directory: Path, output_path: Path, target_bytes: int) -> None:
    """Concatenate the files of all copies until ``output_path`` has at least ``target_bytes``."""
    with output_path.open("wb") as file:
        for copy_directory in sorted(copies_directory.iterdir()):
            for content in _read_files(copy_directory):
                if file.tell() >= target_bytes:
                    return
                file.write(gzip.compress(content, compresslevel=1))


def write_paragraph_files(source_directory: Path, output_directory: Path, file_count: int) -> None:
    """Write each of the first ``file_count`` non-empty lines to a separate file."""
    lines = (line for content in _read_files(source_directory) for line in content.splitlines())
    for index, paragraph in enumerate(islice(filter(None, lines), file_count)):
        directory = output_directory / f"{index // _FILES_PER_DIRECTORY:03}"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{index}.txt").write_bytes(paragraph)


def _read_files(directory: Path) -> Iterator[bytes]:
    """Yield the decompressed content of each file in ``directory``."""
    return (pa.input_stream(path).read() for path in sorted(directory.iterdir()))


def _rank_content_words(texts: Sequence[EncodedSegments]) -> pa.StringArray:
    """Return the content words of ``texts`` in descending order of frequency."""
    frequencies: Counter[str] = Counter()
    for text in texts:
        forms = pc.utf8_rtrim_whitespace(text.distinct).to_pylist()
        for form, count in zip(forms, np.bincount(text.codes).tolist(), strict=True):
            frequencies[form] += count
    profile = load_language_profile("en")
    excluded_words = profile.function_words | profile.abbreviations
    return pa.array(
        word
        for word, _ in frequencies.most_common()
        if word.isalpha() and len(word) > 1 and word.lower() not in excluded_words
    )


def _replace_words(
    text: EncodedSegments, words: pa.StringArray, replacements: pa.StringArray
) -> pa.Buffer:
    """Return ``text`` with ``words[i]`` replaced by ``replacements[i]``, keeping whitespace."""
    word_indices = pc.index_in(pc.utf8_rtrim_whitespace(text.distinct), words)
    whitespace = pc.replace_substring_regex(text.distinct, r"^\S+", "")
    new_segments = pc.binary_join_element_wise(replacements.take(word_indices), whitespace, "")
    segments = pc.coalesce(new_segments, text.distinct).take(text.codes)
    segment_list = pa.ListArray.from_arrays([0, len(segments)], segments)
    return pc.binary_join(segment_list, "")[0].as_buffer()

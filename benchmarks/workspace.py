"""The corpus of a benchmark run, and the directory that caches what is derived from it."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.inputs.corpora import write_sample_corpus


@dataclass(frozen=True)
class Workspace:
    corpus_files: tuple[Path, ...]
    scratch_directory: Path

    def prepare_directory(self, name: str, write_files: Callable[[Path], object]) -> Path:
        """Return the scratch subdirectory ``name``. ``write_files`` fills it unless it exists."""
        directory = self.scratch_directory / name
        if not directory.exists():
            # Renaming afterwards keeps an interrupted run from leaving incomplete input.
            temporary_directory = self.scratch_directory / f"{name}.tmp"
            shutil.rmtree(temporary_directory, ignore_errors=True)
            temporary_directory.mkdir(parents=True)
            write_files(temporary_directory)
            temporary_directory.rename(directory)
        return directory

    def prepare_sample_corpus(self) -> Path:
        """Return a directory with the first ``SAMPLE_SENTENCE_COUNT`` sentences of the corpus."""
        return self.prepare_directory("sample", partial(write_sample_corpus, self.corpus_files[0]))


def list_files(directory: Path) -> tuple[Path, ...]:
    return tuple(sorted(directory.iterdir()))

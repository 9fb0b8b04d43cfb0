"""Count the lemmas of corpus files with plain Python and with NLTK. Neither writes any output."""

import gzip
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nltk
from nltk.corpus.reader.bnc import BNCCorpusReader

from benchmarks.timing import Timing, time_call

SENTENCE_KEY = None
"""The key of the sentence count in ``LemmaCounts``."""

type LemmaCounts = Counter[str | None]
type LemmaCounter = Callable[[Path], LemmaCounts]


def time_reading(
    count_lemmas: LemmaCounter, files: Sequence[Path], warm_up_file: Path, process_count: int
) -> Timing[LemmaCounts]:
    """Time ``count_lemmas`` over ``files`` in a process pool, excluding the pool's start."""
    with ProcessPoolExecutor(process_count) as pool:
        list(pool.map(count_lemmas, [warm_up_file] * process_count))
        timing = time_call(lambda: list(pool.map(count_lemmas, files)))
    return Timing(timing.seconds, sum(timing.result, Counter()))


def count_vertical_lemmas(path: Path) -> LemmaCounts:
    counts: LemmaCounts = Counter()
    sentence: list[str] = []
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            if "\t" in line:
                sentence.append(line[:-1].split("\t")[2])
            elif line == "</s>\n":
                counts.update(sentence)
                counts[SENTENCE_KEY] += 1
                sentence = []
    return counts


def count_bnc_lemmas(path: Path) -> LemmaCounts:
    if str(path.parent) not in nltk.data.path:  # NLTK reads only from its data directories.
        nltk.data.path.append(str(path.parent))
    # Eager parsing is faster than NLTK's default, a lazy view.
    reader = BNCCorpusReader(str(path.parent), [path.name], lazy=False)
    counts: LemmaCounts = Counter()
    for sentence in reader.sents(stem=True):
        counts.update(sentence)
        counts[SENTENCE_KEY] += 1
    return counts

"""Synthetic gold sets, for the tasks that have no public set or need a model with phrases."""

import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

_MAX_ITEM_COUNT = 2000

type RowFactory = Callable[[list[str], str, random.Random], Sequence[object]]

# For each task: the column names, and a function that makes a row from four words and a phrase.
_SCHEMAS: Mapping[str, tuple[tuple[str, ...], RowFactory]] = frozendict(
    {
        "free-association": (
            ("cue", "target", "type"),
            lambda words, phrase, rng: [*words[:2], rng.choice(["first", "hapax", "random"])],
        ),
        "multiple-choice": (
            ("target", "answer", "distractor", "distractor"),
            lambda words, phrase, rng: words,
        ),
        "paraphrase-choice": (
            ("sentence", "paraphrase", "distractor"),
            lambda words, phrase, rng: [phrase, " ".join(words[:2]), " ".join(words[2:])],
        ),
        "multiword-units": (
            ("phrase", "figurative"),
            lambda words, phrase, rng: [phrase, rng.choice(["yes", "no"])],
        ),
        "compositionality": (
            ("phrase", "rating"),
            lambda words, phrase, rng: [phrase, rng.randint(0, 100)],
        ),
    }
)


def write_synthetic_gold_sets(vocabulary: Sequence[str], output_directory: Path) -> None:
    """Write ``TASK.tsv`` for each task. In ``vocabulary``, underscores join a phrase's words."""
    rng = random.Random(0)
    words = [label for label in vocabulary if "_" not in label]
    phrases = [label.replace("_", " ") for label in vocabulary if "_" in label][:_MAX_ITEM_COUNT]
    for task, (columns, make_row) in _SCHEMAS.items():
        rows = [columns, *(make_row(rng.sample(words, 4), phrase, rng) for phrase in phrases)]
        text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
        (output_directory / f"{task}.tsv").write_text(text, "utf-8")

"""The task registry, and ``Benchmark``, which loads a task's files and runs its protocol.

To add a task, add an entry to ``TASKS`` that maps each of its dataset schemas to a protocol.
"""

import difflib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.datasets import catalogue
from dtsm_dask.evaluation.datasets.items import strip_tags
from dtsm_dask.evaluation.datasets.schema import DatasetSchema, GoldSet, read_gold_file
from dtsm_dask.evaluation.protocols import (
    analogies,
    classification,
    clustering,
    compositionality,
    correlation,
    multiple_choice,
    pairwise_choice,
    priming,
    relations,
    retrieval,
    substitution,
)
from dtsm_dask.evaluation.protocols.base import EvaluationProtocol, ProtocolInput
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.evaluation.result import Result
from dtsm_dask.evaluation.scorers import Scorer

_PROTOCOL_SPECIFIC_OPTIONS = ("train", "thresholds", "unrelated", "per_item")
_GOLD_FILE_SUFFIXES = (".txt", ".tsv", ".csv")
_AUXILIARY_FILE = re.compile(r"(^|/)(\.|(readme|licen[cs]e)\.txt$)", re.IGNORECASE)


@dataclass(frozen=True)
class Task:
    """The file schemas that a task accepts, in order of precedence, and the protocol for each.

    ``has_multiword_units`` is true if the task also scores its phrases as observed multiword units.
    """

    protocols: Mapping[DatasetSchema, EvaluationProtocol]
    has_multiword_units: bool = False


def _create_task(
    protocol: EvaluationProtocol, *schemas: DatasetSchema, has_multiword_units: bool = False
) -> Task:
    """Return a task that uses the same ``protocol`` for all ``schemas``."""
    return Task(dict.fromkeys(schemas, protocol), has_multiword_units)


TASKS: Mapping[str, Task] = frozendict(
    {
        "word-similarity": _create_task(
            correlation.SIMILARITY, catalogue.WORD_PAIRS, catalogue.SIMVERB
        ),
        "phrase-similarity": Task(
            {
                catalogue.PHRASE_PAIRS: correlation.PHRASE_SIMILARITY,
                catalogue.ML2008: correlation.PHRASE_SIMILARITY,
                catalogue.ML2010: correlation.PHRASE_SIMILARITY,
                catalogue.BIRD: correlation.PHRASE_RELATEDNESS,
            },
            has_multiword_units=True,
        ),
        "transitive-sentences": _create_task(
            correlation.SIMILARITY, catalogue.KS2013, catalogue.VERB_PAIRS
        ),
        "transitive-heads": _create_task(
            correlation.SIMILARITY, catalogue.KS2013_HEADS, catalogue.VERB_PAIRS
        ),
        "sentence-relatedness": _create_task(
            correlation.RELATEDNESS, catalogue.SENTENCE_PAIRS, catalogue.STS_BENCHMARK
        ),
        "thematic-fit": Task(
            {
                catalogue.RATED_ROLES: correlation.PLAUSIBILITY,
                catalogue.RATED_EVENTS: correlation.PLAUSIBILITY,
                catalogue.CONTRASTED_EVENTS: multiple_choice.CONTRASTS,
                catalogue.CONTRASTED_OBJECTS: pairwise_choice.EVENTS,
            }
        ),
        "selectional-preference": _create_task(
            correlation.SELECTIONAL_PREFERENCE, catalogue.RATED_DEPENDENCIES
        ),
        "role-reversal": Task(
            {
                catalogue.CONTRASTED_SENTENCES: pairwise_choice.SENTENCES,
                catalogue.REVERSIBLE_EVENTS: pairwise_choice.EVENTS,
                catalogue.EVENTS_ADAPT: pairwise_choice.SENTENCES_BY_VOICE,
            }
        ),
        "paraphrase-choice": _create_task(pairwise_choice.PARAPHRASES, catalogue.PARAPHRASES),
        "relative-clauses": _create_task(
            retrieval.PROPERTIES, catalogue.TERM_PROPERTIES, catalogue.RELPRON
        ),
        "free-association": _create_task(classification.ASSOCIATIONS, catalogue.ASSOCIATIONS),
        "multiword-units": _create_task(
            classification.MULTIWORD_UNITS,
            catalogue.LABELLED_PHRASES,
            catalogue.KRENN,
            has_multiword_units=True,
        ),
        "compositionality": Task(
            {
                catalogue.RATED_PHRASES: compositionality.NUMERIC,
                catalogue.DISCO: compositionality.NUMERIC,
                catalogue.REDDY: compositionality.NUMERIC,
                catalogue.DISCO_COARSE: compositionality.COARSE,
            },
            has_multiword_units=True,
        ),
        "figurative-unseen": _create_task(
            classification.UNSEEN_PHRASES, catalogue.SEMEVAL_5B, catalogue.PHRASE_USAGES
        ),
        "figurative-known": _create_task(
            classification.KNOWN_PHRASES, catalogue.SEMEVAL_5B, catalogue.PHRASE_USAGES
        ),
        "word-in-context": Task(
            {
                catalogue.LABELLED_USAGE_PAIRS: classification.USAGE_PAIRS,
                catalogue.RATED_USAGE_PAIRS: correlation.USAGE_SIMILARITY,
                catalogue.WIC: classification.USAGE_PAIRS,
            }
        ),
        "lexical-substitution": _create_task(
            substitution.SUBSTITUTES, catalogue.SUBSTITUTES, catalogue.LEXSUB
        ),
        "multiple-choice": _create_task(multiple_choice.SYNONYMS, catalogue.QUESTIONS),
        "categorisation": _create_task(clustering.CATEGORIES, catalogue.CATEGORIES),
        "analogies": Task(
            {catalogue.ANALOGIES: analogies.QUADRUPLES, catalogue.RELATED_PAIRS: analogies.PAIRS}
        ),
        "relations": _create_task(relations.RELATIONS, catalogue.BLESS),
        "priming": _create_task(priming.PRIMING, catalogue.PRIMES),
    }
)


@dataclass(frozen=True)
class Benchmark:
    """A request with its gold and training sets loaded, and its options validated against them."""

    request: EvaluationRequest
    task: Task
    gold_set: GoldSet
    training_sets: list[GoldSet]

    @classmethod
    def from_request(cls, request: EvaluationRequest) -> Benchmark:
        """Load the files of ``request``. Raise ``EvaluationError`` for invalid files or options."""
        task = _get_task(request.task)
        gold_set = _read_gold_set(request.file, task, request.column)
        training_sets = [_read_gold_set(path, task, request.column) for path in request.train]
        _validate_options(request, task.protocols[gold_set.schema])
        for path, training_set in zip(request.train, training_sets, strict=True):
            if training_set.items == gold_set.items:
                raise EvaluationError(
                    f"The `train` file {path} has the same items as the gold file {request.file}. "
                    "Use separate training items."
                )
        if request.unrelated:
            primes = read_gold_file(request.unrelated, [catalogue.UNRELATED_PRIMES]).items
            items = priming.attach_unrelated_primes(gold_set.items, primes)
            gold_set = replace(gold_set, items=items)
        return cls(request, task, gold_set, training_sets)

    def run_protocol(self, scorer: Scorer) -> Result:
        """Score the gold items with ``scorer``, by the protocol for the gold file's schema."""
        protocol = self.task.protocols[self.gold_set.schema]
        output = protocol.run(self._create_protocol_input(scorer))
        notes = [*self.gold_set.notes, *scorer.notes, *output.notes]
        return Result(self.request, protocol.measures, replace(output, notes=notes))

    def _create_protocol_input(self, scorer: Scorer) -> ProtocolInput:
        items = self.gold_set.items
        training_items = [
            item for training_set in self.training_sets for item in training_set.items
        ]
        if not scorer.has_tags:
            items, training_items = strip_tags(items), strip_tags(training_items)
        return ProtocolInput(scorer, items, training_items, self.request)


def list_gold_files(path: str) -> list[str]:
    """Return ``[path]``, or for a directory (as BATS is distributed) the gold files below it."""
    if not os.path.isdir(path):
        return [path]
    relative_paths = (file.relative_to(path).as_posix() for file in Path(path).rglob("*"))
    return sorted(
        os.path.join(path, relative_path)
        for relative_path in relative_paths
        if relative_path.lower().endswith(_GOLD_FILE_SUFFIXES)
        and not _AUXILIARY_FILE.search(relative_path)
    )


def _get_task(name: str) -> Task:
    if name not in TASKS:
        suggestion = difflib.get_close_matches(name, TASKS, 1, cutoff=0)[0]
        raise EvaluationError(
            f"Unknown task {name!r}. Did you mean {suggestion!r}? The tasks are {', '.join(TASKS)}."
        )
    return TASKS[name]


def _read_gold_set(path: str, task: Task, gold_column: str | None) -> GoldSet:
    """Read a gold file, or merge the files of a directory with one item group per file."""
    sets_by_file = {
        file: read_gold_file(file, list(task.protocols), gold_column)
        for file in list_gold_files(path)
    }
    if path in sets_by_file:
        return sets_by_file[path]
    schemas = {gold_set.schema for gold_set in sets_by_file.values()}
    if len(schemas) != 1:
        raise EvaluationError(
            f"The directory {path} must contain .txt, .tsv or .csv files with the same columns, "
            f"but has {len(sets_by_file)} such files with {len(schemas)} different schemas."
        )
    items = [
        replace(item, group=Path(file).stem)
        for file, gold_set in sets_by_file.items()
        for item in gold_set.items
    ]
    notes = [note for gold_set in sets_by_file.values() for note in gold_set.notes]
    return GoldSet(schemas.pop(), items, notes)


def _validate_options(request: EvaluationRequest, protocol: EvaluationProtocol) -> None:
    non_default_options = request.model_dump(exclude_defaults=True)
    for option in _PROTOCOL_SPECIFIC_OPTIONS:
        if option in non_default_options and option not in protocol.supported_options:
            raise EvaluationError(
                f"The task {request.task} does not support `{option}`. Remove the option."
            )
    if request.per_item:
        request.get_item_settings()  # Raises if a setting is invalid.
    if request.measure not in (None, *protocol.measures):
        raise EvaluationError(
            f"The measures for {request.name} are {', '.join(protocol.measures)}, "
            f"not {request.measure!r}."
        )

"""Data and helpers for the evaluation tests."""

from itertools import combinations

import numpy as np

from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.evaluation.tasks import Benchmark
from tests.support import TOPICS

TOPIC_BY_WORD = {
    word: index for index, topic in enumerate(TOPICS) for slot in topic for word in slot
}
# All word pairs, rated 1 within a topic and 0 across topics.
WORD_PAIRS_TSV = "".join(
    f"{first}\t{second}\t{int(TOPIC_BY_WORD[first] == TOPIC_BY_WORD[second])}\n"
    for first, second in combinations(TOPIC_BY_WORD, 2)
)


def create_unit_vectors(**degrees_by_word):
    """Return a two-dimensional unit vector for each word, from its angle in degrees."""
    return {
        word: (np.cos(np.radians(degrees)), np.sin(np.radians(degrees)))
        for word, degrees in degrees_by_word.items()
    }


def load_gold_set(task, path, **options):
    request = EvaluationRequest.from_options({"task": task, "file": path, **options})
    return Benchmark.from_request(request).gold_set


def format_events_adapt(*events):
    """Return an EventsAdapt file for tuples of subject, past tense, object and trial type."""
    lines = ['"ItemNum","Sentence","Plausibility","Voice","TrialType","SynonymPair","NumSyn"\n']
    for number, (subject, verb, object_, trial_type) in enumerate(events, 1):
        rows = [
            (f"The {subject} {verb} the {object_}.", "Plausible", "active"),
            (f"The {object_} {verb} the {subject}.", "Implausible", "active"),
            (f"The {object_} was {verb} by the {subject}.", "Plausible", "passive"),
            (f"The {subject} was {verb} by the {object_}.", "Implausible", "passive"),
        ]
        lines += [f'"{number}","{'","'.join(row)}","{trial_type}",NA,NA\n' for row in rows]
    return "".join(lines)

"""Keep the words and phrases of a recipe's evaluation sets in the vocabulary."""

from dtsm_dask.config.settings import Settings
from dtsm_dask.evaluation.datasets.items import OPEN_SLOT, join_words, split_words, strip_tags
from dtsm_dask.evaluation.request import EvaluationRequest
from dtsm_dask.evaluation.tasks import Benchmark
from dtsm_dask.language.normaliser import fold_case
from dtsm_dask.vocabulary.word_lists import load_stop_words, read_entries


def add_gold_vocabulary(settings: Settings) -> Settings:
    """Extend ``keep_words`` and ``phrases``, and reduce ``evaluate`` to the contributing sets."""
    requests = {
        (request.task, *request.files): request
        for request in EvaluationRequest.list_from_settings(settings)
        if request.keep
    }
    stop_words = load_stop_words(settings.stop_words, settings.language)
    words = set(read_entries(settings.keep_words, "keep_words"))
    phrases = set(read_entries(settings.phrases, "phrases"))
    for benchmark in map(Benchmark.from_request, requests.values()):
        items = [
            item
            for dataset in (benchmark.gold_set, *benchmark.training_sets)
            for item in dataset.items
        ]
        for text in (text for item in strip_tags(items) for text in item.texts):
            if isinstance(text, str):
                words |= {word for word in text.split() if fold_case(word) not in stop_words}
            else:
                words |= set(text) - {OPEN_SLOT}
                phrases |= {word for word in text if " " in word}
            if benchmark.task.has_multiword_units and len(split_words(text)) > 1:
                phrases.add(join_words(text))
    return settings.replace_values(
        keep_words=words or None,
        phrases=phrases or None,
        evaluate=[{"task": task, "file": file} for task, file, *_ in requests] or None,
    )

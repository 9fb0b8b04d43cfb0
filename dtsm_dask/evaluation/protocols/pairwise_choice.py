"""Choose between a gold text and one distractor, such as its role reversal. A tie counts as half.

An item's ``prediction`` is the score of the gold text minus that of the distractor.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import batched
from statistics import fmean

from dtsm_dask.errors import QueryError, UnknownWordError
from dtsm_dask.evaluation.datasets.items import OPEN_SLOT, Item, Text, join_words
from dtsm_dask.evaluation.datasets.role_converters import VOICES
from dtsm_dask.evaluation.measures import create_mean_measure
from dtsm_dask.evaluation.protocols.base import (
    ACCURACY_MEASURES,
    EvaluationProtocol,
    Prediction,
    Predictor,
    ProtocolInput,
    ProtocolOutput,
    compare_scores,
    predict_items,
)
from dtsm_dask.evaluation.scorers import Scorer
from dtsm_dask.evaluation.sentence_events import SentenceEvent, parse_event


def _create_prediction(gold_score: float, distractor_score: float) -> Prediction:
    return {
        "prediction": gold_score - distractor_score,
        "correct": compare_scores(gold_score, distractor_score),
    }


def _compare_events(scorer: Scorer, events: Sequence[Text]) -> Prediction:
    prediction = _create_prediction(*(scorer.score_thematic_fit(*event) for event in events))
    return prediction | {"events": " / ".join(map(join_words, events))}


def _compare_parses(scorer: Scorer, events: Sequence[SentenceEvent]) -> Prediction:
    """Compare two events by their phrases or, if ``scorer`` rejects one, by their heads."""
    heads, phrases = zip(*events, strict=True)
    if len({event.count(OPEN_SLOT) for event in heads}) > 1:
        raise QueryError("The parser found different numbers of arguments in the two sentences.")
    if phrases != heads:
        with suppress(QueryError, UnknownWordError):
            return _compare_events(scorer, phrases)
    return _compare_events(scorer, heads)


def _predict_event(scorer: Scorer, item: Item) -> Prediction:
    return _create_prediction(*(scorer.score_thematic_fit(*event) for event in item.texts))


def _predict_paraphrase(scorer: Scorer, item: Item) -> Prediction:
    target, *options = item.texts
    return _create_prediction(*(scorer.score_similarity(target, option) for option in options))


def _compare_parses_by_voice(scorer: Scorer, events: Sequence[SentenceEvent]) -> Prediction:
    """Average over one pair of ``events`` per voice, and add each pair's result under its voice."""
    predictions = [_compare_parses(scorer, pair) for pair in batched(events, 2, strict=True)]
    return {
        **{key: fmean(row[key] for row in predictions) for key in ("prediction", "correct")},
        **{voice: row["correct"] for voice, row in zip(VOICES, predictions, strict=True)},
        "events": " / ".join(row["events"] for row in predictions),
    }


def _create_pair_protocol(predict: Predictor) -> EvaluationProtocol:
    return EvaluationProtocol(
        lambda inputs: ProtocolOutput(
            predict_items(inputs.scorer, inputs.items, predict, ["correct"])
        ),
        ACCURACY_MEASURES,
    )


def _create_sentence_protocol(
    compare_parses: Callable[[Scorer, Sequence[SentenceEvent]], Prediction],
    voices: Sequence[str] = (),
) -> EvaluationProtocol:
    def evaluate_sentences(inputs: ProtocolInput) -> ProtocolOutput:
        @cache
        def parse_item(item: Item) -> list[SentenceEvent]:
            return [parse_event(join_words(text), inputs.scorer) for text in item.texts]

        items = predict_items(
            inputs.scorer,
            inputs.items,
            lambda scorer, item: compare_parses(scorer, parse_item(item)),
            ["correct", *voices, "events"],
            get_required_texts=lambda item: [event.heads for event in parse_item(item)],
        )
        return ProtocolOutput(items)

    voice_measures = {f"accuracy-{voice}": create_mean_measure(voice) for voice in voices}
    return EvaluationProtocol(
        evaluate_sentences, {**ACCURACY_MEASURES, **voice_measures}, supported_options=()
    )


EVENTS = _create_pair_protocol(_predict_event)
PARAPHRASES = _create_pair_protocol(_predict_paraphrase)
SENTENCES = _create_sentence_protocol(_compare_parses)
SENTENCES_BY_VOICE = _create_sentence_protocol(_compare_parses_by_voice, VOICES)

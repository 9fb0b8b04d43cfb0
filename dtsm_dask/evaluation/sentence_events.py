"""Reduce an English sentence to the subject, verb and object that ``thematic_fit`` takes."""

from typing import NamedTuple

from dtsm_dask.errors import QueryError
from dtsm_dask.evaluation.datasets.items import OPEN_SLOT
from dtsm_dask.evaluation.scorers import Scorer
from dtsm_dask.language.query_tokeniser import tokenise_word
lazy from dtsm_dask.model.query_tagging import tag_queries

_MODIFIER_RELATIONS = ("amod", "compound", "flat")


class SentenceEvent(NamedTuple):
    """An event as (subject, verb, object), with ``OPEN_SLOT`` for an absent argument.

    ``heads`` has one word per slot. ``phrases`` adds the nouns' modifiers and the verb's particle.
    """

    heads: tuple[str, ...]
    phrases: tuple[str, ...]


def parse_event(sentence: str, scorer: Scorer) -> SentenceEvent:
    """Return the first of the events of ``sentence`` that have the most arguments.

    A head is its lemma, or its form if ``scorer`` knows only that. Raise ``QueryError`` if no verb
    has an argument.
    """
    forms = [form for word in sentence.split() for form in tokenise_word(word, "en")]
    tokens, events = tag_queries([[forms]])[0] if forms else ([], [])
    subject, verb, object_ = max(events, key=_count_arguments, default=(-1, -1, -1))
    if subject < 0 and object_ < 0:
        raise QueryError("The parser found no verb with a subject or an object in a sentence.")

    def get_head(index: int) -> str:
        if index < 0:
            return OPEN_SLOT
        spellings = tokens[index].lemma, forms[index]
        return next(filter(scorer.find_term, spellings), spellings[0])

    def get_noun_phrase(index: int) -> str:
        start = index
        while start > 0 and tokens[start - 1].relation in _MODIFIER_RELATIONS:
            start -= 1
        return " ".join([*forms[start:index], get_head(index)])

    particles = (
        form
        for form, token in zip(forms, tokens, strict=True)
        if (token.head, token.relation) == (verb, "compound:prt")
    )
    verb_phrase = " ".join([get_head(verb), *particles])
    return SentenceEvent(
        heads=(get_head(subject), get_head(verb), get_head(object_)),
        phrases=(get_noun_phrase(subject), verb_phrase, get_noun_phrase(object_)),
    )


def _count_arguments(event: tuple[int, int, int]) -> int:
    subject, _, object_ = event
    return (subject >= 0) + (object_ >= 0)

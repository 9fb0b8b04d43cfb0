"""Convert the parsed records of a gold file to items.

A ``keys`` argument is a space-separated list of the column keys that form one tuple of words.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.datasets.items import OPEN_SLOT, Item, Text
from dtsm_dask.evaluation.datasets.schema import Record, RecordsConverter

type ItemFactory = Callable[[Record], Item]

_EVENT_KEYS = "subject verb object"
# For each contrasted role, the columns in which a congruent and an incongruent event agree.
_FIXED_KEYS_BY_ROLE = frozendict(agent="verb object", patient="subject verb")


def _get_words(record: Record, keys: str) -> tuple[str, ...]:
    return tuple(record[key] for key in keys.split())


def _create_item(record: Record, *texts: Text, relation: str | None = None) -> Item:
    return Item(
        line=record["line"],
        texts=texts,
        gold=record.get("gold", ""),
        group=record.get("group") or record.get("relation") or record["section"],
        relation=relation or record.get("relation") or None,
    )


def create_word_item_factory(*keys_per_text: str, relation: str | None = None) -> ItemFactory:
    """Return a factory of items with one tuple of words per element of ``keys_per_text``."""

    def create_word_item(record: Record) -> Item:
        texts = (_get_words(record, keys) for keys in keys_per_text)
        return _create_item(record, *texts, relation=relation)

    return create_word_item


def create_row_converter(create_item: ItemFactory) -> RecordsConverter:
    """Return a converter for files with one row per item."""
    return lambda records: [create_item(record) for record in records]


def create_word_converter(*keys_per_text: str) -> RecordsConverter:
    """Return a row converter whose items have a tuple of words per element of ``keys_per_text``."""
    return create_row_converter(create_word_item_factory(*keys_per_text))


def create_text_converter(*column_keys: str) -> RecordsConverter:
    """Return a row converter whose items have one running text per element of ``column_keys``."""
    return create_row_converter(
        lambda record: _create_item(record, *(record[key] for key in column_keys))
    )


def create_rater_converter(create_item: ItemFactory) -> RecordsConverter:
    """Return a converter for files with one row per item and rater.

    Rows with equal texts and an equal ``item_key`` become one item with their mean rating.
    """

    def aggregate_ratings(records: list[Record]) -> list[Item]:
        rated_items: dict[object, tuple[Item, list[float]]] = {}
        for record in records:
            item = create_item(record)
            _, ratings = rated_items.setdefault((item.texts, record.get("item_key")), (item, []))
            ratings.append(record["gold"])
        return [
            replace(item, gold=fmean(ratings), ratings=tuple(ratings))
            for item, ratings in rated_items.values()
        ]

    return aggregate_ratings


def create_ml2010_item(record: Record) -> Item:
    # ML2010 lists the object before the verb.
    step = -1 if record["relation"] == "verb-object" else 1
    phrases = (_get_words(record, keys) for keys in ("s1lemma1 s1lemma2", "s2lemma1 s2lemma2"))
    return _create_item(record, *(phrase[::step] for phrase in phrases))


def create_bird_item(record: Record) -> Item:
    """Return two phrases, in the group ``transposed`` if they differ only in word order."""
    group = "transposed" if record["source"].lower().endswith("transposed") else "other"
    return _create_item(record | {"group": group}, record["term1"], record["term2"])


def create_role_item(record: Record) -> Item:
    """Return an event with the noun as the subject for role A0, and otherwise as the object."""
    noun, verb = record["noun"], record["verb"]
    event = (noun, verb, OPEN_SLOT) if record["group"] == "A0" else (OPEN_SLOT, verb, noun)
    return _create_item(record, event)


def create_krenn_item(record: Record) -> Item:
    """Return the phrase of a ``preposition:noun`` cell and a verb."""
    return _create_item(record, f"{record['PP'].replace(':', ' ')} {record['verb']}")


def create_reddy_item(record: Record) -> Item:
    """Return a compound, with its relation inferred from the modifier's part-of-speech suffix."""
    relation = "adjective-noun" if "-j " in record["phrase"] else "noun-noun"
    return _create_item(record, tuple(record["phrase"].split()), relation=relation)


def create_usage_item(record: Record) -> Item:
    """Return a phrase and its context, without the phrase's words, which ``<b>`` tags mark."""
    context = re.sub(r"<b>.*?</b>", " ", record["context"])
    return replace(_create_item(record, record["phrase"]), context=context)


def create_question_item(record: Record) -> Item:
    """Return an item whose texts are the target, the correct answer and the distractors."""
    words = [record["target"], record["answer"], record["distractor"], *record["extra_cells"]]
    return _create_item(record, *((word,) for word in words))


def create_related_pair_item(record: Record) -> Item:
    """Return an item whose texts are a word and the tuple of its accepted answers."""
    answers = tuple(answer for answer in re.split("[/,]", record["answers"]) if answer)
    return _create_item(record, (record["word"],), answers)


def create_priming_item(record: Record) -> Item:
    """Return a lower-cased item of the target, the prime and, if present, the unrelated prime."""
    words = (record.get(key, "").lower() for key in ("target", "prime", "unrelated"))
    group = record.get("group", "").lower()
    return _create_item(record | {"group": group}, *((word,) for word in words if word))


def convert_contrast_records(records: list[Record]) -> list[Item]:
    """Return one item per congruent event and contrasted role.

    Its texts are the congruent event and all incongruent events that differ only in that role.
    """
    incongruent_events: dict[tuple[str, ...], list[Text]] = {}
    for record in records:
        if record["label"] == "no":
            event = _get_words(record, _EVENT_KEYS)
            for role, keys in _FIXED_KEYS_BY_ROLE.items():
                incongruent_events.setdefault((role, *_get_words(record, keys)), []).append(event)
    items = []
    for record in records:
        if record["label"] != "yes":
            continue
        event = _get_words(record, _EVENT_KEYS)
        contrasts = [
            Item(record["line"], (event, *distractors), group=role)
            for role, keys in _FIXED_KEYS_BY_ROLE.items()
            if (distractors := incongruent_events.get((role, *_get_words(record, keys))))
        ]
        if not contrasts:
            raise EvaluationError(
                f"line {record['line']}: there is no incongruent row (`no`) that differs from it "
                "only in the subject or only in the object"
            )
        items += contrasts
    return items


def convert_category_records(records: list[Record]) -> list[Item]:
    # Copies of Almuhareb and Poesio's set end each category with a row that has no word.
    return [_create_item(record, (record["word"],)) for record in records if record["word"]]


def convert_bless_records(records: list[Record]) -> list[Item]:
    """Return the concept-relatum pairs. Raise if the relation is in the ``class`` column."""
    # Without a header, the value ``random`` is the only evidence of the column order.
    misplaced_lines = [record["line"] for record in records if record["class"].startswith("random")]
    if misplaced_lines and not any(record["gold"].startswith("random") for record in records):
        raise EvaluationError(
            f"line {misplaced_lines[0]}: the relation is in column 2, not in column 3"
        )
    return [_create_item(record, (record["concept"],), (record["relatum"],)) for record in records]

"""Convert the records of the sets that test semantic roles: EventsAdapt, SP-10K and RELPRON."""

import re
from itertools import product

from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.datasets.cell_parsers import create_choice_parser
from dtsm_dask.evaluation.datasets.items import OPEN_SLOT, Item
from dtsm_dask.evaluation.datasets.schema import Record

VOICES = ("active", "passive")

_SENTENCE_KEYS = tuple(product(VOICES, ("plausible", "implausible")))
_DEPENDENCY_IN_FILE_NAME = re.compile(r"(?<![a-z])((nsubj|dobj)(_amod)?|amod)(?![a-z])")
_RELPRON_WORD = re.compile(r"(.+)_([NV]):?")
_RELPRON_TAGS = frozendict(SBJ="NNVN", OBJ="NNNV")
_IRREGULAR_THIRD_PERSON = frozendict(be="is", have="has")

parse_dependency = create_choice_parser(
    subject="nsubj agent A0 ARG0",
    object="dobj obj patient A1 ARG1",
    amod="",
    nsubj_amod="",
    dobj_amod="",
)


def convert_events_adapt_records(records: list[Record]) -> list[Item]:
    """Return one item per ``ItemNum``, except the reversible ones, where both orders are plausible.

    Its texts are the plausible and the implausible sentence of each of ``VOICES``. The voices form
    one item because they are not independent samples for the bootstrap.
    """
    records_by_number: dict[str, list[Record]] = {}
    for record in records:
        if record["group"] != "reversible":
            records_by_number.setdefault(record["ItemNum"], []).append(record)
    items = []
    for number, rows in records_by_number.items():
        sentences = {(row["voice"], row["label"]): row["Sentence"] for row in rows}
        if not len(rows) == len(sentences) == len(_SENTENCE_KEYS):
            raise EvaluationError(
                f"line {rows[0]['line']}: ItemNum {number!r} must have one plausible and one "
                "implausible sentence in each voice, but has "
                + ", ".join(f"{row['label']} {row['voice']}" for row in rows)
            )
        texts = tuple(sentences[key] for key in _SENTENCE_KEYS)
        items.append(Item(rows[0]["line"], texts, group=rows[0]["group"]))
    return items


def create_dependency_item(record: Record) -> Item:
    """Return an event with an open slot or, if the dependent is an adjective, the two words."""
    head, dependent = record["head"], record["dependent"]
    relation = record["group"] or _infer_dependency(record)
    events = {"subject": (dependent, head, OPEN_SLOT), "object": (OPEN_SLOT, head, dependent)}
    words = events.get(relation, (head, dependent))
    return Item(record["line"], (words,), record["gold"], group=relation)


def _infer_dependency(record: Record) -> str:
    """Return the relation in the file name, which is the only record of it in SP-10K."""
    if match := _DEPENDENCY_IN_FILE_NAME.search(record["file"].lower()):
        return parse_dependency(match[0])
    raise EvaluationError(
        f"line {record['line']}: relation is missing, and the file name contains neither `nsubj` "
        "nor `dobj`"
    )


def create_relpron_item(record: Record) -> Item:
    """Return a term and its property, from ``SBJ term_N: head_N that verb_V argument_N``.

    In an ``OBJ`` row, the argument precedes the verb.
    """
    cells = [record[key] for key in ("term", "head", "word1", "word2")]
    matches = [match for match in map(_RELPRON_WORD.fullmatch, cells) if match]
    expected_tags = _RELPRON_TAGS[record["role"]]
    if "".join(match[2] for match in matches) != expected_tags:
        raise EvaluationError(
            f"line {record['line']}: the words of an {record['role']} row must end in "
            f"{', '.join(f'_{tag}' for tag in expected_tags)}, but are {', '.join(cells)}"
        )
    term, head, first, second = (match[1] for match in matches)
    # The definite article suits both count and mass nouns, unlike a plural.
    if record["role"] == "SBJ":
        phrase = f"{head} that {_inflect_third_person(first)} the {second}"
    else:
        phrase = f"{head} that the {first} {_inflect_third_person(second)}"
    return Item(record["line"], ((term,), (head, first, second)), surface_text=phrase)


def _inflect_third_person(verb: str) -> str:
    if verb in _IRREGULAR_THIRD_PERSON:
        return _IRREGULAR_THIRD_PERSON[verb]
    if re.search(r"[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if re.search(r"([sxz]|[cs]h|[^aeiou]o)$", verb) else f"{verb}s"

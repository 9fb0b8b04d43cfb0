"""Convert the records of the sets of words in context: WiC, lexical substitution, and usage tables.

The public sets keep their answers in a second file, which ``find_answer_file`` names.
"""

import re
from dataclasses import replace

from dtsm_dask.errors import EvaluationError, QueryError
from dtsm_dask.evaluation.datasets.cell_parsers import create_choice_parser, parse_number
from dtsm_dask.evaluation.datasets.delimited import read_text
from dtsm_dask.evaluation.datasets.items import Item
from dtsm_dask.evaluation.datasets.schema import Record
from dtsm_dask.model.senses.usages import split_usage

_ANSWER_SUFFIXES = frozendict({".data.txt": ".gold.txt", ".preprocessed": ".gold"})
_SUBSTITUTE_LINE = re.compile(r"\S+ (?P<id>\d+) ::(?P<answers>([^;]* \d+ *;?)*)")
_WORD_CLASSES = frozendict(n="noun", v="verb", a="adjective", r="adverb")

parse_sense_label = create_choice_parser(same="T true yes 1", different="F false no 0")


def parse_usage_cell(cell: str) -> str:
    try:
        split_usage(cell)
    except QueryError:
        raise ValueError("a text with one word between <b> and </b>") from None
    return cell


def parse_token_index(cell: str) -> int:
    if not cell.isdecimal():
        raise ValueError("a token index")
    return int(cell)


def parse_index_pair(cell: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)-(\d+)", cell)):
        raise ValueError("two token indices, such as 2-0")
    return int(match[1]), int(match[2])


def parse_weight(cell: str) -> float:
    if (weight := parse_number(cell)) < 0:
        raise ValueError("a number of 0 or more")
    return weight


def find_answer_file(path: str) -> str | None:
    """Return the path of the answers to the items in ``path``, if it has a public set's name."""
    for suffix, answer_suffix in _ANSWER_SUFFIXES.items():
        head, separator, tail = path.rpartition(suffix)
        if separator and "/" not in tail:
            return head + answer_suffix + tail
    return None


def create_usage_pair_item(record: Record) -> Item:
    """Return an item whose texts are the marked words of its two usages."""
    usages = record["first"], record["second"]
    words = tuple((split_usage(usage)[1],) for usage in usages)
    return Item(record["line"], words, record["gold"], group=record["group"], usages=usages)


def convert_wic_records(records: list[Record]) -> list[Item]:
    path, lines = _read_answer_lines(records)
    if len(lines) != len(records):
        raise EvaluationError(f"it has {len(records)} items, but {path} has {len(lines)} labels")
    items = []
    for record, (line_number, line) in zip(records, lines, strict=True):
        try:
            label = parse_sense_label(line)
        except ValueError:
            raise EvaluationError(f"line {line_number} of {path} is not T or F") from None
        usages = tuple(
            _mark_token(record, key, index)
            for key, index in zip(("example1", "example2"), record["indices"], strict=True)
        )
        words = ((record["word"],),)
        items.append(Item(record["line"], words, label, group=record["pos"], usages=usages))
    return items


def convert_substitute_records(records: list[Record]) -> list[Item]:
    """Return one item per usage, with the texts (word,) and (substitute, ...), and weights."""
    records_by_usage: dict[str, list[Record]] = {}
    for record in records:
        records_by_usage.setdefault(record["usage"], []).append(record)
    items = []
    for usage, rows in records_by_usage.items():
        weights = {row["substitute"]: 1.0 if row["weight"] == "" else row["weight"] for row in rows}
        if not any(weights.values()):
            raise EvaluationError(f"line {rows[0]['line']}: all its substitutes have the weight 0")
        items.append(_create_substitution_item(rows[0], split_usage(usage)[1], usage, weights))
    return items


def convert_lexsub_records(records: list[Record]) -> list[Item]:
    """Return the items that have a substitute of one word, without the others, as Melamud does."""
    path, lines = _read_answer_lines(records)
    weights_by_id = {}
    for line_number, line in lines:
        if not (match := _SUBSTITUTE_LINE.fullmatch(line)):
            raise EvaluationError(f"line {line_number} of {path} is not `WORD ID :: WORD COUNT;`")
        answers = (answer.split() for answer in match["answers"].split(";"))
        weights_by_id[int(match["id"])] = {
            words[0]: float(words[1])
            for words in answers
            if len(words) == 2 and "-" not in words[0]
        }
    items = []
    for record in records:
        if weights := weights_by_id.get(record["id"]):
            word, *_, tag = record["target"].split(".")
            usage = _mark_token(record, "sentence", record["index"])
            item = _create_substitution_item(record, word, usage, weights)
            items.append(replace(item, group=_WORD_CLASSES.get(tag, tag)))
    return items


def parse_tagged_target(cell: str) -> str:
    if "." not in cell.strip("."):
        raise ValueError("a word with its tag, such as bright.a")
    return cell


def _create_substitution_item(
    record: Record, word: str, usage: str, weights: dict[str, float]
) -> Item:
    gold = ", ".join(substitute for substitute, weight in weights.items() if weight)
    texts = (word,), tuple(weights)
    return Item(record["line"], texts, gold, tuple(weights.values()), usages=(usage,))


def _mark_token(record: Record, key: str, index: int) -> str:
    tokens = record[key].split()
    if index >= len(tokens):
        raise EvaluationError(
            f"line {record['line']}: the token index is {index}, but {key} has {len(tokens)} tokens"
        )
    tokens[index] = f"<b>{tokens[index]}</b>"
    return " ".join(tokens)


def _read_answer_lines(records: list[Record]) -> tuple[str, list[tuple[int, str]]]:
    """Return the path of the answer file, and the number and text of its non-blank lines."""
    if not records:
        raise EvaluationError("it has no items")
    if (path := find_answer_file(records[0]["path"])) is None:
        names = " or ".join(f"NAME{a} beside NAME{b}" for a, b in _ANSWER_SUFFIXES.items())
        raise EvaluationError(f"its answers are in a second file, so it must be named {names}")
    try:
        lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    except EvaluationError as error:
        raise EvaluationError(f"its answers are missing: {str(error).rstrip('.')}") from None
    return path, [(line_number, line) for line_number, line in lines if line]

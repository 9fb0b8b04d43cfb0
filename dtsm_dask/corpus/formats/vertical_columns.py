"""Inference and extraction of the columns in formats with one token per line."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.formats.base import ParseError
from dtsm_dask.corpus.lemmas import PLACEHOLDER_LEMMAS
from dtsm_dask.utils.arrow import to_bool_array

type ColumnNames = tuple[str, ...]
"""One name per column. A column whose name is not in ``_FIELD_NAMES`` is ignored."""
type _Row = Sequence[str]

_FIELD_NAMES = ("form", "lemma", "lempos", "tag", "pos", "head", "relation")
_POS_TAG = re.compile(r"[A-Z][A-Z0-9$]*([-:;/.+][\w$]+)*|[A-Z][a-z0-9-]{0,11}")
# A label of a chunk or a named entity.
_SPAN_LABEL = re.compile(r"O|[BIESLU]-\S+")
_DECLARATION = re.compile(
    r"(?m)^(?:#\s*global\.columns\s*=|<!--\s*#vrt positional-attributes:)(.*?)(?:-->|$)"
)
_DECLARED_FIELDS = frozendict(
    id="index",
    form="form",
    word="form",
    token="form",
    lemma="lemma",
    baseform="lemma",
    lempos="lempos",
    upos="pos",
    upostag="pos",
    xpos="tag",
    xpostag="tag",
    pos="tag",
    tag="tag",
    head="head",
    dephead="head",
    deprel="relation",
)
_LEMPOS = re.compile(r".+-[a-z]")  # A lemma with a part-of-speech suffix, such as `dog-n`.


def parse_declared_columns(sample: str) -> ColumnNames | None:
    """Return the columns that a CoNLL-U Plus or VRT header in ``sample`` declares, or None."""
    if not (match := _DECLARATION.search(sample)):
        return None
    names: list[str] = []
    for declared_name in match[1].lower().split():
        # In VRT, a final slash marks a column of sets.
        name = _DECLARED_FIELDS.get(declared_name.removesuffix("/"), "_")
        names.append("_" if name in names else name)
    if "form" not in names:
        raise ParseError(f"the header {match[0][:120]!r} names no FORM or word column.")
    return tuple(names)


def resolve_column_names(rows: Sequence[_Row], setting: str | None) -> ColumnNames:
    """Return the columns of ``rows``: those of ``setting`` if it is given, or else inferred."""
    column_count = Counter(map(len, rows)).most_common(1)[0][0]
    if not setting:
        return _infer_column_names([row for row in rows if len(row) == column_count])
    field_names = {"word": "form", "pos": "tag"}
    names = tuple(field_names.get(name, name) for name in setting.split(","))
    if len(names) > column_count:
        raise ParseError(f"`columns` names {len(names)} columns, but the file has {column_count}.")
    return names + ("_",) * (column_count - len(names))


def has_tagged_columns(lines: Sequence[str], separator: str | None) -> bool:
    """Return whether ``separator`` splits most ``lines`` into rows of equal length with a tag.

    None stands for any run of spaces.
    """
    rows = [line.split(separator) for line in lines if "\t" not in line]
    if len(rows) < max(3, 0.8 * len(lines)):
        return False
    widths = sorted(map(len, rows))
    column_count = widths[len(widths) // 2]
    if column_count == 1 or widths.count(column_count) < 0.8 * len(rows):
        return False
    rows = [row for row in rows if len(row) == column_count]
    if column_count > 2 and _has_restarting_index(rows):
        return True
    return any(
        _compute_match_rate(rows, column, re.compile(r"[A-Z][A-Z0-9$-]+").fullmatch) > 0.6
        or _compute_match_rate(rows, column, _SPAN_LABEL.fullmatch) > 0.9
        for column in range(1, column_count)
    )


def _infer_column_names(rows: Sequence[_Row]) -> ColumnNames:
    """Infer the columns from sample ``rows`` of equal length. Raise ``ParseError`` if ambiguous."""
    column_count = len(rows[0])
    numeric_columns = [
        column
        for column in range(column_count)
        if column_count > 3 and _compute_match_rate(rows, column, str.isdigit) > 0.7
    ]
    text_columns = [column for column in range(column_count) if column not in numeric_columns]
    # Lines may be indented with tabs.
    while text_columns and not any(row[text_columns[0]] for row in rows):
        text_columns.pop(0)
    if not text_columns:
        raise _create_ambiguity_error(rows[0])
    form_column, *candidates = text_columns
    names = {form_column: "form"} | _infer_dependency_columns(rows, numeric_columns, candidates)
    candidates = [column for column in candidates if column not in names]
    candidates = [
        column
        for column in candidates
        if _compute_match_rate(rows, column, _SPAN_LABEL.fullmatch) < 0.9
    ]
    # The lemma and often the tag of punctuation equal its form, so only words are informative.
    word_rows = [row for row in rows if any(map(str.isalpha, row[form_column]))] or rows
    names |= _infer_lemma_and_tag_columns(word_rows, form_column, candidates)
    return tuple(names.get(column, "_") for column in range(column_count))


def extract_columns(rows: pa.ListArray, column_names: ColumnNames) -> dict[str, pa.Array]:
    """Return the named columns of ``rows``. Values that a short row lacks are null."""
    offsets = rows.offsets.to_numpy()
    row_lengths = np.diff(offsets)
    columns = {}
    for index, name in enumerate(column_names):
        if name not in _FIELD_NAMES:
            continue
        values = rows.values.take(pa.array(offsets[:-1] + index, mask=row_lengths <= index))
        if name == "lempos":
            name, values = "lemma", pc.replace_substring_regex(values, "-[a-z]$", "")
        elif name == "lemma" and (is_set := to_bool_array(pc.starts_with(values, "|"))).any():
            values = pc.if_else(is_set, pc.ascii_trim(values, "|"), values)  # As in `|dog|`.
        elif name == "head":
            is_int32 = to_bool_array(pc.ascii_is_decimal(values))
            is_int32 &= to_bool_array(pc.less(pc.binary_length(values), 10))
            values = pc.if_else(is_int32, values, None).cast(pa.int32())
        columns[name] = values
    return columns


def _infer_dependency_columns(
    rows: Sequence[_Row], numeric_columns: list[int], candidates: list[int]
) -> dict[int, str]:
    """Map column indices to ``head`` and ``relation``, where these exist.

    The head is the first numeric column after the token index. The relation is the column of
    ``candidates`` that directly follows the head, or else the token index.
    """
    index_columns = [
        column for column in numeric_columns if _is_token_index([row[column] for row in rows])
    ]
    if not index_columns or index_columns[0] == numeric_columns[-1]:
        return {}
    index_column = index_columns[0]
    head_column = numeric_columns[numeric_columns.index(index_column) + 1]
    for relation_column in (head_column + 1, index_column + 1):
        if relation_column in candidates:
            return {head_column: "head", relation_column: "relation"}
    return {head_column: "head"}


def _infer_lemma_and_tag_columns(
    rows: Sequence[_Row], form_column: int, candidates: list[int]
) -> dict[int, str]:
    """Map indices in ``candidates`` to ``lemma`` or ``lempos``, and ``tag``, where these exist."""
    lemma_rates = {
        column: sum(_is_plausible_lemma(row[column], row[form_column]) for row in rows) / len(rows)
        for column in candidates
    }
    lemma_columns = [column for column in candidates if lemma_rates[column] >= 0.5]
    tag_columns = [
        column
        for column in candidates
        if column not in lemma_columns
        and _compute_match_rate(rows, column, _POS_TAG.fullmatch) >= 0.6
    ]
    # If one of two candidates is identified, the other needs weaker evidence.
    if len(candidates) == 2 and len(lemma_columns) + len(tag_columns) == 1:
        (other_column,) = {*candidates} - {*lemma_columns, *tag_columns}
        if lemma_columns:
            tag_columns.append(other_column)
        elif lemma_rates[other_column] >= 0.2:
            lemma_columns.append(other_column)
        elif _compute_match_rate(rows, other_column, lambda value: value in ("_", "-", "")) < 0.8:
            raise _create_ambiguity_error(rows[0])
    if candidates and not lemma_columns and not tag_columns:
        raise _create_ambiguity_error(rows[0])

    names = {tag_columns[0]: "tag"} if tag_columns else {}
    if lemma_columns:
        # A column that repeats the form, ignoring case, is a normalised spelling.
        lemma_column = min(
            lemma_columns,
            key=lambda column: sum(row[column].lower() == row[form_column].lower() for row in rows),
        )
        is_lempos = _compute_match_rate(rows, lemma_column, _LEMPOS.fullmatch) > 0.9
        pairs = [(row[form_column], row[lemma_column].strip("|")) for row in rows]
        if not is_lempos and _is_likely_swapped(pairs):
            raise _create_ambiguity_error(rows[0])
        names[lemma_column] = "lempos" if is_lempos else "lemma"
    return names


def _compute_match_rate(
    rows: Sequence[_Row], column: int, predicate: Callable[[str], object]
) -> float:
    return sum(bool(predicate(row[column])) for row in rows) / len(rows)


def _is_plausible_lemma(value: str, form: str) -> bool:
    return value.lstrip("|")[:2].lower() == form[:2].lower() or value in PLACEHOLDER_LEMMAS


def _is_likely_swapped(pairs: Sequence[tuple[str, str]]) -> bool:
    """Return whether the (form, lemma) ``pairs`` appear to be (lemma, form) pairs.

    A lemma column has fewer distinct values than a form column, and no sentence-initial capitals.
    """
    form_count = len({form.lower() for form, _ in pairs})
    lemma_count = len({lemma.lower() for _, lemma in pairs})
    extra_capital_count = sum(
        lemma[:1].isupper() - form[:1].isupper() for form, lemma in pairs if lemma[:1].isalpha()
    )
    return lemma_count > 1.02 * form_count + 2 or (
        lemma_count >= form_count and extra_capital_count > 0
    )


def _is_token_index(values: Sequence[str]) -> bool:
    """Return whether ``values`` mostly increase by 1, unlike character offsets or IDs."""
    numbers = [int(value) for value in values if value.isdecimal() and len(value) < 10]
    increments = [current - previous for previous, current in pairwise(numbers)]
    return 2 * increments.count(1) >= len(increments)


def _has_restarting_index(rows: Sequence[_Row]) -> bool:
    """Return whether the first column numbers the tokens of several sentences."""
    values = [row[0] for row in rows]
    is_numeric = _compute_match_rate(rows, 0, str.isdecimal) > 0.8
    return is_numeric and values.count("1") > 1 and _is_token_index(values)


def _create_ambiguity_error(row: _Row) -> ParseError:
    line = "\t".join(row)
    return ParseError(
        f"cannot infer the columns of {line[:120]!r}. "
        "Specify them, such as `--columns word,pos,lemma`."
    )

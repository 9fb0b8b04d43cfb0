"""JSON Lines: one document per line, with plain text in one column and attributes in the others."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from dtsm_dask.corpus.formats.base import ParseError, ReadOptions, get_leading_lines
from dtsm_dask.corpus.formats.plain_text import PlainTextReader
from dtsm_dask.corpus.formats.records import RecordReader, TextRecord

# Longer values are usually another representation of the text, such as its HTML.
_MAX_ATTRIBUTE_LENGTH = 1000
_MAX_LISTED_COLUMNS = 20
_OBJECT_START = re.compile(r'\{\s*"[^"]*"\s*:')


@dataclass(frozen=True)
class JsonLinesReader(RecordReader):
    """A reader for one JSON object per line.

    ``text_column`` is None if it was not specified and the sample contained no complete record.
    The column is then inferred for each record.
    """

    text_column: str | None

    @staticmethod
    def detect_format(sample: str) -> bool:
        lines = get_leading_lines(sample)
        # The last line may be truncated by the end of the sample.
        object_count = sum(
            bool(_OBJECT_START.match(line)) and (line.endswith("}") or line is lines[-1])
            for line in lines
        )
        return 2 * object_count >= len(lines) > 0 and lines[0] != "["

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        records = []
        # The sample may end inside a line. `parse_block` reports actual errors.
        with suppress(ParseError):
            for _, record in _parse_records(sample.encode()):
                records.append(record)
        if not records:
            return cls(PlainTextReader(options.language), options.text_column)
        text_column = _infer_text_column(records, options.text_column)
        return cls.from_records(records, text_column, options.language)

    @classmethod
    def from_records(
        cls, records: Sequence[Mapping[str, Any]], text_column: str, language: str
    ) -> Self:
        """Create a reader, inferring the layout of the text from the sample ``records``."""
        texts = [text for record in records if isinstance(text := record.get(text_column), str)]
        return cls(PlainTextReader.from_text("\n\n".join(texts), language), text_column)

    def find_boundary(self, data: bytes, start: int) -> int | None:
        return data.find(b"\n", start) + 1 or None

    def iterate_records(self, data: bytes) -> Iterator[TextRecord]:
        for offset, record in _parse_records(data):
            yield TextRecord(offset, self._pop_text(record, offset), _extract_attributes(record))

    def _pop_text(self, record: dict[str, Any], offset: int) -> bytes:
        """Remove the text from ``record``, and return it as UTF-8 with LF line endings."""
        try:
            column = self.text_column or _infer_text_column([record], None)
            if column not in record:
                raise ParseError(
                    f"the record has no column {column!r}, only {_format_names(list(record))}."
                )
            if not isinstance(text := record.pop(column), str | None):
                raise ParseError(f"expected a string in column {column!r}, found {text!r:.40}.")
        except ParseError as error:
            raise ParseError(str(error), offset) from None
        text = (text or "").replace("\ufeff", "").strip().replace("\r\n", "\n").replace("\r", "\n")
        return text.encode("utf-8", "replace")  # JSON strings can contain lone surrogates.


def choose_text_column(
    names: Sequence[str], candidates: Sequence[str], requested_name: str | None
) -> str:
    """Return the name of the text column among ``names``, or raise ``ParseError``.

    This is ``requested_name`` if specified; otherwise it is ``text``, or else the only element of
    ``candidates``. Without an exact match, case and surrounding whitespace are ignored.
    """
    expected_name = requested_name or "text"
    if expected_name in names:
        return expected_name
    matches: Sequence[str] = [
        name for name in names if name.strip().lower() == expected_name.strip().lower()
    ]
    if not matches and not requested_name:
        matches = candidates
    if len(matches) == 1:
        return matches[0]
    reason = (
        f"the file has no column {requested_name!r}"
        if requested_name
        else "cannot infer the text column"
    )
    raise ParseError(
        f"{reason}. Set `text_column` (--text-column) to one of {_format_names(names)}."
    )


def _infer_text_column(records: Sequence[Mapping[str, Any]], requested_name: str | None) -> str:
    items = [item for record in records for item in record.items()]
    # Lists and objects are candidates too, so that an ID is not chosen as the only string column.
    candidates = {name for name, value in items if isinstance(value, str | list | dict)}
    return choose_text_column(list(dict(items)), list(candidates), requested_name)


def _parse_records(data: bytes) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the byte offset and the JSON object of each non-blank line."""
    offset = 0
    for line in data.split(b"\n"):
        if text := line.decode().lstrip("\ufeff").strip():
            try:
                record = json.loads(text, strict=False)
            except (ValueError, RecursionError) as error:
                reason = str(getattr(error, "msg", error)).removesuffix(" at")
                raise ParseError(f"invalid JSON ({reason}): {text[:40]!r}.", offset) from None
            if not isinstance(record, dict):
                raise ParseError(f"expected a JSON object, found {text[:40]!r}.", offset)
            yield offset, record
        offset += len(line) + 1


def _extract_attributes(record: Mapping[str, Any]) -> dict[str, str]:
    return {
        _replace_surrogates(name): _replace_surrogates(text)
        for name, value in record.items()
        if isinstance(value, str | int | float) and len(text := str(value)) <= _MAX_ATTRIBUTE_LENGTH
    }


def _replace_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def _format_names(names: Sequence[str]) -> str:
    ellipsis = ", ..." if len(names) > _MAX_LISTED_COLUMNS else ""
    return ", ".join(map(repr, names[:_MAX_LISTED_COLUMNS])) + ellipsis

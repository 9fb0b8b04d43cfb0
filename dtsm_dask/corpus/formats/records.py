"""The base class of the formats that contain plain text inside records."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from dtsm_dask.corpus.formats.base import Reader
from dtsm_dask.corpus.formats.plain_text import PlainTextReader
from dtsm_dask.corpus.parsing.parsed_block import ParsedBlock
from dtsm_dask.corpus.token_table import TokenTable


class TextRecord(NamedTuple):
    """The UTF-8 ``text`` of the record at byte ``offset`` of a block, with LF line endings.

    ``attributes`` is None if the record continues the previous document.
    """

    offset: int
    text: bytes
    attributes: Mapping[str, str] | None


@dataclass(frozen=True)
class RecordReader(Reader):
    """A reader that extracts the text of each record and passes it to ``text_reader``."""

    text_reader: PlainTextReader

    @abstractmethod
    def iterate_records(self, data: bytes) -> Iterator[TextRecord]:
        """Yield the records of a block in order, or raise ``ParseError``."""

    def parse_block(self, data: bytes) -> ParsedBlock:
        # The first record guarantees one segment even if all others are empty.
        records = [TextRecord(0, b"", None)]
        records += (record for record in self.iterate_records(data) if record.text)
        texts = [record.text + b"\n" for record in records]
        block = self.text_reader.parse_block(b"".join(texts))
        positions = np.searchsorted(block.segments.offsets, [0, *accumulate(map(len, texts))])
        # Callers locate chunks and errors by offsets into `data`, so each segment is assigned
        # the offset of its record.
        offsets = np.repeat([record.offset for record in records], np.diff(positions))
        # A blank line, which would start a document in plain text, only ends a sentence here.
        paragraph_starts = np.fromiter(block.documents, int)
        return replace(
            block,
            segments=replace(block.segments, offsets=np.append(offsets, len(data))),
            sentence_breaks=np.concatenate([block.sentence_breaks, positions, paragraph_starts]),
            documents={
                position: record.attributes
                for position, record in zip(positions[:-1].tolist(), records, strict=True)
                if record.attributes is not None
            },
        )

    def finalise_table(self, table: TokenTable) -> TokenTable:
        return self.text_reader.finalise_table(table)

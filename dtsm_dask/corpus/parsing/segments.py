"""Dictionary-encoded segments, the intermediate representation of all readers.

Lines, words and XML elements repeat. A reader therefore splits a block into such segments,
dictionary-encodes them, parses only the distinct values, and expands the result by array lookups.
A *position* is an index into the sequence of segments; an *offset* counts bytes.
"""

import codecs
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from dtsm_dask.corpus.parsing.byte_search import find_offsets_after
from dtsm_dask.corpus.parsing.dictionary_encoding import dictionary_encode_segments
from dtsm_dask.utils.arrays import BoolArray, IntArray, allocate_pooled_array
from dtsm_dask.utils.jit import compile_kernel_no_refcount, to_unsigned

_NEWLINE = ord("\n")


@dataclass(frozen=True)
class EncodedSegments:
    """Segment ``i`` starts at byte ``offsets[i]``, and its text is ``distinct[codes[i]]``."""

    offsets: IntArray
    codes: IntArray
    distinct: pa.StringArray

    @classmethod
    def from_offsets(cls, data: bytes, offsets: IntArray) -> Self:
        """Split ``data`` at ``offsets``, which are int32 and end with ``len(data)``."""
        codes, first_positions = dictionary_encode_segments(data, offsets)
        return cls(offsets, codes, _wrap_as_strings(data, offsets).take(first_positions))

    @classmethod
    def from_lines(cls, data: bytes, transcode: Callable[[bytes], bytes] = bytes) -> Self:
        """Split ``data`` after each newline. ``transcode`` converts the distinct lines to UTF-8."""
        lines = cls.from_offsets(data, find_offsets_after(data, _NEWLINE))
        # Concatenated files contain byte-order marks after the first line.
        text = transcode(lines.distinct.buffers()[2].to_pybytes().replace(codecs.BOM_UTF8, b""))
        return replace(lines, distinct=_wrap_as_strings(text, find_offsets_after(text, _NEWLINE)))

    def find_positions(self, mask: BoolArray) -> IntArray:
        """Return the positions of all segments selected by ``mask``, a mask over ``distinct``."""
        if not mask.any():
            return np.empty(0, np.int32)
        positions = allocate_pooled_array((len(self.codes) + 1,), np.int32)
        return positions[: _write_selected_positions(self.codes, mask, positions)].copy()

    def find_first_offset(self, mask: BoolArray) -> int:
        """Return the byte offset of the first segment selected by ``mask``."""
        return int(self.offsets[self.find_positions(mask)[0]])

    def get_texts(self, positions: IntArray) -> list[str]:
        return list(self.distinct.take(self.codes[positions]).to_pylist())


def _wrap_as_strings(data: bytes, offsets: IntArray) -> pa.StringArray:
    """Return a zero-copy view of ``data``, without validating it as UTF-8."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


@compile_kernel_no_refcount
def _write_selected_positions(codes: IntArray, mask: BoolArray, positions: IntArray) -> int:
    """Fill ``positions`` and return the number of valid entries."""
    count = 0
    for position in range(len(codes)):
        positions[to_unsigned(count)] = position
        count += mask[to_unsigned(codes[position])]
    return count

"""Escape text from corpora and gold files, so that a spreadsheet does not run it as a formula."""

import re

from dtsm_dask.utils.formatting import escape_control_characters

# If a spreadsheet's delimiter is the semicolon, a cell also starts after each semicolon.
_FORMULA_START = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@])")


def escape_cell(text: str) -> str:
    """Escape control characters, and insert an apostrophe wherever a formula could start."""
    return _FORMULA_START.sub("'", escape_control_characters(text))


def escape_multiline_cell(text: str) -> str:
    """Like ``escape_cell``, but keep tabs and newlines, for a writer that quotes its cells."""
    parts = _FORMULA_START.sub("'", text).split("\n")
    return "\n".join("\t".join(map(escape_control_characters, p.split("\t"))) for p in parts)

"""Write result tables as Parquet, CSV, TSV or Markdown.

Cells contain untrusted text, so the text formats escape formulas, markup and control characters.
"""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from dtsm_dask.errors import EvaluationError
from dtsm_dask.store.external_files import ExternalFile
from dtsm_dask.utils.formatting import escape_control_characters
from dtsm_dask.utils.spreadsheets import escape_cell

_MARKDOWN_METACHARACTER = re.compile(r"[\\`*_\[\]<>|&~$]")


def _serialise_parquet(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False)


def _serialise_delimited(table: pd.DataFrame, delimiter: str) -> bytes:
    escaped_table = table.astype(object).map(
        lambda cell: escape_cell(cell) if isinstance(cell, str) else cell
    )
    # Excel detects UTF-8 only by the byte order mark.
    return escaped_table.to_csv(sep=delimiter, index=False).encode("utf-8-sig")


def _format_markdown_cell(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return _MARKDOWN_METACHARACTER.sub(
        r"\\\g<0>", escape_control_characters(" ".join(str(cell).split()))
    )


def _serialise_markdown(table: pd.DataFrame) -> bytes:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "".join(f"| {' | '.join(map(_format_markdown_cell, row))} |\n" for row in rows).encode()


_SERIALISERS: Mapping[str, Callable[[pd.DataFrame], bytes]] = frozendict(
    {
        ".parquet": _serialise_parquet,
        ".csv": partial(_serialise_delimited, delimiter=","),
        ".tsv": partial(_serialise_delimited, delimiter="\t"),
        ".md": _serialise_markdown,
    }
)


def check_report_path(path: str, input_paths: Sequence[str]) -> None:
    """Raise ``EvaluationError`` unless a report can be written to ``path``.

    Its suffix must be supported, and it must not equal or be inside any of ``input_paths``.
    """
    if _get_suffix(path) not in _SERIALISERS:
        raise EvaluationError(
            f"The report path {path} must end in one of {', '.join(_SERIALISERS)}."
        )
    if any(map(_resolve_path(path).is_relative_to, map(_resolve_path, input_paths))):
        raise EvaluationError(f"{path} is among the gold files. Choose another report path.")


def write_report(table: pd.DataFrame, path: str, input_paths: Sequence[str] = ()) -> None:
    """Write ``table`` in the format of the suffix of ``path``, never over ``input_paths``."""
    check_report_path(path, input_paths)
    content = _SERIALISERS[_get_suffix(path)](table)
    ExternalFile(path).write_atomically(lambda file: file.write(content))


def _resolve_path(path: str) -> Path:
    return Path(ExternalFile(path).real_path)


def _get_suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()

"""Text labels for the grid points of a sweep."""

from collections.abc import Sequence

import pandas as pd


def describe_point(row: pd.Series, columns: Sequence[str]) -> str:
    """Return the non-null ``columns`` of ``row`` as text, such as "rank = 6, window = 2"."""
    return ", ".join(f"{column} = {row[column]}" for column in columns if pd.notna(row[column]))

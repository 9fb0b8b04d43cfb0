"""Parsers for the cells of a gold file.

For an invalid cell, a parser raises ``ValueError`` with a noun phrase that describes the expected
value. The caller inserts it into a message such as "rating is 'high', not a number".
"""

import math
import re
from collections.abc import Callable

_DECIMAL_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def normalise_name(name: str) -> str:
    """Lower-case a header or label, and remove all characters other than letters and digits."""
    return re.sub(r"[\W_]", "", name.lower())


def parse_text(cell: str) -> str:
    if not cell:
        raise ValueError("a word")
    return cell


def parse_label(cell: str) -> str:
    return parse_text(cell).lower()


def parse_number(cell: str) -> float:
    """Parse a finite number, which may have a decimal comma or a Unicode minus sign."""
    literal = cell.replace(",", ".").replace("−", "-")
    if not _DECIMAL_NUMBER.fullmatch(literal):
        raise ValueError("a number")
    if not math.isfinite(value := float(literal)):
        raise ValueError("a finite number")
    return value


def parse_reddy_statistics(cell: str) -> float:
    """Return ``Cpd_mean`` of Reddy's seven statistics, rescaled from [0, 5] to DiSCo's [0, 100]."""
    if len(statistics := cell.split()) != 7:
        raise ValueError("seven numbers")
    return 20 * parse_number(statistics[4])


def create_choice_parser(**aliases_by_label: str) -> Callable[[str], str]:
    """Return a parser that maps each label and its space-separated aliases to that label.

    Underscores in a keyword become hyphens in the label.
    """
    labels_by_alias = {
        normalise_name(alias): label.replace("_", "-")
        for label, aliases in aliases_by_label.items()
        for alias in [label, *aliases.split()]
    }

    def parse_choice(cell: str) -> str:
        if (alias := normalise_name(cell)) not in labels_by_alias:
            raise ValueError(f"one of {', '.join(dict.fromkeys(labels_by_alias.values()))}")
        return labels_by_alias[alias]

    return parse_choice

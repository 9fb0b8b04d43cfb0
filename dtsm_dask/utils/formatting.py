"""Escape untrusted text, such as corpus words and file names, for display."""

import re

from dtsm_dask.credentials import redact_credentials

# Not `str.isprintable`, which also rejects characters that occur in words: no-break spaces, soft
# hyphens, zero-width joiners and non-joiners, and directional marks.
_CONTROL_CHARACTER = re.compile(
    "["
    r"\x00-\x1f\x7f-\x9f"  # C0 controls, DEL and C1 controls.
    r"\u2028\u2029"  # Line and paragraph separators.
    r"\u202a-\u202e\u2066-\u2069"  # Bidirectional embeddings, overrides and isolates.
    r"\ud800-\udfff"  # Lone surrogates, as in undecodable file names. UTF-8 cannot encode them.
    "]"
)


def sanitise_message(text: str) -> str:
    """Return the message ``text`` without credentials, and with control characters escaped."""
    return escape_control_characters(redact_credentials(text))


def escape_control_characters(text: str) -> str:
    """Replace each control character in ``text`` by its Python escape sequence.

    The result cannot send commands to a terminal, start a new line or override text direction.
    """
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)

"""Lenient parsing of start-tag attributes, which vertical files need not quote or escape."""

import re
from xml.sax.saxutils import unescape

NAMESPACE_PREFIX = r"(?:[\w.-]+:)?"
_ATTRIBUTE = re.compile(r"""(?<![\w.-])([\w.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")


def parse_attributes(tag: str) -> dict[str, str]:
    """Return the attributes of ``tag`` without namespace prefixes: ``xml:id`` becomes ``id``."""
    return {
        name: unescape("".join(value_groups), {"&quot;": '"', "&apos;": "'"})
        for name, *value_groups in _ATTRIBUTE.findall(tag)
    }

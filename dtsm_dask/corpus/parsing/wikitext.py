"""Extract the prose of MediaWiki markup.

This reads mwparserfromhell's tokens, since building its tree of nodes is five times slower.
"""

import html
import re
from collections.abc import Collection
from dataclasses import dataclass, field

lazy from mwparserfromhell.parser import CTokenizer  # type: ignore[attr-defined]
lazy from mwparserfromhell.parser.tokenizer import Tokenizer

_NON_PROSE_TAGS = frozenset(
    {"ref", "references", "table", "gallery", "imagemap", "timeline", "graph", "mapframe"}
    | {"math", "chem", "ce", "score", "hiero", "syntaxhighlight", "source", "pre", "code"}
    | {"templatedata", "inputbox", "categorytree", "includeonly"}
)
_LINE_BREAK_TAGS = ("br", "hr", "li", "dd", "dt", "p", "div", "blockquote")
# Removing these first saves the tokeniser's time. Stopping at the next <ref> keeps this linear.
_COMMENT_OR_REFERENCE = re.compile(
    r"(?s)<(?:!--.*?(?:-->|\Z)|ref\b[^<>]*+(?<!/)>(?:[^<]++|<(?!/?ref\b))*+</ref\s*>)"
)
_MEDIA_FILE = re.compile(r"(?i):.*\.(jpe?g|png|svg|gif|tiff?|og[agv]|webm|webp|pdf|djvu|wav|mid)$")
_LANGUAGE_LINK = re.compile(r"([a-z]{2,3}(-[a-z]+)*|simple):")
# Emphasis, behaviour switches, and the lines of tables and templates that are malformed.
_RESIDUE = re.compile(r"''+|__[^\W_a-z]+__|\n *(?:[|!]|\{[|{]|\}\}).*")
_OPENING_TOKENS = frozendict(
    TemplateOpen="hidden",
    ArgumentOpen="hidden",
    CommentStart="hidden",
    HeadingStart="hidden",
    WikilinkOpen="link",
    ExternalLinkOpen="url",
    HTMLEntityStart="entity",
    TagOpenOpen="tag",
)
_CLOSING_TOKENS = frozenset(
    {"TemplateClose", "ArgumentClose", "CommentEnd", "HeadingEnd", "WikilinkClose"}
    | {"ExternalLinkClose", "HTMLEntityEnd", "TagCloseClose", "TagCloseSelfclose"}
)
_ENTITY_PREFIXES = frozendict(HTMLEntityNumeric="#", HTMLEntityHex="x")


@dataclass(slots=True)
class _Node:
    """An open construct. Each separator token starts a new section of text."""

    kind: str
    sections: list[list[str]] = field(default_factory=lambda: [[]])
    content_index: int | None = None


def extract_prose(wikitext: str, hidden_namespaces: Collection[str]) -> str:
    """Return ``wikitext`` without templates, headings, references, tables, formulas or images.

    ``hidden_namespaces`` are the lower-case prefixes of links that display no text in a sentence.
    """
    tokeniser = (CTokenizer or Tokenizer)()  # None if the C extension is not built.
    # An unbalanced quote for italics would stop the enclosing construct from being parsed.
    tokens = tokeniser.tokenize(_COMMENT_OR_REFERENCE.sub("", wikitext), 0, True)
    stack = [node := _Node("root")]
    for token in tokens:
        name = type(token).__name__
        if name == "Text":
            node.sections[-1].append(token["text"])
        elif name in _OPENING_TOKENS:
            stack.append(node := _Node(_OPENING_TOKENS[name]))
        elif name in _CLOSING_TOKENS:
            text = " " if node.kind == "hidden" else _render_node(node, hidden_namespaces)
            stack.pop()
            node = stack[-1]
            node.sections[-1].append(text)
        elif name in _ENTITY_PREFIXES:
            node.sections[-1].append(_ENTITY_PREFIXES[name])
        elif node.kind != "hidden":
            if name == "TagCloseOpen":
                node.content_index = len(node.sections)
            node.sections.append([])
    return _RESIDUE.sub("", "\n" + "".join(node.sections[0])).strip()


def _render_node(node: _Node, hidden_namespaces: Collection[str]) -> str:
    """Return the text that ``node`` displays."""
    head, *tail = map("".join, node.sections)
    match node.kind:
        case "entity":
            return html.unescape(f"&{head};")
        case "url":
            return "".join(tail)
        case "link":
            if ":" in head and (
                head.partition(":")[0].strip().lower() in hidden_namespaces
                or _MEDIA_FILE.search(head.strip())
                or (not tail and _LANGUAGE_LINK.match(head))
            ):
                return ""
            return "".join(tail) or head.lstrip(":")
    name = head.strip().lower()
    if name in _NON_PROSE_TAGS:
        return ""
    content = "" if node.content_index is None else tail[node.content_index - 1]
    return f"\n{content}\n" if name in _LINE_BREAK_TAGS else content

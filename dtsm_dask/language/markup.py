"""Remove what is not prose from plain text: markup, addresses and placeholders."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple
lazy from html import unescape
lazy from html.entities import html5

from dtsm_dask.language.characters import INVISIBLE_CHARACTERS, LIGATURES, normalise_characters

SENTENCE_SEPARATOR = "\N{PARAGRAPH SEPARATOR}"
"""Replaces a block-level tag. It is whitespace that ends a sentence, but not a document."""

_PLACEHOLDERS, _ESCAPES = "placeholders", "tokeniser escapes"
_INLINE_TAGS = frozenset(
    """a abbr b big cite code em font i mark nowiki s small span strike strong sub sup tt u
    wbr""".split()  # noqa: SIM905
)
_BLOCK_TAG = re.compile("blockquote|br|d[dlt]|div|h[1-6r]|li|[ou]l|p|pre|t[dhr]|table|title")
_PENN_BRACKETS = frozendict(lrb="(", rrb=")", lsb="[", rsb="]", lcb="{", rcb="}")
# Chinese, Japanese and Thai text follows a URL without a space.
_URL_CHARACTER = r"[^\s<>\"“”«»\u0e00-\u0e7f\u3000-\u9fff\uff00-\uffef]"


class _Rule(NamedTuple):
    """A substitution that never lengthens the UTF-8 text. Each match contains a trigger."""

    name: str
    triggers: tuple[str, ...]
    pattern: str
    replacement: str | Callable[[re.Match[str]], str]


def _decode_entity(match: re.Match[str]) -> str:
    name = match["name"] or match["tokenised_name"]
    if not name.startswith("#") and f"{name};" not in html5:
        return match[0]
    text = unescape(f"&{name};")
    if len(text.encode()) > len(match[0]):
        return match[0]
    return " " if text.isspace() else text


def _replace_tag(match: re.Match[str]) -> str:
    name = (match["name"] or "").lower()
    if name in _INLINE_TAGS:
        return ""
    return SENTENCE_SEPARATOR if _BLOCK_TAG.fullmatch(name) else " "


# Entities come first, because WikiExtractor escapes tags. Repetitions are bounded or stop at the
# next trigger, so that the time is linear. `re` searches fastest for a pattern that starts with a
# literal, so lookbehinds come after it.
_RULES = (
    _Rule(
        "character entities",
        ("&",),
        r"&(?:(?:amp;){0,3}(?P<name>[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
        r"| (?P<tokenised_name>amp|apos|gt|lt|nbsp|quot) ;)",
        _decode_entity,
    ),
    _Rule(
        "invisible characters and ligatures",
        (*INVISIBLE_CHARACTERS, *LIGATURES),
        f"[{INVISIBLE_CHARACTERS}{LIGATURES}]",
        lambda match: normalise_characters(match[0]),
    ),
    _Rule(_PLACEHOLDERS, ("<",), r"<(?i:unk|unknown|oov|eos|bos|pad|num|url|user|\|\w+\|)>", " "),
    _Rule(
        _PLACEHOLDERS,
        tuple(f"[{letter}" for letter in "CFIMPSU"),
        r"\[(?:UNK|MASK|CLS|SEP|PAD|(?:Footnote|Illustration|Sidenote) ?\w{0,4})[]:]",
        " ",
    ),
    _Rule(_PLACEHOLDERS, ("formula_",), r"formula_(?<!\wformula_)[0-9]+\b", " "),
    _Rule(_PLACEHOLDERS, ("codice_",), r"codice_(?<!\wcodice_)[0-9]+\b", " "),
    _Rule(_PLACEHOLDERS, ("__",), r"__(?<!\w__)(?:label__\S+|[A-Z]+__)", " "),
    _Rule(
        "HTML tags",
        ("<",),
        r"<(?:!--.{0,2000}?--|(?i:(?P<code>script|style)\b[^<>]*>.{0,2000}?</(?P=code))"
        r"|/?(?P<name>[A-Za-z][A-Za-z0-9:_-]*+)(?:\s++[\w:-]++\s*+=[^<>]*+)?\s*+/?)>",
        _replace_tag,
    ),
    _Rule(_ESCAPES, ("@",), r"[ \xa0]@([-.,])@[ \xa0]", lambda match: match[1]),
    _Rule(_ESCAPES, ("@@",), r"@@(?<=\w@@) ", ""),
    _Rule(_ESCAPES, ("n '",), r"n 't(?<=\wn 't)\b", "n't"),
    _Rule(
        _ESCAPES,
        ("B-", "b-"),
        r"-(?<!\w-)([LR][RSC]B|[lr][rsc]b)-(?!\w)",
        lambda match: _PENN_BRACKETS[match[1].lower()],
    ),
    _Rule(
        "URLs",
        ("://", "www"),
        r"(?:https?://|HTTPS?://|ftp://|www\.(?<![A-Za-z0-9]www\.))"
        rf"{_URL_CHARACTER}+(?<![.,;:!?'’)\]}}])",
        " ",
    ),
    _Rule(
        "e-mail addresses",
        ("@",),
        r"(?a)(?<![\w.+-])(?:mailto:)?[\w.+-]{1,64}+@(?:[\w-]{1,63}+\.){1,8}[A-Za-z]{2,}",
        " ",
    ),
)
MARKUP_TRIGGERS = tuple(dict.fromkeys(trigger for rule in _RULES for trigger in rule.triggers))
"""``remove_markup`` changes only text that contains one of these strings."""


def remove_markup(text: str, counts: Counter[str] | None = None) -> str:
    """Return the line ``text`` without markup. Its UTF-8 encoding is never longer.

    ``counts``, if given, is incremented by the number of changes of each kind.
    """
    for rule in _RULES:
        if any(map(text.__contains__, rule.triggers)):
            text = _apply_rule(rule, text, Counter() if counts is None else counts)
    return text


def _apply_rule(rule: _Rule, text: str, counts: Counter[str]) -> str:
    def replace_match(match: re.Match[str]) -> str:
        new_text = rule.replacement(match) if callable(rule.replacement) else rule.replacement
        if new_text != match[0]:
            counts[rule.name] += 1
        return new_text

    return _compile_pattern(rule.pattern).sub(replace_match, text)


_compile_pattern = cache(re.compile)  # On first use, because most queries need no pattern.

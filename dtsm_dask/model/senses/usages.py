"""Parse a usage: a text in which one word stands between ``<b>`` and ``</b>``."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dtsm_dask.errors import QueryError
from dtsm_dask.language.normaliser import fold_case
from dtsm_dask.model.lexicon import Lexicon, split_phrase
from dtsm_dask.model.parsed_query import QueryToken
from dtsm_dask.model.query_parser import tokenise_words
from dtsm_dask.model.query_terms import TermResolver
from dtsm_dask.model.senses.inventory import CONTEXT_WINDOW
lazy from dtsm_dask.model.query_tagging import tag_queries

_MARK = re.compile(r"(</?b>)", re.IGNORECASE)


class Usage(NamedTuple):
    """An occurrence of a word.

    Attributes
    ----------
    word_id
        The marked word.
    pos
        Its Universal tag, or an empty string if the text is not English.
    context_ids
        The nearest vocabulary words on both sides, other than the marked word, in order.
    context_distances
        For each of them, the number of tokens from the marked word; 1 if it is adjacent.
    adjacent_forms
        The case-folded tokens before and after the marked word, if they are function words or
        punctuation. Otherwise None, or an empty string at an end of the text.
    tokens
        All tokens, as in ``Model.parse_query``.
    """

    word_id: int
    pos: str
    context_ids: list[int]
    context_distances: list[int]
    adjacent_forms: tuple[str | None, str | None]
    tokens: Sequence[QueryToken]


def split_usage(usage: str) -> tuple[str, str, str]:
    """Return the text before, between and after the marks."""
    match _MARK.split(usage) if isinstance(usage, str) else None:
        case [left, "<b>" | "<B>", marked, "</b>" | "</B>", right] if marked.strip():
            return left, marked.strip(), right
    raise QueryError(
        "A usage must have exactly one word between <b> and </b>, as in 'on the river "
        f"<b>bank</b>', but got {usage!r:.200}."
    )


def parse_usage(lexicon: Lexicon, usage: str) -> Usage:
    """Raise ``UnknownWordError`` if the marked word is unknown. Other unknown words are skipped."""
    left, marked, right = split_usage(usage)
    sentences = tokenise_words(lexicon, split_phrase(f"{left} {marked} {right}"))
    forms = [form for sentence in sentences for form in sentence]
    start = sum(map(len, tokenise_words(lexicon, left.split())))
    end = start + sum(map(len, tokenise_words(lexicon, marked.split())))
    tagged = tag_queries([sentences])[0] if lexicon.language == "en" and len(forms) > 1 else None
    resolver = TermResolver(lexicon, forms, tagged)
    # Before `build_query` attaches particles: one that is not marked is not part of the word.
    word_id = resolver.word_ids.get(start) if end == start + 1 else None
    if word_id is None:
        word_id = lexicon.get_id(marked)
    tokens = [*resolver.build_query(use_operators=False).tokens]
    own_terms = {lexicon.words[word_id], tokens[start].term}
    tokens[start:end] = [QueryToken(marked, lexicon.words[word_id], "used")]

    context = [
        (lexicon.get_id(token.term), index - start)
        for index, token in enumerate(tokens)
        if token.term is not None and token.term not in own_terms
    ]
    left_count = sum(offset < 0 for _, offset in context)
    context = context[max(left_count - CONTEXT_WINDOW, 0) : left_count + CONTEXT_WINDOW]
    function_words = ["", *map(_get_function_word, tokens), ""]
    return Usage(
        word_id,
        tagged.tokens[start].pos if tagged else "",
        [context_id for context_id, _ in context],
        [abs(offset) for _, offset in context],
        (function_words[start], function_words[start + 2]),
        tokens,
    )


def _get_function_word(token: QueryToken) -> str | None:
    return fold_case(token.token) if token.status == "stop word" else None

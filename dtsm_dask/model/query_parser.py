"""Parse queries as the corpus was parsed: tokenise them, tag English ones, and find their terms."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from dtsm_dask.errors import NoRepresentationError, QueryError
from dtsm_dask.language.markup import SENTENCE_SEPARATOR, remove_markup
from dtsm_dask.language.query_tokeniser import is_sentence_end, tokenise_word
from dtsm_dask.model.lexicon import Lexicon, Phrase, is_exact_word, split_phrase
from dtsm_dask.model.parsed_query import Event, ParsedQuery, ParseOptions, QueryToken, QueryWord
from dtsm_dask.model.query_terms import TermResolver
lazy from dtsm_dask.model.query_tagging import TaggedQuery, tag_queries

# The events and modifiers of a phrase whose `relation` is given.
_STRUCTURES: frozendict[str, tuple[list[Event], list[tuple[int, int]]]] = frozendict(
    {
        "adjective-noun": ([], [(0, 1)]),
        "noun-noun": ([], [(0, 1)]),
        "subject-verb": ([Event(0, 1, None)], []),
        "verb-object": ([Event(None, 0, 1)], []),
        "subject-verb-object": ([Event(0, 1, 2)], []),
    }
)

type Sentences = list[list[str]]


class _TokenisedPhrase(NamedTuple):
    sentences: Sentences
    is_string: bool
    needs_tags: bool


def parse_queries(
    lexicon: Lexicon, phrases: Sequence[Phrase], options: ParseOptions
) -> list[ParsedQuery]:
    """Parse ``phrases`` in one batch. An error about a phrase's words is stored, not raised."""
    queries: dict[int, ParsedQuery] = {}
    pending: dict[int, _TokenisedPhrase] = {}
    for index, phrase in enumerate(phrases):
        try:
            words = split_phrase(phrase)
        except NoRepresentationError as error:
            queries[index] = ParsedQuery((), (), error=error)
            continue
        if (query := _parse_known_words(lexicon, words, options)) is not None:
            queries[index] = query
        else:
            needs_tags = lexicon.language == "en" and len(words) > 1
            sentences = tokenise_words(lexicon, words)
            pending[index] = _TokenisedPhrase(sentences, isinstance(phrase, str), needs_tags)
    while pending:
        queries |= _parse_tokens(lexicon, pending, options)
        if options.is_usable is None:
            break
        # Parse again without the unusable tokens, so that they do not affect the others' tags.
        reduced_phrases = {
            index: _remove_unusable_tokens(lexicon, phrase, queries[index], options.is_usable)
            for index, phrase in pending.items()
        }
        pending = {index: new for index, new in reduced_phrases.items() if new != pending[index]}
    return [queries[index] for index in range(len(phrases))]


def find_unknown_words(lexicon: Lexicon, phrase: Phrase) -> list[str]:
    """Return the unknown tokens of ``phrase``, or all its tokens if none of them has a term."""
    phrase = phrase if isinstance(phrase, str) else split_phrase(phrase)  # It may be an iterator.
    sentences = tokenise_words(lexicon, split_phrase(phrase))
    resolver = TermResolver(lexicon, [form for sentence in sentences for form in sentence])
    # Most texts have no unknown word, which is found without the tagger.
    if resolver.build_query(use_operators=False).error is None:
        return []
    (query,) = parse_queries(lexicon, [phrase], ParseOptions("all"))
    unknown_words = [token.token for token in query.tokens if token.status == "unknown"]
    if unknown_words or query.words:
        return unknown_words
    return [token.token for token in query.tokens]


def _parse_known_words(
    lexicon: Lexicon, words: Sequence[str], options: ParseOptions
) -> ParsedQuery | None:
    """Parse ``words`` if each is a term and the tagger would add nothing that is needed."""
    relation, word_count = options.relation or "", len(words)
    structure = _STRUCTURES.get(relation) if 1 < word_count == relation.count("-") + 1 else None
    is_free_text = word_count > 1 and structure is None
    if is_free_text and (options.uses_syntax or lexicon.has_context_dependent_terms(words)):
        return None
    text = " ".join(words)
    if not all(map(str.isalpha, words)) and remove_markup(text) != text:
        return None
    tokens, query_words = [], []
    for word in words:
        word_id = lexicon.find_id(word)
        if word_id is None or (options.is_usable and not options.is_usable(word_id)):
            return None
        tokens.append(QueryToken(word, lexicon.words[word_id], "used"))
        query_words.append(QueryWord(word_id))
    if structure is None:
        return ParsedQuery(tokens, query_words)
    return ParsedQuery(tokens, query_words, *structure, is_tagged=True)


def _parse_tokens(
    lexicon: Lexicon, phrases: dict[int, _TokenisedPhrase], options: ParseOptions
) -> dict[int, ParsedQuery]:
    texts = {
        index: phrase.sentences
        for index, phrase in phrases.items()
        if phrase.needs_tags and sum(map(len, phrase.sentences)) > 1
    }
    tagged_queries: dict[int, TaggedQuery] = {}
    if texts:
        tagged_queries = dict(zip(texts, tag_queries([*texts.values()]), strict=True))
    queries = {}
    for index, phrase in phrases.items():
        forms = [form for sentence in phrase.sentences for form in sentence]
        units = options.units if phrase.is_string else "none"
        resolver = TermResolver(lexicon, forms, tagged_queries.get(index), units)
        queries[index] = resolver.build_query(use_operators=options.uses_syntax)
    return queries


def _remove_unusable_tokens(
    lexicon: Lexicon, phrase: _TokenisedPhrase, query: ParsedQuery, is_usable: Callable[[int], bool]
) -> _TokenisedPhrase:
    unusable_terms = {lexicon.words[i] for i in query.word_ids if not is_usable(i)}
    is_kept = (
        token.status != "unknown" and token.term not in unusable_terms for token in query.tokens
    )
    sentences = [[form for form in sentence if next(is_kept)] for sentence in phrase.sentences]
    return phrase._replace(sentences=[sentence for sentence in sentences if sentence])


def tokenise_words(lexicon: Lexicon, words: Sequence[str]) -> Sentences:
    """Return the tokens of each sentence. A vocabulary entry such as "c++" is never split."""
    if (blank_word := next((word for word in words if not word.strip()), None)) is not None:
        raise QueryError(f"Expected a word, but got {blank_word!r}.")

    def is_protected(word: str) -> bool:
        return is_exact_word(word) or (not word.isalpha() and lexicon.is_entry(word))

    sentences: Sentences = [[]]
    for is_group_protected, group in groupby(words, is_protected):
        if is_group_protected:
            sentences[-1] += group
            continue
        # A tag can span several words.
        for index, passage in enumerate(remove_markup(" ".join(group)).split(SENTENCE_SEPARATOR)):
            sentences += [[]] if index else []
            for word in passage.split():
                is_entry = lexicon.is_entry(word)
                sentences[-1] += [word] if is_entry else tokenise_word(word, lexicon.language)
                if is_sentence_end(word, lexicon.language):
                    sentences.append([])
    return [sentence for sentence in sentences if sentence]

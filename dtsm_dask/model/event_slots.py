"""Resolve the phrases in the slots of ``thematic_fit`` and ``fillers``.

An English phrase is tagged inside a carrier sentence, which fixes its grammatical function.
"""

from typing import NamedTuple

from dtsm_dask.errors import NoRepresentationError, QueryError
from dtsm_dask.language.normaliser import PHRASE_JOINER, fold_case
from dtsm_dask.model.lexicon import Lexicon, is_exact_word, split_phrase
from dtsm_dask.model.query_parser import tokenise_words
from dtsm_dask.model.query_terms import TermResolver
lazy from dtsm_dask.model.query_tagging import tag_queries
lazy from dtsm_dask.syntax.lemmas import IRREGULAR_VERBS

_ARGUMENT_CARRIER = ("they", "described")
# Past tenses that are also base forms. On their own, they are read as base forms.
_BASE_FORM_HOMOGRAPHS = frozenset({"bore", "bound", "fell", "found", "ground", "lay", "wound"})


class ResolvedPhrase(NamedTuple):
    """The word ids of a phrase's head and of its modifiers, and the voice of a verb group."""

    head_id: int
    modifier_ids: tuple[int, ...] = ()
    is_passive: bool = False


def resolve_argument(lexicon: Lexicon, text: str) -> ResolvedPhrase:
    """Resolve a noun phrase such as "the police officer". A listed phrase is one word.

    Without a parse, the head is the last word. An unknown word raises ``UnknownWordError``.
    """
    forms = _tokenise_slot(lexicon, text)
    if len(forms) == 1:
        return ResolvedPhrase(lexicon.get_id(forms[0]))
    resolver = TermResolver(lexicon, forms, units="all")
    tokens = resolver.build_query(use_operators=False).require_words().tokens
    head = len(forms)
    if lexicon.language == "en":
        (tagged,) = tag_queries([[[*_ARGUMENT_CARRIER, *forms]]])
        _, _, object = next(iter(tagged.events), (-1, -1, -1))
        if (index := object - len(_ARGUMENT_CARRIER)) >= 0 and tokens[index].status == "used":
            head = index
    # `word_ids` is keyed by the first token of each term.
    head_start = max(start for start in resolver.word_ids if start <= head)
    modifier_ids = (word_id for i, word_id in sorted(resolver.word_ids.items()) if i != head_start)
    return ResolvedPhrase(resolver.word_ids[head_start], tuple(modifier_ids))


def resolve_verb(lexicon: Lexicon, text: str) -> ResolvedPhrase:
    """Resolve a verb group such as "took off" or "was slowly eaten by" to its last verb.

    The head is the phrasal verb if the vocabulary has it. An unknown verb raises
    ``UnknownWordError``.
    """
    forms = _tokenise_slot(lexicon, text)
    if len(forms) > 1 and (unit_id := lexicon.find_id(" ".join(forms))) is not None:
        return ResolvedPhrase(unit_id)
    if lexicon.language == "en" and (len(forms) > 1 or _may_be_inflected(forms[0])):
        return _resolve_english_verb(lexicon, forms)
    content_forms = [form for form in forms if len(forms) > 1 and not lexicon.is_ignored(form)]
    return ResolvedPhrase(lexicon.get_id((content_forms or forms)[-1]))


def _may_be_inflected(form: str) -> bool:
    """Return whether the verb ``form`` could resolve to a homograph, as "bit" and "building" do."""
    word = fold_case(form)
    if is_exact_word(form) or word in _BASE_FORM_HOMOGRAPHS:
        return False
    return word.endswith(("ed", "ing")) or word in IRREGULAR_VERBS


def _resolve_english_verb(lexicon: Lexicon, forms: list[str]) -> ResolvedPhrase:
    words = list(map(fold_case, forms))
    (tagged,) = tag_queries([[["they", *words, "it"]]])
    tokens = tagged.tokens[1:-1]
    verb = max(
        range(len(words)),
        key=lambda i: (tokens[i].pos == "VERB", not lexicon.is_ignored(words[i]), i),
    )
    lemma = tokens[verb].lemma
    if words[verb] not in _BASE_FORM_HOMOGRAPHS:
        lemma = IRREGULAR_VERBS.get(words[verb], lemma)
    phrasal_lemmas = (PHRASE_JOINER.join([lemma, particle]) for particle in words[verb + 1 :])
    word_ids = [
        *(lexicon.find_lemma_id(phrasal_lemma, "VERB") for phrasal_lemma in phrasal_lemmas),
        lexicon.find_tagged_id(words[verb], lemma, "VERB"),
    ]
    head_id = next((word_id for word_id in word_ids if word_id is not None), None)
    if head_id is None:
        raise lexicon.create_unknown_word_error(forms[verb])
    # The carrier's first word is the semantic object of a passive. "eaten by" has no auxiliary.
    is_passive = any(event[1:] == (verb + 1, 0) for event in tagged.events)
    is_passive |= words[-1] == "by" and verb == 0 and words[verb].endswith(("ed", "en"))
    return ResolvedPhrase(head_id, is_passive=is_passive)


def _tokenise_slot(lexicon: Lexicon, text: str) -> list[str]:
    if not isinstance(text, str) or not text.strip():
        error_type = NoRepresentationError if isinstance(text, str) else QueryError
        raise error_type(f"Expected a word, but got {text!r}.")
    words = split_phrase(text)
    if len(words) == 1:
        return words
    return [form for sentence in tokenise_words(lexicon, words) for form in sentence]

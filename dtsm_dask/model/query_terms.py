"""Resolve the tokens of one query to terms, and carry their relations over to the terms."""

from collections.abc import Sequence

from dtsm_dask.errors import NoRepresentationError
from dtsm_dask.language.normaliser import PHRASE_JOINER, fold_case
from dtsm_dask.language.profiles import load_language_profile
from dtsm_dask.model.lexicon import Lexicon, is_exact_word
from dtsm_dask.model.parsed_query import Event, ParsedQuery, QueryToken, QueryWord, UnitMatching
lazy from dtsm_dask.model.query_tagging import TaggedQuery

_NOUN_TAGS = frozenset({"NOUN", "PROPN"})
_CONTENT_TAGS = _NOUN_TAGS | {"VERB", "ADJ"}
_MODIFIER_RELATIONS = frozenset({"amod", "compound", "nmod", "nmod:poss"})
NEGATIONS = frozenset(
    {"not", "n't", "n’t", "never", "cannot", "no", "none", "nobody", "nothing", "neither", "nor"}
    | {"without"}
)


class TermResolver:
    """Builds the ``ParsedQuery`` of ``forms``. Without ``tagged``, only word order is kept.

    Attributes
    ----------
    word_ids
        The id of the term that starts at each token index.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        forms: Sequence[str],
        tagged: TaggedQuery | None = None,
        units: UnitMatching = "none",
    ) -> None:
        self._lexicon, self._forms, self._tagged = lexicon, forms, tagged
        self.word_ids: dict[int, int] = {}
        # For each token of a term, the index of the term's first token.
        self._term_starts: dict[int, int] = {}
        self._markers: dict[int, str] = {}
        self._negated_starts: set[int] = set()
        # The tokens that are used without being vocabulary entries.
        self._operators: dict[int, str] = {}
        if units != "none":
            self._match_units(can_span_query=units == "all")
        for index in range(len(forms)):
            if index not in self._term_starts and (word_id := self._find_id(index)) is not None:
                self._add_term(word_id, [index])

    def build_query(self, *, use_operators: bool) -> ParsedQuery:
        """Return the query. ``use_operators`` keeps negations and markers, which have no vector."""
        if self._tagged:
            self._attach_particles(self._tagged, use_operators)
            if use_operators:
                self._attach_function_nouns(self._tagged)
        if use_operators and self._lexicon.language == "en":
            self._attach_negations()
        starts = sorted(self.word_ids)
        tokens = list(map(self._describe_token, range(len(self._forms))))
        words = [
            QueryWord(self.word_ids[i], self._markers.get(i, ""), i in self._negated_starts)
            for i in starts
        ]
        error = self._find_error(tokens)
        if not self._tagged:
            return ParsedQuery(tokens, words, error=error)
        start_indices = {start: index for index, start in enumerate(starts)}
        indices = {token: start_indices[start] for token, start in self._term_starts.items()}
        events = [
            _create_event(indices, subject, verb, object)
            for subject, verb, object in self._tagged.events
            if verb in indices
        ]
        modifiers, complements = (
            _map_pairs(indices, pairs)
            for pairs in (_list_modifiers(self._tagged), _list_complements(self._tagged))
        )
        has_clause = any(token.relation == "acl:relcl" for token in self._tagged.tokens)
        return ParsedQuery(
            tokens, words, events, modifiers, complements, has_clause, is_tagged=True, error=error
        )

    def _find_error(self, tokens: Sequence[QueryToken]) -> Exception | None:
        for token in tokens:
            if token.status == "unknown" or (len(tokens) == 1 and not self.word_ids):
                return self._lexicon.create_unknown_word_error(token.token)
        if self.word_ids:
            return None
        if not tokens:
            return NoRepresentationError("The phrase is empty.")
        text = " ".join(self._forms)
        return NoRepresentationError(f"{text!r} has only stop words, numbers and punctuation.")

    def _add_term(self, word_id: int, token_indices: Sequence[int]) -> None:
        self.word_ids[token_indices[0]] = word_id
        self._term_starts |= dict.fromkeys(token_indices, token_indices[0])

    def _match_units(self, can_span_query: bool) -> None:
        start = 0
        while start < len(self._forms):
            match = self._lexicon.match_listed_phrase(self._forms, start)
            end = match[1] if match else start + 1
            if match and (can_span_query or end - start < len(self._forms)):
                self._add_term(match[0], range(start, end))
            start = end

    def _find_id(self, index: int) -> int | None:
        form, lexicon = self._forms[index], self._lexicon
        if form[0] in "'’" and not lexicon.is_entry(form):  # The clitic "'s" is not the word "s".
            return None
        if not self._tagged or is_exact_word(form):
            return lexicon.find_id(form)
        token = self._tagged.tokens[index]
        word_id = lexicon.find_tagged_id(form, token.lemma, token.pos)
        # The vocabulary may have the noun "will", which the modal must not match.
        if word_id is None or (token.pos not in _CONTENT_TAGS and lexicon.is_homograph(word_id)):
            return None
        return word_id

    def _attach_particles(self, tagged: TaggedQuery, use_markers: bool) -> None:
        for index, token in enumerate(tagged.tokens):
            # A final preposition has no noun, so it belongs to the verb, as in "look after".
            is_stranded = index == len(self._forms) - 1 and token.pos in ("ADP", "PART", "SCONJ")
            if token.relation == "compound:prt":
                verb = token.head
            elif is_stranded and index == 1 and self._forms[index].isalpha():
                verb = 0
            else:
                continue
            if verb not in self.word_ids or self._term_starts.get(index) == verb:
                continue
            particle = fold_case(self._forms[index])
            lemma = PHRASE_JOINER.join([tagged.tokens[verb].lemma, particle])
            if (unit_id := self._lexicon.find_lemma_id(lemma, "VERB")) is not None:
                if self._term_starts.get(index, index) == index:
                    self.word_ids.pop(index, None)
                    self._add_term(unit_id, [verb, index])
            elif use_markers and index not in self._term_starts:
                self._markers[verb] = self._operators[index] = particle

    def _attach_function_nouns(self, tagged: TaggedQuery) -> None:
        """Mark the neighbour of a noun such as "mine", if the vocabulary has only its homograph."""
        function_words = load_language_profile(self._lexicon.language).function_words
        for index, token in enumerate(tagged.tokens):
            if token.pos in _NOUN_TAGS and index not in self._term_starts:
                noun = fold_case(token.lemma)
                if noun in function_words and (start := self._find_nearest_term(index)) is not None:
                    self._markers[start] = self._operators[index] = noun

    def _attach_negations(self) -> None:
        for index, form in enumerate(self._forms):
            if form.lower() not in NEGATIONS or self._is_inside_unit(index):
                continue
            head = self._tagged.tokens[index].head if self._tagged else -1
            start = self._term_starts.get(head, self._find_nearest_term(index))
            if start is not None:
                self._negated_starts.add(start)
                self._operators[index] = "not"

    def _is_inside_unit(self, index: int) -> bool:
        start = self._term_starts.get(index)
        return start is not None and self._term_starts.get(start + 1) == start

    def _find_nearest_term(self, index: int) -> int | None:
        """Return the start of the first term after ``index``, or else of the last one before it."""
        following = (start for start in self.word_ids if start > index)
        preceding = (start for start in self.word_ids if start < index)
        return min(following, default=max(preceding, default=None))

    def _describe_token(self, index: int) -> QueryToken:
        form = self._forms[index]
        if index in self._term_starts:
            word_id = self.word_ids[self._term_starts[index]]
            return QueryToken(form, self._lexicon.words[word_id], "used")
        if index in self._operators:
            return QueryToken(form, self._operators[index], "used")
        return QueryToken(form, None, "stop word" if self._lexicon.is_ignored(form) else "unknown")


def _list_modifiers(tagged: TaggedQuery) -> list[tuple[int, int]]:
    return [
        (index, token.head)
        for index, token in enumerate(tagged.tokens)
        if token.relation in _MODIFIER_RELATIONS
    ]


def _list_complements(tagged: TaggedQuery) -> list[tuple[int, int]]:
    """Pair subjects with the nouns, other than direct objects, that their predicates take."""
    tokens = tagged.tokens
    subjects = {token.head: i for i, token in enumerate(tokens) if token.relation == "nsubj"}
    subjects |= {verb: subject for subject, verb, _ in tagged.events}
    pairs = []
    for index, token in enumerate(tokens):
        if token.head not in subjects:
            continue
        if token.relation in ("iobj", "obl"):
            pairs.append((subjects[token.head], index))
        elif token.relation == "cop" and tokens[token.head].pos in _NOUN_TAGS:
            pairs.append((subjects[token.head], token.head))
    return pairs


def _map_pairs(indices: dict[int, int], pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Map pairs of tokens to pairs of distinct word indices."""
    return [
        (indices[first], indices[second])
        for first, second in pairs
        if first in indices and second in indices and indices[first] != indices[second]
    ]


def _create_event(indices: dict[int, int], subject: int, verb: int, object: int) -> Event:
    """Map an event's tokens to word indices. An argument inside the verb's unit is absent."""
    subject_index, object_index = (
        None if indices.get(token) == indices[verb] else indices.get(token)
        for token in (subject, object)
    )
    return Event(subject_index, indices[verb], object_index)

"""Decide the role of a noun phrase from the chunks around it."""

from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import records as r
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.records import Chunk, Clause, Token, add_arc


def attach_noun_phrase(
    tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause
) -> None:
    """Attach the noun phrase ``chunks[index]``, or record it in ``clause`` as a subject."""
    chunk, before = chunks[index], chunks[index - 1]
    noun = first_conjunct = chunk.head
    if noun == clause.verb:  # The predicate of a copula.
        if before.kind == r.PREPOSITION:
            add_arc(tokens, before.head, noun, r.CASE)
    elif chunk.features & f.NOMINATIVE and before.kind != r.CONJUNCTION:
        _start_subject(tokens, chunks, index, clause)
    elif before.kind == r.PREPOSITION:
        _attach_prepositional_phrase(tokens, chunks, index, clause)
    elif before.kind & r.VERB_GROUP:
        _attach_complement(tokens, chunks, index, clause)
    elif before.kind & (r.CONJUNCTION | r.COMMA):
        if _is_conjunct(tokens, chunks, index, clause):
            first_conjunct = clause.first_conjunct
            add_arc(tokens, noun, first_conjunct, r.CONJ)
            if before.kind == r.CONJUNCTION:
                add_arc(tokens, before.head, noun, r.CC)
        elif _is_apposition(tokens, chunks, index, clause):
            add_arc(tokens, noun, clause.noun, r.APPOS)
        else:
            clause.subject = noun
            if chunks[index + 1].kind == r.FINITE_GROUP and not clause.marker:
                clause.outer_subject = 0
    elif before.kind == r.NOUN_PHRASE:
        _attach_adjacent_noun(tokens, chunks, index, clause)
    elif not clause.subject and (
        before.kind != r.ADJECTIVE_PHRASE or _precedes_verb(chunks, index)
    ):
        clause.subject = noun
    clause.noun, clause.first_conjunct = noun, first_conjunct


def is_time(chunk: Chunk) -> bool:
    """Return whether ``chunk`` is a date or a duration."""
    return chunk.features & (f.TIME | f.YEAR) != 0


def is_object_next(chunks: list[Chunk], index: int) -> bool:
    """Return whether a noun phrase follows ``chunks[index]`` and can be its object."""
    after = chunks[index + 1]
    return after.kind == r.NOUN_PHRASE and not after.features & f.NOMINATIVE


def _precedes_verb(chunks: list[Chunk], index: int) -> bool:
    """Return whether a finite verb follows ``chunks[index]`` and its prepositional phrases."""
    index += 1
    while chunks[index].kind == r.PREPOSITION and chunks[index + 1].kind == r.NOUN_PHRASE:
        if chunks[index].features & f.TEMPORAL_PREPOSITION:
            return False
        index += 2
    return chunks[index].kind == r.FINITE_GROUP


def _start_subject(tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause) -> None:
    """Start a clause whose subject is ``chunks[index]``, and which has no subordinator."""
    before = chunks[index - 1]
    if before.kind == r.PREPOSITION:
        clause.marker = before.head
    elif before.kind == r.NOUN_PHRASE and tokens[before.head].tag & t.COMMON_NOUN:
        is_fronted = not clause.subject and not clause.verb
        if not is_fronted and not before.features & (f.TIME | f.CLAUSAL_NOUN):
            clause.antecedent = before.head
    if clause.antecedent or before.kind == r.PREPOSITION:
        clause.outer_subject = clause.subject or clause.outer_subject
    elif not clause.marker:
        clause.outer_subject = 0
    clause.subject = chunks[index].head


def _attach_prepositional_phrase(
    tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause
) -> None:
    chunk, preposition = chunks[index], chunks[index - 1]
    noun = chunk.head
    is_expecting_verb = clause.subject != 0 or clause.outer_subject != 0
    can_start_clause = preposition.features & f.TEMPORAL_PREPOSITION and not is_expecting_verb
    if can_start_clause and _precedes_verb(chunks, index):
        _start_subject(tokens, chunks, index, clause)
        return
    add_arc(tokens, preposition.head, noun, r.CASE)
    follows_noun = chunks[index - 2].kind == r.NOUN_PHRASE
    is_agent = preposition.features & f.BY and not is_time(chunk)
    if is_agent and clause.passive_verb and not clause.subject and tokens[noun].tag != t.CD:
        add_arc(tokens, noun, clause.passive_verb, r.OBL_AGENT)
        clause.passive_verb = 0
    elif follows_noun and (preposition.features & f.OF or clause.subject or not clause.verb):
        add_arc(tokens, noun, clause.noun, r.NMOD)
    elif clause.verb and not clause.marker:
        is_nominal = tokens[clause.verb].tag & t.NOMINAL
        add_arc(tokens, noun, clause.verb, r.NMOD if is_nominal else r.OBL)
    else:
        clause.fronted_noun = noun


def _attach_complement(
    tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause
) -> None:
    """Attach the noun phrase that directly follows a verb group."""
    chunk, verb, after = chunks[index], chunks[index - 1], chunks[index + 1]
    noun = chunk.head
    starts_clause = _precedes_verb(chunks, index) and not chunk.features & f.ACCUSATIVE
    if verb.features & f.REPORTING:
        starts_clause = starts_clause and (not clause.outer_subject or after.kind == r.FINITE_GROUP)
    else:
        starts_clause = starts_clause and not clause.outer_subject and verb.kind == r.FINITE_GROUP
        starts_clause = starts_clause and after.kind == r.FINITE_GROUP
    if starts_clause or tokens[noun].tag == t.EX:
        clause.subject = noun
    elif verb.features & (f.BE | f.CLITIC_S):
        add_arc(tokens, noun, verb.head, r.NSUBJ)
    elif is_time(chunk) and not verb.features & (f.HAVE | f.TAKE):
        add_arc(tokens, noun, verb.head, r.OBL_UNMARKED)
    elif verb.is_passive or verb.features & f.LINKING:
        if not verb.features & f.DITRANSITIVE:
            add_arc(tokens, noun, verb.head, r.XCOMP)
    elif not _can_be_object(tokens, chunks, index):
        return
    elif verb.features & f.DITRANSITIVE and _has_second_object(chunks, index):
        add_arc(tokens, noun, verb.head, r.IOBJ)
        add_arc(tokens, after.head, verb.head, r.OBJ)
    else:
        add_arc(tokens, noun, verb.head, r.OBJ)


def _can_be_object(tokens: list[Token], chunks: list[Chunk], index: int) -> bool:
    chunk, verb = chunks[index], chunks[index - 1]
    if verb.features & f.INTRANSITIVE or tokens[verb.head].tag == t.MD:
        return False
    is_range = tokens[chunk.head].tag == t.CD and chunks[index + 1].kind == r.BARRIER
    return not is_range and not chunk.features & f.ARTICLE


def _has_second_object(chunks: list[Chunk], index: int) -> bool:
    return (
        is_object_next(chunks, index)
        and not is_time(chunks[index + 1])
        and chunks[index + 2].kind != r.FINITE_GROUP
    )


def _attach_adjacent_noun(
    tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause
) -> None:
    """Attach a noun phrase that directly follows another."""
    chunk, before = chunks[index], chunks[index - 1]
    if chunk.features & f.ACCUSATIVE or tokens[chunk.head].head:
        return
    if is_time(chunk):
        if not clause.subject:
            add_arc(tokens, chunk.head, clause.verb, r.OBL_UNMARKED)
    elif (not clause.subject and not clause.verb) or (clause.subject and is_time(before)):
        clause.subject = chunk.head
    elif _precedes_verb(chunks, index):
        has_determiner = tokens[chunk.start].tag & (t.DETERMINER | t.PRP)
        if has_determiner or not (clause.subject or clause.outer_subject):
            _start_subject(tokens, chunks, index, clause)


def _is_conjunct(tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause) -> bool:
    """Return whether the noun phrase after a comma or a conjunction continues a coordination."""
    previous = index - 2
    has_serial_comma = chunks[index - 1].kind == r.CONJUNCTION and chunks[previous].kind == r.COMMA
    if has_serial_comma:
        previous -= 1
    if chunks[previous].kind != r.NOUN_PHRASE:
        return False
    if has_serial_comma and clause.first_conjunct == clause.noun:
        return False
    last = index
    if chunks[index - 1].kind == r.COMMA:
        while chunks[last + 1].kind == r.COMMA and chunks[last + 2].kind == r.NOUN_PHRASE:
            last += 2
        last += 2 if chunks[last + 1].kind == r.COMMA else 1
        if chunks[last].kind != r.CONJUNCTION or chunks[last + 1].kind != r.NOUN_PHRASE:
            return False
        if not clause.subject and not clause.verb:  # The list follows a fronted phrase.
            return False
        last += 1
    if clause.subject or not clause.verb:
        return True
    if chunks[last].features & f.NOMINATIVE:
        return False
    return clause.outer_subject != 0 or not _precedes_verb(chunks, last)


def _is_apposition(tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause) -> bool:
    if chunks[index - 1].kind != r.COMMA or chunks[index - 2].kind != r.NOUN_PHRASE:
        return False
    if _precedes_verb(chunks, index) or tokens[chunks[index].head].tag & (t.PRP | t.EX):
        return False
    if clause.subject:
        return not tokens[clause.subject].features & (f.TIME | f.YEAR)
    # In "born in Paris, France, moved" and "in Paris, France, the", a comma closes the phrase.
    is_name = tokens[chunks[index].head].tag & tokens[clause.noun].tag == t.NNP
    is_closed = chunks[index + 1].kind & (r.COMMA | r.BARRIER) != 0
    return is_closed and (is_name or clause.outer_subject != 0 or is_time(chunks[index]))

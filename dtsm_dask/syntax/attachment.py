"""Attach the heads of chunks to each other, in one pass from left to right."""

from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import records as r
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.noun_attachment import attach_noun_phrase, is_object_next, is_time
from dtsm_dask.syntax.records import PADDING, Chunk, Clause, Token, add_arc

_AFTER_STRANDED_PREPOSITION = r.FINITE_GROUP | r.COMMA | r.BARRIER | r.BOUNDARY


def attach_chunks(tokens: list[Token], chunks: list[Chunk], end: int, clause: Clause) -> int:
    """Attach ``chunks[PADDING:end]``, and return the index of the root token, or 0."""
    _reset_clause(clause)
    clause.root = 0
    for index in range(PADDING, end):
        chunk = chunks[index]
        if chunk.kind == r.NOUN_PHRASE:
            attach_noun_phrase(tokens, chunks, index, clause)
        elif chunk.kind & r.VERB_GROUP:
            _attach_verb_group(tokens, chunks, index, clause)
        elif chunk.kind & (r.RELATIVE | r.SUBORDINATOR):
            _open_clause(tokens, chunks, index, clause)
        elif chunk.kind == r.ADJECTIVE_PHRASE:
            if chunks[index - 1].kind & r.VERB_GROUP:
                add_arc(tokens, chunk.head, clause.verb, r.XCOMP)
        elif chunk.kind == r.BARRIER and tokens[chunk.head].tag & t.CLAUSE_END:
            _reset_clause(clause)
    root = clause.root or chunks[PADDING].head
    while tokens[root].head:
        root = tokens[root].head
    return root


def _reset_clause(clause: Clause) -> None:
    clause.subject = clause.outer_subject = clause.verb = clause.finite_verb = 0
    clause.passive_verb = clause.noun = clause.first_conjunct = clause.antecedent = 0
    clause.marker = clause.fronted_noun = clause.fronted_verb = 0


def _open_clause(tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause) -> None:
    """Start the clause that a relative pronoun or a subordinator introduces."""
    chunk = chunks[index]
    before = index - 1
    if chunks[before].kind == r.PREPOSITION:
        add_arc(tokens, chunks[before].head, chunk.head, r.CASE)
        before -= 1
    if chunks[before].kind == r.COMMA:
        before -= 1
    is_relative = chunk.kind == r.RELATIVE and not chunk.features & f.WHAT
    clause.antecedent = clause.noun if is_relative and chunks[before].kind == r.NOUN_PHRASE else 0
    clause.marker = chunk.head
    clause.outer_subject = clause.subject or clause.outer_subject
    clause.subject = 0


def _attach_verb_group(
    tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause
) -> None:
    chunk, before = chunks[index], chunks[index - 1]
    verb = _promote_predicate(tokens, chunks, index)
    if before.kind == r.CONJUNCTION:
        add_arc(tokens, before.head, verb, r.CC)
    # A bare infinitive after a subject is a present tense with the wrong tag.
    is_bare = chunk.kind == r.INFINITIVE and tokens[chunk.start].tag != t.TO
    if is_bare and before.kind & (r.NOUN_PHRASE | r.RELATIVE) and (clause.subject or clause.marker):
        chunk.kind = r.FINITE_GROUP
    if chunk.kind == r.FINITE_GROUP:
        _attach_finite_verb(tokens, chunks, index, clause, verb)
        clause.finite_verb = verb
    else:
        _attach_non_finite_verb(tokens, chunks, index, clause, verb)
    clause.verb = verb
    clause.passive_verb = verb if chunk.is_passive else 0
    clause.noun = clause.marker = clause.antecedent = 0


def _promote_predicate(tokens: list[Token], chunks: list[Chunk], index: int) -> int:
    """Return the head of the clause: the predicate after a copula, or else the main verb."""
    chunk, after = chunks[index], chunks[index + 1]
    verb = chunk.head
    if not chunk.features & (f.BE | f.CLITIC_S) or tokens[chunks[index - 1].head].tag == t.EX:
        return verb
    if after.kind == r.PREPOSITION:
        after = chunks[index + 2]
    if not after.kind & (r.NOUN_PHRASE | r.ADJECTIVE_PHRASE):
        return verb
    for dependent in range(max(chunk.start - PADDING, PADDING), after.start):
        if tokens[dependent].head == verb:
            tokens[dependent].head = after.head
    add_arc(tokens, verb, after.head, r.COP)
    return after.head


def _attach_finite_verb(
    tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause, verb: int
) -> None:
    chunk, before = chunks[index], chunks[index - 1]
    subject_relation = r.NSUBJ_PASS if chunk.is_passive else r.NSUBJ
    marker, subject = clause.marker, clause.subject
    is_relative = tokens[marker].tag & t.RELATIVE != 0 or before.kind == r.RELATIVE
    if before.kind == r.CONJUNCTION and clause.finite_verb:
        _attach_conjunct(tokens, verb, clause.finite_verb)
        clause.subject = 0
        return
    if chunk.features & f.REPORTING and before.kind == r.COMMA and is_object_next(chunks, index):
        add_arc(tokens, chunks[index + 1].head, verb, r.NSUBJ)  # As in ", said the judge".
        return
    if subject:
        add_arc(tokens, subject, verb, r.EXPL if tokens[subject].tag == t.EX else subject_relation)
    elif is_relative:
        add_arc(tokens, marker, verb, subject_relation)
    elif clause.outer_subject:
        add_arc(tokens, clause.outer_subject, verb, subject_relation)
        clause.outer_subject = marker = 0
    elif before.kind == r.COMMA and clause.finite_verb:
        _attach_conjunct(tokens, verb, clause.finite_verb)
    clause.subject = 0

    if is_relative and subject:
        is_object = tokens[marker - 1].head != marker and _has_object_gap(chunks, index)
        add_arc(tokens, marker, verb, r.OBJ if is_object else r.OBL)
    elif subject and not marker and not _has_object_gap(chunks, index):
        clause.antecedent = 0
    if clause.antecedent:
        antecedent = clause.antecedent
        if not subject:
            antecedent = _find_agreeing_noun(tokens, antecedent, tokens[chunk.start].tag)
        add_arc(tokens, verb, antecedent, r.ACL_RELCL)
    elif marker:
        if not is_relative:
            add_arc(tokens, marker, verb, r.ADVMOD if tokens[marker].tag == t.WRB else r.MARK)
        is_complement = is_relative or tokens[marker].features & f.THAT != 0
        add_arc(tokens, verb, clause.verb, r.CCOMP if is_complement else r.ADVCL)
        if not clause.verb:
            clause.fronted_verb = verb
    else:
        add_arc(tokens, clause.fronted_noun, verb, r.OBL)
        add_arc(tokens, clause.fronted_verb, verb, r.ADVCL)
        clause.fronted_noun = clause.fronted_verb = 0
        if tokens[clause.verb].features & f.REPORTING and clause.root:
            add_arc(tokens, verb, clause.verb, r.CCOMP)
        clause.root = clause.root or verb


def _find_agreeing_noun(tokens: list[Token], noun: int, verb_tag: int) -> int:
    """Return ``noun``, or the noun that it modifies if only that agrees with ``verb_tag``."""
    expected_tags = t.NNS if verb_tag == t.VBP else t.NN | t.NNP if verb_tag == t.VBZ else 0
    token = tokens[noun]
    is_modifier = token.relation == r.NMOD and not token.tag & expected_tags
    return token.head if is_modifier and tokens[token.head].tag & expected_tags else noun


def _has_object_gap(chunks: list[Chunk], index: int) -> bool:
    """Return whether the verb group at ``index`` could take an object, but none follows."""
    chunk, after = chunks[index], chunks[index + 1]
    if chunk.is_passive or chunk.features & (f.BE | f.INTRANSITIVE | f.LINKING):
        return False
    if after.kind & (r.INFINITIVE | r.SUBORDINATOR):
        return False
    if after.kind == r.PREPOSITION and chunks[index + 2].kind & _AFTER_STRANDED_PREPOSITION:
        return False
    return not is_object_next(chunks, index) or is_time(after)


def _attach_conjunct(tokens: list[Token], verb: int, previous_verb: int) -> None:
    is_conjunct = tokens[previous_verb].relation == r.CONJ
    add_arc(tokens, verb, tokens[previous_verb].head if is_conjunct else previous_verb, r.CONJ)


def _is_doubtful_passive(chunks: list[Chunk], index: int) -> bool:
    """Return whether a bare participle is as likely a past tense or an adjective."""
    chunk = chunks[index]
    has_object = chunks[index + 1].kind == r.NOUN_PHRASE and not is_time(chunks[index + 1])
    return bool(chunk.features & f.INTRANSITIVE or (has_object and not chunk.features & f.NAMING))


def _is_controlled(tokens: list[Token], chunks: list[Chunk], index: int) -> bool:
    """Return whether the subject of ``chunks[index]`` is an argument of the previous predicate."""
    before = chunks[index - 1]
    if before.kind & r.VERB_GROUP:
        if before.is_passive:  # Unlike "was forced to", "was built to" expresses a purpose.
            return before.features & (f.OBJECT_CONTROL | f.REPORTING) != 0
        return not before.features & f.BE
    if before.kind == r.ADJECTIVE_PHRASE:
        return before.features & f.SUBJECT_CONTROL != 0
    is_bare = tokens[chunks[index].start].tag != t.TO
    return (
        tokens[before.head].relation == r.OBJ
        and chunks[index].kind == r.INFINITIVE
        and chunks[index - 2].features & (f.CAUSATIVE if is_bare else f.OBJECT_CONTROL) != 0
    )


def _attach_non_finite_verb(
    tokens: list[Token], chunks: list[Chunk], index: int, clause: Clause, verb: int
) -> None:
    chunk, before = chunks[index], chunks[index - 1]
    is_participle = chunk.kind == r.PARTICIPLE
    if chunk.is_passive and chunk.start == chunk.head and before.kind == r.CONJUNCTION:
        # The conjunct shares the auxiliary, as in "has written and directed".
        chunk.is_passive = tokens[clause.verb].tag != t.VBN or clause.passive_verb != 0
    if before.kind == r.CONJUNCTION and clause.verb:
        _attach_conjunct(tokens, verb, clause.verb)
    elif chunk.is_passive and chunk.start == chunk.head and _is_doubtful_passive(chunks, index):
        pass
    elif _is_controlled(tokens, chunks, index):
        add_arc(tokens, verb, clause.verb, r.XCOMP)
    elif before.kind == r.NOUN_PHRASE and (is_participle or clause.subject):
        add_arc(tokens, verb, clause.noun, r.ACL)
    elif before.kind == r.COMMA and chunk.is_passive and chunks[index - 2].kind == r.NOUN_PHRASE:
        add_arc(tokens, verb, clause.subject or clause.noun, r.ACL)
    else:
        if before.kind & (r.PREPOSITION | r.SUBORDINATOR):
            add_arc(tokens, before.head, verb, r.MARK)
        add_arc(tokens, verb, clause.verb, r.ADVCL)
        if not clause.verb and not clause.subject:
            clause.fronted_verb = verb
    clause.outer_subject = clause.subject or clause.outer_subject
    clause.subject = 0

"""The tagger's rules for words that can be verbs: verb or noun, and which verb form.

``previous`` is the index of the last token that is not an adverb. ``needs_verb`` is true if a
subject still lacks its finite verb.
"""

from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.records import Token

_MODIFIER = t.PRP_POSSESSIVE | t.WP_POSSESSIVE | t.POS | t.ADJECTIVE
OBJECT_START = t.DT | t.PRP_POSSESSIVE | t.PRP | t.CURRENCY


def tag_open_class(
    tokens: list[Token], index: int, previous: int, needs_verb: bool, last_verb_tag: int
) -> int:
    """Return the tag of ``tokens[index]``, which has at least one verb reading."""
    token, before = tokens[index], tokens[previous]
    features = token.features
    if features & f.CAN_BE_VBG:
        return _tag_gerund(tokens, index, previous)
    if features & f.LEFT and before.tag & (t.PRP_POSSESSIVE | t.DT) and is_determiner(before):
        return t.JJ if tokens[index + 1].tag & (t.NOUN | t.ADJECTIVE) else t.NN
    follows_auxiliary = before.tag & t.VERB and before.features & (
        f.BE | f.HAVE | f.GET | f.CLITIC_S
    )
    if features & f.CAN_BE_VBN and follows_auxiliary:
        return t.JJ if token.tag == t.JJ and not before.features & f.HAVE else t.VBN
    if features & f.CAN_BE_BASE and _is_bare_infinitive(tokens, index, previous):
        return t.VB
    if features & f.CAN_BE_VBD and not (features & f.CAN_BE_BASE and is_determiner(before)):
        return _tag_past(tokens, index, previous, needs_verb, last_verb_tag)
    if not features & (f.CAN_BE_BASE | f.CAN_BE_VBZ):
        return token.tag
    is_vbz = features & f.CAN_BE_VBZ
    if _is_present_tense(tokens, index, previous, needs_verb, last_verb_tag):
        if is_vbz:
            return t.VBZ
        is_bare = before.tag & t.CLAUSE_END or before.features & f.ACCUSATIVE
        return (
            t.VB if is_bare or (before.tag & (t.CC | t.COMMA) and last_verb_tag == t.VB) else t.VBP
        )
    if token.tag & t.VERB and features & f.CAN_BE_NOUN:
        return t.NNS if is_vbz else t.NN
    return token.tag


def starts_clause(token: Token) -> bool:
    """Return whether ``token`` is a subordinator or punctuation that separates clauses."""
    return bool(
        token.tag & (t.CLAUSE_END | t.WRB)
        or token.features & f.SUBORDINATOR
        or (token.features & f.THAT and token.tag == t.IN)
    )


def is_determiner(token: Token) -> bool:
    """Return whether ``token`` must be followed by a noun: "this" and "all" need not."""
    return bool(token.tag & _MODIFIER or token.features & f.ARTICLE)


def has_verb_ahead(tokens: list[Token], index: int) -> bool:
    """Return whether a later token in the clause of ``index`` is probably its finite verb."""
    while True:
        index += 1
        token, before = tokens[index], tokens[index - 1]
        if starts_clause(token) or token.tag & t.RELATIVE or token.features & f.NOMINATIVE:
            return False
        if token.tag & t.FINITE and not before.tag & (t.DETERMINER | t.PREPOSITION | t.ADJECTIVE):
            return before.tag != t.CC and tokens[index - 2].tag != t.CC
        if token.tag == t.COMMA and tokens[index + 1].tag & (t.CC | t.PRP):
            return False
        is_past = token.tag == t.VBN and token.features & f.CAN_BE_VBD and before.tag & t.NOUN
        if is_past and tokens[index + 1].tag & OBJECT_START:
            return True


def _is_bare_infinitive(tokens: list[Token], index: int, previous: int) -> bool:
    token, before, after = tokens[index], tokens[previous], tokens[index + 1]
    if before.tag == t.MD:
        return True
    if before.features & f.DO:
        return bool(previous < index - 1 or token.tag & t.VERB)
    if before.tag == t.TO:
        if token.tag & t.VERB or after.tag & OBJECT_START or after.features & f.THAT:
            return True
        if tokens[previous - 1].features & (f.OBJECT_CONTROL | f.SUBJECT_CONTROL | f.ASPECTUAL):
            return not token.features & f.RARE_VERB
        if token.tag == t.JJ or after.features & f.OF:
            return False
        return bool(after.tag & (t.NOUN | t.ADJECTIVE) or after.features & f.PARTICLE)
    has_causative = tokens[previous - 1].features & f.CAUSATIVE or before.features & f.CAUSATIVE
    return bool(has_causative and token.tag & (t.VB | t.VBP) and before.tag & (t.PRP | t.VERB))


def _tag_gerund(tokens: list[Token], index: int, previous: int) -> int:
    token, before, after = tokens[index], tokens[previous], tokens[index + 1]
    if is_determiner(before) and not after.tag & OBJECT_START:
        return t.NN if token.features & f.CAN_BE_NOUN else token.tag
    if after.tag & OBJECT_START or (before.features & f.BE and token.tag != t.JJ):
        return t.VBG
    is_noun = after.features & f.OF or (before.tag == t.NN and after.tag & t.FINITE)
    return t.NN if is_noun and token.features & f.CAN_BE_NOUN else token.tag


def _tag_past(
    tokens: list[Token], index: int, previous: int, needs_verb: bool, last_verb_tag: int
) -> int:
    token, before, after = tokens[index], tokens[previous], tokens[index + 1]
    features = token.features
    is_subject = before.tag & (t.RELATIVE | t.EX) or before.tag == t.PRP
    if is_subject and not before.features & f.ACCUSATIVE:
        return t.VBD
    is_modifier = before.tag & (t.PREPOSITION | t.VERB) or is_determiner(before)
    if not features & f.CAN_BE_VBN:
        is_main_verb = before.tag == t.VBD and needs_verb
        return t.NN if is_modifier and features & f.CAN_BE_NOUN and not is_main_verb else t.VBD
    has_object = after.tag & OBJECT_START or after.features & f.THAT
    if not token.tag & t.VERB and not (before.tag & t.NOUN and has_object):
        return token.tag
    if features & f.HAVE:
        return t.VBD
    if before.tag == t.JJ and has_object and needs_verb:  # "The Japanese occupied the camps".
        return t.VBD
    if before.tag == t.VBD and needs_verb:  # The main verb after a relative clause.
        return t.VBD
    if is_modifier or before.tag == t.BOUNDARY or after.features & f.BY:
        return t.VBN
    if before.tag == t.CC:
        is_past = has_object or (last_verb_tag == t.VBD and token.tag == t.VBD)
        is_past = is_past or (last_verb_tag == t.VBD and not after.tag & t.COMMON_NOUN)
        return t.VBD if is_past and not tokens[previous - 1].tag & (t.JJ | t.VBN) else t.VBN
    if features & f.NAMING and after.tag & (t.NOUN | t.JJ) and not needs_verb:
        return t.VBN
    if features & f.INTRANSITIVE or (needs_verb and not has_verb_ahead(tokens, index)):
        return t.VBD
    has_bare_object = after.tag & t.NOUN_PHRASE_START and not features & f.NAMING
    if has_bare_object and before.tag & (t.NNP | t.NNS):
        return t.VBD
    if token.tag == t.VBD:
        is_finite = has_object or (needs_verb and not after.tag & (t.IN | t.RB | t.TO))
        return t.VBD if is_finite or (before.tag == t.COMMA and after.tag != t.IN) else t.VBN
    return t.VBD if has_object and before.tag != t.COMMA and needs_verb else t.VBN


def _is_present_tense(
    tokens: list[Token], index: int, previous: int, needs_verb: bool, last_verb_tag: int
) -> bool:
    """Return whether a base form or an -s form is a finite verb or an imperative."""
    token, before, after = tokens[index], tokens[previous], tokens[index + 1]
    is_mostly_verb = token.tag & t.VERB != 0
    is_vbz = token.features & f.CAN_BE_VBZ != 0
    has_object = after.tag & OBJECT_START != 0 and not after.features & f.NOMINATIVE
    if before.tag == t.PRP:
        is_object = before.features & f.ACCUSATIVE or tokens[previous - 1].tag & (t.VERB | t.IN)
        return is_mostly_verb or before.features & f.NOMINATIVE != 0 or not is_object
    if token.features & f.LIKE:
        return bool(before.tag == t.NNS and needs_verb and not has_verb_ahead(tokens, index))
    if before.tag & t.RELATIVE:
        return is_mostly_verb or not (after.tag & (t.FINITE | t.VB) or token.tag == t.JJ)
    if is_determiner(before) or before.tag & (t.PREPOSITION | t.VERB):
        if before.features & f.TEMPORAL_PREPOSITION and token.tag == t.VB:  # "As well as".
            return True
        return is_mostly_verb and has_object and not before.features & f.ARTICLE
    if before.tag & (t.CC | t.COMMA):
        is_parallel = last_verb_tag == t.VBZ if is_vbz else last_verb_tag & (t.VB | t.VBP) != 0
        if is_mostly_verb:
            return is_parallel or not after.features & f.OF
        return has_object and (is_parallel or before.tag == t.CC)
    if not before.tag & (t.NOUN | t.CD | t.DT):
        return (is_mostly_verb and not after.tag & t.FINITE) or (has_object and not is_vbz)
    if after.tag & t.FINITE and after.features & f.AUXILIARY:
        return is_mostly_verb and not needs_verb
    agrees = before.tag != t.NNS if is_vbz else before.tag == t.NNS
    if is_mostly_verb:
        if agrees or has_object:
            return True
        return needs_verb and not has_verb_ahead(tokens, index)
    if token.tag == t.JJ or after.features & f.OF:
        return agrees and has_object and needs_verb
    if has_object:
        return agrees and (needs_verb or not has_verb_ahead(tokens, index))
    if not (agrees and needs_verb) or before.tag == t.CD:
        return False
    if is_vbz and token.features & f.RARE_VERB and not after.tag & t.NOUN_PHRASE_START:
        return False
    if after.tag & (t.VBN | t.VBD | t.RELATIVE):
        return False
    if tokens[previous - 1].features & f.SINGULAR or previous < index - 1:
        return True
    is_final = after.tag & (t.CLAUSE_END | t.COMMA | t.CC) != 0
    return not (is_final and is_vbz) and not has_verb_ahead(tokens, index)

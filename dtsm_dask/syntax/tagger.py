"""Correct each token's most likely tag by its context, in one pass from left to right.

In each rule, ``previous`` is the index of the last token that is not an adverb. Tokens before
``index`` have their final tags, and later ones still have their most likely tags.
"""

from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.records import PADDING, Token
from dtsm_dask.syntax.verb_tagger import (
    OBJECT_START,
    has_verb_ahead,
    is_determiner,
    starts_clause,
    tag_open_class,
)

_FUNCTION_WORDS = f.THAT | f.CLITIC_S | f.HER | f.THERE | f.MINE | f.MODAL_NOUN
_PARTICLES = f.PARTICLE | f.PREPOSITIONAL_PARTICLE
_SUBJECT_START = t.DETERMINER | t.NNP


def tag_tokens(tokens: list[Token], end: int) -> None:
    """Set the final ``tag`` of each of ``tokens[PADDING:end]``."""
    _tag_names(tokens, end)
    previous = PADDING - 1
    last_verb_tag = 0
    has_verb = False  # Whether the current clause has a finite verb.
    has_outer_subject = False  # Whether a relative clause has interrupted a clause without one.
    is_question = False  # Whether an auxiliary has preceded its subject.
    for index in range(PADDING, end):
        token = tokens[index]
        features = token.features
        if features & f.HAS_FINAL_TAG or not features:
            pass
        elif features & _FUNCTION_WORDS:
            token.tag = _tag_function_word(tokens, index, previous)
        elif features & _PARTICLES:
            if _is_particle(tokens, index, last_verb_tag):
                token.tag = t.RP
        elif features & f.AUXILIARY and token.tag & (t.VB | t.VBP):
            is_bare = tokens[previous].tag & (t.MD | t.TO) or is_question
            token.tag = t.VB if is_bare or (token.features & f.BE and token.tag == t.VB) else t.VBP
        elif token.tag == t.JJ and features & f.CAN_BE_NOUN and _is_phrase_head(tokens, index):
            token.tag = t.NN
        elif features & f.CAN_BE_VERB and token.tag != t.NNP:
            if is_question and features & f.CAN_BE_BASE and tokens[previous].tag & t.NOMINAL:
                token.tag = t.VB
            elif has_outer_subject and not has_verb and _ends_relative_clause(tokens, index):
                token.tag = t.VBD
            else:
                needs_verb = not has_verb or has_outer_subject
                token.tag = tag_open_class(tokens, index, previous, needs_verb, last_verb_tag)
        tag = token.tag
        if tag & (t.NOUN | t.ADJECTIVE | t.CD):
            pass
        elif tag & t.VERB:
            is_inverted = tokens[previous].tag & (t.BOUNDARY | t.WP | t.WRB) != 0
            is_question = is_inverted and (tag == t.MD or features & f.DO != 0)
            last_verb_tag = tag
            if tag & t.FINITE:
                has_outer_subject = has_outer_subject and not has_verb
                has_verb = True
                if features & f.REPORTING and tokens[index + 1].tag & t.NOUN_PHRASE_START:
                    has_verb = tokens[previous].tag == t.COMMA
        elif tag & t.RELATIVE:
            has_outer_subject = not has_verb and previous >= PADDING
            has_verb = False
        elif tag == t.DT and not has_verb and tokens[index - 1].tag & t.COMMON_NOUN:
            has_outer_subject = tokens[PADDING].tag != t.IN  # As in "the cat the dog chased".
        elif starts_clause(token) or (tag == t.CC and tokens[previous].tag == t.COMMA):
            has_verb = has_outer_subject = False
        elif tag == t.COMMA and tokens[index + 1].tag & _SUBJECT_START and _is_fronted(tokens):
            has_verb = False
        if tag != t.RB:
            previous = index


def _tag_names(tokens: list[Token], end: int) -> None:
    """Tag capitalised words as proper nouns, unless only their position explains the capital."""
    for index in range(end - 1, PADDING - 1, -1):
        token = tokens[index]
        if token.features & f.CAN_BE_NAME:
            is_first = tokens[index - 1].tag & t.CLAUSE_END
            is_first_name = tokens[index + 1].tag == t.NNP and token.tag & (t.NN | t.JJ | t.MD)
            if not is_first or is_first_name:
                token.tag = t.NNP
                token.features &= f.TIME


def _is_fronted(tokens: list[Token]) -> bool:
    """Return whether the sentence starts with a subordinate clause."""
    first = tokens[PADDING]
    return bool(first.tag == t.WRB or first.features & (f.SUBORDINATOR | f.TEMPORAL_PREPOSITION))


def _is_phrase_head(tokens: list[Token], index: int) -> bool:
    """Return whether the adjective at ``index`` has a determiner but no noun to modify."""
    after = tokens[index + 1]
    is_verb = after.tag == t.VBN and tokens[index + 2].tag & (OBJECT_START | t.IN)
    is_final = after.tag & (t.FINITE | t.PREPOSITION | t.PERIOD | t.BOUNDARY | t.RELATIVE | t.POS)
    return is_determiner(tokens[index - 1]) and bool(is_verb or is_final)


def _ends_relative_clause(tokens: list[Token], index: int) -> bool:
    """Return whether ``index`` is between a noun and a verb, as in "that the dog chased ran"."""
    token, after = tokens[index], tokens[index + 1]
    is_past = token.features & f.CAN_BE_VBD and token.tag & t.VERB
    is_verb_next = after.tag & t.FINITE or (after.tag == t.VBN and after.features & f.CAN_BE_VBD)
    return bool(is_past and tokens[index - 1].tag & t.NOUN and is_verb_next)


def _tag_function_word(tokens: list[Token], index: int, previous: int) -> int:
    token, before, after = tokens[index], tokens[previous], tokens[index + 1]
    if token.features & f.THAT:
        if before.tag & (t.NOUN | t.CD) or (before.tag & (t.DT | t.COMMA) and after.tag & t.FINITE):
            return t.IN if before.features & f.CLAUSAL_NOUN and after.tag & OBJECT_START else t.WDT
        if before.tag & (t.PREPOSITION | t.BOUNDARY) or after.tag & (t.CLAUSE_END | t.FINITE):
            return t.DT
        has_noun = after.tag == t.NN and not has_verb_ahead(tokens, index)
        return t.DT if has_noun and not before.features & f.REPORTING else t.IN
    if token.features & f.CLITIC_S:
        if before.features & f.CAUSATIVE and before.tag & t.VERB:
            return t.PRP
        is_verb = before.tag & (t.PRP | t.EX | t.DT | t.RELATIVE | t.WRB) or after.tag == t.DT
        return t.VBZ if is_verb or after.features & f.NEGATION else t.POS
    if token.features & f.HER:
        return t.PRP_POSSESSIVE if after.tag & (t.NOUN | t.ADJECTIVE | t.CD | t.VB) else t.PRP
    if token.features & f.THERE:
        return t.EX if after.tag & t.FINITE or after.features & f.CLITIC_S else t.RB
    if token.features & f.MINE:
        if before.tag & (t.TO | t.MD):
            return t.VB
        is_pronoun = before.features & (f.BE | f.OF) and not after.tag & t.NOUN
        return t.PRP if is_pronoun else token.tag
    is_noun = is_determiner(before) and not after.tag & (t.VB | t.RB)
    return t.NN if is_noun or before.tag == t.IN or after.features & f.OF else token.tag


def _is_particle(tokens: list[Token], index: int, last_verb_tag: int) -> bool:
    token, before, after = tokens[index], tokens[index - 1], tokens[index + 1]
    follows_verb = before.tag & t.VERB and not before.features & f.AUXILIARY
    if token.features & f.PARTICLE:
        if after.features & f.OF or is_determiner(before):
            return False
        if follows_verb:
            return True
        is_final = after.tag & (t.CLAUSE_END | t.COMMA | t.CC | t.IN)
        return bool(last_verb_tag and before.tag & (t.PRP | t.COMMON_NOUN) and is_final)
    if not follows_verb:
        return False
    if before.features & f.TAKE and before.tag != t.VBN and after.tag != t.CD:
        return True
    return bool(after.tag & (t.CLAUSE_END | t.COMMA | t.PREPOSITION))

"""Group tagged tokens into chunks, and attach the tokens of each chunk to its head."""

from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import records as r
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.records import PADDING, Chunk, Token, add_arc

_PARTICIPLE = t.VBN | t.VBG
_PREMODIFIER = t.ADJECTIVE | _PARTICIPLE
_BE = f.BE | f.CLITIC_S


def find_chunks(tokens: list[Token], end: int, chunks: list[Chunk]) -> int:
    """Write the chunks of ``tokens[PADDING:end]`` from ``chunks[PADDING]``; return their end."""
    count, index, last_verb = PADDING, PADDING, 0
    while index < end:
        token, chunk = tokens[index], chunks[count]
        tag, next_index = token.tag, index + 1
        chunk.start = chunk.head = index
        chunk.is_passive = 0
        if tag & (t.RB | t.RP | t.UH):
            _attach_adverb(tokens, index, last_verb)
            index += 1
            continue
        if token.features & f.THAT and tag != t.DT:
            is_relative = _is_relative_pronoun(tokens, index, chunks, count)
            chunk.kind = r.RELATIVE if is_relative else r.SUBORDINATOR
        elif tag & t.NOUN_PHRASE_START or (tag & _PARTICIPLE and _is_attributive(tokens, index)):
            next_index = _read_noun_phrase(tokens, index, chunk)
        elif tag & t.VERB or (tag == t.TO and tokens[_skip_adverbs(tokens, index + 1)].tag == t.VB):
            next_index = _read_verb_group(tokens, index, chunk)
            last_verb = chunk.head
        else:
            chunk.kind = _classify_function_word(token)
        chunk.features = tokens[chunk.head].features
        if chunk.kind & (r.INFINITIVE | r.PARTICIPLE) and _is_inversion(tokens, chunks, count):
            count -= 2
            _merge_inversion(tokens, chunks, count)
            count += 1
        count += 1
        index = next_index
    for index in range(count, count + PADDING):
        chunks[index].kind = r.BOUNDARY
        chunks[index].head = chunks[index].features = 0
    return count


def _is_relative_pronoun(tokens: list[Token], index: int, chunks: list[Chunk], count: int) -> bool:
    """Classify the "that" at ``index`` by its context, because CLAWS has one tag for both uses."""
    before = chunks[count - 1]
    if before.kind != r.NOUN_PHRASE or tokens[before.head].tag == t.PRP:
        return tokens[index].tag == t.WDT
    if tokens[_skip_adverbs(tokens, index + 1)].tag & t.FINITE:
        return True
    if before.features & (f.CLAUSAL_NOUN | f.TIME) or tokens[before.head].tag == t.NNP:
        return False
    return not chunks[count - 2].features & f.OBJECT_CONTROL


def _classify_function_word(token: Token) -> int:
    if token.features & f.SUBORDINATOR or token.tag == t.WRB:
        return r.SUBORDINATOR
    if token.tag & t.PREPOSITION:
        return r.PREPOSITION
    if token.tag & t.RELATIVE:
        return r.RELATIVE
    if token.tag == t.EX:
        return r.NOUN_PHRASE
    return r.CONJUNCTION if token.tag == t.CC else r.COMMA if token.tag == t.COMMA else r.BARRIER


def _skip_adverbs(tokens: list[Token], index: int) -> int:
    while tokens[index].tag == t.RB:
        index += 1
    return index


def _attach_adverb(tokens: list[Token], index: int, last_verb: int) -> None:
    """Attach an adverb or a particle that is not inside a chunk."""
    if tokens[index].tag == t.RP:
        add_arc(tokens, index, last_verb, r.COMPOUND_PRT)
    elif tokens[index].tag == t.RB:
        following = _skip_adverbs(tokens, index)
        if tokens[index].features & f.NEGATION and tokens[index + 1].features & f.ONLY:
            add_arc(tokens, index, index + 1, r.ADVMOD)
        elif tokens[following].tag & (t.ADJECTIVE | t.VERB):
            add_arc(tokens, index, following, r.ADVMOD)
        elif tokens[index - 1].tag & t.VERB or not tokens[index].features & f.NEGATION:
            add_arc(tokens, index, last_verb, r.ADVMOD)


def _is_attributive(tokens: list[Token], index: int) -> bool:
    """Return whether the participle at ``index`` starts a noun phrase, as in "of frozen food"."""
    before = tokens[index - 1]
    if not tokens[index + 1].tag & (t.COMMON_NOUN | t.JJ):
        return False
    if tokens[index].tag == t.VBG:
        return before.tag & t.VERB != 0 and not before.features & (f.ASPECTUAL | f.INTRANSITIVE)
    return before.tag & (t.PREPOSITION | t.VERB | t.BOUNDARY) != 0


def _find_phrase_end(tokens: list[Token], start: int) -> int:
    """Return the exclusive end of the determiners, modifiers and nouns that begin at ``start``."""
    if tokens[start].tag == t.PRP:
        return start + 1
    index = start + 1
    while True:
        tag, before, after = tokens[index].tag, tokens[index - 1], tokens[index + 1].tag
        if before.tag & t.NOUN:
            if before.features & f.TIME and tag & (t.NNP | t.ADJECTIVE):
                return index
            if tag & t.COMMON_NOUN:
                is_inside = before.tag != t.NNS or not tokens[index].features & f.TIME
            elif tag & t.ADJECTIVE:
                is_inside = before.tag == t.NNP and after & t.NOUN != 0
            else:
                is_inside = tag & (t.NNP | t.HYPH) != 0 or (tag == t.CD and before.tag == t.NNP)
        elif before.tag == t.HYPH:
            is_inside = not tag & (t.CLAUSE_END | t.COMMA)
        elif before.features & f.YEAR and tokens[start - 1].tag == t.IN and index == start + 1:
            return index
        elif tag & (t.NOUN | t.ADJECTIVE | t.CD | t.CURRENCY | t.HYPH):
            is_inside = True
        elif tag & _PARTICIPLE:
            is_inside = after & (t.NOUN | t.ADJECTIVE) != 0 or before.features & f.ARTICLE != 0
        elif tag == t.RB:
            is_inside = after & _PREMODIFIER != 0 and before.tag & (t.DETERMINER | t.RB) != 0
            is_inside |= after & t.NOUN != 0 and before.features & f.ARTICLE != 0
        elif tag & (t.CC | t.COMMA):
            is_inside = before.tag & after & (t.ADJECTIVE | t.CD) != 0 and (
                tag == t.COMMA or before.tag != t.CD
            )
        else:
            is_inside = tag & t.DETERMINER != 0 and before.tag == t.DT and index == start + 1
        if not is_inside:
            return index
        index += 1


def _read_noun_phrase(tokens: list[Token], start: int, chunk: Chunk) -> int:
    """Read a noun phrase with its possessors, or an adjective phrase. Return its end."""
    possessor = 0
    while True:
        end = _find_phrase_end(tokens, start)
        head = end - 1
        while head > start and not tokens[head].tag & t.NOUN:
            head -= 1
        if not tokens[head].tag & t.NOUN:
            head = end - 1
            if tokens[start].tag & t.ADJECTIVE and tokens[head].tag & t.ADJECTIVE:
                head = start
        for index in range(start, end):
            if index != head:
                _attach_modifier(tokens, index, head)
        add_arc(tokens, possessor, head, r.NMOD_POSS)
        if tokens[end].tag != t.POS:
            break
        add_arc(tokens, end, head, r.CASE)
        end += 1
        if not tokens[end].tag & (t.NOUN | t.CD | _PREMODIFIER):
            break
        possessor, start = head, end
    is_adjective = tokens[head].tag & t.ADJECTIVE and not tokens[start].tag & t.DETERMINER
    is_adjective = is_adjective and not tokens[end].features & f.OF
    chunk.kind = r.ADJECTIVE_PHRASE if is_adjective else r.NOUN_PHRASE
    chunk.head = head
    return end


def _attach_modifier(tokens: list[Token], index: int, head: int) -> None:
    token = tokens[index]
    tag = token.tag
    if tag & (t.DT | t.NOUN):  # The most frequent arcs. `head` has no head yet, so none is a cycle.
        token.head, token.relation = head, r.DET if tag == t.DT else r.COMPOUND
    elif tag & _PREMODIFIER:
        add_arc(tokens, index, head, r.AMOD if index < head else r.CONJ)
    elif tag & t.DETERMINER:
        add_arc(tokens, index, head, r.NMOD_POSS)
    elif tag == t.CD:
        add_arc(tokens, index, head, r.NUMMOD)
    elif tag & (t.RB | t.CC):
        add_arc(tokens, index, index + 1, r.ADVMOD if tag == t.RB else r.CC)


def _takes_verb(auxiliary: Token, verb: Token) -> bool:
    if auxiliary.tag & (t.MD | t.TO) or auxiliary.features & f.DO:
        return verb.tag & (t.VB | t.VBP) != 0
    if auxiliary.features & _BE:
        is_participle = verb.tag & (t.VBN | t.VBD) != 0 and not verb.features & f.BE
        return is_participle or verb.tag == t.VBG
    return auxiliary.features & (f.HAVE | f.GET) != 0 and verb.tag == t.VBN


def _read_verb_group(tokens: list[Token], start: int, chunk: Chunk) -> int:
    """Read the auxiliaries, the adverbs between them and the main verb. Return the end."""
    head, auxiliary = start, 0
    while True:
        following = _skip_adverbs(tokens, head + 1)
        is_perfect = tokens[head].features & f.CLITIC_S and tokens[following].features & f.BE
        if not (is_perfect or _takes_verb(tokens[head], tokens[following])):
            break
        head, auxiliary = following, head
    is_passive = tokens[head].tag & (t.VBN | t.VBD) != 0 and (
        tokens[auxiliary].features & (_BE | f.GET) != 0 if auxiliary else tokens[head].tag == t.VBN
    )
    for index in range(start, head):
        tag = tokens[index].tag
        if tokens[index].features & f.NEGATION and tokens[index + 1].features & f.ONLY:
            add_arc(tokens, index, index + 1, r.ADVMOD)
        relation = r.ADVMOD if tag == t.RB else r.MARK if tag == t.TO else r.AUX
        add_arc(tokens, index, head, r.AUX_PASS if is_passive and index == auxiliary else relation)
    # An adverb before the group was attached to its first verb.
    index = start - 1
    while tokens[index].tag == t.RB and tokens[index].head == start:
        tokens[index].head = head
        index -= 1
    tag = tokens[start].tag
    chunk.kind = (
        r.FINITE_GROUP if tag & t.FINITE else r.PARTICIPLE if tag & _PARTICIPLE else r.INFINITIVE
    )
    chunk.head = head
    chunk.is_passive = is_passive and not tokens[head].features & f.BE
    return head + 1


def _is_inversion(tokens: list[Token], chunks: list[Chunk], index: int) -> bool:
    """Return whether ``chunks[index]`` completes a question such as "did the dog bark"."""
    auxiliary = chunks[index - 2]
    return bool(
        auxiliary.kind == r.FINITE_GROUP
        and chunks[index - 1].kind == r.NOUN_PHRASE
        and auxiliary.start == auxiliary.head
        and (
            index == PADDING + 2 or (index == PADDING + 3 and tokens[PADDING].tag & (t.WP | t.WRB))
        )
        and _takes_verb(tokens[auxiliary.head], tokens[chunks[index].start])
    )


def _merge_inversion(tokens: list[Token], chunks: list[Chunk], index: int) -> None:
    """Replace the auxiliary, subject and verb at ``index`` by a subject and a finite group."""
    auxiliary, verb = chunks[index].head, chunks[index + 2]
    is_passive = verb.is_passive and not tokens[auxiliary].features & f.HAVE
    add_arc(tokens, auxiliary, verb.head, r.AUX_PASS if is_passive else r.AUX)
    if tokens[auxiliary + 1].head == auxiliary:
        tokens[auxiliary + 1].head = verb.head
    for offset in range(2):
        target, source = chunks[index + offset], chunks[index + offset + 1]
        target.kind, target.start, target.head = source.kind, source.start, source.head
        target.features, target.is_passive = source.features, 0
    chunks[index + 1].kind = r.FINITE_GROUP
    chunks[index + 1].is_passive = is_passive

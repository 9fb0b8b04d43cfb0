"""Convert the parses of spaCy's English (ClearNLP) and German (TIGER) models.

The result has the relations of Universal Dependencies (UD) that events and the syntactic spaces
read; other relations keep their names. spaCy's other models already use UD.
"""

from collections.abc import Container
from dataclasses import dataclass

_CLEARNLP_RELATIONS = frozendict(
    nsubjpass="nsubj:pass",
    auxpass="aux:pass",
    dobj="obj",
    dative="iobj",
    prt="compound:prt",
    relcl="acl:relcl",
    neg="advmod",
    poss="nmod:poss",
)
_TIGER_RELATIONS = frozendict(
    sb="nsubj", oa="obj", da="iobj", svp="compound:prt", rc="acl:relcl", ng="advmod", cj="conj",
    cd="cc", cp="mark", pm="mark", ag="nmod", pnc="compound", ep="expl", mo="advmod", oc="xcomp",
)  # fmt: skip
_TIGER_NOUN_MODIFIERS = frozendict(DET="det", ADJ="amod", NUM="nummod")
_NOMINALS = ("NOUN", "PROPN", "PRON", "NUM")


@dataclass(slots=True)
class ParsedToken:
    """``head`` is an index in the token's list, and None for a root."""

    form: str
    lemma: str
    tag: str
    pos: str
    head: int | None
    relation: str


def convert_to_universal(tokens: list[ParsedToken], labels: Container[str]) -> None:
    """Convert ``tokens`` in place. ``labels``, the parser's relations, identify the scheme."""
    if "pobj" in labels:
        _convert_clearnlp(tokens)
    elif "nk" in labels:
        _convert_tiger(tokens)
    for token in tokens:
        if token.head is None:
            token.relation = "root"


def _convert_clearnlp(tokens: list[ParsedToken]) -> None:
    for index, token in enumerate(tokens):
        head_relation = None if token.head is None else tokens[token.head].relation
        if token.relation == "pobj" and head_relation in ("prep", "agent", "dative"):
            _promote_noun(tokens, index, is_agent=head_relation == "agent")
    for token in tokens:
        token.relation = _CLEARNLP_RELATIONS.get(token.relation, token.relation)


def _convert_tiger(tokens: list[ParsedToken]) -> None:
    for index, token in enumerate(tokens):
        if token.head is None:
            continue
        head = tokens[token.head]
        if token.relation == "nk" and head.pos == "ADP" and token.pos in _NOMINALS:
            if head.relation != "case":
                _promote_noun(tokens, index, is_agent=head.relation == "sbp")
        elif token.relation == "oc" and head.pos == "AUX" and token.tag.endswith(("PP", "INF")):
            is_passive = head.lemma == "werden" and token.tag.endswith("PP")
            _promote_token(tokens, index, "aux:pass" if is_passive else "aux")
        elif token.relation == "cj" and head.relation == "cd":
            token.head, head.head = head.head, index
    passive_verbs = {token.head for token in tokens if token.relation == "aux:pass"}
    for token in tokens:
        if token.relation == "nk":
            token.relation = _TIGER_NOUN_MODIFIERS.get(token.pos, "nmod")
        elif token.relation == "sb" and token.head in passive_verbs:
            token.relation = "nsubj:pass"
        else:
            token.relation = _TIGER_RELATIONS.get(token.relation, token.relation)


def _promote_noun(tokens: list[ParsedToken], index: int, *, is_agent: bool) -> None:
    """Make the noun at ``index`` the head of its prepositional phrase."""
    _promote_token(tokens, index, "case")
    noun = tokens[index]
    modifies_noun = noun.head is not None and tokens[noun.head].pos in _NOMINALS
    noun.relation = "obl:agent" if is_agent else "nmod" if modifies_noun else "obl"


def _promote_token(tokens: list[ParsedToken], index: int, demoted_relation: str) -> None:
    """Give the token at ``index`` the arcs of its head, which becomes its dependent."""
    token, head_index = tokens[index], tokens[index].head
    assert head_index is not None
    head = tokens[head_index]
    for sibling in tokens:
        if sibling.head == head_index:
            sibling.head = index
    token.head, token.relation = head.head, head.relation
    head.head, head.relation = index, demoted_relation

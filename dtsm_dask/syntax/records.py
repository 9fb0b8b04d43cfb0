"""The records that the rules read and write, and the relations that they assign.

Plain Python uses lists of these dataclasses. Compiled code uses structured arrays with the same
fields, which Numba accesses with the same syntax.
"""

from dataclasses import dataclass

PADDING = 3
"""The number of ``BOUNDARY`` records on each side of the data, which replace bounds checks."""
MAX_SEGMENT_LENGTH = 256
"""Longer sentences are parsed in segments, which bounds the cost of each look-ahead."""
BUFFER_LENGTH = MAX_SEGMENT_LENGTH + 2 * PADDING

RELATION_NAMES = (
    *("root", "nsubj", "nsubj:pass", "obj", "iobj", "obl", "obl:agent", "obl:unmarked", "expl"),
    *("nmod", "nmod:poss", "case", "det", "amod", "nummod", "compound", "appos", "conj", "cc"),
    *("aux", "aux:pass", "cop", "advmod", "compound:prt", "mark"),
    *("acl", "acl:relcl", "advcl", "xcomp", "ccomp"),
)
ROOT, NSUBJ, NSUBJ_PASS, OBJ, IOBJ, OBL, OBL_AGENT, OBL_UNMARKED, EXPL = range(9)
NMOD, NMOD_POSS, CASE, DET, AMOD, NUMMOD, COMPOUND, APPOS, CONJ, CC = range(9, 19)
AUX, AUX_PASS, COP, ADVMOD, COMPOUND_PRT, MARK = range(19, 25)
ACL, ACL_RELCL, ADVCL, XCOMP, CCOMP = range(25, 30)
NO_RELATION = -1

# Chunk kinds, one-hot.
NOUN_PHRASE, ADJECTIVE_PHRASE, FINITE_GROUP, INFINITIVE, PARTICIPLE = (1 << bit for bit in range(5))
PREPOSITION, CONJUNCTION, COMMA, RELATIVE, SUBORDINATOR = (1 << bit for bit in range(5, 10))
BARRIER, BOUNDARY = 1 << 10, 1 << 11
VERB_GROUP = FINITE_GROUP | INFINITIVE | PARTICIPLE


@dataclass(slots=True)
class Token:
    """A token. ``head`` is an index in the buffer, and 0 (a padding record) means none."""

    tag: int = 0
    features: int = 0
    head: int = 0
    relation: int = 0


@dataclass(slots=True)
class Chunk:
    """A phrase that begins at the token ``start``. ``features`` are those of its ``head``."""

    kind: int = 0
    start: int = 0
    head: int = 0
    features: int = 0
    is_passive: int = 0


@dataclass(slots=True)
class Clause:
    """The state of the attachment pass. Each field is a token index, or 0 for none.

    Attributes
    ----------
    subject
        The noun that will be the subject of the next finite verb.
    outer_subject
        A subject whose verb follows the current embedded clause.
    verb, finite_verb
        The predicate of the last verb group, and of the last finite one.
    passive_verb
        ``verb``, if it is passive and has no agent yet.
    noun, first_conjunct
        The last noun, and the first noun of the coordination that it belongs to.
    antecedent, marker
        The noun that the next finite verb modifies, and the word that introduces its clause.
    fronted_noun, fronted_verb
        A prepositional phrase and a subordinate clause that precede their governor.
    """

    subject: int = 0
    outer_subject: int = 0
    verb: int = 0
    finite_verb: int = 0
    passive_verb: int = 0
    noun: int = 0
    first_conjunct: int = 0
    antecedent: int = 0
    marker: int = 0
    fronted_noun: int = 0
    fronted_verb: int = 0
    root: int = 0


def add_arc(tokens: list[Token], dependent: int, head: int, relation: int) -> None:
    """Attach ``dependent`` to ``head``, unless either is 0, ``dependent`` already has a head, or
    the arc would close a cycle."""
    if dependent == 0 or head == 0 or tokens[dependent].head:
        return
    ancestor = head
    while ancestor and ancestor != dependent:
        ancestor = tokens[ancestor].head
    if ancestor == 0:
        tokens[dependent].head = head
        tokens[dependent].relation = relation

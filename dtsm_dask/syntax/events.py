"""Extract the verbs of a parsed table with their semantic subjects and objects.

Relation patterns list the Universal Dependencies names in lower case, and those of PukWaC's
MaltParser in upper case.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.language.pos_tags import classify_tag
from dtsm_dask.syntax.trees import ParseTrees
from dtsm_dask.utils.arrays import BoolArray, IntArray

_MAX_INHERITANCE_DEPTH = 3
_WORD_CLASSES = {
    "be": "be am is are was were been being 's 're 'm ’s ’re ’m",
    "by": "by",
    "modal": "could may might must shall should would will ca wo 'll 'd",
    "relative": """that which who whom der die das den welcher welche welches welchen qui que che
        который которая которое которые которого которую которых""",
    "to": "to",
}
_WORDS = " ".join(_WORD_CLASSES.values()).split()
# The extra element is for all other words.
_WORD_MASKS = {name: np.isin([*_WORDS, ""], words.split()) for name, words in _WORD_CLASSES.items()}


class Events(NamedTuple):
    """One event per main verb, except "be" and modals, in order. An absent token has index -1."""

    verb: IntArray
    subject: IntArray
    object: IntArray


def extract_events(table: TokenTable, language: str = "en") -> Events:
    """Return the events of ``table``, which must have heads and relations.

    The subject of a passive is the event's object, and its agent is the event's subject. A verb
    without a subject takes that of its first conjunct or its control verb, or the noun that it
    modifies as a participle. A relative pronoun is replaced by its antecedent. Only in
    ``language`` "en" can a relative clause omit the pronoun that is its object.
    """
    if not {"head", "relation"} <= set(table.tokens.column_names):
        raise ValueError("`table` has no `head` and `relation` columns. Call `annotate_table`.")
    clauses = _Clauses(table)
    subjects, objects = clauses.resolve_arguments(has_bare_relatives=language == "en")
    null_index, verbs = clauses.trees.null_index, clauses.predicates
    is_event = clauses.is_verb[verbs] & ~clauses.match_word("be", verbs)
    is_event &= ~clauses.match_word("modal", verbs)
    is_passive = clauses.is_passive
    columns = (
        verbs,
        np.where(is_passive, clauses.find_agents(), subjects),
        np.where(is_passive & (objects == null_index), subjects, objects),
    )
    rows = np.flatnonzero(is_event)
    return Events(*(np.where(column == null_index, -1, column).take(rows) for column in columns))


class _Clauses:
    """The clauses of a table. Methods return one token index per entry of ``predicates``."""

    def __init__(self, table: TokenTable) -> None:
        self.trees = trees = ParseTrees(table)
        self._null = trees.null_index
        self._type_ids = np.append(table.tokens["type"].to_numpy(), np.int32(len(table.types)))
        words = pc.utf8_lower(table.types["form"])
        word_indices = pc.index_in(words, pa.array(_WORDS)).fill_null(len(_WORDS)).to_numpy()
        self._word_indices = np.append(word_indices, len(_WORDS))
        self._words, self._tags = words, table.types["tag"]
        self.is_verb = np.append(_match_verb_types(table.types), False).take(self._type_ids)
        is_predicate = self.is_verb.copy()
        is_predicate[trees.find_dependents("aux.*|cop|amod|case|compound|fixed")] = False
        # The predicate of a copula is not an event, but can share its subject with a verb.
        is_predicate[trees.heads[trees.find_dependents("cop")]] = True
        chain_verbs = trees.find_dependents("VC")
        is_predicate[trees.heads[chain_verbs]] = False
        # The last entry is the sentinel, which is also the row of all other tokens.
        self.predicates = np.append(np.flatnonzero(is_predicate), self._null)
        self._rows = np.full(self._null + 1, len(self.predicates) - 1, np.int32)
        self._rows[self.predicates] = np.arange(len(self.predicates))
        # The token that carries the clause's relation: in MaltParser, the first auxiliary.
        self._tops = self.predicates.copy()
        first_verbs = np.setdiff1d(trees.heads[chain_verbs], chain_verbs)
        self._tops[self._rows[trees.main_verbs[first_verbs]]] = first_verbs
        self._tops[-1] = self._null
        self._governors = trees.heads[self._tops]
        self._governor_rows = self._rows[trees.main_verbs[self._governors]]
        self.is_passive = np.zeros(len(self.predicates), bool)

    def match_word(self, word_class: str, tokens: IntArray) -> BoolArray:
        """Mask the ``tokens`` whose form is in ``_WORD_CLASSES[word_class]``."""
        return _WORD_MASKS[word_class].take(self._word_indices.take(self._type_ids.take(tokens)))

    def find_dependent(self, relation: str, word_class: str | None = None) -> IntArray:
        """Return the first dependent that matches ``relation``, and ``word_class`` if given."""
        dependents = self.trees.find_dependents(relation)
        if word_class:
            dependents = dependents[self.match_word(word_class, dependents)]
        return self._scatter(dependents, self.trees.heads[dependents])

    def find_agents(self) -> IntArray:
        """Return the noun of the "by" phrase."""
        heads = self.trees.heads
        markers = self.trees.find_dependents("case")
        nouns: IntArray = heads[markers[self.match_word("by", markers)]]
        # A treebank that has obl:agent uses plain obl for "by 1990" and "by hand".
        if "obl:agent" in self.trees.relation_names:
            nouns = self.trees.find_dependents("obl:agent")
        malt_nouns = self.trees.find_dependents("PMOD")
        malt_nouns = malt_nouns[self.match_word("by", heads[malt_nouns])]
        governors = np.append(heads[nouns], heads[heads[malt_nouns]])
        return self._scatter(np.append(nouns, malt_nouns), governors)

    def resolve_arguments(self, *, has_bare_relatives: bool) -> tuple[IntArray, IntArray]:
        """Return the grammatical subjects and objects, and set ``is_passive``."""
        null, governors, governor_rows = self._null, self._governors, self._governor_rows
        subjects = self.find_dependent("nsubj|nsubj:?pass|SBJ")
        objects = self.find_dependent("d?obj")
        # MaltParser labels clausal complements OBJ too.
        objects[self.is_verb[objects]] = null
        has_subject = subjects != null
        is_conjunct = self._has_relation("conj|COORD") & ~has_subject
        # In one MaltParser scheme, the conjunction is between the conjuncts.
        via_conjunction = is_conjunct & (self.predicates[governor_rows] == null)
        outer_rows = self._rows[self.trees.main_verbs[self.trees.heads[governors]]]
        governor_rows = np.where(via_conjunction, outer_rows, governor_rows)
        is_modifier = self._has_relation("acl(:relcl)?|NMOD|APPO") & ~self.is_verb[governors]
        is_bare = (self.find_dependent("aux.*|mark") == null) & (self._tops == self.predicates)
        is_bare &= ~self.match_word("to", self.predicates - 1)
        has_participle_form = self._match_participles()
        is_participle = has_participle_form & is_bare & ~has_subject
        is_reduced = is_modifier & is_bare & ~has_subject
        self.is_passive = (
            (self.find_dependent("nsubj:?pass|aux:?pass|obl:agent") != null)
            | (is_participle & ~is_conjunct & (objects == null))
            | (
                self.trees.match_relation("VC", self.predicates)
                & has_participle_form
                & self.match_word("be", self.trees.heads[self.predicates])
            )
        )

        has_relative_subject = is_modifier & self.match_word("relative", subjects)
        subjects = np.where(has_relative_subject | is_reduced, governors, subjects)
        # A relative clause without a pronoun, as in "the cat the dog chased".
        has_gap = self._has_relation("acl:relcl") & has_subject & ~has_relative_subject
        has_gap &= (objects == null) & ~self.is_passive & has_bare_relatives
        has_gap &= self.find_dependent("obl.*|advmod|mark", "relative") == null
        has_gap &= self.find_dependent("xcomp|ccomp") == null
        has_gap |= is_modifier & self.match_word("relative", objects)
        objects = np.where(has_gap, governors, objects)

        is_controlled = self._has_relation("xcomp") & ~has_subject
        for _ in range(_MAX_INHERITANCE_DEPTH):
            is_object_control = is_controlled & (objects[governor_rows] != null)
            inherited = np.where(is_object_control, objects[governor_rows], subjects[governor_rows])
            subjects = np.where(is_conjunct | is_controlled, inherited, subjects)
        is_copular = ~self.is_verb[self.predicates[governor_rows]]
        shares_auxiliary = is_conjunct & is_participle & (objects == null)
        self.is_passive |= shares_auxiliary & (self.is_passive[governor_rows] | is_copular)
        return subjects, objects

    def _has_relation(self, relation: str) -> BoolArray:
        return self.trees.match_relation(relation, self._tops)

    def _match_participles(self) -> BoolArray:
        """Mask the past participles. Without fine tags, mask all forms that could be one."""
        type_ids = pa.array(self._type_ids[self.predicates[:-1]]).dictionary_encode()
        by_tag = pc.match_substring_regex(self._tags.take(type_ids.dictionary), r"^V.NK?(-|$)")
        by_form = pc.match_substring_regex(self._words.take(type_ids.dictionary), r"(ed|[nt])$")
        is_match = pc.coalesce(by_tag, by_form, False).to_numpy(zero_copy_only=False)
        return np.append(is_match[type_ids.indices.to_numpy()], False)

    def _scatter(self, dependents: IntArray, heads: IntArray) -> IntArray:
        result = np.full(len(self.predicates), self._null)
        rows = self._rows.take(self.trees.main_verbs.take(heads))
        np.minimum.at(result, rows.astype(int), dependents.astype(int, copy=False))
        result[-1] = self._null
        return result


def _match_verb_types(types: pa.Table) -> BoolArray:
    keys = pc.binary_join_element_wise(types["tag"], types["pos"], "\t", null_handling="replace")
    keys = keys.combine_chunks().dictionary_encode()
    tag_pairs = (key.partition("\t")[::2] for key in keys.dictionary.to_pylist())
    is_verb = np.array([classify_tag(*pair) == "verb" for pair in tag_pairs], bool)
    return is_verb[keys.indices.to_numpy()]

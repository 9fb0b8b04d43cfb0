"""Syntactic contexts, extracted from dependency trees. Only paths depend on ``window``."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from dtsm_dask.contexts.base import Cooccurrences, TextBlock
from dtsm_dask.contexts.dependency_trees import DependencyTrees
from dtsm_dask.utils.arrays import IntArray

# The DepDM links that are single arcs, and their relations in Universal Dependencies (lower case)
# and MaltParser (upper case).
_RELATION_PATTERNS_BY_LINK = frozendict(
    iobj="iobj",
    nmod="amod|compound|NMOD",
    coord="conj|COORD",
    prd="xcomp|PRD",
)


def find_relation_pairs(block: TextBlock, window: int) -> Iterator[Cooccurrences]:
    """Yield each arc in both directions (Lin 1998).

    In "dogs bark", the head has the context ``nsubj:dog``, and the dependent ``nsubj-of:bark``.
    """
    trees = DependencyTrees(block)
    for relation, dependents in trees.group_dependents_by_relation():
        dependent_ids = trees.word_ids[dependents]
        head_ids = trees.word_ids[trees.heads[dependents]]
        yield Cooccurrences(head_ids, dependent_ids, relation)
        yield Cooccurrences(dependent_ids, head_ids, f"{relation}-of")


def compute_path_weight_scale(window: int) -> int:
    """Return the least common denominator of the path weights ``1 / 1`` to ``1 / window``."""
    return math.lcm(*range(1, window + 1))


def find_path_pairs(block: TextBlock, window: int) -> Iterator[Cooccurrences]:
    """Yield words up to ``window`` arcs apart, weighted by 1 / length (Padó and Lapata 2007).

    In a tree, paths are non-backtracking walks. With the adjacency matrix ``A`` and the degree
    matrix ``D``, the paths of length ``k`` are the non-zeros of ``P[k]``::

        P[0] = I,  P[1] = A,  P[2] = A P[1] - D,  P[k + 1] = A P[k] - (D - I) P[k - 1]
    """
    trees = DependencyTrees(block)
    token_count = trees.null_index
    dependents = np.flatnonzero(trees.heads < trees.null_index)
    arcs = sparse.csr_array(
        (np.ones(len(dependents), np.int32), (dependents, trees.heads[dependents])),
        shape=(token_count, token_count),
    )
    adjacency = arcs + arcs.T
    degrees = adjacency.sum(axis=1)
    previous_paths, paths = sparse.eye_array(token_count, dtype=np.int32, format="csr"), adjacency
    for length in range(1, window + 1):
        path_starts, path_ends = paths.nonzero()
        weight = compute_path_weight_scale(window) // length
        yield Cooccurrences(trees.word_ids[path_starts], trees.word_ids[path_ends], weight=weight)
        if length < window:
            backtracking_walks = previous_paths.multiply((degrees - (length > 1))[:, None])
            previous_paths, paths = paths, (adjacency @ paths - backtracking_walks).tocsr()


def find_svo_triples(block: TextBlock, window: int) -> Iterator[Cooccurrences]:
    """Yield subject-verb-object triples, with the verb as target (Van de Cruys 2009)."""
    trees = DependencyTrees(block)
    subjects, verbs, objects = _find_transitive_clauses(trees)
    word_ids = trees.word_ids
    yield Cooccurrences(word_ids[verbs], word_ids[objects], slot=word_ids[subjects])


def find_link_triples(block: TextBlock, window: int) -> Iterator[Cooccurrences]:
    """Yield the word-link-word triples of DepDM and their inverses (Baroni and Lenci 2010)."""
    trees = DependencyTrees(block)
    for link, sources, destinations in _iterate_links(trees):
        source_ids, destination_ids = trees.word_ids[sources], trees.word_ids[destinations]
        yield Cooccurrences(source_ids, destination_ids, link)
        yield Cooccurrences(destination_ids, source_ids, f"{link}-1")


def _iterate_links(trees: DependencyTrees) -> Iterator[tuple[str, IntArray, IntArray]]:
    """Yield each link's name, with the token indices of its sources and its destinations."""
    subjects, subject_verbs, objects, object_verbs = trees.verb_arguments
    is_transitive = np.isin(subject_verbs, object_verbs)
    yield "sbj_tr", subjects[is_transitive], subject_verbs[is_transitive]
    yield "sbj_intr", subjects[~is_transitive], subject_verbs[~is_transitive]
    yield "obj", objects, object_verbs
    clause_subjects, _, clause_objects = _find_transitive_clauses(trees)
    yield "verb", clause_subjects, clause_objects
    has_preposition = np.zeros(trees.null_index + 1, bool)
    for preposition, nouns, governors in trees.iterate_prepositional_phrases():
        has_preposition[nouns] = True
        yield preposition, nouns, governors
    is_candidate = ~has_preposition & ~trees.match_pos("preposition")
    for link, pattern in _RELATION_PATTERNS_BY_LINK.items():
        dependents = np.flatnonzero(trees.mask_relation(pattern) & is_candidate)
        yield link, dependents, trees.heads[dependents]


def _find_transitive_clauses(trees: DependencyTrees) -> tuple[IntArray, IntArray, IntArray]:
    """Return subject, verb and object token indices, for each object whose verb has a subject."""
    subjects, subject_verbs, objects, object_verbs = trees.verb_arguments
    subject_by_verb = np.full(trees.null_index + 1, trees.null_index)
    subject_by_verb[subject_verbs] = subjects
    has_subject = subject_by_verb[object_verbs] < trees.null_index
    verbs = object_verbs[has_subject]
    return subject_by_verb[verbs], verbs, objects[has_subject]

"""The compositions. To add one, write its rule and list it in ``COMPOSITIONS``.

A composition with a new type of operand also needs a comparator in ``OPERANDS``, and a
representation that lists the type in its ``operands``.
"""

from collections.abc import Mapping, Set
from typing import NamedTuple

from dtsm_dask.errors import QueryError
from dtsm_dask.model.composition import chain_rules, matrix_rules, vector_rules
from dtsm_dask.model.composition.base import Composition, CompositionSpec, OperandSpec
from dtsm_dask.model.metrics import COSINE, Metric
from dtsm_dask.model.option_parsing import ParameterisedOption
from dtsm_dask.model.representations.base import Representation


class RelationSpec(NamedTuple):
    """The slice axis of each word, and the composition, that the thesis uses for a phrase type."""

    axes: str
    composition: str


RELATIONS = frozendict(
    {
        "adjective-noun": RelationSpec("xy", "add"),
        "noun-noun": RelationSpec("xy", "add"),
        "subject-verb": RelationSpec("xy", "mult"),
        "verb-object": RelationSpec("yz", "add"),
        "subject-verb-object": RelationSpec("xyz", "mult"),
    }
)

OPERANDS: Mapping[str, OperandSpec] = frozendict(
    chain=OperandSpec(
        create_comparator=chain_rules.ChainComparator,
        requirement="needs method = ntf-pairs, without `raw`, `axes` or `metric`",
    ),
    matrix=OperandSpec(
        create_comparator=matrix_rules.MatrixComparator,
        requirement="needs space = triples or svo, without `metric`",
        accepts_axes=True,
    ),
    vector=OperandSpec(
        create_comparator=vector_rules.VectorComparator,
        requirement="uses vectors here, which have no axes: `axes` is for matrices and the cosine",
        accepts_any_metric=True,
    ),
)

_ADDITION_RULES = frozendict(matrix=matrix_rules.add_matrices, vector=vector_rules.add_vectors)

COMPOSITIONS: Mapping[str, CompositionSpec] = frozendict(
    {
        "chain": CompositionSpec(rules={"chain": chain_rules.compute_word_weights}),
        "add": CompositionSpec(rules=_ADDITION_RULES),
        "mult": CompositionSpec(
            rules={
                "matrix": matrix_rules.multiply_matrices,
                "vector": vector_rules.multiply_vectors_without_slices,
            }
        ),
        "mixed": CompositionSpec(
            delegates={name: relation.composition for name, relation in RELATIONS.items()}
        ),
        # An observed phrase is a single term, and so its own sum.
        "mwu": CompositionSpec(rules=_ADDITION_RULES, is_observed=True),
        "weighted-add": CompositionSpec(rules={"vector": vector_rules.add_weighted_vectors}),
        "hadamard": CompositionSpec(
            rules={"vector": vector_rules.multiply_vectors}, is_entrywise=True
        ),
        "dilation": CompositionSpec(rules={"vector": vector_rules.apply_dilation}),
        "convolution": CompositionSpec(rules={"vector": vector_rules.convolve_vectors}),
        "tensor-product": CompositionSpec(rules={"vector": vector_rules.get_tensor_factors}),
        "full-additive": CompositionSpec(rules={"vector": vector_rules.predict_full_additive}),
        "lexical-function": CompositionSpec(
            rules={"vector": vector_rules.predict_lexical_function}
        ),
    }
)


def list_compositions(operands: Set[str]) -> list[str]:
    """Return the names of the compositions that have a rule for one of ``operands``."""

    def is_supported(spec: CompositionSpec) -> bool:
        if spec.delegates:
            return all(is_supported(COMPOSITIONS[name]) for name in spec.delegates.values())
        return not operands.isdisjoint(spec.rules)

    return [name for name, spec in COMPOSITIONS.items() if is_supported(spec)]


def parse_composition(
    compose: str, axes: str | None = None, relation: str | None = None
) -> Composition:
    """Validate the options, and resolve those that depend on ``relation``."""
    option = ParameterisedOption.parse_text("compose", compose, COMPOSITIONS)
    spec = COMPOSITIONS[option.name]
    if spec.delegates or axes == "relation" or relation is not None:
        if relation is None or relation not in RELATIONS:
            raise QueryError(f"`relation` must be one of {', '.join(RELATIONS)}, not {relation!r}.")
        if spec.delegates:
            spec = COMPOSITIONS[spec.delegates[relation]]
        if axes == "relation":
            axes = RELATIONS[relation].axes
    return Composition(spec, option, axes, relation)


def select_operand(
    representation: Representation, composition: Composition, metric: Metric
) -> OperandSpec:
    """Return the composition's first operand type whose requirements the query meets."""
    for name in composition.spec.rules:
        operand = OPERANDS[name]
        if (
            name in representation.operands
            and (operand.accepts_any_metric or metric is COSINE)
            and (operand.accepts_axes or composition.axes is None)
        ):
            return operand
    raise QueryError(f"compose={composition.option.name} {operand.requirement}.")

"""The representations of stored models.

To add one, subclass ``StoredRepresentation`` and list it in ``REPRESENTATIONS``.
"""

from collections.abc import Mapping
from typing import Literal

from dtsm_dask.errors import QueryError
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.model.representations.coupled import CoupledRepresentation
from dtsm_dask.model.representations.factorised import (
    FactorisedTensorRepresentation,
    FactorisedVectorRepresentation,
)
from dtsm_dask.model.representations.sparse import (
    SparseTensorRepresentation,
    SparseVectorRepresentation,
)
from dtsm_dask.model.representations.stored import StoredRepresentation

type AxisKind = Literal["words", "features"]
"""``words`` if there are three axes of words, so that slices can be multiplied."""

# The keys are ``MethodSpec.representation`` and the axis kind.
REPRESENTATIONS: Mapping[tuple[str, AxisKind], type[StoredRepresentation]] = frozendict(
    {
        ("sparse", "words"): SparseTensorRepresentation,
        ("sparse", "features"): SparseVectorRepresentation,
        ("factorised", "words"): FactorisedTensorRepresentation,
        ("factorised", "features"): FactorisedVectorRepresentation,
        ("coupled", "words"): CoupledRepresentation,
    }
)


def create_representation(stored: StoredModel, *, raw: bool = False) -> StoredRepresentation:
    """Return the representation that the model's method declares, or the sparse one if ``raw``."""
    name = "sparse" if raw else stored.method.representation
    axis_kind: AxisKind = "words" if stored.axis_labels == ("words",) * 3 else "features"
    if (name, axis_kind) not in REPRESENTATIONS:
        raise QueryError(
            f"The {name} representation does not support space = {stored.settings.space}. "
            "Use `raw`, or another `method`."
        )
    return REPRESENTATIONS[name, axis_kind](stored)

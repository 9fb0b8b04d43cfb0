"""Lazy loading of the tables, lexicon and factors of a stored model."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from dtsm_dask.config.methods import METHODS, MethodSpec, get_default_method
from dtsm_dask.errors import QueryError
from dtsm_dask.language.normaliser import Normaliser
from dtsm_dask.model.algebra.protocols import AXES
from dtsm_dask.model.lexicon import Lexicon
from dtsm_dask.model.query_settings import QuerySettings
from dtsm_dask.model.validation import require_finite_array
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.matrices import read_matrices
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.sparse_table import Axis, SparseTable
from dtsm_dask.utils.arrays import FloatArray, IntArray, convert_to_numpy
lazy from dtsm_dask.decompose.roles.factors import RoleFactors
lazy from dtsm_dask.model.algebra.factorised_tensor import FactorisedTensor


class StoredModel:
    """The artifacts of a model. Each is read on first access."""

    def __init__(self, store: Store, index: ModelIndex | None = None) -> None:
        self.store = store
        self.index = index or ModelIndex.load_finished(store)
        self.settings = QuerySettings.from_stored(self.index.settings)

    @cached_property
    def method(self) -> MethodSpec:
        name = self.settings.method or get_default_method(self.settings.space)
        if name not in METHODS:
            raise QueryError(
                f"This model was built with method = {name}, which this release does not have. "
                "Upgrade dtsm-dask."
            )
        return METHODS[name]

    def load_manifest(self, stage: str) -> Manifest[Any]:
        if stage in self.index.stages:
            return self.index.load_manifest(self.store, stage)
        if stage == "factors" and not self.method.has_factors:
            raise QueryError(
                f"This model has no factors: it was built with method = {self.settings.method}."
            )
        raise QueryError(f"This model's build stopped before its {stage}. Run it without `until`.")

    @cached_property
    def counts(self) -> SparseTable:
        return SparseTable(self.store, self.load_manifest("counts"))

    @cached_property
    def tensor(self) -> SparseTable:
        table = SparseTable(self.store, self.load_manifest("tensor"))
        table.require_parts()
        return table

    @cached_property
    def axis_labels(self) -> tuple[str, ...]:
        """The name of each axis's label table, such as ``words``."""
        return tuple(self.counts.manifest.metadata["axes"].values())

    @property
    def is_two_way(self) -> bool:
        return len(self.axis_labels) == 2

    @cached_property
    def axis_ids(self) -> list[IntArray]:
        """The ids of the labels that are on each axis."""
        return [axis.ids for axis in self.counts.axes.values()]

    @cached_property
    def lexicon(self) -> Lexicon:
        word_table = self.counts.labels["words"]
        return Lexicon(
            word_table["label"].to_pylist(),
            convert_to_numpy(word_table["stands_for"]),
            lambda: word_table["is_kept"].to_pylist(),
            Normaliser(
                self.settings.term,
                self.settings.language,
                has_unchecked_terms=self.settings.parser is None,
            ),
            self.read_stop_words,
        )

    def read_stop_words(self) -> frozenset[str]:
        table = self.store.read_table(self.counts.manifest.files["stop-words"])
        return frozenset(table["word"].to_pylist())

    def read_factors(self, names: Collection[str]) -> dict[str, FloatArray]:
        """Return those of the matrices ``names`` that the model has, checked to be finite."""
        matrices = read_matrices(self.store, self.load_manifest("factors"), names)
        for name, matrix in matrices.items():
            require_finite_array(matrix, f"stored factors (matrix `{name}`)")
        return matrices

    def read_word_vectors(self) -> FloatArray:
        """Return the stored vectors, with a row per word. ``DenseWordVectors`` validates them."""
        matrices = read_matrices(self.store, self.load_manifest("factors"), ["vectors"])
        return self.counts.axes["target"].scatter_rows(matrices["vectors"])

    def read_role_factors(self) -> RoleFactors | None:
        """Return the factors of the role tensor, or None if the model has no ``roles`` stage."""
        if "roles" not in self.index.stages:
            return None
        return RoleFactors(**read_matrices(self.store, self.load_manifest("roles")))

    @cached_property
    def decomposition(self) -> FactorisedTensor:
        """The factors. A matrix is treated as a tensor whose left axis has size 1."""
        matrices = self.read_factors((*AXES, "weights", "core"))
        singleton_axis = Axis("", np.zeros(1, int), np.ones(1, int))
        return FactorisedTensor(matrices, [singleton_axis, *self.counts.axes.values()][-3:])

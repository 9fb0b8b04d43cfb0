"""The public query interface of a model."""

import os
from collections.abc import Iterable
from typing import Any

from dtsm_dask.errors import QueryError
from dtsm_dask.model.mixins.events import EventsMixin
from dtsm_dask.model.mixins.lexicography import LexicographyMixin
from dtsm_dask.model.mixins.senses import SensesMixin
from dtsm_dask.model.mixins.similarity import SimilarityMixin
from dtsm_dask.model.mixins.stimuli import StimuliMixin
from dtsm_dask.model.mixins.tensor import TensorMixin
from dtsm_dask.model.mixins.texts import TextsMixin
from dtsm_dask.model.mixins.vectors import VectorsMixin
from dtsm_dask.store.external_files import ExternalFile
from dtsm_dask.tracebacks import redact_exceptions
lazy from dtsm_dask.model.export import check_destination, export_model


class Model(
    EventsMixin,
    SensesMixin,
    LexicographyMixin,
    SimilarityMixin,
    StimuliMixin,
    TensorMixin,
    TextsMixin,
    VectorsMixin,
):
    """A tensor space model, as returned by ``dtsm_dask.build`` and ``dtsm_dask.load``.

    Query words are normalised as the corpus was, so ``Dogs`` matches ``dog``, and
    ``"dog" in model`` tests whether a word is known. A phrase is raw text of at most 10,000
    characters, or a sequence of words. An unknown word raises ``UnknownWordError``, and any other
    query without a finite answer raises ``QueryError``.

    Files are read when a query first needs them. A model can be pickled; the copy reads them again.

    Parameters
    ----------
    store
        The model's directory or bundle.
    index
        The settings and stage manifests. By default, those of the last successful build.

    Raises
    ------
    StoreError
        If ``index`` is None and no build has finished in ``store``.
    """

    def explore(self) -> Any:
        """Return a dashboard that queries this model, for display in a notebook.

        Returns
        -------
        object
            The result of ``dtsm_dask.dashboard.explore``.

        Raises
        ------
        DtsmError
            If the extra ``dashboard`` is not installed.
        """
        # A module-level import, even a lazy one, would be a cycle that mypy cannot resolve.
        from dtsm_dask.dashboard import explore

        return explore(self)

    @redact_exceptions
    def export(
        self, what: str, path: str | os.PathLike[str], *, include_counts: bool = False
    ) -> int:
        """Write part of the model to a file, atomically.

        Parameters
        ----------
        what
            ``counts``, ``tensor``, ``vocabulary``, ``labels``, ``vectors`` or ``bundle``.
        path
            A path or URL. Its suffix selects the format; see docs/queries.md.
        include_counts
            Whether a bundle includes the counts and weights, from which the corpus can be rebuilt.

        Returns
        -------
        int
            The number of entries, words or bundled files that were written.

        Raises
        ------
        QueryError
            If ``what`` or the suffix is invalid, the model lacks the data, or ``path`` is part of
            the model or of its corpus.
        StoreError
            If ``path`` cannot be written.
        """
        return export_model(self._stored, what, path, include_counts=include_counts)

    def open_output_file(
        self, path: str | os.PathLike[str], suffixes: tuple[str, ...], input_paths: Iterable[str]
    ) -> ExternalFile:
        """Return the destination of a result, after validation. For use within this package.

        Parameters
        ----------
        path
            A path or URL.
        suffixes
            The suffixes of the supported formats.
        input_paths
            Files that must not be overwritten, besides those of the model and its corpus.

        Returns
        -------
        ExternalFile
            The file, which has not been written.

        Raises
        ------
        QueryError
            If ``path`` has another suffix, or is an input.
        """
        destination = ExternalFile(path)
        if not destination.name.lower().endswith(suffixes):
            raise QueryError(f"The output file must end in {' or '.join(suffixes)}.")
        check_destination(self._stored, destination)
        if destination.exists() and destination.real_path in (
            ExternalFile(input_path).real_path for input_path in input_paths
        ):
            raise QueryError(f"{destination.path} is an input file. Pass another path.")
        return destination

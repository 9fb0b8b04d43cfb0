"""The roles stage: factorise the tensor of subjects, verbs and objects.

A default bundle includes every file of this stage, so none may hold triples.
"""

from dataclasses import dataclass

import numpy as np

from dtsm_dask.decompose.roles.assembly import assemble_factors
from dtsm_dask.decompose.roles.verbs import VerbSummaries, summarise_verbs
from dtsm_dask.execution.cluster import report_progress
from dtsm_dask.pipeline.stage import Stage, StageContext, StageInputs
from dtsm_dask.progress import track_progress
from dtsm_dask.store.events import PERSON_ID, list_event_parts, read_event_part, read_name_mask
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest, load_or_compute
from dtsm_dask.store.matrices import read_matrices, write_matrices
from dtsm_dask.store.metadata import EmptyMetadata, RolesMetadata
from dtsm_dask.store.paths import get_part_paths, get_spill_directory
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import FloatArray

_WORKING_BYTES_PER_EVENT = 200


@dataclass(frozen=True)
class _RoleTasks:
    store: Store
    inputs: StageInputs
    spill_directory: str
    seed: int

    def read_word_vectors(self) -> FloatArray:
        vectors = read_matrices(self.store, self.inputs["factors"], ["vectors"])["vectors"]
        counts = SparseTable(self.store, self.inputs["counts"], verify_parts=False)
        return counts.axes["target"].scatter_rows(vectors)

    def summarise_part(self, index: int) -> Manifest[EmptyMetadata]:
        """Store the ``VerbSummaries`` of one part of the events, unless they are stored."""
        file = list_event_parts(self.inputs["events"])[index]
        paths = get_part_paths(self.spill_directory, index)

        def write_summaries() -> Manifest[EmptyMetadata]:
            part = read_event_part(self.store, file)
            arguments = np.column_stack([part.subject, part.object])
            summaries = summarise_verbs(
                part.verb,
                arguments,
                arguments == PERSON_ID,
                part.counts,
                self.read_word_vectors(),
                self.seed,
            )
            return Manifest(write_matrices(self.store, paths.stem, vars(summaries)), {})

        manifest = load_or_compute(self.store, paths.manifest, write_summaries)
        report_progress(file.rows)
        return manifest


def build_roles(context: StageContext) -> Manifest[RolesMetadata]:
    """Summarise each part of the events on the workers, and assemble the factors."""
    store, events, seed = context.store, context.inputs["events"], context.get_settings().seed
    tasks = _RoleTasks(store, context.inputs, get_spill_directory(context.directory), seed)
    word_vectors, row_counts = tasks.read_word_vectors(), [f.rows for f in list_event_parts(events)]
    max_concurrency = context.cluster.get_memory_budget().compute_max_concurrency(
        max(row_counts) * _WORKING_BYTES_PER_EVENT + 2 * word_vectors.nbytes,
        operation="Factorising the roles",
    )
    with track_progress(context.label, sum(row_counts), "events") as progress:
        manifests = context.cluster.map_tasks(
            tasks.summarise_part, range(len(row_counts)), progress.advance, max_concurrency
        )
    parts = (VerbSummaries(**read_matrices(store, part)) for part in manifests)
    summaries = VerbSummaries.concatenate(list(parts))
    factors = assemble_factors(summaries, word_vectors, read_name_mask(store, events), seed)
    matrices = {name: matrix for name, matrix in vars(factors).items() if matrix is not None}
    files = write_matrices(store, context.directory, matrices)
    store.remove_path(tasks.spill_directory)
    return Manifest(files, RolesMetadata(**events.metadata))


def _find_skip_reason(inputs: StageInputs) -> str | None:
    events = inputs["events"].metadata
    if not events["parsed_tokens"]:
        return (
            "the corpus has no dependency parses, and the built-in parser is for English only. "
            "Use a parsed corpus, or set parser = spacy:MODEL"
        )
    return None if events["events"] else "no target word is a verb with a subject or an object"


STAGE = Stage(
    name="roles",
    group="roles",
    version=3,
    inputs={"events": "events", "counts": "counts", "factors": "factors"},
    settings=("seed",),
    run=build_roles,
    find_skip_reason=_find_skip_reason,
)

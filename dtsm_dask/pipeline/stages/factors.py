"""The factors stage: run the method's solver on its tables, with checkpoints."""

import time
from collections.abc import Mapping
from functools import partial
from typing import cast

from dtsm_dask.config.methods import MethodSpec, Refinement
from dtsm_dask.decompose.iteration import StoppingCriterion, advance_solver, initialise_solver
from dtsm_dask.decompose.partitioned.matrix import map_whole_matrices
from dtsm_dask.decompose.protocols import Matrices, Ranks, SolverState
from dtsm_dask.execution.placement import Placement
from dtsm_dask.pipeline.stage import Stage, StageContext
from dtsm_dask.progress import log_message, track_progress
from dtsm_dask.store.checkpoints import Checkpoint, CheckpointDirectory
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest, load_or_compute
from dtsm_dask.store.matrices import write_matrices
from dtsm_dask.store.metadata import EmptyMetadata, FactorsMetadata, TableMetadata
from dtsm_dask.store.paths import get_checkpoint_directory, get_step_paths
from dtsm_dask.store.sparse_table import SparseTable
from dtsm_dask.utils.arrays import FloatArray

VERSION = 2
"""Covers the kernels, the random start and the order of sums. Each method has its own version."""

CHECKPOINT_TIME_FRACTION = 0.03
"""The fraction of the wall time that may be spent on writing checkpoints."""

# These do not affect the iterates, so runs that differ only in them share their checkpoints.
_CHECKPOINT_INDEPENDENT_SETTINGS = ("max_iter", "tol", "svd_exponent")


def declare_stage(method: MethodSpec) -> Stage:
    return Stage(
        name="factors",
        group="factors",
        version=VERSION,
        inputs={name: name for name in _list_tables(method)},
        settings=("method", "rank", "max_iter", "tol", "seed", *method.specific_settings),
        run=build_factors,
        external_inputs=method.version,
    )


def _list_tables(method: MethodSpec) -> list[str]:
    return [*method.tables, *(name for step in method.refinements for name in step.tables)]


def build_factors(context: StageContext) -> Manifest[FactorsMetadata]:
    """Run the solver, and then the method's refinements."""
    run = _SolverRun(context)
    matrices, metadata = run.compute_factors()
    files = _write_results(context, matrices)
    for refinement in context.get_settings().method_spec.refinements:
        path = get_step_paths(context.directory, f"refinement-{refinement.name}").manifest
        compute = partial(_run_refinement, context, run.placement, refinement, matrices)
        files |= load_or_compute(context.store, path, compute, context.cluster.map_tasks).files
    return Manifest(files, metadata, dependencies=(metadata["checkpoints"],))


def _run_refinement(
    context: StageContext, placement: Placement, refinement: Refinement, matrices: Matrices
) -> Manifest[EmptyMetadata]:
    with track_progress(f"{context.label}: fitting {refinement.name}", 1, "steps") as progress:
        result = refinement.run(placement.open_tensors(refinement.tables), matrices)
        files = _write_results(context, result)
        progress.advance(1)
    return Manifest(files, {})


def _write_results(context: StageContext, matrices: Matrices) -> dict[str, StoredFile]:
    """Write one file per matrix. A partitioned one is assembled and written by a worker."""
    store, directory = context.store, context.directory
    files = write_matrices(store, directory, matrices.small)
    write_matrix = partial(_write_matrix, store, directory)
    for matrix_files in map_whole_matrices(write_matrix, matrices.partitioned):
        files |= matrix_files
    return files


def _write_matrix(
    store: Store, directory: str, name: str, matrix: FloatArray
) -> dict[str, StoredFile]:
    return write_matrices(store, directory, {name: matrix})


class _SolverRun:
    """Iterates the solver from its last checkpoint, and follows the cluster as it is resized."""

    def __init__(self, context: StageContext) -> None:
        self._context, self._settings = context, context.get_settings()
        method = self._settings.method_spec
        self._stopping = StoppingCriterion(
            method.iteration_limit or self._settings.max_iter, self._settings.tol
        )
        manifests = cast(Mapping[str, Manifest[TableMetadata]], context.inputs)
        self._tables = {
            name: SparseTable(context.store, manifests[name], verify_parts=False)
            for name in _list_tables(method)
            if manifests[name].files
        }
        self._place_tables()

    def compute_factors(self) -> tuple[Matrices, FactorsMetadata]:
        context, seed, stopping = self._context, self._settings.seed, self._stopping
        checkpoints, checkpoint = _find_checkpoint(context, stopping)
        if checkpoint:
            state = checkpoints.load_state(checkpoint, self.placement.partitioning)
            if state.fits:
                log_message(f"{context.label}: resuming from iteration {len(state.fits)}")
        else:
            ranks = Ranks(self._settings.rank, self._settings.context_rank or self._settings.rank)
            state = initialise_solver(self._solver, self._tensor, ranks, seed)

        next_checkpoint_at = 0.0
        with track_progress(
            context.label, stopping.max_iter, "iterations", len(state.fits)
        ) as progress:
            while not stopping.is_met(state.scores):
                state = advance_solver(self._solver, self._tensor, state, seed)
                is_resized, now = self.placement.has_changed_workers(), time.monotonic()
                if is_resized or now >= next_checkpoint_at or stopping.is_met(state.scores):
                    checkpoint = checkpoints.save_state(state, self.placement.partitioning)
                    next_checkpoint_at = now + (time.monotonic() - now) / CHECKPOINT_TIME_FRACTION
                    if is_resized:
                        self._place_tables()
                    if not self.placement.is_in_process:
                        # Dask then recomputes a lost block from these files, not from the start.
                        state = checkpoints.load_state(checkpoint, self.placement.partitioning)
                context.on_iteration(state)
                progress.advance(1, _format_fit(state))
        metadata = FactorsMetadata(fit=state.fits, score=state.scores, checkpoints=checkpoints.path)
        matrices = self._solver.extract_factors(state)
        del self._solver, self._tensor  # Releases the cached slabs.
        return matrices, metadata

    def _place_tables(self) -> None:
        method = self._settings.method_spec
        assert method.create_solver
        self.placement = Placement(self._context.cluster, self._tables, self._settings)
        tensors = self.placement.open_tensors(method.tables)
        self._solver, self._tensor = method.create_solver(tensors), tensors["tensor"]


def _find_checkpoint(
    context: StageContext, stopping: StoppingCriterion
) -> tuple[CheckpointDirectory, Checkpoint | None]:
    shared_key = context.key.drop_settings(_CHECKPOINT_INDEPENDENT_SETTINGS).fingerprint
    checkpoints = CheckpointDirectory(context.store, get_checkpoint_directory(shared_key))
    checkpoint = checkpoints.find_checkpoint(context.cluster.map_tasks)
    if checkpoint and not stopping.can_resume_from(checkpoint.metadata["score"]):
        # The shared checkpoint is past this run's last iteration, and must not be overwritten.
        path = get_checkpoint_directory(shared_key, context.key.fingerprint)
        checkpoints = CheckpointDirectory(context.store, path)
        checkpoint = checkpoints.find_checkpoint(context.cluster.map_tasks)
    context.retain_directory(checkpoints.path)
    return checkpoints, checkpoint


def _format_fit(state: SolverState) -> str:
    if not state.fits:
        return ""
    score = "" if state.scores == state.fits else f"score {state.scores[-1]:.5f}, "
    return f"{score}fit {state.fits[-1]:.5f} at iteration {len(state.fits)}"

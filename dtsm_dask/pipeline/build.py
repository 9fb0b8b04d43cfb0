"""Run a build: lock the directory, connect to a cluster, and evaluate the stage graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

from distributed import Client

from dtsm_dask.config.settings import Settings
from dtsm_dask.decompose.protocols import SolverState
from dtsm_dask.execution.connection import check_client, check_worker_access, connect_cluster
from dtsm_dask.pipeline.context import BuildContext
from dtsm_dask.pipeline.graph import StageGraph, StageSkippedError
from dtsm_dask.pipeline.plan import BuildPlan
from dtsm_dask.pipeline.stages.registry import declare_stages
from dtsm_dask.pipeline.stages.tokens import open_corpus
from dtsm_dask.pipeline.status_writer import BuildStatusWriter
from dtsm_dask.progress import log_message
from dtsm_dask.store.files import Store
from dtsm_dask.store.lock import lock_model_directory
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import STAGE_GROUPS
from dtsm_dask.store.postings import POSTINGS_STAGE
from dtsm_dask.store.status_file import read_status
from dtsm_dask.store.summary import summarise_status


def run_build(
    source: Any,
    output_directory: str,
    settings: Settings,
    client: Client | None = None,
    on_iteration: Callable[[SolverState], None] | None = None,
) -> ModelIndex:
    """Build or resume a model from ``source``, the ``corpus`` of ``dtsm_dask.build``.

    Returns the index for ``settings``. The directory keeps its previous index if ``until`` asked
    only for the first stages of that model.
    """
    check_client(client)
    plan, corpus = BuildPlan.from_settings(settings), open_corpus(source, output_directory)
    with lock_model_directory(Store.from_location(output_directory)) as store:
        status = BuildStatusWriter(store, settings, corpus.skipped_files)

        def report_iteration(state: SolverState) -> None:
            status.record_iteration(state)
            if on_iteration:
                on_iteration(state)

        with status.track_build():
            with connect_cluster(settings, client) as cluster:
                if cluster.dashboard:
                    log_message(f"Dask dashboard: {cluster.dashboard}")
                    status.set_dashboard(cluster.dashboard)
                is_visible = partial(_has_build_id, store, status.record["id"])
                check_worker_access(cluster, store.root, is_visible)
                context = BuildContext(plan, store, cluster)
                stages = declare_stages(context, corpus)
                graph = StageGraph(stages, context, status, report_iteration)
                manifest_paths = _evaluate_groups(graph, status, settings.until)
                if settings.until == STAGE_GROUPS[-1]:
                    postings = graph.evaluate_stage(POSTINGS_STAGE)
                    manifest_paths[POSTINGS_STAGE] = postings.manifest_path
            index = ModelIndex(status.record["settings"], manifest_paths)
            _publish_index(store, index, settings.until)
    for line in summarise_status(status.record):
        log_message(line)
    return index


def _evaluate_groups(graph: StageGraph, status: BuildStatusWriter, until: str) -> dict[str, str]:
    """Return the manifest paths of the groups up to ``until``, and of later ones that exist."""
    manifest_paths = {}
    for position, group in enumerate(name for name in STAGE_GROUPS if name in graph.stages):
        is_requested = position <= STAGE_GROUPS.index(until)
        try:
            result = graph.evaluate_stage(group) if is_requested else graph.load_stage(group)
        except StageSkippedError as error:
            log_message(f"{group}: skipped")
            status.skip_group(group, str(error), error.input_directories)
            break
        if result is None:
            break
        seconds = result.manifest.metadata["seconds"]
        log_message(f"{group}: " + ("reused" if result.is_reused else f"done in {seconds:.1f} s"))
        status.finish_group(group, result.manifest_path, result.manifest, result.is_reused)
        manifest_paths[group] = result.manifest_path
        if position == 0:
            status.set_settings(graph.resolved_settings)
    return manifest_paths


def _publish_index(store: Store, index: ModelIndex, until: str) -> None:
    previous_stages = ModelIndex.load(store).stages
    if until != STAGE_GROUPS[-1] and len(previous_stages) > len(index.stages):
        if index.stages.items() <= previous_stages.items():
            return
        log_message(
            "This replaces a model with more stages. A build with its settings restores it."
        )
    index.save(store)


def _has_build_id(store: Store, build_id: str) -> bool:
    return read_status(store).get("id") == build_id

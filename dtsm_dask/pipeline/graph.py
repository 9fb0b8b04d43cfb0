"""Evaluate stages on demand, reusing each result that is already stored."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

from dtsm_dask.config.defaults import (
    ResolvedSettings,
    compute_defaults,
    get_unset_fields,
    resolve_settings,
)
from dtsm_dask.config.settings import Settings
from dtsm_dask.decompose.protocols import SolverState
from dtsm_dask.pipeline.context import BuildContext
from dtsm_dask.pipeline.stage import Stage, StageContext, StageInputs, StageKey
from dtsm_dask.pipeline.status_writer import BuildStatusWriter
from dtsm_dask.progress import log_message
from dtsm_dask.store.manifest import Manifest, load_or_compute, load_verified_manifest
from dtsm_dask.store.paths import STAGE_GROUPS, get_manifest_path, get_stage_directory


@dataclass(frozen=True)
class StageResult:
    manifest: Manifest[Any]
    manifest_path: str
    is_reused: bool


class StageSkippedError(Exception):
    """An optional stage does not apply, given the results in ``input_directories``."""

    def __init__(self, reason: str, input_directories: Iterable[str]) -> None:
        super().__init__(reason)
        self.input_directories = list(input_directories)


class StageGraph:
    """The stages of one build. An input is evaluated only if a result has to be computed."""

    def __init__(
        self,
        stages: Iterable[Stage],
        context: BuildContext,
        status: BuildStatusWriter,
        on_iteration: Callable[[SolverState], None],
    ) -> None:
        self.stages = {stage.name: stage for stage in stages}
        self._context, self._status, self._on_iteration = context, status, on_iteration
        self._list_contents = context.plan.get_list_contents()
        self._directories: dict[str, str] = {}
        self._results: dict[str, StageResult] = {}

    @cached_property
    def resolved_settings(self) -> ResolvedSettings:
        """The settings with the defaults for the size of the selected text."""
        settings = self._context.plan.settings
        token_count = self.evaluate_stage("selection").manifest.metadata["tokens"]
        if defaults := compute_defaults(settings, token_count):
            assignments = ", ".join(f"{name} = {value}" for name, value in defaults.items())
            log_message(f"Chosen for {token_count:,} tokens: {assignments}")
        return resolve_settings(settings, token_count)

    def evaluate_stage(self, name: str) -> StageResult:
        """Return the stage's result, and compute it unless it is stored and intact."""
        if name not in self._results:
            is_reused = True

            def compute_result() -> Manifest[Any]:
                nonlocal is_reused
                is_reused = False
                return self._run_stage(self.stages[name])

            store, cluster = self._context.store, self._context.cluster
            path = get_manifest_path(self._get_directory(name))
            manifest = load_or_compute(store, path, compute_result, cluster.map_tasks)
            self._results[name] = StageResult(manifest, path, is_reused)
        return self._results[name]

    def load_stage(self, name: str) -> StageResult | None:
        """Return the stage's result if it is stored and intact, without computing it."""
        path = get_manifest_path(self._get_directory(name))
        manifest = load_verified_manifest(
            self._context.store, path, self._context.cluster.map_tasks
        )
        return StageResult(manifest, path, is_reused=True) if manifest else None

    def _run_stage(self, stage: Stage) -> Manifest[Any]:
        if stage.name in STAGE_GROUPS:
            self._status.start_group(stage.name)
        started_at = time.monotonic()
        inputs = {role: self.evaluate_stage(name).manifest for role, name in stage.inputs.items()}
        key = self._create_key(stage)
        if stage.find_skip_reason and (reason := stage.find_skip_reason(cast(StageInputs, inputs))):
            raise StageSkippedError(reason, key.input_directories.values())
        manifest = stage.run(
            StageContext(
                **vars(self._context),
                label=stage.name.replace("_", " "),
                directory=self._get_directory(stage.name),
                key=key,
                inputs=cast(StageInputs, inputs),
                get_settings=partial(self._get_stage_settings, stage),
                retain_directory=self._status.retain_directory,
                on_iteration=self._on_iteration,
            )
        )
        return replace(
            manifest,
            metadata=manifest.metadata | {"seconds": round(time.monotonic() - started_at, 3)},
            dependencies=(*key.input_directories.values(), *manifest.dependencies),
        )

    def _get_directory(self, name: str) -> str:
        if name not in self._directories:
            stage = self.stages[name]
            directory = get_stage_directory(stage.group, self._create_key(stage).fingerprint)
            self._status.retain_directory(directory)
            self._directories[name] = directory
        return self._directories[name]

    def _create_key(self, stage: Stage) -> StageKey:
        settings: Settings = self._context.plan.settings
        if stage.override_settings or set(stage.settings) & set(get_unset_fields(settings)):
            settings = self._get_stage_settings(stage)
        values = settings.model_dump(mode="json", include=set(stage.settings))
        values |= {name: self._list_contents[name] for name in values.keys() & self._list_contents}
        return StageKey(
            stage.version,
            {role: self._get_directory(name) for role, name in stage.inputs.items()},
            # Without unset values, adding an optional setting invalidates no stored result.
            {name: value for name, value in values.items() if value not in (None, ())},
            stage.external_inputs,
        )

    def _get_stage_settings(self, stage: Stage) -> ResolvedSettings:
        settings = self.resolved_settings
        if stage.override_settings:
            return settings.replace_values(**stage.override_settings(settings))
        return settings

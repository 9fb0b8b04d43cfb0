"""The declaration of a stage, and what its ``run`` function receives."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from dtsm_dask.config.defaults import ResolvedSettings
from dtsm_dask.decompose.protocols import SolverState
from dtsm_dask.pipeline.context import BuildContext
from dtsm_dask.store.manifest import Manifest, compute_fingerprint
from dtsm_dask.store.metadata import (
    CountsMetadata,
    EventsMetadata,
    FactorsMetadata,
    SelectionMetadata,
    SyntaxMetadata,
    TableMetadata,
    TokensMetadata,
    VocabularyMetadata,
)


@dataclass(frozen=True, kw_only=True)
class Stage:
    """A node of the stage graph. Its result is cached under a key of everything declared here.

    Attributes
    ----------
    name
        Unique in the graph. The stages that are named after their group form the model. Any other
        is reported as part of the first of those that needs it.
    group
        The public stage whose directory holds its result.
    version
        Increment it when ``run`` gives a different result for the same inputs and settings.
    inputs
        For each key of ``StageInputs`` that ``run`` reads, the name of the stage that provides it.
    settings
        The settings that ``run`` reads, except those which an input already declares.
    run
        Writes files into ``StageContext.directory``, and returns their manifest.
    external_inputs
        JSON values that identify any other input, such as corpus files and library versions.
    override_settings
        Returns the settings in which this stage differs from the build.
    find_skip_reason
        For an optional last stage, returns why it does not apply to these inputs, or None.
    """

    name: str
    group: str
    version: int
    inputs: Mapping[str, str] = frozendict()
    settings: tuple[str, ...]
    run: Callable[[StageContext], Manifest[Any]]
    external_inputs: object = None
    override_settings: Callable[[ResolvedSettings], dict[str, Any]] | None = None
    find_skip_reason: Callable[[StageInputs], str | None] | None = None


@dataclass(frozen=True)
class StageKey:
    """Everything that a stage's result depends on."""

    version: int
    input_directories: Mapping[str, str]
    settings: Mapping[str, object]
    external_inputs: object

    @property
    def fingerprint(self) -> str:
        return compute_fingerprint(vars(self))

    def drop_settings(self, names: Collection[str]) -> StageKey:
        settings = {name: value for name, value in self.settings.items() if name not in names}
        return replace(self, settings=settings)


class StageInputs(TypedDict, total=False):
    tokens: Manifest[TokensMetadata]
    syntax: Manifest[SyntaxMetadata]
    selection: Manifest[SelectionMetadata]
    vocabulary: Manifest[VocabularyMetadata]
    counts: Manifest[CountsMetadata]
    tensor: Manifest[TableMetadata]
    pair_tensor: Manifest[TableMetadata]
    factors: Manifest[FactorsMetadata]
    events: Manifest[EventsMetadata]


@dataclass(frozen=True, kw_only=True)
class StageContext(BuildContext):
    """The argument of ``Stage.run``.

    Attributes
    ----------
    label
        The prefix of the stage's messages.
    get_settings
        Returns the resolved settings, with the stage's overrides. Resolving needs the result of
        ``selection``, so that stage and ``tokens`` use ``plan.settings`` instead.
    retain_directory
        Protects a directory from ``dtsm clean`` until a build succeeds.
    on_iteration
        Receives the state after each iteration of a solver.
    """

    label: str
    directory: str
    key: StageKey
    inputs: StageInputs
    get_settings: Callable[[], ResolvedSettings]
    retain_directory: Callable[[str], None]
    on_iteration: Callable[[SolverState], None]

"""The stages of a build. To add one, declare it in a module of this package and list it here."""

from dataclasses import replace

from dtsm_dask.pipeline.context import BuildContext
from dtsm_dask.pipeline.stage import Stage
from dtsm_dask.pipeline.stages import (
    counts,
    events,
    factors,
    postings,
    roles,
    selection,
    syntax,
    tensor,
    tokens,
    vocabulary,
)


def declare_stages(context: BuildContext, corpus: tokens.Corpus) -> list[Stage]:
    """Return all stages. The graph runs only those that the method's tables depend on."""
    plan, settings = context.plan, context.plan.settings
    token_stage = "syntax" if plan.counts_annotated_tokens else "tokens"

    def bind_tokens(stage: Stage) -> Stage:
        return replace(stage, inputs={**stage.inputs, "tokens": token_stage})

    # Only sampling reads terms, so `until = "tokens"` usually parses nothing.
    selection_stage = selection.declare_stage(plan)
    stages = [
        tokens.declare_stage(context, corpus),
        syntax.declare_stage(settings),
        bind_tokens(selection_stage) if plan.sample_words else selection_stage,
        bind_tokens(vocabulary.STAGE),
        bind_tokens(counts.STAGE),
        bind_tokens(counts.PAIR_STAGE),
        bind_tokens(counts.ARC_STAGE),
        tensor.STAGE,
        tensor.PAIR_STAGE,
    ]
    if settings.method_spec.has_factors:
        stages.append(factors.declare_stage(settings.method_spec))
    has_events = settings.method_spec.has_roles and settings.parser != "none"
    if has_events:
        stages += [events.declare_stage(token_stage), roles.STAGE]
    # The postings use the parses if another stage needs them, but never cause parsing.
    return [*stages, postings.declare_stage(token_stage, "syntax" if has_events else token_stage)]

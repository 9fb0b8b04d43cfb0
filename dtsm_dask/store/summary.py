"""The closing summary of a build: what it read, dropped and produced."""

from collections.abc import Iterator, Sequence
from typing import cast

from dtsm_dask.store.metadata import (
    CountsMetadata,
    FactorsMetadata,
    RolesMetadata,
    TableMetadata,
    TokensMetadata,
)
from dtsm_dask.store.status_file import StatusRecord
lazy from dtsm_dask.contexts import SPACES

_MIN_FILLED_TARGET_FRACTION = 0.25
_MAX_LISTED_NAMES = 5
_DROPPED_ROLE_DESCRIPTIONS = frozendict(
    not_selected="outside the sub-corpus",
    no_word="numbers and punctuation marks",
    stop_word="stop words",
    inside_phrase="inside phrases",
)


def summarise_status(status: StatusRecord) -> Iterator[str]:
    """Yield the summary's lines for the stage groups that are done."""
    settings = status["settings"]
    completed = {group: stage for group, stage in status["stages"].items() if stage["done"]}
    if "tokens" in completed:
        tokens = cast(TokensMetadata, completed["tokens"])
        skipped_files = status.get("left_out", []) + tokens.get("left_out", [])
        yield from _summarise_tokens(tokens, skipped_files)
    if "counts" in completed:
        counts = cast(CountsMetadata, completed["counts"])
        yield from _summarise_counts(counts, settings["min_count"])
        last_table = cast(TableMetadata, completed.get("tensor", counts))
        if "tensor" in completed:
            yield f"Weighted by {settings['weighting']}: {last_table['nnz']:,} non-zero."
        if last_table["filled_targets"] < _MIN_FILLED_TARGET_FRACTION * counts["targets"]:
            yield _format_sparsity_warning(counts, last_table, settings["space"])
    if "factors" in completed:
        convergence = _format_convergence(cast(FactorsMetadata, completed["factors"]))
        yield f"Factorised by {settings['method']} at rank {settings['rank']}{convergence}."
    if "roles" in completed:
        roles = cast(RolesMetadata, completed["roles"])
        yield (
            f"Learned roles from {_format_count(roles['events'], 'event')} "
            f"({roles['distinct_events']:,} distinct) of {_format_count(roles['verbs'], 'verb')}."
        )
    elif reason := status["stages"].get("roles", {}).get("skipped"):
        yield f"No roles were learned, so queries use the window model: {reason}."


def _summarise_tokens(tokens: TokensMetadata, skipped_files: list[str]) -> Iterator[str]:
    totals = [
        _format_count(tokens["files"], "file"),
        _format_count(tokens["documents"], "document"),
        _format_count(tokens["sentences"], "sentence"),
        _format_count(tokens["tokens"], "token"),
    ]
    yield f"Read {', '.join(totals if tokens['files'] else totals[2:])}."
    if tokens["empty_files"]:
        yield f"  No text in {_format_names(tokens['empty_files'])}."
    if tokens["irregular_lines"]:
        lines = _format_count(tokens["irregular_lines"], "token line")
        yield f"  {lines} with too few or too many columns; the available columns were read."
    if removed := tokens.get("removed"):
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in removed.items())
        yield f"  Removed or decoded in plain text: {kinds}."
    if skipped_files:
        yield f"  Left out as hidden or not corpus text: {_format_names(skipped_files)}."


def _summarise_counts(counts: CountsMetadata, min_count: int) -> Iterator[str]:
    role_counts = counts["tokens"]
    dropped = ", ".join(
        f"{role_counts[role]:,} {description}"
        for role, description in _DROPPED_ROLE_DESCRIPTIONS.items()
        if role_counts[role]
    )
    yield (
        f"Dropped {dropped or 'none'}. That leaves {_format_count(role_counts['term'], 'term')} "
        f"({counts['distinct_terms']:,} distinct)."
    )
    yield (
        f"Chose {_format_count(counts['targets'], 'target')} and "
        f"{_format_count(counts['contexts'], 'context')}; "
        f"{1 - counts['vocabulary_share']:.1%} of the terms are outside the vocabulary."
    )
    if counts["not_in_corpus"]:
        yield f"  Listed, but not in the corpus: {_format_names(counts['not_in_corpus'])}."
    unit = "triple" if len(counts["axes"]) == 3 else "pair"
    yield (
        f"Counted {_format_count(counts['triples'], unit)}; "
        f"min_count {min_count} keeps {round(counts['sum']):,} ({counts['nnz']:,} distinct)."
    )


def _format_sparsity_warning(counts: CountsMetadata, last_table: TableMetadata, space: str) -> str:
    """Name the filter that retained the smallest fraction of the entries."""
    context_fraction = counts["context_share"]
    context_axis_count = sum(labels != "links" for labels in counts["axes"].values()) - 1
    retained_fractions = {
        f"the contexts are only {context_fraction:.2%} of the terms. Choose more, or more "
        "frequent ones": context_fraction**context_axis_count,
        "most co-occurrences are rarer than `min_count`. Lower it": counts["sum"]
        / counts["triples"],
        "most weights are not positive. Lower `shift`": last_table["nnz"] / counts["nnz"],
        _describe_missing_contexts(space): _MIN_FILLED_TARGET_FRACTION,
    }
    cause = min(retained_fractions, key=retained_fractions.__getitem__)
    return (
        f"Warning: the tensor is nearly empty. Only {last_table['filled_targets']:,} of "
        f"{counts['targets']:,} targets have any entry: {cause}."
    )


def _describe_missing_contexts(space: str) -> str:
    """Explain why a target has no co-occurrence even before any filter."""
    if space == "svo":
        return "in `space = svo`, only verbs that occur with a subject and an object have entries"
    if SPACES[space].is_syntactic:
        return f"most words have no dependency that `space = {space}` counts. Use more text"
    if space == "triples":
        return "most words are at the end of a sentence. Use more text"
    return "most words have no context word near them. Use more text"


def _format_convergence(factors: FactorsMetadata) -> str:
    fits, scores = factors["fit"], factors["score"]
    if not fits:
        return ""
    score = f", and a score of {scores[-1]:.5f} by its own loss" if scores != fits else ""
    return f": fit {fits[-1]:.5f} after {_format_count(len(fits), 'iteration')}{score}"


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _format_names(names: Sequence[str]) -> str:
    omitted_count = len(names) - _MAX_LISTED_NAMES
    suffix = f" and {omitted_count:,} more (see `dtsm status --json`)" if omitted_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix

"""Defaults that depend on the corpus size or on the method."""

from typing import Any

from dtsm_dask.config.settings import MethodName, Settings


class ResolvedSettings(Settings):
    """Settings in which every default has been filled in."""

    targets: int
    contexts: int
    min_count: int
    method: MethodName
    rank: int
    tol: float


def compute_defaults(settings: Settings, token_count: int) -> dict[str, Any]:
    """Return a value for each field of ``ResolvedSettings`` that is None in ``settings``."""
    triple_min_count = max(1, round((token_count / 3e6) ** (1 / 3)))
    defaults = {
        "targets": 1000 * min(max(20, round(token_count**0.5 / 155)), 100),
        "contexts": 1000 * min(max(20, round(token_count**0.5 / 500)), 40),
        "min_count": triple_min_count if settings.space == "triples" else 1,
        "method": settings.method_name,
        "rank": settings.method_spec.compute_default_rank(token_count),
        "tol": settings.method_spec.default_tol,
    }
    return {name: value for name, value in defaults.items() if getattr(settings, name) is None}


def get_unset_fields(settings: Settings) -> list[str]:
    return list(compute_defaults(settings, 0))


def resolve_settings(settings: Settings, token_count: int) -> ResolvedSettings:
    return ResolvedSettings(**dict(settings) | compute_defaults(settings, token_count))

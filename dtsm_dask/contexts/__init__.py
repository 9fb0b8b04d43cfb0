"""The registry of spaces. A space defines the contexts of a word.

To add a space, write a function that yields its co-occurrences and register it in ``SPACES``.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from dtsm_dask.contexts import arcs, dependencies, windows
from dtsm_dask.contexts.base import Cooccurrences, TextBlock


@dataclass(frozen=True)
class SpaceSpec:
    """The declaration of one value of the ``space`` setting.

    Attributes
    ----------
    find_cooccurrences
        Yields the co-occurrences of a block for a ``window``. None for the space ``triples``, which
        has a faster path in ``counting.windows``.
    slot_kind
        How ``Cooccurrences.slot`` is stored: not at all (``none``), as a prefix of the context's
        label (``label``), or as a third axis of ``links`` or of ``words``.
    has_document_contexts
        Whether the contexts are documents instead of words.
    is_syntactic
        Whether the space requires a dependency-parsed corpus.
    get_weight_scale
        Maps ``window`` to the integer weight that represents a count of 1, so that fractional
        counts are summed exactly.
    slot_names
        The slot names, if they are independent of the corpus.
    slot_offsets
        A signed number for each of ``slot_names``, if those are not window offsets themselves.
    """

    find_cooccurrences: Callable[[TextBlock, int], Iterator[Cooccurrences]] | None
    slot_kind: Literal["none", "label", "links", "words"] = "none"
    has_document_contexts: bool = False
    is_syntactic: bool = False
    get_weight_scale: Callable[[int], int] = lambda window: 1
    slot_names: tuple[str, ...] = ()
    slot_offsets: tuple[int, ...] = ()


SPACES = frozendict(
    triples=SpaceSpec(None, slot_kind="words"),
    window=SpaceSpec(windows.find_window_pairs),
    coals=SpaceSpec(partial(windows.find_window_pairs, is_ramped=True)),
    hal=SpaceSpec(windows.find_hal_pairs, slot_kind="label", slot_names=("+1", "-1")),
    pairs=SpaceSpec(
        windows.find_hal_and_name_pairs,
        slot_kind="label",
        slot_names=("+1", "-1", windows.NAME_SLOT),
        slot_offsets=(1, -1, 0),
    ),
    positions=SpaceSpec(
        partial(windows.find_window_pairs, format_slot=windows.format_offset), slot_kind="label"
    ),
    document=SpaceSpec(windows.find_document_pairs, has_document_contexts=True),
    dependency=SpaceSpec(dependencies.find_relation_pairs, slot_kind="label", is_syntactic=True),
    arcs=SpaceSpec(
        arcs.find_arc_pairs,
        slot_kind="label",
        is_syntactic=True,
        slot_names=arcs.SLOT_NAMES,
        slot_offsets=arcs.SLOT_OFFSETS,
    ),
    path=SpaceSpec(
        dependencies.find_path_pairs,
        is_syntactic=True,
        get_weight_scale=dependencies.compute_path_weight_scale,
    ),
    dm=SpaceSpec(dependencies.find_link_triples, slot_kind="links", is_syntactic=True),
    svo=SpaceSpec(dependencies.find_svo_triples, slot_kind="words", is_syntactic=True),
)

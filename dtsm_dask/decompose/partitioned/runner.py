"""The interface to the threads or workers that hold the row blocks."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from dtsm_dask.utils.arrays import FloatArray

type Handle = Any
"""A reference to the result of a task. Only the runner that returned it can resolve it."""

# A power of two, so that adding in batches preserves the summation tree of `reduce_pairwise`.
_SUM_FAN_IN = 4


class TaskRunner(Protocol):
    """Runs tasks for 2**k shards. The tasks of one shard run on the same worker.

    A task must not modify its arguments, because it is repeated if its worker is lost.
    """

    @property
    def shard_workers(self) -> Sequence[str | None]:
        """For each shard, the name of its worker."""

    def submit_tasks(
        self, function: Callable[..., Any], arguments: Mapping[int, Sequence[Any]]
    ) -> list[Handle]:
        """Call ``function(*arguments[shard])`` for each given shard, with the handles resolved."""

    def fetch_results(self, handles: Sequence[Handle]) -> list[Any]:
        """Wait for the tasks, and return their results to the driver."""


@dataclass(frozen=True)
class ThreadRunner:
    """A ``TaskRunner`` for one process. A handle is the result itself."""

    executor: Executor
    shard_count: int

    @property
    def shard_workers(self) -> Sequence[str | None]:
        return [None] * self.shard_count

    def submit_tasks(
        self, function: Callable[..., Any], arguments: Mapping[int, Sequence[Any]]
    ) -> list[Handle]:
        return list(self.executor.map(lambda values: function(*values), arguments.values()))

    def fetch_results(self, handles: Sequence[Handle]) -> list[Any]:
        return list(handles)


def map_shards(
    runner: TaskRunner, function: Callable[..., Any], *arguments: Sequence[Any]
) -> list[Handle]:
    """Run one task per shard. Each of ``arguments`` has one element per shard."""
    return runner.submit_tasks(function, dict(enumerate(zip(*arguments, strict=True))))


def reduce_pairwise[Item, Term](
    compute_term: Callable[[Item], Term],
    items: Sequence[Item],
    add_terms: Callable[[Term, Term], Term],
) -> Term:
    """Add the terms of 2**k items in a balanced binary tree, which fixes the rounding."""
    if len(items) == 1:
        return compute_term(items[0])
    halves = items[: len(items) // 2], items[len(items) // 2 :]
    return add_terms(*(reduce_pairwise(compute_term, half, add_terms) for half in halves))


def _add_lists(*lists: Sequence[FloatArray]) -> list[FloatArray]:
    return [reduce_pairwise(np.asarray, terms, np.add) for terms in zip(*lists, strict=True)]


class PendingSums:
    """The totals of one list of small arrays per shard. Only reading them waits for the tasks."""

    def __init__(self, runner: TaskRunner, handles: Sequence[Handle]) -> None:
        while len(handles) >= _SUM_FAN_IN:
            stride = len(runner.shard_workers) // len(handles)
            starts = range(0, len(handles), _SUM_FAN_IN)
            batches = {start * stride: handles[start : start + _SUM_FAN_IN] for start in starts}
            handles = runner.submit_tasks(_add_lists, batches)
        self._runner, self._handles = runner, handles

    @cached_property
    def values(self) -> list[FloatArray]:
        return _add_lists(*self._runner.fetch_results(self._handles))

    @property
    def value(self) -> FloatArray:
        """The only element of ``values``."""
        (value,) = self.values
        return value

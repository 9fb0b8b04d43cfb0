"""The solvers' ``TaskRunner`` for the workers of an external cluster."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from distributed import Client
from distributed.protocol.pickle import dumps, loads

from dtsm_dask.decompose.partitioned.runner import Handle
from dtsm_dask.execution.dask_tuning import disable_work_stealing
from dtsm_dask.execution.task_guard import TaskGuard

_MAX_EMBEDDED_BYTES = 1 << 17


@dataclass(frozen=True)
class DaskRunner:
    """Keeps results as futures, which move from worker to worker.

    Nothing is scattered, so Dask recomputes a lost worker's results on the others.
    """

    client: Client
    shard_workers: Sequence[str]
    guard: TaskGuard
    _pinned_names: set[str] = field(default_factory=set, init=False)

    def submit_tasks(
        self, function: Callable[..., Any], arguments: Mapping[int, Sequence[Any]]
    ) -> list[Handle]:
        # As bytes, the function is pickled once, and the scheduler does not import the kernels.
        payload: Any = dumps((function, self.guard))
        if len(payload) > _MAX_EMBEDDED_BYTES:
            # The workers copy it from each other, so it passes through the scheduler only once.
            payload = self._submit_task(next(iter(arguments)), "constants", bytes, payload)
        name = _get_task_name(function)
        return [
            self._submit_task(shard, name, _call_function, payload, *values)
            for shard, values in arguments.items()
        ]

    def fetch_results(self, handles: Sequence[Handle]) -> list[Any]:
        for future in handles:  # Wait here, because Ctrl-C inside `gather` logs tracebacks.
            future.exception()
        return list(self.client.gather(list(handles)))

    def _submit_task(self, shard: int, name: str, *call: Any) -> Handle:
        if (name := f"dtsm_{name}") not in self._pinned_names:
            disable_work_stealing(self.client, name)
            self._pinned_names.add(name)
        worker, key = self.shard_workers[shard], f"{name}-{uuid.uuid4().hex}"
        return self.client.submit(*call, key=key, workers=worker, allow_other_workers=True)


def _call_function(payload: bytes, *arguments: Any) -> Any:
    function, guard = loads(payload)
    return guard.run_task(lambda: function(*arguments))


def _get_task_name(function: Callable[..., Any]) -> str:
    """Return the name on Dask's dashboard."""
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__).strip("_<>")

"""Plugins that configure the current and future workers of an external cluster."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, override

from dask.typing import Key
from distributed import Client, Scheduler, SchedulerPlugin, Worker, WorkerPlugin

from dtsm_dask.execution.dask_tuning import limit_blas_threads, retain_freed_memory

_MAX_REGISTRATION_ATTEMPTS = 5


class ProcessTuningPlugin(WorkerPlugin):
    """Limits BLAS to one thread in each worker process, and lets it reuse freed memory."""

    def __init__(self) -> None:
        # Unique, so that builds on one cluster do not replace or unregister each other's plugin.
        self.name = f"dtsm-process-tuning-{uuid.uuid4().hex}"

    @override
    def setup(self, worker: Worker) -> None:
        self._exit_stack = ExitStack()
        self._exit_stack.enter_context(limit_blas_threads())
        self._exit_stack.enter_context(retain_freed_memory())

    @override
    def teardown(self, worker: Worker) -> None:
        self._exit_stack.close()


class _BuildPlugin(SchedulerPlugin):
    """Keeps tasks runnable after a worker's loss, and cleans up after the client ``client_id``.

    ``name`` is also that of the client's worker plugin.
    """

    def __init__(self, name: str, client_id: str) -> None:
        self.name = name
        self._client_id = client_id

    @override
    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    @override
    def transition(
        self, key: Key, start: str, finish: str, *arguments: Any, **options: Any
    ) -> None:
        # Dask offers a new worker only the waiting tasks that name it, even if they have
        # `allow_other_workers`. A task that prefers a lost worker would wait forever.
        if finish == "no-worker" and self._scheduler.tasks[key].loose_restrictions:
            self._scheduler.set_restrictions({key: None})

    @override
    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client_id:
            scheduler.remove_plugin(self.name)
            scheduler.loop.add_callback(self._unregister_worker_plugin, scheduler)

    async def _unregister_worker_plugin(self, scheduler: Scheduler) -> None:
        # The plugin may not be registered yet, and a worker may disconnect.
        with suppress(ValueError, OSError):
            await scheduler.unregister_worker_plugin(None, self.name)


@contextmanager
def register_build_plugins(client: Client) -> Iterator[None]:
    """Register a build's plugins until the context exits or the client's process is killed.

    A worker plugin that stayed registered would prevent workers without this package from joining.
    """
    plugin = ProcessTuningPlugin()
    client.register_plugin(_BuildPlugin(plugin.name, client.id))
    try:
        _register_worker_plugin(client, plugin)
        yield
    finally:
        for unregister in (client.unregister_worker_plugin, client.unregister_scheduler_plugin):
            # A lost worker or scheduler must not mask the build's result or exception.
            with suppress(Exception):
                if client.status == "running":
                    unregister(plugin.name)


def _register_worker_plugin(client: Client, plugin: WorkerPlugin) -> None:
    """Retry, because the registration fails if any worker disconnects during it."""
    for attempt in range(1, _MAX_REGISTRATION_ATTEMPTS + 1):
        try:
            client.register_plugin(plugin)
            return
        except OSError:
            if attempt == _MAX_REGISTRATION_ATTEMPTS or client.status != "running":
                raise

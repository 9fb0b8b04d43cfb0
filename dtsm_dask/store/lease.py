"""An exclusive write lease for file systems without locks, such as object stores.

Each owner creates the next generation of the lease file with a conditional create, and renews only
that file. The highest generation holds the lease, so a stalled owner cannot take it back.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from dtsm_dask.errors import DirectoryLockedError, StoreError
from dtsm_dask.store.atomic_writes import create_exclusively
from dtsm_dask.store.files import Store
from dtsm_dask.store.paths import LEASE_PREFIX
from dtsm_dask.utils.heartbeat import run_periodically

RENEWAL_INTERVAL_SECONDS = 2.0
_EXPIRY_INTERVALS = 7
_POLLS_PER_INTERVAL = 4


@dataclass
class _Lease:
    store: Store
    generation: int
    owner_id: bytes
    _confirmed_at: float = field(default=0.0, init=False)

    def __reduce__(self) -> tuple[type, tuple[Store, int, bytes]]:
        """Omit ``_confirmed_at``, because a worker has a different clock."""
        return _Lease, (self.store, self.generation, self.owner_id)

    @property
    def path(self) -> str:
        return _get_lease_path(self.generation)

    def is_held(self) -> bool:
        # Unlike the monotonic clock, this one advances while the machine is suspended.
        started_at = time.time()
        content = self.store.read_bytes(self.path)
        # Some stores expose a partially written file, so a prefix of `owner_id` also matches.
        if content is None or not self.owner_id.startswith(content[: len(self.owner_id)]):
            return False
        if max(_list_generations(self.store), default=0) > self.generation:
            return False
        self._confirmed_at = started_at
        return True

    def require_held(self) -> None:
        is_recent = abs(time.time() - self._confirmed_at) < 2 * RENEWAL_INTERVAL_SECONDS
        if not is_recent and not self.is_held():
            raise StoreError(
                f"This build lost its lease on {self.store.root}: it stalled for more than "
                f"{RENEWAL_INTERVAL_SECONDS * _EXPIRY_INTERVALS:g} seconds, and another build took "
                "over. Wait for that build, then rerun the command."
            )

    def renew_if_held(self) -> None:
        content = self.owner_id + f" {time.time()}".encode()
        with suppress(StoreError):  # The build's next write reports the same error.
            if self.is_held():
                self.store.write_file(self.path, lambda file: file.write(content))


@contextmanager
def hold_lease(store: Store) -> Iterator[Store]:
    """Yield a copy of ``store`` whose writes raise ``StoreError`` once the lease is lost."""
    lease = _acquire_lease(store)
    try:
        with run_periodically(lease.renew_if_held, RENEWAL_INTERVAL_SECONDS):
            yield replace(store, write_guard=lease.require_held)
    finally:
        with suppress(StoreError):
            if lease.is_held():
                store.remove_path(lease.path)


def _acquire_lease(store: Store) -> _Lease:
    generations = _list_generations(store)
    if generations:
        _wait_for_expiry(store, _get_lease_path(max(generations)))
    lease = _Lease(store, max(generations, default=0) + 1, uuid.uuid4().hex.encode())
    try:
        with store.translate_errors("write", lease.path):
            create_exclusively(store.fs, store.resolve_path(lease.path), lease.owner_id)
    except StoreError:
        # Stores report a failed precondition in different ways, so read the file instead.
        if store.read_bytes(lease.path) is None:
            raise
    if store.read_bytes(lease.path) != lease.owner_id or not lease.is_held():
        raise DirectoryLockedError(store.root)
    for generation in _list_generations(store):
        if generation < lease.generation:
            store.remove_path(_get_lease_path(generation))
    return lease


def _wait_for_expiry(store: Store, path: str) -> None:
    """Return when ``path`` is removed or stays unchanged. No two clocks are compared."""
    initial_content = store.read_bytes(path)
    for _ in range(_POLLS_PER_INTERVAL * _EXPIRY_INTERVALS):
        time.sleep(RENEWAL_INTERVAL_SECONDS / _POLLS_PER_INTERVAL)
        content = store.read_bytes(path)
        if content is None:
            return
        if content != initial_content:
            raise DirectoryLockedError(store.root)


def _list_generations(store: Store) -> list[int]:
    names = (name for name in store.list_names("") if name.startswith(LEASE_PREFIX))
    suffixes = (name.removeprefix(LEASE_PREFIX) for name in names)
    return [int(suffix) for suffix in suffixes if suffix.isdecimal()]


def _get_lease_path(generation: int) -> str:
    return f"{LEASE_PREFIX}{generation}"

"""The exclusive write lock of a model directory, which a killed process does not keep."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dtsm_dask.errors import DirectoryLockedError, StoreError
from dtsm_dask.store.files import Store
from dtsm_dask.store.lease import hold_lease
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import INDEX_PATH, LOCK_PATH, TEMPORARY_SUFFIX
from dtsm_dask.store.status_file import has_status

# For example, Lustre with `noflock`, NFS without lockd, and some FUSE file systems.
_UNSUPPORTED_LOCK_ERRNOS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


@contextmanager
def lock_model_directory(store: Store) -> Iterator[Store]:
    """Lock a directory that is new, empty or a model, and yield the store to write through."""
    if _has_foreign_content(store):
        raise StoreError(
            f"{store.root} exists and is not a model, so nothing was written there. "
            "Choose a new or empty directory."
        )
    with ExitStack() as stack:
        has_file_lock = store.is_local and _acquire_file_lock(store, stack)
        locked_store = store if has_file_lock else stack.enter_context(hold_lease(store))
        if store.is_local:  # Killed builds leave temporary files.
            for temporary_path in Path(store.root).rglob(f".*{TEMPORARY_SUFFIX}"):
                temporary_path.unlink(missing_ok=True)
        if ModelIndex.load_if_valid(locked_store) is None:
            ModelIndex({}, {}).save(locked_store)
        yield locked_store


def _has_foreign_content(store: Store) -> bool:
    if store.is_file(""):
        return True
    names = store.list_names("")
    is_empty = all(
        name == ".DS_Store" or name.startswith(LOCK_PATH) or name.endswith(TEMPORARY_SUFFIX)
        for name in names
    )
    return not (is_empty or INDEX_PATH in names or has_status(store))


def _acquire_file_lock(store: Store, stack: ExitStack) -> bool:
    """Hold an operating system lock until ``stack`` exits. Return False if there are no locks."""
    # filelock's own fallback is a marker file, which a killed build would leave behind.
    lock = FileLock(store.resolve_path(LOCK_PATH), blocking=False, fallback_to_soft=False)
    with store.translate_errors("write", ""):
        try:
            stack.enter_context(lock)
        except Timeout:
            raise DirectoryLockedError(store.root) from None
        except OSError as error:
            if error.errno not in _UNSUPPORTED_LOCK_ERRNOS:
                raise
            return False
    return True

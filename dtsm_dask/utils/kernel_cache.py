"""A size-limited directory of compiled kernels that concurrent processes can share.

Each entry is one checksummed file, named by its key and written atomically. Numba's format,
an index plus numbered data files, is not updated atomically: after a race or a failed write, its
index can refer to the code of another CPU, signature or source version.
"""

import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path

# A default build caches 1.3 MB per package version and CPU type.
MAX_BYTES = 64 << 20
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def load_entry(directory: Path, key: str) -> bytes | None:
    """Return the payload saved under ``key``, or None if it is missing, unreadable or corrupt."""
    path = _get_path(directory, key)
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if checksum != _compute_checksum(key, payload):
        return None
    with suppress(OSError):
        os.utime(path)  # Eviction is by modification time.
    return payload


def save_entry(directory: Path, key: str, payload: bytes) -> None:
    """Save ``payload`` under ``key`` and evict old entries. Suppress any ``OSError``."""
    temporary_path = directory / f"{uuid.uuid4().hex}.tmp"
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
        try:
            temporary_path.write_bytes(_compute_checksum(key, payload) + payload)
            temporary_path.replace(_get_path(directory, key))
        finally:
            temporary_path.unlink(missing_ok=True)
            _evict_entries(directory)


def _get_path(directory: Path, key: str) -> Path:
    return directory / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"


def _compute_checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


def _evict_entries(directory: Path) -> None:
    """Delete the least recently used files, including temporary ones, down to ``MAX_BYTES``."""
    files = []
    for path in directory.iterdir():
        with suppress(OSError):  # Another process may have renamed or evicted it.
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    total_bytes = 0
    for _, size, path in sorted(files, reverse=True):
        total_bytes += size
        if total_bytes > MAX_BYTES:
            with suppress(OSError):
                path.unlink()

"""Atomic, checksummed files under one root, on a disk or in an object store."""

import json
import os
import posixpath
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash
from fsspec.core import OpenFile
from fsspec.implementations.local import LocalFileSystem

from dtsm_dask.errors import DtsmError, StoreError, describe_io_error
from dtsm_dask.store.atomic_writes import publish_file
from dtsm_dask.store.paths import TEMPORARY_SUFFIX
from dtsm_dask.utils.io_errors import describe_access_error, find_access_error, is_access_denied
from dtsm_dask.utils.urls import resolve_location

_BUNDLE_REMEDY = "Export the bundle again, or copy it again."

# With LZ4, these decode about twice as fast as Parquet's defaults with zstd, at the same size.
_DEFAULT_ENCODINGS = frozendict(
    {
        pa.int32(): "DELTA_BINARY_PACKED",
        pa.int64(): "DELTA_BINARY_PACKED",
        pa.float32(): "BYTE_STREAM_SPLIT",
    }
)
_PAGE_ROWS = 1 << 16


@dataclass(frozen=True)
class StoredFile:
    """A manifest entry. ``path`` is relative to the root, and ``size`` is in bytes."""

    path: str
    rows: int
    size: int
    checksum: str


@dataclass(frozen=True)
class Store:
    """A directory. ``write_guard`` is called before each change, and raises to prevent it."""

    fs: fsspec.AbstractFileSystem
    root: str = field(repr=False)  # It may contain credentials, and Dask logs task arguments.
    write_guard: Callable[[], None] | None = field(default=None, compare=False)

    @classmethod
    def from_location(cls, location: str | os.PathLike[str]) -> Store:
        return cls(*resolve_location(location, StoreError, use_listings_cache=False))

    @classmethod
    def from_directory_or_bundle(cls, location: str | os.PathLike[str]) -> Store:
        """Like ``from_location``, but open a file as a read-only zip archive."""
        store = cls.from_location(location)
        if not store.is_file(""):
            return store
        try:
            return cls(fsspec.filesystem("zip", fo=OpenFile(store.fs, store.root)), "")
        except Exception as error:  # zipfile has no single exception class for a corrupt archive.
            if find_access_error(error):
                raise store._create_access_error("read", "", error) from error
            raise StoreError(
                f"{store.root} is neither a model directory nor a complete bundle. {_BUNDLE_REMEDY}"
            ) from None

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def is_bundle(self) -> bool:
        return bool(self.fs.protocol == "zip")

    def resolve_path(self, path: str) -> str:
        return posixpath.join(self.root, path) if path else self.root

    def is_file(self, path: str) -> bool:
        """Like ``fs.isfile``, which also returns False if the request fails."""
        with self.translate_errors("open", path), suppress(FileNotFoundError, NotADirectoryError):
            try:
                return bool(self.fs.info(self.resolve_path(path))["type"] == "file")
            except Exception as error:
                # A server may deny access to a directory whose files are readable.
                if not is_access_denied(error):
                    raise
        return False

    def write_file(
        self, path: str, write_content: Callable[[BinaryIO], int], *, sync: bool = True
    ) -> StoredFile:
        """Create ``path`` atomically. ``write_content`` writes it and returns its row count.

        Without ``sync``, a power failure may corrupt the file, which its checksum then shows.
        """
        destination = self.resolve_path(path)
        directory = os.path.dirname(destination) if self.is_local else tempfile.gettempdir()
        temporary_path = os.path.join(directory, f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
        try:
            with self.translate_errors("write", path, OSError):
                os.makedirs(directory, exist_ok=True)
                with open(temporary_path, "w+b") as file:
                    row_count = write_content(file)
                    file.flush()
                    if sync and self.is_local:
                        os.fsync(file.fileno())
                    stored_file = StoredFile(path, row_count, file.tell(), _compute_checksum(file))
            if self.write_guard:
                self.write_guard()
            with self.translate_errors("write", path):
                publish_file(self.fs, temporary_path, destination)
        finally:
            with suppress(OSError):
                os.remove(temporary_path)
        return stored_file

    def write_batches(
        self,
        path: str,
        batches: Iterable[pa.Table],
        schema: pa.Schema,
        *,
        row_group_size: int = 1 << 22,
        encodings: Mapping[pa.DataType, str] = _DEFAULT_ENCODINGS,
        statistics_columns: Sequence[str] = (),
    ) -> StoredFile:
        """Write a Parquet file. ``encodings`` maps column types to Parquet encodings.

        A field of ``schema`` that is not nullable has no definition levels, and is written faster.
        """

        def write_parquet(file: BinaryIO) -> int:
            row_count = 0
            with pq.ParquetWriter(
                file,
                schema,
                compression="lz4",
                use_dictionary=[f.name for f in schema if pa.types.is_dictionary(f.type)],
                column_encoding={f.name: encodings[f.type] for f in schema if f.type in encodings},
                write_page_checksum=True,
                write_statistics=list(statistics_columns),
                write_batch_size=_PAGE_ROWS,
                max_rows_per_page=_PAGE_ROWS,
            ) as writer:
                for batch in batches:
                    writer.write_table(pa.table(batch.columns, schema=schema), row_group_size)
                    row_count += len(batch)
            return row_count

        return self.write_file(path, write_parquet)

    def write_table(
        self, path: str, table: pa.Table, encodings: Mapping[pa.DataType, str] = _DEFAULT_ENCODINGS
    ) -> StoredFile:
        return self.write_batches(path, [table], table.schema, encodings=encodings)

    def write_json(self, path: str, content: object) -> None:
        self.write_file(path, lambda file: file.write(json.dumps(content, indent=1).encode()))

    @contextmanager
    def open_file(self, path: str) -> Iterator[Any]:
        """Open a file that a manifest lists. A missing or malformed file raises ``StoreError``."""
        location = self.resolve_path(path)
        try:
            # Arrow requests exactly the ranges that it needs, so read-ahead is disabled.
            with (
                pa.OSFile(location) if self.is_local else self.fs.open(location, cache_type="none")
            ) as file:
                yield file
        except DtsmError:
            raise
        except Exception as error:
            if find_access_error(error) and not isinstance(error, FileNotFoundError):
                raise self._create_access_error("read", path, error) from error
            if self.is_local and not isinstance(error, OSError | pa.ArrowException):
                raise
            raise self.create_corruption_error(path, describe_io_error(error)) from error

    @contextmanager
    def open_table(self, file: StoredFile) -> Iterator[pq.ParquetFile]:
        """Open ``file`` for partial reads, which verify page checksums but not the manifest's."""
        with self.open_file(file.path) as source:
            yield pq.ParquetFile(source, page_checksum_verification=True)

    def read_table(self, file: StoredFile, columns: list[str] | None = None) -> pa.Table:
        """Read ``file``, and raise ``StoreError`` unless it has the manifest's checksum."""
        with self.open_file(file.path) as source:
            content = source.read_buffer() if self.is_local else pa.py_buffer(source.read())
            self._compare_checksum(file, xxhash.xxh3_64_hexdigest(content))
            return pq.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)

    def read_bytes(self, path: str) -> bytes | None:
        """Return the content of ``path``, or None if it does not exist."""
        with self.translate_errors("read", path), suppress(FileNotFoundError, NotADirectoryError):
            return bytes(self.fs.cat_file(self.resolve_path(path)))
        return None

    def read_json(self, path: str) -> Any:
        """Return the parsed content of ``path``, or None if it is missing or is not JSON."""
        with suppress(json.JSONDecodeError, UnicodeError):
            return json.loads(self.read_bytes(path) or b"")

    def verify_checksum(self, file: StoredFile) -> None:
        """Raise ``StoreError`` unless ``file`` has the manifest's checksum."""
        with self.open_file(file.path) as source:
            self._compare_checksum(file, _compute_checksum(source))

    def is_intact(self, file: StoredFile) -> bool:
        """Return whether ``file`` exists and has the manifest's checksum."""
        with (
            self.translate_errors("read", file.path),
            suppress(FileNotFoundError),
            self.fs.open(self.resolve_path(file.path), "rb") as source,
        ):
            return _compute_checksum(source) == file.checksum
        return False

    def get_change_stamp(self, path: str) -> str | None:
        """Return a value that changes when the file is replaced, or None if it does not exist."""
        with self.translate_errors("read", path), suppress(FileNotFoundError):
            return self.fs.ukey(self.resolve_path(path))
        return None

    def list_sizes(self, directory: str) -> dict[str, int]:
        """Return the size in bytes of each entry of ``directory``, which need not exist."""
        with self.translate_errors("list", directory), suppress(FileNotFoundError):
            location = self.resolve_path(directory)
            sizes = {e["name"].rstrip("/"): e["size"] for e in self.fs.ls(location, detail=True)}
            sizes.pop(location, None)  # An object store lists the marker of the directory itself.
            return {posixpath.basename(name): size for name, size in sizes.items()}
        return {}

    def list_names(self, directory: str) -> list[str]:
        return sorted(self.list_sizes(directory))

    def list_paths(self, directory: str) -> list[str]:
        return [f"{directory}/{name}" for name in self.list_names(directory)]

    def remove_path(self, path: str) -> None:
        """Remove a file or a directory tree. ``fs.rm`` would expand ``*?[`` in the root."""
        if self.write_guard:
            self.write_guard()
        location = self.resolve_path(path)
        with self.translate_errors("remove", path), suppress(FileNotFoundError):
            if self.is_local:
                (shutil.rmtree if os.path.isdir(location) else os.remove)(location)
                return
            entries = self.fs.find(location, withdirs=True, detail=True)
            for name in sorted(entries, reverse=True):
                if entries[name].get("type") != "directory":  # A file may be found without info.
                    self.fs.rm_file(name)
                elif self.fs.exists(name):  # In an object store, it is deleted with its last file.
                    with suppress(ValueError):  # s3fs cannot remove a directory marker.
                        self.fs.rmdir(name)

    @contextmanager
    def translate_errors(
        self, operation: str, path: str, error_type: type[Exception] = Exception
    ) -> Iterator[None]:
        """Convert ``error_type`` to ``StoreError``. Object store clients share no base class."""
        try:
            yield
        except DtsmError:
            raise
        except error_type as error:
            if self.is_bundle and operation == "read" and not find_access_error(error):
                raise self.create_corruption_error(path, describe_io_error(error)) from error
            raise self._create_access_error(operation, path, error) from error

    def create_corruption_error(self, path: str, reason: str) -> StoreError:
        remedy = _BUNDLE_REMEDY if self.is_bundle else "Rerun the build to restore it."
        return StoreError(
            f"{self.resolve_path(path)} is missing or corrupt ({reason.splitlines()[0]}). {remedy}"
        )

    def _create_access_error(self, operation: str, path: str, error: Exception) -> StoreError:
        return StoreError(
            f"Cannot {operation} {self.resolve_path(path)}: {describe_access_error(error)}; "
            "a build resumes from its completed stages."
        )

    def _compare_checksum(self, file: StoredFile, checksum: str) -> None:
        if checksum != file.checksum:
            reason = f"its checksum is {checksum}, but the manifest lists {file.checksum}"
            raise self.create_corruption_error(file.path, reason)


def _compute_checksum(file: BinaryIO) -> str:
    digest = xxhash.xxh3_64()
    file.seek(0)
    while chunk := file.read(4 << 20):
        digest.update(chunk)
    return digest.hexdigest()

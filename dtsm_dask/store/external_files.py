"""Single files that the user names, such as exports, reports and gold sets."""

import os
import posixpath
from collections.abc import Callable
from typing import BinaryIO

from dtsm_dask.store.files import Store


class ExternalFile:
    """A path or URL, which need not exist. File system errors are raised as ``StoreError``."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        resolved = Store.from_location(location)
        self.path = resolved.root
        directory, self.name = posixpath.split(self.path)
        self._parent = Store(resolved.fs, directory)

    @property
    def is_local(self) -> bool:
        return self._parent.is_local

    @property
    def real_path(self) -> str:
        """``path``, with symbolic links resolved if it is local."""
        return os.path.realpath(self.path) if self.is_local else self.path

    def exists(self) -> bool:
        with self._parent.translate_errors("open", self.name):
            return bool(self._parent.fs.exists(self.path))

    def is_file(self) -> bool:
        with self._parent.translate_errors("open", self.name):
            return bool(self._parent.fs.isfile(self.path))

    def read_prefix(self, byte_count: int) -> bytes:
        with self._parent.translate_errors("read", self.name):
            return bytes(self._parent.fs.cat_file(self.path, 0, byte_count))

    def write_atomically(self, write_content: Callable[[BinaryIO], int]) -> int:
        """Replace the file with what ``write_content`` writes, and return that call's result."""
        return self._parent.write_file(self.name, write_content).rows

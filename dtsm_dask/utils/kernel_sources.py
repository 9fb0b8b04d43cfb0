"""Hash the source files that a kernel's machine code depends on.

Inlined helpers, intrinsics and constants are compiled into their callers, so these are the file
that defines the kernel and all files of this package that it imports, directly or indirectly.
"""

import hashlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_PACKAGE = __name__.partition(".")[0]
_PACKAGE_DIRECTORY = Path(sys.modules[_PACKAGE].__path__[0])
# Much faster than `ast.parse`. A false match in a docstring at worst adds a dependency.
_IMPORT_STATEMENT = re.compile(
    r"^[ \t]*(?:lazy )?(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)", re.MULTILINE
)
_COMMENT = re.compile(r"#.*")


@dataclass(frozen=True)
class _SourceFile:
    mtime_and_size: tuple[int, int]
    digest: bytes
    imports: frozenset[Path]


def hash_sources(path: Path) -> str | None:
    """Return the digest of ``path`` and its transitive imports.

    Each file is read once per process. Return None if a file is unreadable or has changed since
    then: the code in memory may differ from the files, and must not be cached under their digest.
    """
    digests: dict[Path, bytes] = {}
    pending_paths = {path}
    try:
        while pending_paths:
            source = _read_source(source_path := pending_paths.pop())
            if source.mtime_and_size != _get_mtime_and_size(source_path):
                return None
            digests[source_path] = source.digest
            pending_paths |= source.imports - digests.keys()
    except OSError:
        return None
    return hashlib.sha256(b"".join(digests[file] for file in sorted(digests))).hexdigest()


def _get_mtime_and_size(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@cache
def _read_source(path: Path) -> _SourceFile:
    mtime_and_size, content = _get_mtime_and_size(path), path.read_bytes()
    imports = frozenset(_find_imports(path, content.decode(errors="replace")))
    return _SourceFile(mtime_and_size, hashlib.sha256(content).digest(), imports)


def _find_imports(path: Path, text: str) -> Iterator[Path]:
    """Yield the files of this package that ``text``, the content of ``path``, imports."""
    for dots, module, clause in _IMPORT_STATEMENT.findall(_COMMENT.sub("", text)):
        directory = path.parents[len(dots) - 1] if dots else _PACKAGE_DIRECTORY.parent
        # In `from module import name`, the name may be a submodule.
        names = [f"{module}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", clause)]
        for name in (module, *names):
            parts = name.split(".")
            if (dots or parts[0] == _PACKAGE) and (file := _find_module(directory, parts)):
                yield file


def _find_module(directory: Path, parts: list[str]) -> Path | None:
    stem = directory.joinpath(*parts)
    candidates = stem / "__init__.py", Path(f"{stem}.py")
    return next(filter(Path.exists, candidates), None)

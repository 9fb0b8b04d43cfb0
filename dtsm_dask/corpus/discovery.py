"""Expand corpus sources (paths, directories, globs and URLs) to a list of files."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import fsspec
from fsspec.implementations.local import LocalFileSystem

from dtsm_dask.corpus.archive_validation import check_archive, is_special_member
from dtsm_dask.corpus.corpus_file import CorpusFile, FileInfo
from dtsm_dask.corpus.file_types import escape_invalid_utf8, is_auxiliary_file
from dtsm_dask.corpus.opener import FileOpener
from dtsm_dask.corpus.read_errors import translate_errors
from dtsm_dask.credentials import redact_credentials
from dtsm_dask.errors import CorpusError
from dtsm_dask.utils.io_errors import describe_access_error
from dtsm_dask.utils.urls import resolve_location, strip_protocol

# A leading cache protocol is ignored, because each member is read only once.
_ARCHIVE_URL = re.compile(
    r"(?:\w+cache::)?(?P<protocol>zip|tar)(?:://(?P<pattern>.*?))?::(?P<archive>.+)", re.DOTALL
)
_ZIP_HEADER_BLOCK_BYTES = 64 << 10  # Limits read-ahead while a remote archive is validated.


@dataclass(frozen=True, slots=True)
class _FileMatch:
    """A file that matches a source. ``relative_path`` starts after the source's fixed prefix."""

    file: CorpusFile
    relative_path: str
    is_regular: bool


@dataclass(frozen=True)
class CorpusListing:
    """The files to read and the names of the skipped files, both sorted by name."""

    files: list[CorpusFile]
    skipped_files: list[str]


def find_files(
    sources: Iterable[str], *, excluded_directory: str | None = None, marker_name: str = ""
) -> CorpusListing:
    """List the files of ``sources``, each a path, a directory, a glob or a URL.

    Auxiliary files are skipped unless they are named explicitly. Files under
    ``excluded_directory``, the model directory, are ignored. Other models, which are the
    directories with a file named ``marker_name``, are skipped. Raise ``CorpusError`` if a source
    cannot be listed or has no corpus file.
    """
    output_prefix = "" if excluded_directory is None else _get_name_prefix(excluded_directory)
    files: dict[str, CorpusFile] = {}
    skipped_names: set[str] = set()
    for source in sources:
        matches = list(_find_matches(source))
        archive_url = _ARCHIVE_URL.fullmatch(source)
        glob_pattern = (archive_url["pattern"] or "") if archive_url else source.partition("::")[0]
        markers = (m.file for m in matches if m.file.path.rpartition("/")[2] == marker_name)
        model_prefixes = {marker.name.removesuffix(marker_name) for marker in markers}
        skipped_names |= model_prefixes - {output_prefix}
        excluded_prefixes = tuple(filter(None, [output_prefix, *model_prefixes]))
        has_corpus_file = False
        for match in matches:
            file, name = match.file, match.file.name
            if name.startswith(excluded_prefixes):
                continue
            is_special = file.archive and not match.is_regular and not file.is_explicit
            if is_special or is_auxiliary_file(match.relative_path, glob_pattern):
                skipped_names.add(name)
                continue
            if not match.is_regular:
                raise CorpusError(f"{name} is not a regular file. Save it to a file first.")
            if name not in files or file.is_explicit:
                files[name] = file
            has_corpus_file = True
        if not has_corpus_file:
            if matches and skipped_names:
                hint = f"Files such as {min(skipped_names)} are read only if named explicitly."
            else:
                hint = "Pass a file, a directory, a glob or a URL."
            raise CorpusError(f"No corpus file was found at {source}. {hint}")
    return CorpusListing(
        files=[files[name] for name in sorted(files)],
        skipped_files=sorted(skipped_names - files.keys()),
    )


def _find_matches(source: str) -> Iterator[_FileMatch]:
    """Yield the files of ``source``: a path, a glob, or a URL that may be chained."""
    if archive_url := _ARCHIVE_URL.fullmatch(source):
        protocol, pattern, archive_source = archive_url.groups("")
        for match in _find_matches(archive_source):
            if not match.is_regular:
                raise CorpusError(f"{match.file.name} is not a regular file.")
            try:
                yield from _find_members(source, match.file, protocol, pattern)
            except CorpusError:
                raise
            except Exception as error:  # Archive readers have no common exception class.
                raise CorpusError(f"Cannot list {source}: {error}") from error
        return
    fs, pattern = resolve_location(source, CorpusError)
    prefix, info_by_path = _expand_pattern(source, fs, pattern)
    get_name = _create_naming_function(source)
    for path, info in info_by_path.items():
        name, relative_path = escape_invalid_utf8(get_name(path)), path[len(prefix) :]
        file = CorpusFile.from_info(name, info, fs, path, is_explicit=not relative_path)
        is_regular = info["type"] == "file" and info["size"] is not None
        yield _FileMatch(file, relative_path, is_regular)


def _find_members(
    source: str, archive: CorpusFile, protocol: str, pattern: str
) -> list[_FileMatch]:
    """Validate ``archive``, of type ``protocol``, and return its members that match ``pattern``."""
    open_options = {"block_size": _ZIP_HEADER_BLOCK_BYTES} if protocol == "zip" else {}
    matches = []
    with FileOpener() as opener, translate_errors(archive.name):
        fs = opener.open_archive(archive, protocol, **open_options)
        prefix, info_by_path = _expand_pattern(source, fs, strip_protocol(fs, pattern))
        check_archive(fs, info_by_path, is_explicit=prefix in info_by_path)
        for path, info in info_by_path.items():
            name = escape_invalid_utf8(f"{protocol}://{path}::{archive.name}")
            relative_path = path[len(prefix) :]
            file = CorpusFile.from_info(name, info, fs, path, is_explicit=not relative_path)
            # A zip member's stamp is its CRC. A tar member has only an mtime, which is often fixed.
            stamp = file.stamp if protocol == "zip" else f"{archive.size}:{archive.stamp}"
            file = replace(
                file, stamp=stamp, fs=archive.fs, archive=archive, archive_protocol=protocol
            )
            matches.append(_FileMatch(file, relative_path, not is_special_member(fs, path)))
    return matches


def _expand_pattern(
    source: str, fs: fsspec.AbstractFileSystem, pattern: str
) -> tuple[str, dict[str, FileInfo]]:
    """Return the fixed prefix of ``pattern`` and the info of its files in ``fs``, by path.

    ``pattern`` is the path of ``source`` in ``fs``. It is a glob only if no such path exists.
    """
    try:
        fs.invalidate_cache()  # A cached listing would hide that a file has changed.
        if source and fs.exists(pattern):
            prefix, entries = pattern, {pattern: fs.info(pattern)}
        else:
            prefix = re.split(r"[*?[]", pattern)[0].rpartition("/")[0]
            entries = fs.glob(pattern, detail=True) if source else {}
        return prefix, _expand_directories(fs, entries)
    except Exception as error:  # Object store clients have no common exception class.
        raise CorpusError(f"Cannot list {source}: {describe_access_error(error)}.") from error


def _expand_directories(
    fs: fsspec.AbstractFileSystem, entries: dict[str, FileInfo]
) -> dict[str, FileInfo]:
    """Replace the directories in ``entries`` by their files, recursively and following links."""
    info_by_path = {}
    for path, info in entries.items():
        if info.get("islink"):
            info = fs.info(os.path.realpath(path))
        if info["type"] == "directory":
            children = {child["name"]: child for child in fs.ls(path, detail=True)}
            children.pop(path, None)
            info_by_path.update(_expand_directories(fs, children))
        elif not path.endswith("/"):  # Otherwise it is a directory marker in an object store.
            info_by_path[path] = info
    return info_by_path


def _get_name_prefix(directory: str) -> str:
    """Return the common prefix of ``CorpusFile.name`` for all files under ``directory``."""
    name = escape_invalid_utf8(_get_location_name(directory))
    return name + (os.sep if os.path.isabs(name) else "/")


def _get_location_name(location: str) -> str:
    _, path = resolve_location(location, CorpusError)
    return _create_naming_function(location)(path)


def _create_naming_function(source: str) -> Callable[[str], str]:
    """Return a function that maps a path of ``source`` to a unique name without credentials."""
    inner_url, _, outer_url = source.partition("::")
    fs, _ = resolve_location(source, CorpusError)
    if outer_url:
        protocol, outer_name = inner_url.partition("://")[0], _get_location_name(outer_url)
        return lambda path: f"{protocol}://{redact_credentials(path)}::{outer_name}"
    if isinstance(fs, LocalFileSystem):
        return os.path.realpath

    def get_remote_name(path: str) -> str:
        url = redact_credentials(fs.unstrip_protocol(path))
        # Redaction removes the query, and may remove the part of a path that precedes an "@".
        # Either can distinguish files but can also contain a secret, so append only its hash.
        redacted_text, url_path = path.partition("?")[2], path.split("/", 3)[-1]
        if not redacted_text and "@" in url_path and not url.endswith(url_path):
            redacted_text = url_path
        if not redacted_text:
            return url
        return f"{url}#{hashlib.sha256(redacted_text.encode()).hexdigest()[:8]}"

    return get_remote_name

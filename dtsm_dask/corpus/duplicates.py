"""Detect a corpus that contains both an archive or compressed file and its extracted copy."""

import posixpath
from contextlib import closing

from dtsm_dask.corpus.corpus_file import CorpusFile
from dtsm_dask.corpus.file_types import get_compression_codec, is_archive
from dtsm_dask.corpus.opener import FileOpener
from dtsm_dask.corpus.read_errors import translate_errors
from dtsm_dask.corpus.shards import Span
from dtsm_dask.corpus.streams import open_content_streams
from dtsm_dask.errors import CorpusError


def reject_duplicates(files: list[CorpusFile]) -> None:
    """Raise ``CorpusError`` if one of ``files`` appears to be extracted from another.

    Either copy may be incomplete, so neither is dropped automatically. Archives and compressed
    files that were named explicitly are not checked.
    """
    non_archives = {file.path: file for file in files if not is_archive(file.path)}
    if not non_archives:
        return
    for file in files:
        if file.is_explicit:
            continue
        for path in _list_extraction_paths(file):
            if path in non_archives:
                raise CorpusError(
                    f"{non_archives[path].name} appears to be extracted from {file.name}, and "
                    "would be counted twice. Pass either the original or the extracted files."
                )


def _list_extraction_paths(file: CorpusFile) -> list[str]:
    """Return the paths to which common tools would extract the first corpus file in ``file``."""
    stem = posixpath.splitext(file.path)[0].removesuffix(".tar")
    if not is_archive(file.path):
        return [stem] if get_compression_codec(file.path) else []
    with (
        translate_errors(file.name),
        FileOpener() as opener,
        closing(open_content_streams(Span.from_file(file), opener)) as members,
    ):
        first_member = next(members, None)
    if first_member is None:
        return []
    directories = posixpath.dirname(file.path), stem
    return [f"{directory}/{first_member.path}" for directory in directories]

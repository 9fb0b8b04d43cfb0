"""Validate the archive of a chained URL, whose fsspec file system omits what it cannot parse."""

from collections import Counter
from collections.abc import Collection

from fsspec.implementations.zip import ZipFileSystem

from dtsm_dask.corpus.archives import check_tar_padding, check_zip_directory, check_zip_headers
from dtsm_dask.corpus.opener import ArchiveFileSystem


def check_archive(
    fs: ArchiveFileSystem, selected_paths: Collection[str], is_explicit: bool
) -> None:
    """Raise an error if corruption or duplicate names may hide members from ``selected_paths``.

    ``is_explicit`` is true if the URL names a single member instead of a glob or a directory.
    """
    if isinstance(fs, ZipFileSystem):
        zip_file = fs.zip
        check_zip_directory(zip_file)
        members = [(_normalise_path(info.filename), info) for info in zip_file.infolist()]
        if not is_explicit:
            # A corrupt name no longer matches the glob. Selected members are checked when read.
            unselected_members = [info for path, info in members if path not in selected_paths]
            check_zip_headers(zip_file, unselected_members)
        paths = [path for path, _ in members]
    else:
        tar_file = fs.tar
        check_tar_padding(tar_file)
        paths = [_normalise_path(info.name) for info in tar_file.getmembers()]
    for path, member_count in Counter(paths).items():
        if member_count > 1 and path in selected_paths:
            raise NotImplementedError(f"it has {member_count} members named {path}")


def is_special_member(fs: ArchiveFileSystem, path: str) -> bool:
    """Return whether ``path`` in ``fs`` is a link, a device or a FIFO."""
    if isinstance(fs, ZipFileSystem):
        return False
    # ``fs.info`` reports these as files. The undocumented ``index`` has the original headers.
    header = fs.index[path][1]
    return not header.isfile()


def _normalise_path(path: str) -> str:
    """Return the name under which fsspec lists the member ``path``."""
    return "/".join(part for part in path.split("/") if part not in ("", "."))

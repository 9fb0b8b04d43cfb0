"""Export to a file. To add a format, write it in ``export_formats`` and list it in ``EXPORTS``."""

import gzip
import os
import posixpath
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import BinaryIO, cast

import pyarrow as pa

from dtsm_dask.errors import QueryError
from dtsm_dask.model import export_formats as formats
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.store.external_files import ExternalFile
from dtsm_dask.store.paths import RESERVED_NAMES
from dtsm_dask.store.sparse_table import SparseTable

type Writer = Callable[[StoredModel, BinaryIO], int]
"""Writes to an open file, and returns the number of entries, words or files."""

_ANY_SUFFIX = "*"
# ``_ANY_SUFFIX`` does not match these, because they imply another format.
_RESERVED_SUFFIXES = frozenset(
    {".bz2", ".gz", ".xz", ".zip", ".zst", ".csv", ".json", ".npy", ".npz", ".parquet", ".tsv"}
)


def _create_table_writers(get_table: Callable[[StoredModel], SparseTable]) -> Mapping[str, Writer]:
    return {
        ".tsv": lambda model, file: formats.write_entries_tsv(get_table(model), file),
        ".parquet": lambda model, file: formats.write_entries_parquet(get_table(model), file),
        ".tns": lambda model, file: formats.write_entries_frostt(get_table(model), file),
    }


def _create_label_writers(read_table: Callable[[StoredModel], pa.Table]) -> Mapping[str, Writer]:
    return {
        ".tsv": lambda model, file: formats.write_table_tsv(read_table(model), file),
        ".parquet": lambda model, file: formats.write_table_parquet(read_table(model), file),
    }


# The writers, by the value of ``what`` and by file suffix.
EXPORTS: Mapping[str, Mapping[str, Writer]] = frozendict(
    counts=_create_table_writers(lambda model: model.counts),
    tensor=_create_table_writers(lambda model: model.tensor),
    vocabulary=_create_label_writers(formats.read_vocabulary),
    labels=_create_label_writers(formats.read_axis_labels),
    vectors={
        ".bin": formats.write_word2vec_binary,
        ".txt": formats.write_word2vec_text,
        _ANY_SUFFIX: formats.write_word2vec_text,
    },
    bundle={".zip": formats.write_model_bundle, _ANY_SUFFIX: formats.write_model_bundle},
)


def export_model(
    model: StoredModel, what: str, path: str | os.PathLike[str], *, include_counts: bool = False
) -> int:
    """Implement ``Model.export``."""
    if what not in EXPORTS:
        raise QueryError(f"`what` must be one of {', '.join(EXPORTS)}, not {what!r}.")
    if include_counts and what != "bundle":
        raise QueryError(f"`include_counts` applies only to a bundle, not to {what}.")
    destination = ExternalFile(path)
    stem, suffix = posixpath.splitext(destination.name.lower())
    is_compressed = suffix == ".gz" and what != "bundle"
    writer = _select_writer(what, posixpath.splitext(stem)[1] if is_compressed else suffix)
    if include_counts:
        writer = partial(formats.write_model_bundle, include_counts=True)
    check_destination(model, destination)

    def write_content(file: BinaryIO) -> int:
        context = gzip.GzipFile("", "wb", 3, file, mtime=0) if is_compressed else nullcontext(file)
        with context as stream:
            return writer(model, cast(BinaryIO, stream))

    return destination.write_atomically(write_content)


def _select_writer(what: str, suffix: str) -> Writer:
    writers = EXPORTS[what]
    if suffix in writers:
        return writers[suffix]
    if _ANY_SUFFIX in writers and suffix not in _RESERVED_SUFFIXES:
        return writers[_ANY_SUFFIX]
    valid_suffixes = " or ".join(name for name in writers if name != _ANY_SUFFIX)
    raise QueryError(f"Export {what} to a file that ends in {valid_suffixes}.")


def check_destination(model: StoredModel, destination: ExternalFile) -> None:
    """Raise ``QueryError`` if writing ``destination`` would damage the model or its corpus."""
    if not destination.exists():
        return
    path = destination.path
    if not destination.is_file():
        raise QueryError(f"{path} is not a regular file. Pass the path of a file to write.")
    if _is_model_source(model, destination):
        raise QueryError(f"{path} is part of the model or of its corpus. Pass another path.")


def _is_model_source(model: StoredModel, destination: ExternalFile) -> bool:
    """Return whether ``destination`` is the model's bundle, one of its files, or a corpus file."""
    path = destination.real_path
    if model.store.is_bundle:
        bundle_path = model.store.fs.of.path
        return path == (os.path.realpath(bundle_path) if destination.is_local else bundle_path)
    prefix = f"{os.path.realpath(model.store.root) if model.store.is_local else model.store.root}/"
    if path.startswith(prefix) and path.removeprefix(prefix).partition("/")[0] in RESERVED_NAMES:
        return True
    return "tokens" in model.index.stages and any(
        path in model.store.read_table(file, ["file"])["file"].unique().to_pylist()
        for file in model.load_manifest("tokens").list_files("documents")
    )

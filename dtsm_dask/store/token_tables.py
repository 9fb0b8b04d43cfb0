"""Token tables as Parquet files."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import xxhash

from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import EmptyMetadata, TokenBlockMetadata
from dtsm_dask.store.paths import StepPaths

_ROLES = ("types", "tokens", "sentences", "documents")
_SYNTAX_ROLES = (*_ROLES, "particles")
# Type ids are unordered, so delta encoding would not shrink them.
_ENCODINGS = frozendict({pa.int32(): "BYTE_STREAM_SPLIT"})
# A concordance line decodes one row group of tokens, and a few of types.
_ROW_GROUP_SIZES = frozendict(tokens=1 << 15, types=1 << 12)
_DEFAULT_ROW_GROUP_SIZE = 1 << 22


def write_token_table(
    store: Store, paths: StepPaths, table: TokenTable
) -> Manifest[TokenBlockMetadata]:
    lengths = np.diff(table.sentence_ends, prepend=0).astype(np.int32)
    contents = (table.types, table.tokens, pa.table({"length": lengths}), table.documents)
    files = {
        role: _write_member(store, paths, role, content)
        for role, content in zip(_ROLES, contents, strict=True)
    }
    metadata = TokenBlockMetadata(
        empty_files=table.empty_files,
        irregular_lines=table.irregular_line_count,
        removed=table.removal_counts,
    )
    return Manifest(files, metadata)


def write_annotations(
    store: Store, paths: StepPaths, table: TokenTable, original: TokenTable
) -> dict[str, StoredFile]:
    """Write the members of ``table`` that a parser has replaced in ``original``, by role."""
    return {
        role: _write_member(store, paths, role, getattr(table, role))
        for role in ("types", "tokens", "particles")
        if getattr(table, role) is not getattr(original, role)
    }


def _write_member(store: Store, paths: StepPaths, role: str, table: pa.Table) -> StoredFile:
    schema = table.schema
    if role == "tokens":  # `head` and `relation` are null in files without a parse.
        schema = pa.schema([f.with_nullable(table[f.name].null_count > 0) for f in schema])
    return store.write_batches(
        f"{paths.stem}.{role}.parquet",
        [table],
        schema,
        row_group_size=_ROW_GROUP_SIZES.get(role, _DEFAULT_ROW_GROUP_SIZE),
        encodings=_ENCODINGS,
    )


def hash_token_table(table: TokenTable) -> str:
    digest = xxhash.xxh3_128(
        json.dumps([table.types.to_pydict(), table.documents.to_pydict()]).encode()
    )
    digest.update(table.tokens["type"].to_numpy().tobytes())
    digest.update(table.sentence_ends.tobytes())
    return digest.hexdigest()


def read_token_table(
    store: Store, part: Manifest[EmptyMetadata], with_syntax: bool = False
) -> TokenTable:
    """Read one of ``split_parts``. ``with_syntax`` includes any heads and relations."""
    return TokenTable(
        store.read_table(part.files["types"]),
        store.read_table(part.files["tokens"], None if with_syntax else ["type"]),
        np.cumsum(store.read_table(part.files["sentences"])["length"].to_numpy()),
        store.read_table(part.files["documents"]),
        particles=store.read_table(part.files["particles"]) if "particles" in part.files else None,
    )


def join_files(manifests: Sequence[Manifest[Mapping[str, object]]]) -> dict[str, StoredFile]:
    """Number the files of ``manifests``, each of which lists one or more token tables."""
    return {
        f"{role}-{index}": file
        for role in _SYNTAX_ROLES
        for index, file in enumerate(f for manifest in manifests for f in manifest.list_files(role))
    }


def join_parts(manifests: Sequence[Manifest[TokenBlockMetadata]]) -> Manifest[TokenBlockMetadata]:
    """Concatenate ``manifests``, each of which lists one or more token tables."""
    removal_counts: Counter[str] = Counter()
    for manifest in manifests:
        removal_counts.update(manifest.metadata.get("removed", {}))
    metadata = TokenBlockMetadata(
        empty_files=[name for manifest in manifests for name in manifest.metadata["empty_files"]],
        irregular_lines=sum(manifest.metadata["irregular_lines"] for manifest in manifests),
        removed=dict(sorted(removal_counts.items())),
    )
    return Manifest(join_files(manifests), metadata)


def split_parts(joined: Manifest[TokenBlockMetadata]) -> list[Manifest[EmptyMetadata]]:
    """Return one manifest per token table of ``joined``."""
    roles = _SYNTAX_ROLES if joined.list_files("particles") else _ROLES
    file_groups = zip(*(joined.list_files(role) for role in roles), strict=True)
    return [Manifest(dict(zip(roles, files, strict=True)), {}) for files in file_groups]
